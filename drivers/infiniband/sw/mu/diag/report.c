// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The entry points that count, trace and log an error. */
#include "diag/explain.h"
#include "trace.h"

/* The index of an error that is no one request's, so a request that fails gets its own message. */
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

	lockdep_assert(mu_guard_held());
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
 * Logs, for the sender, an error that is counted elsewhere. @target is the local QP that found the
 * error, with its rx.lock held, or NULL. The numbers of another user's QP are not shown.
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
	if (reason == MU_REASON_PAGE_FAULT)
		return;
	if (target && mu_report_may_show(&target->creator, &qp->creator))
		info.target = target;
	/* UC and UD never retry, so the drops of many requests count as one error. */
	if (!mu_qp_is_reliable(qp) && mu_reason_is_transient(reason))
		error.index = MU_NO_INDEX;
	else if (mu_reasons[reason].send_status == IB_WC_RETRY_EXC_ERR)
		error.last_try = qp->attrs.timeout && qp->tx.retry.count >= qp->attrs.retry_cnt;
	/* After these two errors, op->request has not been filled in from the WQE. */
	if (op && reason != MU_REASON_BAD_DESCRIPTOR && reason != MU_REASON_BAD_OPCODE)
		info.request = &op->request;
	if (op && mu_qp_is_datagram(qp)) {
		info.gid = op->desc->ud.av.dgid;
		info.qpn = op->desc->ud.remote_qpn & MU_QPN_MASK;
	}
	mu_report_log(qp->dev, &error, &info);
}

/* A page fault is no error, and is counted when it starts. */
void mu_report_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op)
{
	if (reason == MU_REASON_PAGE_FAULT)
		return;
	mu_report_account(qp, reason);
	mu_report_log_send(qp, reason, op, NULL);
}

/* Reports an error of the whole QP rather than of one request. The guard is not needed. */
void mu_report_fatal(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_SEND, reason, 0);
	char text[MU_ERROR_TEXT_SIZE];
	struct seq_buf s;

	lockdep_assert_held(&qp->tx.lock);
	mu_report_account(qp, reason);
	seq_buf_init(&s, text, sizeof(text));
	mu_explain_fatal(&s, qp, reason);
	mu_errlog_add(qp->dev->errlog, &error, text);
}

/* Reports a request or response that @qp drops or refuses. */
void mu_report_rx(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_RECV, reason, 0);
	bool again = READ_ONCE(qp->diag.last_error) == reason &&
		     time_is_after_eq_jiffies(READ_ONCE(qp->diag.last_error_at));

	lockdep_assert(lockdep_is_held(&qp->rx.lock) || lockdep_is_held(&qp->tx.lock));
	info->target = qp;
	mu_report_account(qp, reason);
	/* More QPs than entries would evict each other, and format a message per packet. */
	if (again && mu_reason_is_transient(reason))
		mu_errlog_repeat(qp->dev->errlog, &error);
	else
		mu_report_log(qp->dev, &error, info);
}

/* Reports that this host has dropped a packet that either side of @qp was sending. */
void mu_report_tx_drop(struct mu_qp *qp, enum mu_reason reason, const void *dgid, u32 dest_qpn)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_SEND, reason, MU_NO_INDEX);
	struct mu_err_info info = { .outgoing = true, .gid = dgid, .qpn = dest_qpn };

	mu_report_account(qp, reason);
	mu_report_log(qp->dev, &error, &info);
}

/* Reports a packet that reached no QP. @dest_qpn is 0 if it was not parsed. */
void mu_report_rx_drop(struct mu_dev *dev, enum mu_reason reason, const void *sgid, u32 dest_qpn)
{
	struct mu_error error = { MU_KERNEL_CREATOR, 0, MU_QUEUE_RECV, reason };
	struct mu_err_info info = { .gid = sgid, .dest_qpn = dest_qpn };

	mu_stat_add(dev, reason, 1);
	trace_mu_packet_dropped(&dev->ibdev, sgid, reason);
	mu_report_log(dev, &error, &info);
}
