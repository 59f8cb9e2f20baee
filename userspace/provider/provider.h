/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The objects of Soft-MU's provider for libibverbs, and the verbs that work on them.
 *
 * Barrier labels such as (A) refer to <rdma/mu-fifo.h> and <rdma/mu-mailbox.h>. Every
 * object has a member @creator, which fork.h explains.
 */
#ifndef MU_PROVIDER_H
#define MU_PROVIDER_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/mu-abi.h>
#include <rdma/mu-fifo.h>

#include "clock.h"
#include "fork.h"
#include "mr_table.h"
#include "settings.h"

#define unlikely(x)	__builtin_expect(!!(x), 0)
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

struct mu_cq_log;
struct mu_log;
struct mu_mailbox;
struct mu_monitor;

/* The mailboxes of a context. */
struct mu_context_mailboxes {
	enum mu_mailbox_mode mode;
	struct mu_mailbox *pool;		/* an array of MU_CQ_MAILBOXES */
	uint64_t used[MU_CQ_MAILBOXES / 64];	/* atomic; a bit for each entry of @pool */
	uint64_t ever_used[MU_CQ_MAILBOXES / 64];	/* likewise */
	unsigned int next_evict;		/* atomic; where the search for a victim resumes */
	bool srq_grown;				/* atomic; the demand on a CQ may be out of date */
};

/* The mailboxes that complete to a CQ. */
struct mu_cq_mailboxes {
	struct mu_mailbox *pool;	/* the context's */
	uint64_t demand;	/* atomic; the most CQEs that the CQ's queues can have at once */
	uint32_t srq_id;	/* atomic; the first SRQ, which stays in @demand, or 0 */
	uint32_t max_receives;	/* atomic; the most CQEs that the inboxes can hold back */

	/* Where the next poll starts. The CQ's lock guards these. */
	uint8_t next_word;
	uint8_t next_bit[MU_CQ_MAILBOXES / 64];
};

/* The two mailboxes of a QP. */
struct mu_qp_mailboxes {
	uint32_t dest_qpn;		/* for making CQEs as the kernel would */

	bool enabled;			/* the kernel granted MU_QP_FEATURE_MAILBOX */
	struct mu_mailbox *inbox;	/* atomic */
	struct mu_mailbox *outbox;	/* atomic */

	uint32_t receives;		/* what the QP adds to the demand on its receive CQ */

	/* The outbox gets a trial after @run_needed short SENDs in a row, or never if that is 0. */
	uint32_t run_needed;		/* atomic */
	/* The send queue's lock guards the rest. */
	uint32_t run;
	uint32_t msgs_tried;		/* the posts since the outbox opened */
	uint32_t saved;			/* the account that outbox.c keeps */
};

#define MU_MAX_HELPERS 16

/* The threads that a context has lent to the kernel; see helper.c. */
struct mu_helpers {
	bool refused;		/* atomic; the process is to have none */
	struct mu_lock lock;	/* guards the members below */
	uint64_t no_quota_until;
	unsigned int count;	/* of threads that have not been joined */
	pthread_t threads[MU_MAX_HELPERS];
};

struct mu_map {
	char *base;
	size_t size;
};

/* Which pages of a context's on-demand MRs are known to be present; see odp.c. */
struct mu_presence {
	struct mu_map epoch;	/* not mapped in an imported context */
	uint64_t *pages;	/* atomic, as are its entries; NULL until it is needed */
};

struct mu_context {
	struct verbs_context verbs;
	uint32_t creator;
	int doorbell;
	bool explains;			/* every refused call gets a sentence */
	bool checks;			/* MU_CHECK is on */
	bool infiniband;		/* the port has a LID */
	struct mu_monitor *monitor;	/* NULL unless monitor/hooks.h has work to do */
	struct mu_context_mailboxes mbox;
	struct mu_helpers helpers;
	struct mu_presence presence;
	struct mu_mr_table mr_table;
};

struct mu_ah {
	struct ibv_ah ibv;
	uint32_t creator;
	struct mu_av av;
	uint32_t pd_handle;	/* shared by a PD and its parent domains */
};

struct mu_mw {
	struct ibv_mw ibv;
	uint32_t creator;
};

struct mu_td {
	struct ibv_td ibv;
	uint32_t creator;
	unsigned int users;	/* atomic */
};

/* A PD, or a parent domain, which wraps a PD. */
struct mu_pd {
	struct ibv_pd ibv;
	uint32_t creator;
	unsigned int users;	/* atomic; counts only users that the kernel does not know of */
	struct ibv_parent_domain_init_attr parent;	/* all zero for a plain PD */
};

/* The resource type that a parent domain's allocator is given for a queue's array of wr_ids. */
#define MU_RESOURCE_WR_IDS ((uint64_t)MU_DRIVER_ID << 32 | 1)

struct mu_cq_slots {
	char *base;
	uint32_t depth;
	uint32_t stride;
};

struct mu_cq {
	union verbs_cq verbs;
	uint32_t creator;
	struct mu_cq_ctrl *ctrl;

	/* The slots as created. A poll may read them with no lock, unless @needs_lock is set. */
	struct mu_cq_slots first;
	bool needs_lock;
	bool followed;		/* the monitor sees each poll */
	struct mu_cq_mailboxes mbox;

	/* Guards the members below, and the CQEs that have not been polled. */
	struct mu_lock lock;
	uint32_t consumer;
	struct mu_cq_slots slots;

	/* A copy of the CQE that ibv_start_poll() or ibv_next_poll() returned. */
	struct mu_cqe current;
	struct mu_cqe_times current_times;
	uint32_t current_qp_num;

	struct mu_map map;		/* of @ctrl and @first */
	struct mu_map resized_map;	/* of @slots, after a resize */
	struct ibv_pd *parent;
	bool overrun_explained;		/* atomic */
	uint32_t spins;			/* atomic; empty polls in quick succession */
	uint64_t spun_at;		/* atomic; the time of the last of those */
	struct mu_cq_log *log;		/* the monitor's, if @followed */
};

/* An SRQ's receives complete in any order, so each has a tag, which its CQE returns. */
struct mu_tag {
	uint64_t wr_id;
	bool busy;		/* atomic; cleared by polling */
};

/* The most tags that an SRQ can grow to, which is max_srq_wr. */
#define MU_MAX_TAGS 16384

/* A send queue, a receive queue or an SRQ. */
struct mu_queue {
	/* Guards @head, @next_tag, and the slots that are being filled. */
	struct mu_lock lock;
	bool followed;		/* the monitor sees each WQE */
	uint32_t head;
	uint32_t tail;		/* advanced by polling, under the CQ's lock */
	uint32_t limit;		/* the slots that the program may use; at most @depth */
	uint32_t depth;
	uint32_t stride;
	uint32_t max_sge;
	char *slots;
	struct mu_fifo_ctrl *ctrl;
	uint64_t *wr_ids;	/* NULL for an SRQ */

	/* Only for an SRQ. Polls use tags with no lock of ours, so a resize does not move them. */
	struct mu_tag *tags;
	struct mu_tag *more_tags;	/* those from @first_tags on, once the SRQ has grown */
	uint32_t first_tags;
	uint32_t next_tag;

	struct ibv_pd *pd;
	bool custom_alloc;		/* @wr_ids or @tags came from the parent domain's allocator */
	struct mu_log *log;		/* the monitor's, or NULL */
};

struct mu_srq {
	struct verbs_srq verbs;
	uint32_t creator;
	struct mu_queue queue;
	uint32_t id;
	struct mu_map map;
	struct mu_map resized_map;	/* of the slots, after a resize */
	bool grown;			/* atomic; its slots can move, so no mailbox may read them */
	/* In an XRC SRQ's CQEs, this stands for any target QP of the domain. Its number is 0. */
	struct mu_qp *target;
};

/* The WRs between ibv_wr_start() and ibv_wr_complete(). The send queue's lock guards this. */
struct mu_batch {
	struct mu_desc *desc;	/* the latest WQE; NULL before the first or after an error */
	uint32_t first;
	bool unaddressed;	/* the latest WQE is a datagram with no destination yet */
	int err;
};

struct mu_qp {
	struct verbs_qp verbs;
	uint32_t creator;
	struct mu_queue sq;
	struct mu_queue rq;
	struct mu_queue *receives;	/* @rq, or its SRQ's */
	struct mu_batch batch;
	uint32_t opcodes;		/* a bit for each opcode that the QP may send */
	uint32_t max_inline;
	int doorbell;
	bool signal_all;
	bool by_lid;			/* the program has named its peer by @dlid alone */
	uint16_t dlid;
	struct mu_map map;
	struct mu_qp_mailboxes mbox;
};

static inline struct mu_context *to_mu_context(struct ibv_context *context)
{
	return container_of(context, struct mu_context, verbs.context);
}

static inline struct mu_pd *to_mu_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct mu_pd, ibv);
}

static inline struct mu_mr *to_mu_mr(struct ibv_mr *mr)
{
	return container_of(mr, struct mu_mr, verbs.mr);
}

static inline struct mu_srq *to_mu_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct mu_srq, verbs.srq);
}

static inline struct mu_ah *to_mu_ah(struct ibv_ah *ah)
{
	return container_of(ah, struct mu_ah, ibv);
}

static inline struct mu_cq *to_mu_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct mu_cq, verbs.cq);
}

static inline struct mu_qp *to_mu_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct mu_qp, verbs.qp);
}

/* The error return of a verb that creates an object. Frees @object. */
static inline void *mu_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* xrc.c */
struct ibv_xrcd *mu_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int mu_close_xrcd(struct ibv_xrcd *ibv);
int mu_xrcd_check(struct ibv_context *context, struct ibv_xrcd *ibv);
struct mu_qp *mu_target_alloc(struct ibv_context *context);
struct ibv_qp *mu_create_target(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp *mu_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);

/* dm.c */
struct ibv_dm *mu_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
int mu_free_dm(struct ibv_dm *ibv);
struct ibv_dm *mu_import_dm(struct ibv_context *context, uint32_t handle);
void mu_unimport_dm(struct ibv_dm *ibv);
struct ibv_mr *mu_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *ibv, uint64_t offset, size_t length,
			    unsigned int access);

/* odp.c */
void mu_odp_prepare(struct mu_context *context);
__attribute__((noinline)) bool mu_odp_is_present(struct ibv_pd *pd, const struct mu_sge *sge,
						 const char *address, uint32_t length, bool write);

/* helper.c */
__attribute__((cold, noinline)) void mu_helper_start(struct mu_context *context);
void mu_helpers_stop(struct mu_context *context);
__attribute__((noinline)) void mu_cq_lend(struct mu_cq *cq);

/* comp_cntr.c */
#if MU_RDMA_CORE >= 65
extern const struct verbs_ops mu_comp_cntr_ops;
#endif

/* release.c */
bool mu_release_fits(void);

/* explain.c */
__attribute__((cold, noinline))
void mu_explain_completion(const struct mu_cqe *cqe, uint32_t kernel_index);
__attribute__((cold, noinline)) int mu_explain_overrun(struct mu_cq *cq);
void mu_explain_wait(struct mu_qp *qp, const struct mu_qp_status *status, uint64_t wr_id);
void mu_explain_refusal(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask, int err);
void mu_explain_ah(struct ibv_context *context, const struct ibv_ah_attr *attr, int err);

/* pd.c */
struct ibv_pd *mu_alloc_pd(struct ibv_context *context);
struct ibv_pd *mu_alloc_parent_domain(struct ibv_context *context,
				      struct ibv_parent_domain_init_attr *attr);
int mu_dealloc_pd(struct ibv_pd *ibv);
struct ibv_pd *mu_import_pd(struct ibv_context *context, uint32_t handle);
void mu_unimport_pd(struct ibv_pd *ibv);
struct ibv_td *mu_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int mu_dealloc_td(struct ibv_td *ibv);
void mu_pd_get(struct ibv_pd *ibv);
void mu_pd_put(struct ibv_pd *ibv);

/* mr.c */
struct ibv_mr *mu_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
int mu_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		int access);
struct ibv_mr *mu_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				int fd, int access);
struct ibv_mr *mu_import_mr(struct ibv_pd *pd, uint32_t handle);
void mu_unimport_mr(struct ibv_mr *ibv);
struct mu_mr *mu_mr_alloc(void);
int mu_dereg_mr(struct verbs_mr *mr);
struct ibv_mw *mu_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int mu_dealloc_mw(struct ibv_mw *ibv);

/* ah.c */
#define MU_GID_TABLE 1024
int mu_path_prepare(struct ibv_context *context, struct ibv_ah_attr *attr, bool *replaced);
bool mu_gid_is_ours(struct ibv_context *context, const struct ibv_gid_entry *entry);
bool mu_gid_at(struct ibv_context *context, uint8_t index, struct ibv_gid_entry *entry);
struct ibv_ah *mu_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *asked);
int mu_destroy_ah(struct ibv_ah *ibv);

/* cq.c */
struct ibv_cq *mu_create_cq(struct ibv_context *context, int cqe,
			    struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *mu_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int mu_resize_cq(struct ibv_cq *ibv, int cqe);
int mu_modify_cq(struct ibv_cq *ibv, struct ibv_modify_cq_attr *attr);
int mu_destroy_cq(struct ibv_cq *ibv);
void mu_cq_purge(struct ibv_cq *ibv, const struct mu_qp *qp);

/* poll.c */
int mu_poll_cq(struct ibv_cq *ibv, int entries, struct ibv_wc *wc);
int mu_req_notify_cq(struct ibv_cq *ibv, int solicited_only);
void mu_poll_extend(struct mu_cq *cq, uint64_t wc_flags);

/* queue.c */
int mu_map(struct ibv_context *context, const struct mu_map_info *info, struct mu_map *map);
void mu_unmap(const struct mu_map *map);
int mu_queue_init(struct mu_queue *queue, struct ibv_pd *pd, const struct mu_map *map,
		  const struct mu_fifo_info *info, uint32_t max_sge, bool shared);
void mu_queue_init_absent(struct mu_queue *queue);
void mu_queue_free(struct mu_queue *queue);
bool mu_sq_can_drain(const struct mu_qp *qp);
__attribute__((cold, noinline)) int mu_ring_by_pointer(int fd, uint32_t doorbell, uint32_t number);

/* srq.c */
struct ibv_srq *mu_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *mu_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
int mu_get_srq_num(struct ibv_srq *ibv, uint32_t *number);
int mu_modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask);
int mu_query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr);
int mu_destroy_srq(struct ibv_srq *ibv);

/* qp.c */
struct ibv_qp *mu_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *mu_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int mu_destroy_qp(struct ibv_qp *ibv);
int mu_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask);
int mu_attach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid);
int mu_detach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid);
int mu_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init);

/* post.c */
int mu_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int mu_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mu_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int mu_bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* batch.c */
void mu_batch_extend(struct mu_qp *qp);

#endif /* MU_PROVIDER_H */
