// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "diag/explain.h"
#include "diag/report.h"
#include "trace.h"

/* No request has this index for long, so one that fails gets its own sentence. */
#define MU_NO_INDEX	U32_MAX

static void mu_report_account(struct mu_qp *qp, enum mu_reason reason)
{
	WRITE_ONCE(qp->diag.last_error, reason);
	WRITE_ONCE(qp->diag.last_error_at, jiffies);
	mu_stat_add(qp->dev, reason, 1);
	trace_mu_fault(&qp->ibqp, reason);
}

static void mu_report_log(struct mu_dev *dev, const struct mu_error *error,
			  const struct mu_err_info *info)
{
	char text[MU_ERROR_TEXT_SIZE];
	struct seq_buf s;

	if (mu_errlog_repeat(dev->errlog, error))
		return;

	seq_buf_init(&s, text, sizeof(text));
	mu_explain(&s, error->reason, info);
	mu_errlog_add(dev->errlog, error, text);
}

static bool mu_report_may_show(const struct mu_creator *target, const struct mu_creator *sender)
{
	return mu_user_equal(mu_user_of(target), mu_user_of(sender)) &&
	       (!target->undumpable || target->pid == sender->pid);
}

/*
 * Tells the sender's journal of a fault that is counted elsewhere. @target found
 * it, and has its rx.lock held; or is NULL. Another user's shows no numbers.
 */
void mu_report_log_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op,
			const struct mu_qp *target)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_SEND, reason, qp->tx.fifo.consumer);
	struct mu_err_info info = {
		.sender = qp,
		.desc = op ? op->desc : NULL,
		.outgoing = true,
		.gid = qp->attrs.av.dgid,
		.qpn = qp->attrs.dest_qpn,
		.psn = qp->tx.psn,
	};

	lockdep_assert_held(&qp->tx.lock);

	if (target && mu_report_may_show(&target->creator, &qp->creator))
		info.target = target;
	/* Where nothing is tried again, the drops of many requests are one fault. */
	if (!mu_qp_is_reliable(qp) && mu_reason_is_transient(reason))
		error.index = MU_NO_INDEX;
	else if (mu_reasons[reason].send_status == IB_WC_RETRY_EXC_ERR)
		error.last_try = qp->attrs.timeout && qp->tx.retry.count >= qp->attrs.retry_cnt;
	/* With these two, no request was made of the descriptor. */
	if (op && reason != MU_REASON_BAD_DESCRIPTOR && reason != MU_REASON_BAD_OPCODE)
		info.request = &op->request;
	if (op && mu_qp_is_datagram(qp)) {
		info.gid = op->desc->ud.av.dgid;
		info.qpn = op->desc->ud.remote_qpn & MU_QPN_MASK;
	}
	mu_report_log(qp->dev, &error, &info);
}

void mu_report_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op)
{
	mu_report_account(qp, reason);
	mu_report_log_send(qp, reason, op, NULL);
}

/* No request is to blame. This one needs no guard. */
void mu_report_fatal(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_SEND, reason, 0);
	char text[MU_ERROR_TEXT_SIZE];
	struct seq_buf s;

	mu_report_account(qp, reason);
	seq_buf_init(&s, text, sizeof(text));
	mu_explain_fatal(&s, qp, reason);
	mu_errlog_add(qp->dev->errlog, &error, text);
}

/* What came to @qp is dropped or refused. The lock is held of the side that it came to. */
void mu_report_rx(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_RECV, reason, 0);
	bool again = READ_ONCE(qp->diag.last_error) == reason &&
		     time_is_after_eq_jiffies(READ_ONCE(qp->diag.last_error_at));

	info->target = qp;
	mu_report_account(qp, reason);
	/* More QPs than records would push each other's out, and make a sentence each packet. */
	if (again && mu_reason_is_transient(reason))
		mu_errlog_repeat(qp->dev->errlog, &error);
	else
		mu_report_log(qp->dev, &error, info);
}

/* Our own host has dropped a packet of either side of @qp. */
void mu_report_tx_drop(struct mu_qp *qp, enum mu_reason reason, const void *dgid, u32 dest_qpn)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_SEND, reason, MU_NO_INDEX);
	struct mu_err_info info = { .outgoing = true, .gid = dgid, .qpn = dest_qpn };

	mu_report_account(qp, reason);
	mu_report_log(qp->dev, &error, &info);
}

/* A packet has reached no QP. @dest_qpn is 0 if it was not read. */
void mu_report_rx_drop(struct mu_dev *dev, enum mu_reason reason, const void *sgid, u32 dest_qpn)
{
	struct mu_error error = { MU_KERNEL_CREATOR, 0, MU_QUEUE_RECV, reason };
	struct mu_err_info info = { .gid = sgid, .dest_qpn = dest_qpn };

	mu_stat_add(dev, reason, 1);
	trace_mu_packet_dropped(&dev->ibdev, sgid, reason);
	mu_report_log(dev, &error, &info);
}
