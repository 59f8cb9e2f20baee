/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The Soft-MU provider for libibverbs. The letters at its barriers are those of
 * <rdma/mu-fifo.h>.
 */
#ifndef MU_PROVIDER_H
#define MU_PROVIDER_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/mu-abi.h>
#include <rdma/mu-fifo.h>

#include "libibverbs.h"
#include "lock.h"

#define unlikely(x)	__builtin_expect(!!(x), 0)
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

struct mu_context {
	struct verbs_context verbs;
	int doorbell;
};

struct mu_map {
	char *base;
	size_t size;
};

struct mu_ah {
	struct ibv_ah ibv;
	struct mu_av av;
};

struct mu_cq {
	struct ibv_cq ibv;
	/* Guards the consumer's end: the index, and the entries not yet polled. */
	struct mu_lock lock;
	uint32_t consumer;
	uint32_t depth;
	uint32_t stride;
	char *slots;
	struct mu_cq_ctrl *ctrl;
	struct mu_map map;
};

/* A send or receive queue. */
struct mu_queue {
	/* Guards @head and the slots that it passes. */
	struct mu_lock lock;
	uint32_t head;
	uint32_t tail;		/* moved by polling, under the CQ's lock */
	uint32_t depth;
	uint32_t stride;
	uint32_t max_sge;
	char *slots;
	struct mu_fifo_ctrl *ctrl;
	uint64_t *wr_ids;
};

struct mu_qp {
	struct verbs_qp verbs;
	struct mu_queue sq;
	struct mu_queue rq;
	uint32_t max_inline;
	int doorbell;
	struct mu_map map;
};

static inline struct mu_context *to_mu_context(struct ibv_context *context)
{
	return container_of(context, struct mu_context, verbs.context);
}

static inline struct mu_ah *to_mu_ah(struct ibv_ah *ah)
{
	return container_of(ah, struct mu_ah, ibv);
}

static inline struct mu_cq *to_mu_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct mu_cq, ibv);
}

static inline struct mu_qp *to_mu_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct mu_qp, verbs.qp);
}

/* Ends a verb that failed to make @object. */
static inline void *mu_fail(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* kernel.c; each returns 0 or an errno. */
int mu_doorbell_open(struct mu_context *context);
int mu_path_prepare(struct ibv_context *context, struct ibv_ah_attr *attr, bool *replaced);
int mu_map(struct ibv_context *context, const struct mu_map_info *info, struct mu_map *map);
void mu_unmap(const struct mu_map *map);

/* memory.c */
struct ibv_pd *mu_alloc_pd(struct ibv_context *context);
int mu_dealloc_pd(struct ibv_pd *pd);
struct ibv_mr *mu_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
int mu_dereg_mr(struct verbs_mr *mr);

/* ah.c */
struct ibv_ah *mu_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int mu_destroy_ah(struct ibv_ah *ibv);

/* cq.c */
struct ibv_cq *mu_create_cq(struct ibv_context *context, int cqe,
			    struct ibv_comp_channel *channel, int vector);
int mu_destroy_cq(struct ibv_cq *ibv);
int mu_poll_cq(struct ibv_cq *ibv, int entries, struct ibv_wc *wc);
int mu_req_notify_cq(struct ibv_cq *ibv, int solicited_only);
void mu_cq_purge(struct ibv_cq *ibv, const struct mu_qp *qp);

/* qp.c */
struct ibv_qp *mu_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
int mu_destroy_qp(struct ibv_qp *ibv);
int mu_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask);
int mu_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init);

/* post.c */
int mu_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int mu_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif /* MU_PROVIDER_H */
