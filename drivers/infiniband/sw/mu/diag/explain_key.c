// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Messages for key errors. The data path keeps no state for them, so its checks are repeated here,
 * under the guard. A key that has changed since the error gets a message with fewer numbers.
 */
#include "diag/explain.h"

struct mu_key_use {
	const char *kind;	/* "lkey" or "rkey" */
	u32 key;
	const struct ib_pd *pd;
	u32 access;
	u64 addr;
	u64 length;
};

/* Return: the name of one of the rights in @access. */
const char *mu_access_name(u32 access)
{
	if (access & IB_ACCESS_MW_BIND)
		return "IBV_ACCESS_MW_BIND";
	if (access & IB_ACCESS_LOCAL_WRITE)
		return "IBV_ACCESS_LOCAL_WRITE";
	if (access & IB_ACCESS_FLUSH_PERSISTENT)
		return "IBV_ACCESS_FLUSH_PERSISTENT";
	if (access & IB_ACCESS_FLUSH_GLOBAL)
		return "IBV_ACCESS_FLUSH_GLOBAL";
	if (access & IB_ACCESS_REMOTE_WRITE)
		return "IBV_ACCESS_REMOTE_WRITE";
	return access & IB_ACCESS_REMOTE_READ ? "IBV_ACCESS_REMOTE_READ" :
						"IBV_ACCESS_REMOTE_ATOMIC";
}

/* Appends the length and address. A kernel QP's addresses are omitted, so as not to leak them. */
void mu_explain_range(struct seq_buf *s, const struct mu_err_info *info, u64 length, u64 addr)
{
	const struct mu_qp *qp = info->sender ?: info->target;

	seq_buf_printf(s, " of %llu byte%s", length, length == 1 ? "" : "s");
	if (addr && qp && qp->is_user)
		seq_buf_printf(s, " at %#llx", addr);
}

static void mu_explain_bounds(struct seq_buf *s, const struct mu_key_use *use,
			      const struct mu_range *range)
{
	u64 offset = use->addr - range->iova;

	if (use->addr < range->iova) {
		seq_buf_printf(s, " starts before %s %#x (%llu bytes) by %llu", use->kind,
			       use->key, range->length, -offset);
	} else if (offset > range->length) {
		seq_buf_printf(s, " starts past the end of %s %#x (%llu bytes) by %llu", use->kind,
			       use->key, range->length, offset - range->length);
	} else {
		seq_buf_printf(s, " passes the end of %s %#x (%llu bytes) by %llu", use->kind,
			       use->key, range->length, use->length - (range->length - offset));
	}
}

static enum mu_key_err mu_key_use_check(const struct mu_key_use *use, const struct mu_range *range)
{
	return range ? mu_range_check(range, use->pd, use->access, use->addr, use->length) :
		       MU_KEY_UNKNOWN;
}

/* @range is the key's range, or NULL. The numbers of a range in another PD are not shown. */
static void mu_explain_use(struct seq_buf *s, enum mu_key_err err, const struct mu_key_use *use,
			   const struct mu_range *range)
{
	if (mu_key_use_check(use, range) != err)
		range = NULL;

	if (err == MU_KEY_UNKNOWN)
		seq_buf_printf(s, " has %s %#x, which no MR has", use->kind, use->key);
	else if (err == MU_KEY_PD)
		seq_buf_printf(s, " has %s %#x, which is in another PD", use->kind, use->key);
	else if (err == MU_KEY_RIGHTS)
		seq_buf_printf(s, " needs %s, which %s %#x lacks",
			       mu_access_name(use->access & ~(range ? range->access : 0)),
			       use->kind, use->key);
	/* For a kernel QP, the distance from an MR would reveal a kernel address. */
	else if (range && use->pd->uobject)
		mu_explain_bounds(s, use, range);
	else
		seq_buf_printf(s, " is not inside %s %#x", use->kind, use->key);
}

static void mu_explain_rkey(struct seq_buf *s, enum mu_key_err err, const struct mu_err_info *info)
{
	const struct mu_request *request = info->request;
	const struct mu_qp *target = info->target;
	struct mu_key_use use = {
		.kind = "rkey",
		.key = request->rkey,
		.pd = target ? mu_qp_target_pd(target, request) : NULL,
		.access = mu_remote_access(request),
		.addr = request->addr,
		.length = request->opcode == MU_OP_FLUSH ? request->flush_length : request->length,
	};
	struct mu_mkey *mkey = use.pd ? mu_bat_find(&target->dev->bat, use.key) : NULL;

	if (!mkey) {
		mu_explain_use(s, err, &use, NULL);
		return;
	}
	mu_explain_use(s, err, &use, mu_mkey_get_rkey(mkey, use.key) ? &mkey->range : NULL);
	mu_mkey_put_rkey(mkey);
}

static const struct mu_range *mu_lkey_range(const struct mu_qp *qp, u32 lkey)
{
	const struct mu_mkey *mkey = mu_bat_find_lkey(&qp->dev->bat, lkey);

	return mkey ? &mkey->range : NULL;
}

/* Describes the first SGE that has @err, in the sender's SGL or else in the target's receive. */
static bool mu_explain_sgl(struct seq_buf *s, enum mu_key_err err,
			   const struct mu_err_info *info, bool sender)
{
	const struct mu_qp *qp = sender ? info->sender : info->target;
	const struct mu_sge *sge = sender ? info->desc->sge : qp->rx.desc->sge;
	u32 i, count = sender ? info->desc->num_sge : qp->rx.desc->num_sge;

	for (i = 0; i < count; i++, sge++) {
		const struct mu_range *range = mu_lkey_range(qp, sge->lkey);
		struct mu_key_use use = {
			.kind = "lkey",
			.key = sge->lkey,
			.pd = sender ? qp->ibqp.pd : qp->rx.pd,
			.access = sender ? mu_local_access(info->request->opcode) :
					   IB_ACCESS_LOCAL_WRITE,
			.addr = sge->addr,
			.length = sge->length,
		};

		if (!sge->length || mu_key_use_check(&use, range) != err)
			continue;

		seq_buf_printf(s, ": %s SGE %u", sender ? "its" : "the receive's", i);
		mu_explain_range(s, info, use.length, use.addr);
		mu_explain_use(s, err, &use, range);
		return true;
	}
	return false;
}

static void mu_explain_bind(struct seq_buf *s, enum mu_key_err err, const struct mu_err_info *info)
{
	const struct mu_desc *desc = info->desc;
	struct mu_key_use use = {
		.kind = "lkey",
		.key = desc->bind.region_key,
		.pd = info->sender->ibqp.pd,
		.access = mu_bind_access(desc),
		.addr = desc->bind.addr,
		.length = desc->bind.length,
	};

	mu_explain_use(s, err, &use, mu_lkey_range(info->sender, use.key));
}

/* The inverse of mu_key_reason(). Return: MU_KEY_OK if @reason is not in @unknown's group. */
static enum mu_key_err mu_key_err_of(enum mu_reason reason, enum mu_reason unknown)
{
	u32 i = reason - unknown;

	return i <= MU_KEY_BOUNDS - MU_KEY_UNKNOWN ? MU_KEY_UNKNOWN + i : MU_KEY_OK;
}

/* Return: whether @reason is a key error and @info was enough to finish the message. */
bool mu_explain_key(struct seq_buf *s, enum mu_reason reason, const struct mu_err_info *info)
{
	enum mu_key_err err = mu_key_err_of(reason, MU_REASON_RECV_LKEY_UNKNOWN);

	if (err)
		return info->target && mu_explain_sgl(s, err, info, false);
	if (!info->request)
		return false;

	err = mu_key_err_of(reason, MU_REASON_LKEY_UNKNOWN);
	if (err)
		return mu_explain_sgl(s, err, info, true);

	err = mu_key_err_of(reason, MU_REASON_RKEY_UNKNOWN);
	if (err) {
		mu_explain_rkey(s, err, info);
		return true;
	}

	err = mu_key_err_of(reason, MU_REASON_BIND_UNKNOWN);
	if (!err || info->request->opcode != MU_OP_BIND_MW || !info->desc->bind.length)
		return false;
	mu_explain_bind(s, err, info);
	return true;
}
