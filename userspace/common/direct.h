/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the provider offers libmudv. That finds it by name at run time, and so
 * does not depend on which libibverbs the provider was built for.
 */
#ifndef MU_DIRECT_H
#define MU_DIRECT_H

#include <stdbool.h>
#include <infiniband/verbs.h>
#include <rdma/mu-fifo.h>

/* All that any slot has room for: a descriptor with one element, or as many bytes. */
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
	/* Whether the object is of a process from which this one was forked. */
	bool (*inherited_mr)(struct ibv_mr *mr);
	bool (*inherited_qp)(struct ibv_qp *qp);
	struct mu_direct_queue (*send_queue)(struct ibv_qp *qp);

	/* The rest return 0 or an errno. This one fills MU_DIRECT_DESC_SIZE zeroed bytes. */
	int (*prepare)(struct ibv_qp *qp, const struct ibv_send_wr *wr, struct mu_desc *desc);
	/* Between these two the caller has the send queue, and moves its head. */
	int (*begin)(struct ibv_qp *qp, uint32_t *head);
	int (*end)(struct ibv_qp *qp, uint32_t head);
};

/* A table that has changed in any way takes a new number. */
#define MU_DIRECT_NAME "mu_direct_2"
extern const struct mu_direct mu_direct_2 __attribute__((visibility("default")));

#endif /* MU_DIRECT_H */
