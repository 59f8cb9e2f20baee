// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ioctls by which a process reads about its own errors and waits, and names its requests. */
#include <linux/ctype.h>

#include "core/doorbell.h"
#include "diag/report.h"

/* An administrator will read the process's text, so it must not pose as another kind of error. */
static bool mu_is_modify_message(const char *text)
{
	size_t length = 0;

	while (length < MU_ERROR_TEXT_SIZE - 1 && isascii(text[length]) && isprint(text[length]))
		length++;
	return !text[length] && str_has_prefix(text, "modify_qp ");
}

/* Like mu_doorbell_find(). An XRC target is no context's, so it is found for its creator's user. */
static struct mu_qp *mu_query_find(const struct file *file, u32 qpn)
{
	struct mu_dev *dev = READ_ONCE(to_mu_doorbell(file->private_data)->dev);
	struct mu_qp *qp = dev ? mu_qp_find(dev, qpn) : NULL;

	if (qp && qp->xrcd && mu_current_may_act_for(&qp->creator))
		return qp;
	return mu_doorbell_find(file, qpn);
}

static int mu_query_lookup(struct mu_qp *qp, struct mu_explanation *query)
{
	struct mu_error error = mu_error_of(qp, query->subject, MU_REASON_MODIFY_REFUSED,
					    query->index);
	struct mu_errlog *errlog = qp->dev->errlog;

	if (error.queue == MU_QUEUE_MODIFY &&
	    !mu_errlog_close(errlog, &error, IB_WC_SUCCESS, query->text))
		mu_stat_add(qp->dev, error.reason, 1);
	return mu_errlog_read(errlog, &error, true, query->text) ? 0 : -ENODATA;
}

long mu_doorbell_explain(struct file *file, struct mu_explanation __user *arg)
{
	struct mu_explanation query;
	struct mu_qp *qp;
	int err;

	if (copy_from_user(&query, arg, sizeof(query)))
		return -EFAULT;
	if (query.reserved || query.subject > MU_QUEUE_MODIFY)
		return -EOPNOTSUPP;
	if (query.subject == MU_QUEUE_MODIFY && (query.index || !mu_is_modify_message(query.text)))
		return -EINVAL;

	mu_guard_enter();
	qp = mu_query_find(file, query.qpn);
	err = IS_ERR(qp) ? PTR_ERR(qp) : mu_query_lookup(qp, &query);
	mu_guard_exit();
	if (err)
		return err;
	return copy_to_user(arg, &query, sizeof(query)) ? -EFAULT : 0;
}

long mu_doorbell_name(struct file *file, const struct mu_wr_name __user *arg)
{
	struct mu_wr_name name;
	struct mu_error error;
	struct mu_qp *qp;
	int err;

	if (copy_from_user(&name, arg, sizeof(name)))
		return -EFAULT;
	if (name.failed > 1 || name.queue > MU_QUEUE_RECV)
		return -EOPNOTSUPP;

	mu_guard_enter();
	qp = mu_query_find(file, name.qpn);
	err = PTR_ERR_OR_ZERO(qp);
	if (!err) {
		error = mu_error_of(qp, name.queue, MU_REASON_NONE, name.index);
		if (!mu_errlog_name(qp->dev->errlog, &error, name.failed, name.wr_id))
			err = -ENODATA;
	}
	mu_guard_exit();
	return err;
}

static u32 mu_query_peer_rd_atomic(const struct mu_qp *qp)
{
	const struct mu_qp *peer;
	struct mu_route route;

	if (!mu_qp_is_sending(qp) ||
	    mu_qp_route(qp, &qp->attrs.av, qp->attrs.dest_qpn, &route) || !route.dst)
		return 0;
	peer = mu_qp_find(route.dst->dev, qp->attrs.dest_qpn);
	if (!peer)
		return 0;
	/* The peer's lock is not needed, since the answer is only for a report. */
	return data_race(peer->attrs.dest_qpn == qp->ibqp.qp_num ?
			 peer->attrs.max_dest_rd_atomic : 0);
}

static void mu_query_status(struct mu_qp *qp, struct mu_qp_status *status)
{
	struct mu_error error;
	bool paging;

	spin_lock(&qp->tx.lock);
	status->oldest = qp->tx.fifo.consumer;
	status->counted = qp->counters[MU_COUNTED_PUTS] || qp->counters[MU_COUNTED_GETS] ||
			  qp->counters[MU_COUNTED_SENDS];
	paging = READ_ONCE(qp->tx.pager.fault) ||
		 (qp->tx.retry.awaits_target && !qp->tx.retry.rnr_count);
	if (mu_qp_is_reliable(qp))
		status->peer_rd_atomic = mu_query_peer_rd_atomic(qp);
	spin_unlock(&qp->tx.lock);

	error = mu_error_of(qp, MU_QUEUE_SEND, MU_REASON_NONE, status->oldest);
	status->reason = mu_errlog_read(qp->dev->errlog, &error, false, status->text);
	if (!status->reason && paging) {
		status->reason = MU_REASON_PAGE_FAULT;
		snprintf(status->text, sizeof(status->text), "The request %s",
			 mu_reasons[MU_REASON_PAGE_FAULT].message);
	}
}

long mu_doorbell_status(struct file *file, struct mu_qp_status __user *arg)
{
	struct mu_qp_status status = {};
	struct mu_qp *qp;

	if (get_user(status.qpn, &arg->qpn))
		return -EFAULT;

	mu_guard_enter();
	qp = mu_doorbell_find(file, status.qpn);
	if (!IS_ERR(qp))
		mu_query_status(qp, &status);
	mu_guard_exit();
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	return copy_to_user(arg, &status, sizeof(status)) ? -EFAULT : 0;
}
