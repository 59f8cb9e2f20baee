/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The monitor serves MU_CHECK, MU_TRACE, MU_DEBUG=1, valgrind and the sanitizers. These are the
 * places where the rest of the provider calls it. Each does nothing in a context that has none.
 */
#ifndef MU_MONITOR_HOOKS_H
#define MU_MONITOR_HOOKS_H

#include "provider.h"
#include "settings.h"

/* Those that return an int give 0 or an errno. */
int mu_monitor_open(struct mu_context *context, const struct mu_settings *settings);
void mu_monitor_close(struct mu_context *context);

int mu_monitor_add_cq(struct mu_cq *cq);
void mu_monitor_remove_cq(struct mu_cq *cq);
void mu_monitor_shape_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int mu_monitor_add_qp(struct mu_qp *qp);
int mu_monitor_add_srq(struct mu_queue *queue);
void mu_monitor_remove_queue(struct mu_queue *queue);

/* Injects all that the checker holds back, before an object is changed or destroyed. */
void mu_monitor_catch_up(struct ibv_context *context);
void mu_monitor_modified(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask);

/* The checker does not look into a CQ between these two calls, so its CQEs may be moved. */
void mu_monitor_pause(struct mu_cq *cq, const struct mu_qp *leaving);
void mu_monitor_resume(struct mu_cq *cq);
/* Likewise for the slots of an SRQ. */
void mu_monitor_pause_srq(const struct mu_queue *queue);
void mu_monitor_resume_srq(const struct mu_queue *queue);
/* A completion counter can tell the program, with no poll, that a request is done. */
void mu_monitor_receives_counted(struct mu_queue *queue);
void mu_monitor_counter_read(struct ibv_context *context);
void mu_monitor_discard(const struct mu_cqe *cqe);

typedef bool mu_cq_next_fn(struct mu_cq *cq, struct mu_cqe *copy, struct mu_cqe_times *times);

/*
 * These three are called only for a queue or CQ that is followed, under its lock. They must stay
 * out of line, or a flattened post or poll would take in the whole checker.
 */
__attribute__((noinline)) bool mu_monitor_sends(struct mu_qp *qp, uint32_t first);
__attribute__((noinline)) void mu_monitor_recvs(struct mu_queue *queue, uint32_t first);
__attribute__((noinline)) bool mu_monitor_poll(struct mu_cq *cq, struct mu_cqe *copy,
					       struct mu_cqe_times *times, mu_cq_next_fn *next);

#endif /* MU_MONITOR_HOOKS_H */
