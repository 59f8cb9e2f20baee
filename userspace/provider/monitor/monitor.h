/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The monitor's record of a process's requests. One lock, taken by MU_MONITOR_GUARD(), guards all
 * of it. That lock nests inside those of queues and CQs, and outside the MR table's.
 */
#ifndef MU_MONITOR_H
#define MU_MONITOR_H

#include <pthread.h>

#include "say.h"
#include "settings.h"

#define MU_MS		1000000ULL
/* How long a send waits for a poll. The first few from each place wait longer. */
#define MU_HOLD		(1 * MU_MS)
#define MU_HOLD_FRESH	(100 * MU_MS)

struct mu_claim;
struct mu_object;
struct mu_stack;

/* The monitor of one context. */
struct mu_monitor {
	struct mu_context *context;
	enum mu_check_mode check;
	uint32_t ignored;	/* a bit for each enum mu_bug */
	bool traces;
	bool follows;		/* each request is recorded */
	uint32_t max_wr;
	uint64_t random;	/* the state of the generator that MU_SEED starts */
	LIST_HEAD(, mu_object) objects;
	/* An implicit MR in a PD of its own, which tells the checker what is mapped; or NULL. */
	struct ibv_pd *view_pd;
	struct ibv_mr *view;
	bool view_tried;
};

/* An SGE of a request. */
struct mu_buffer {
	struct mu_sge sge;
	char *address;		/* where the program has it, or NULL if the SGE is not valid */
	bool on_demand;
	struct mu_claim *claim;
};

struct mu_request {
	struct mu_log *log;
	struct mu_stack *stack;			/* of the post; only when checking */
	struct mu_stack *deregistration;	/* of an MR that this receive needs */
	struct mu_buffer *buffers;
	uint64_t serial;	/* rises with each post of the process; 0 if the slot is free */
	uint64_t wr_id;
	uint64_t length;
	uint64_t hash;		/* of the buffers at the post, if @hashed */
	uint64_t due;		/* when the timer is to inject it */
	uint64_t landings;	/* mu_monitors.landings at its injection */
	uint32_t index;		/* in its FIFO, as the program's side counts */
	uint8_t opcode;		/* enum mu_opcode, or MU_OP_RECV */
	uint8_t count;		/* of @buffers */
	bool signalled;
	bool hashed;
	bool fresh;		/* it is one of the first few from its @stack */
	bool shadowed;		/* the device is to put this receive's data in the shadow */
	bool overtakes;		/* it is injected before the READ that it follows */
};

/* The checker gives the program a send queue of its own, and injects from it into this FIFO. */
struct mu_feed {
	struct mu_queue fifo;
	uint32_t *origins;	/* for each slot of @fifo, the index of its request */
	uint32_t next;		/* the oldest request that is not wholly injected */
	uint32_t cut;		/* if not 0, only the bytes of @next from this offset on are */
	uint64_t rest_due;	/* the time before which the other bytes may not follow */
	unsigned int timeouts;	/* injections in a row that no poll has caused */
	TAILQ_ENTRY(mu_log) link;	/* in mu_monitors.holding, while @next is behind */
};

/* Registered memory in which receives wait, unseen, until they are polled. */
struct mu_shadow {
	struct ibv_mr *mr;
	size_t stride;
	uint32_t count;
	bool tried;
};

/* The monitor's side of a send queue, a receive queue or an SRQ. */
struct mu_log {
	struct mu_monitor *monitor;
	struct mu_queue *queue;
	struct mu_qp *qp;		/* NULL for an SRQ, as is @cq */
	struct mu_cq *cq;
	struct mu_request *requests;	/* one for each slot; NULL unless the monitor follows */
	struct mu_buffer *buffers;
	uint32_t slots;			/* of @requests; a power of two */
	bool counted;			/* the queue has a counter */
	LIST_ENTRY(mu_log) link;
	uint64_t first_wr_id;		/* of the requests that write to their buffers */
	enum { MU_IDS_NONE, MU_IDS_SAME, MU_IDS_VARY } ids;
	struct mu_shadow shadow;

	/* The rest is for a send queue. */
	uint32_t posted;
	uint32_t retired;
	uint32_t state;		/* as last traced */
	uint32_t reads;		/* READs and atomics that are not retired */
	uint32_t max_rd_atomic;
	uint32_t peer_rd_atomic;
	bool refreshed;		/* that and @counted have been read since the last reset */
	uint64_t fence;		/* the serial of the latest fenced request */
	uint32_t waiting;	/* the FIFO's oldest WQE when the timer last looked */
	unsigned int waited;	/* how many looks it has been so for */
	struct mu_feed feed;
};

/* The checker's side of a CQ. */
struct mu_cq_log {
	struct mu_cq *cq;
	struct mu_stack *stack;
	LIST_ENTRY(mu_cq_log) link;
	uint32_t owed;		/* CQEs that posted requests may yet put here */
	uint32_t swept;		/* the end of the CQEs that the timer last saw */
	bool orphaned;		/* atomic; the device has gone, and completes no more sends */
	/* A CQE to give out next, if its cookie is not 0. The CQ's lock guards these two. */
	struct mu_cqe stash;
	struct mu_cqe_times stash_times;
};

/* What the monitors of a process share. */
struct mu_monitors {
	pthread_mutex_t lock;	/* recursive, since a hook of malloc() may deregister memory */
	unsigned int count;
	LIST_HEAD(, mu_log) logs;
	LIST_HEAD(, mu_cq_log) cqs;
	TAILQ_HEAD(, mu_log) holding;	/* the send queues that hold requests back */
	bool holds;			/* atomic; whether @holding has any */
	uint64_t serial;
	uint64_t landings;	/* counts the receives polled and the READs injected */
	size_t shadow_bytes;
	void *claims;		/* a tsearch() tree of struct mu_claim */
	void *objects;		/* a tsearch() tree of struct mu_object */
};

extern struct mu_monitors mu_monitors;
extern __thread unsigned int mu_guard_depth;

struct mu_guard {
	int saved_errno;
	int cancel_state;
};

struct mu_guard mu_guard_enter(void);
void mu_guard_leave(const struct mu_guard *guard);

/* Holds the lock until the end of the block, and leaves errno as it was. */
#define MU_MONITOR_GUARD() \
	struct mu_guard guard __attribute__((cleanup(mu_guard_leave), unused)) = mu_guard_enter()

void mu_monitors_init(void);
uint32_t mu_random(struct mu_monitor *monitor, uint32_t below);

/* A child of fork() is not monitored in its parent's context, whose MR table it cannot use. */
static inline struct mu_monitor *mu_monitor_of(struct ibv_context *ibv)
{
	struct mu_context *context = to_mu_context(ibv);

	return mu_inherited(context->creator) ? NULL : context->monitor;
}

static inline struct mu_monitor *mu_checker_of(struct ibv_context *ibv)
{
	return to_mu_context(ibv)->checks ? mu_monitor_of(ibv) : NULL;
}

static inline bool mu_log_sends(const struct mu_log *log)
{
	return log->qp && log->queue == &log->qp->sq;
}

static inline uint32_t mu_log_qpn(const struct mu_log *log)
{
	return log->qp ? log->qp->verbs.qp.qp_num : 0;
}

/* For an SRQ, @index is a tag. */
static inline struct mu_request *mu_request_at(const struct mu_log *log, uint32_t index)
{
	return &log->requests[index & (log->slots - 1)];
}

static inline bool mu_request_fetches(const struct mu_request *req)
{
	return req->opcode == MU_OP_READ || req->opcode == MU_OP_CMP_SWAP ||
	       req->opcode == MU_OP_FETCH_ADD;
}

/* Whether the device writes to the request's buffers. */
static inline bool mu_request_fills(const struct mu_request *req)
{
	return req->opcode == MU_OP_RECV || mu_request_fetches(req);
}

#define mu_for_each_buffer(buffer, req)					\
	for (struct mu_buffer *(buffer) = (req)->buffers;		\
	     (buffer) < (req)->buffers + (req)->count; (buffer)++)

#endif /* MU_MONITOR_H */
