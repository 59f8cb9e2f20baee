// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink dumps that are filtered by owner: QPs, and entries of the error log. */
#include "core/guard.h"
#include "diag/errlog.h"
#include "mailbox/mailbox.h"
#include "netlink/netlink.h"
#include "verbs/verbs.h"

/* Containers share UIDs, so the creator must also be visible in the caller's PID namespace. */
static bool mu_dump_may_show(const struct mu_dump *dump, const struct mu_creator *creator)
{
	return dump->admin || (uid_eq(creator->uid, NETLINK_CB(dump->cb->skb).creds.uid) &&
			       !creator->undumpable && pid_vnr(creator->pid));
}

static bool mu_fill_owner(struct sk_buff *skb, const struct mu_creator *creator)
{
	uid_t uid = from_kuid_munged(current_user_ns(), creator->uid);
	pid_t pid = pid_vnr(creator->pid);
	struct nlattr *nest;

	if (!creator->pid)
		return false;

	nest = nla_nest_start(skb, MU_ATTR_OWNER);
	if (!nest || (pid && nla_put_u32(skb, MU_OWNER_ATTR_PID, pid)) ||
	    nla_put_u32(skb, MU_OWNER_ATTR_UID, uid) ||
	    nla_put_string(skb, MU_OWNER_ATTR_COMMAND, creator->command))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool mu_fill_error(struct sk_buff *skb, const struct mu_errlog_entry *entry)
{
	struct nlattr *nest = nla_nest_start(skb, MU_ATTR_ERROR);
	const struct mu_error *error = &entry->error;

	if (!nest ||
	    nla_put_u64_64bit(skb, MU_ERROR_ATTR_TIME, ktime_to_ns(entry->time),
			      MU_ERROR_ATTR_PAD) ||
	    nla_put_u64_64bit(skb, MU_ERROR_ATTR_TIMES, entry->times, MU_ERROR_ATTR_PAD) ||
	    (error->qpn && nla_put_u32(skb, MU_ERROR_ATTR_QPN, error->qpn)) ||
	    nla_put_string(skb, MU_ERROR_ATTR_REASON, mu_reasons[error->reason].name) ||
	    (entry->status && nla_put_u8(skb, MU_ERROR_ATTR_STATUS, entry->status)) ||
	    nla_put_string(skb, MU_ERROR_ATTR_TEXT, entry->text) ||
	    (entry->named &&
	     nla_put_u64_64bit(skb, MU_ERROR_ATTR_WR_ID, entry->wr_id, MU_ERROR_ATTR_PAD)))
		return true;
	nla_nest_end(skb, nest);
	return mu_fill_owner(skb, &error->creator);
}

static int mu_dump_error(const struct mu_errlog_entry *entry, void *arg)
{
	struct mu_dump *dump = arg;
	void *header;

	if (!mu_dump_may_show(dump, &entry->error.creator))
		return 0;

	header = mu_dump_begin(dump);
	return mu_dump_end(dump, header, !header || mu_fill_error(dump->skb, entry));
}

static int mu_dump_errors(struct mu_dump *dump)
{
	return mu_errlog_walk(dump->dev->errlog, &dump->pos->cursor, mu_dump_error, dump);
}

int mu_error_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mu_dump_devices(skb, cb, mu_dump_errors);
}

static bool mu_fill_total(struct sk_buff *skb, int type, u64 total)
{
	return nla_put_u64_64bit(skb, type, total, MU_QP_ATTR_PAD);
}

static bool mu_fill_qp(struct sk_buff *skb, struct mu_qp *qp)
{
	struct nlattr *nest = nla_nest_start(skb, MU_ATTR_QP);

	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	mu_outbox_sync(qp);
	mu_inbox_sync(qp);
	if (!nest || nla_put_u32(skb, MU_QP_ATTR_QPN, qp->ibqp.qp_num) ||
	    nla_put_u8(skb, MU_QP_ATTR_TYPE, qp->ibqp.qp_type) ||
	    nla_put_u8(skb, MU_QP_ATTR_STATE, qp->state) ||
	    nla_put_u8(skb, MU_QP_ATTR_PATH, mu_qp_path(qp)) ||
	    mu_fill_total(skb, MU_QP_ATTR_SENT_REQUESTS, qp->tx.sent.requests) ||
	    mu_fill_total(skb, MU_QP_ATTR_SENT_BYTES, qp->tx.sent.bytes) ||
	    mu_fill_total(skb, MU_QP_ATTR_SERVED_REQUESTS, qp->rx.served.requests) ||
	    mu_fill_total(skb, MU_QP_ATTR_SERVED_BYTES, qp->rx.served.bytes))
		return true;
	nla_nest_end(skb, nest);
	return mu_fill_owner(skb, &qp->creator);
}

static int mu_dump_qp(struct mu_dump *dump, struct mu_qp *qp)
{
	void *header = mu_dump_begin(dump);
	bool full;

	mu_qp_lock(qp);
	full = !header || mu_fill_qp(dump->skb, qp);
	mu_qp_unlock(qp);
	return mu_dump_end(dump, header, full);
}

static int mu_dump_qps(struct mu_dump *dump)
{
	unsigned long qpn;
	void *entry;

	xa_for_each_start(&dump->dev->qps.entries, qpn, entry, dump->pos->cursor) {
		struct mu_qp *qp;
		int err = 0;

		mu_guard_enter();
		qp = mu_qp_find(dump->dev, qpn);
		if (qp && mu_dump_may_show(dump, &qp->creator))
			err = mu_dump_qp(dump, qp);
		mu_guard_exit();
		if (err)
			return err;

		dump->pos->cursor = qpn + 1;
		cond_resched();
	}
	return 0;
}

int mu_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mu_dump_devices(skb, cb, mu_dump_qps);
}
