// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Executes the requests that bind an MW, register an FRMR, or invalidate a key. */
#include "core/guard.h"
#include "engine/keys.h"

#define MU_REMOTE_ACCESS	(MU_REMOTE_WRITES | IB_ACCESS_REMOTE_READ)

/* Finds the mkey of @key, ignoring the key's low byte, and checks that it is one of @kinds. */
static enum mu_reason mu_keys_find(struct mu_qp *qp, const struct ib_pd *pd, u32 key,
				   unsigned long kinds, struct mu_mkey **found)
{
	struct mu_mkey *mkey = mu_bat_find(&qp->dev->bat, key);

	/* Reregistration can change a plain MR's PD, but only while the MR has no key. */
	if (mkey && mkey->kind == MU_MKEY_MR)
		mkey = mu_bat_find_lkey(&qp->dev->bat, key);
	if (!mkey || mu_pd_mismatch(pd, mkey->range.pd) == MU_KEY_UNKNOWN)
		return MU_REASON_KEY_UNKNOWN;
	if (!(BIT(mkey->kind) & kinds))
		return MU_REASON_KEY_KIND;

	*found = mkey;
	return mkey->range.pd == pd ? MU_REASON_NONE : MU_REASON_KEY_PD;
}

/* Finds the MR to which @desc binds an MW, and counts the binding in the MR. */
static enum mu_reason mu_keys_get_mr(struct mu_qp *qp, const struct mu_desc *desc,
				     struct mu_mkey **found)
{
	struct mu_mkey *mr = mu_bat_find_lkey(&qp->dev->bat, desc->bind.region_key);
	enum mu_key_err err;

	if (!mr || mr->kind != MU_MKEY_MR)
		return MU_REASON_BIND_UNKNOWN;

	err = mu_range_check(&mr->range, qp->ibqp.pd, mu_bind_access(desc), desc->bind.addr,
			     desc->bind.length);
	if (err)
		return mu_key_reason(err, MU_REASON_BIND_UNKNOWN);

	/* The count is negative while the MR is being reregistered or deregistered. */
	if (!atomic_inc_unless_negative(&mr->bound_mws))
		return MU_REASON_BIND_UNKNOWN;
	*found = mr;
	return MU_REASON_NONE;
}

static enum mu_reason mu_keys_bind(struct mu_qp *qp, const struct mu_desc *desc, struct mu_mkey *mw)
{
	bool zero_based = desc->bind.access & IB_ZERO_BASED;
	bool type_1 = mw->kind == MU_MKEY_MW_1;
	struct mu_range *range = &mw->range;
	struct mu_mkey *mr;
	enum mu_reason reason;

	if (type_1 ? zero_based : mw->rkey)
		return type_1 ? MU_REASON_KEY_KIND : MU_REASON_KEY_IN_USE;

	/* A zero-length bind invalidates a type 1 MW. */
	if (!desc->bind.length) {
		if (!type_1)
			return MU_REASON_BIND_BOUNDS;
		mu_mkey_invalidate(mw);
		return MU_REASON_NONE;
	}

	reason = mu_keys_get_mr(qp, desc, &mr);
	if (reason)
		return reason;

	mu_mkey_invalidate(mw);
	mw->bound = mr;
	mw->qpn = qp->ibqp.qp_num;
	range->pages = mr->range.pages;
	range->start = mu_range_position(&mr->range, desc->bind.addr);
	range->iova = zero_based ? 0 : desc->bind.addr;
	range->length = desc->bind.length;
	range->access = (desc->bind.access & MU_REMOTE_ACCESS) |
			(mr->range.access & IB_ACCESS_ON_DEMAND);
	mu_mkey_set_key(mw, desc->bind.key);
	return MU_REASON_NONE;
}

/* The page list is copied, since a consumer may stage the next list while this one is in use. */
static enum mu_reason mu_keys_register(const struct mu_desc *desc, struct mu_mkey *mr)
{
	u64 start = desc->bind.addr % MU_PAGE_SIZE;
	u64 room = (u64)READ_ONCE(mr->staged_count) << MU_PAGE_SHIFT;
	struct mu_range *range = &mr->range;

	if (mr->rkey)
		return MU_REASON_KEY_IN_USE;
	if (desc->bind.length > room || start + desc->bind.length > room ||
	    desc->bind.addr + desc->bind.length < desc->bind.addr)
		return MU_REASON_BIND_BOUNDS;

	memcpy(range->pages, mr->staged, (room >> MU_PAGE_SHIFT) * sizeof(*mr->staged));
	range->start = start;
	range->iova = desc->bind.addr;
	range->length = desc->bind.length;
	range->access = desc->bind.access & (MU_REMOTE_ACCESS | IB_ACCESS_LOCAL_WRITE);
	mu_mkey_set_key(mr, desc->bind.key);
	return MU_REASON_NONE;
}

/* Once an MW's QP is destroyed, another may invalidate it locally, or it would stay bound. */
static bool mu_keys_may_unbind(struct mu_qp *qp, const struct mu_mkey *mw, bool by_peer)
{
	return mw->qpn == qp->ibqp.qp_num || (!by_peer && !mu_qp_find(qp->dev, mw->qpn));
}

/* No byte moves through @key after this returns. Invalidating a free key is not an error. */
enum mu_reason mu_keys_invalidate(struct mu_qp *qp, u32 key, bool by_peer)
{
	struct mu_mkey *mkey;
	enum mu_reason reason;

	reason = mu_keys_find(qp, by_peer && qp->xrcd ? qp->rx.pd : qp->ibqp.pd, key,
			      BIT(MU_MKEY_FRMR) | BIT(MU_MKEY_MW_2), &mkey);
	if (reason)
		return reason;

	spin_lock(&mkey->lock);
	if (mkey->rkey && mkey->rkey != key)
		reason = MU_REASON_KEY_UNKNOWN;
	else if (mkey->rkey && mkey->kind == MU_MKEY_MW_2 && !mu_keys_may_unbind(qp, mkey, by_peer))
		reason = MU_REASON_KEY_QP;
	else
		mu_mkey_invalidate(mkey);
	spin_unlock(&mkey->lock);
	return reason;
}

/* Executes @op, whose opcode is one of MU_OPS_KEY. */
enum mu_reason mu_keys_change(struct mu_qp *qp, const struct mu_op *op)
{
	bool binds = op->request.opcode == MU_OP_BIND_MW;
	unsigned long kinds = binds ? BIT(MU_MKEY_MW_1) | BIT(MU_MKEY_MW_2) : BIT(MU_MKEY_FRMR);
	const struct mu_desc *desc = op->desc;
	struct mu_mkey *mkey;
	enum mu_reason reason;

	lockdep_assert(mu_guard_held());
	if (op->request.opcode == MU_OP_LOCAL_INV)
		return mu_keys_invalidate(qp, desc->invalidate_key, false);

	reason = mu_keys_find(qp, qp->ibqp.pd, desc->bind.key, kinds, &mkey);
	if (reason)
		return reason;

	spin_lock(&mkey->lock);
	reason = binds ? mu_keys_bind(qp, desc, mkey) : mu_keys_register(desc, mkey);
	spin_unlock(&mkey->lock);
	return reason;
}
