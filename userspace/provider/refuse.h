/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The sentences for refused calls of the control path. None of these changes errno. */
#ifndef MU_REFUSE_H
#define MU_REFUSE_H

#include "provider.h"

void mu_refuse_call(struct ibv_context *context, const char *call, int err, const char *invalid);
void mu_refuse_destroy(struct ibv_context *context, const char *call, int err, const char *users);
void mu_refuse_mr(struct ibv_context *context, void *addr, size_t length, int access, int err);
void mu_refuse_dmabuf(struct ibv_context *context, int err);
void mu_refuse_advice(struct ibv_context *context, int err);
void mu_refuse_cq(struct ibv_context *context, const char *call, int cqe, int err);
void mu_refuse_srq(struct ibv_context *context, const struct ibv_srq_attr *attr, int err);
void mu_refuse_qp(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr, int err);

#endif /* MU_REFUSE_H */
