/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The interface between the provider and libmudv. libmudv finds this table with dlsym(), so
 * that it does not depend on the libibverbs that the provider was built for.
 */
#ifndef MU_DIRECT_H
#define MU_DIRECT_H

#include <stdbool.h>
#include <infiniband/verbs.h>
#include <rdma/mu-fifo.h>

/* The size of the smallest send queue slot: a WQE with one SGE, or 16 bytes of inline data. */
#define MU_DIRECT_DESC_SIZE	(sizeof(struct mu_desc) + sizeof(struct mu_sge))

struct mu_direct_queue {
	char *slots;
	uint64_t *wr_ids;
	const uint32_t *tail;
	uint32_t depth;
	uint32_t stride;
};

struct mu_direct {
	int (*doorbell)(struct ibv_context *context);
	/* Whether the object was created by an ancestor of this process, before a fork(). */
	bool (*inherited_mr)(struct ibv_mr *mr);
	bool (*inherited_qp)(struct ibv_qp *qp);
	struct mu_direct_queue (*send_queue)(struct ibv_qp *qp);

	/*
	 * The next three return 0 or an errno. prepare() fills a zeroed @desc of
	 * MU_DIRECT_DESC_SIZE bytes.
	 */
	int (*prepare)(struct ibv_qp *qp, const struct ibv_send_wr *wr, struct mu_desc *desc);
	/* From begin() to end() the caller holds the send queue's lock, and advances @head. */
	int (*begin)(struct ibv_qp *qp, uint32_t *head);
	int (*end)(struct ibv_qp *qp, uint32_t head);
};

/* Any change to the table needs a new number in its name. */
#define MU_DIRECT_NAME "mu_direct_2"
extern const struct mu_direct mu_direct_2 __attribute__((visibility("default")));

#endif /* MU_DIRECT_H */
