/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The data path verbs for kernel consumers. Posting and polling are safe in any context. */
#ifndef MU_KVERBS_KVERBS_H
#define MU_KVERBS_KVERBS_H

#include "core/qp.h"

struct mu_kernel_queue {
	const struct mu_fifo *fifo;
	u32 max_sge;

	/* Guards @head, @next_tag, @frmr_lkeys, and the slots that are being posted. */
	spinlock_t lock;
	u32 head;
	u32 tail;		/* advanced by polling, under the CQ's poll_lock */
	bool frmr_lkeys;	/* a send has used an lkey that can be invalidated */

	/* An SRQ's receives complete in any order, so an SRQ indexes @wr_ids by tag. */
	u32 next_tag;
	bool *busy;		/* one for each tag; cleared by polling */
	u64 wr_ids[];
};

struct mu_kernel_queues {
	struct mu_kernel_queue *sq;
	struct mu_kernel_queue *rq;	/* the SRQ's queue, if the QP has an SRQ */
};

/* post.c */
struct mu_kernel_queue *mu_kernel_queue_create(const struct mu_fifo *fifo, u32 max_sge,
					       bool shared);
int mu_kernel_queues_create(struct mu_qp *qp);
void mu_kernel_queues_free(struct mu_qp *qp);
int mu_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr);
int mu_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr);
int mu_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);

/* poll.c */
void mu_kernel_queues_reset(struct mu_qp *qp);
void mu_kernel_queues_drain(struct mu_qp *qp);
int mu_poll_cq(struct ib_cq *ibcq, int entries, struct ib_wc *wc);
int mu_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

/* cm.c */
int mu_cm_filter(struct mu_dev *dev, struct mu_desc *desc);

#endif /* MU_KVERBS_KVERBS_H */
