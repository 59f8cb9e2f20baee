/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The sentences for refused posts. Each function returns the errno that the post is to give. */
#ifndef MU_REFUSE_POST_H
#define MU_REFUSE_POST_H

#include "provider.h"

enum mu_desc_flaw {
	MU_TOO_MANY_SGES,
	MU_TOO_MUCH_INLINE,
	MU_CANNOT_BE_INLINE,
	MU_BAD_AH,
	MU_BAD_MW,
	MU_BAD_FLUSH,
};

#define MU_COLD __attribute__((cold, noinline))

MU_COLD int mu_refuse_inherited(struct ibv_context *context);
MU_COLD int mu_refuse_send(const struct mu_qp *qp, uint64_t wr_id, uint32_t opcode,
			   unsigned int flags);
MU_COLD int mu_refuse_full(const struct mu_qp *qp, uint64_t wr_id);
MU_COLD int mu_refuse_desc(const struct mu_qp *qp, const struct mu_desc *desc,
			   enum mu_desc_flaw flaw, size_t amount);
MU_COLD int mu_refuse_batch(const struct mu_qp *qp);
MU_COLD int mu_refuse_recv_qp(const struct mu_qp *qp, const struct ibv_recv_wr *wr);
MU_COLD void mu_refuse_recv(const struct mu_queue *queue, uint32_t qpn,
			    const struct ibv_recv_wr *wr, int err);

#endif /* MU_REFUSE_POST_H */
