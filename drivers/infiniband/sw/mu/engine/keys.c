// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "engine/keys.h"

#define MU_REMOTE_ACCESS	(MU_REMOTE_WRITES | IB_ACCESS_REMOTE_READ)

/* Finds the entry of @key, whatever its low byte, if it is of one of @kinds. */
static enum mu_reason mu_keys_find(struct mu_qp *qp, u32 key, unsigned long kinds,
				   struct mu_bat_entry **found)
{
	struct mu_bat_entry *entry = mu_bat_find(&qp->dev->bat, key);

	/* A plain region can change its PD, but not while it has its key. */
	if (entry && entry->kind == MU_KEY_REGION)
		entry = mu_bat_find_lkey(&qp->dev->bat, key);
	if (!entry || mu_pd_mismatch(qp->ibqp.pd, entry->region.pd) == MU_KEY_UNKNOWN)
		return MU_REASON_KEY_UNKNOWN;
	if (!(BIT(entry->kind) & kinds))
		return MU_REASON_KEY_KIND;

	*found = entry;
	return entry->region.pd == qp->ibqp.pd ? MU_REASON_NONE : MU_REASON_KEY_PD;
}

/* Finds the region that @desc binds to, and counts one more window on it. */
static enum mu_reason mu_keys_get_region(struct mu_qp *qp, const struct mu_desc *desc,
					 struct mu_bat_entry **found)
{
	struct mu_bat_entry *mr = mu_bat_find_lkey(&qp->dev->bat, desc->bind.region_key);
	enum mu_key_fault fault;

	if (!mr || mr->kind != MU_KEY_REGION)
		return MU_REASON_BIND_UNKNOWN;

	fault = mu_region_check(&mr->region, qp->ibqp.pd, mu_bind_access(desc), desc->bind.addr,
				desc->bind.length);
	if (fault)
		return mu_key_reason(fault, MU_REASON_BIND_UNKNOWN);

	/* It fails if the region is being changed or deregistered. */
	if (!atomic_inc_unless_negative(&mr->windows))
		return MU_REASON_BIND_UNKNOWN;
	*found = mr;
	return MU_REASON_NONE;
}

static enum mu_reason mu_keys_bind(struct mu_qp *qp, const struct mu_desc *desc,
				   struct mu_bat_entry *window)
{
	bool zero_based = desc->bind.access & IB_ZERO_BASED;
	bool type_1 = window->kind == MU_KEY_WINDOW_1;
	struct mu_region *region = &window->region;
	struct mu_bat_entry *mr;
	enum mu_reason reason;

	if (type_1 ? zero_based : window->rkey)
		return type_1 ? MU_REASON_KEY_KIND : MU_REASON_KEY_IN_USE;

	/* This is how a window of type 1 is invalidated. */
	if (!desc->bind.length) {
		if (!type_1)
			return MU_REASON_BIND_BOUNDS;
		mu_bat_invalidate(window);
		return MU_REASON_NONE;
	}

	reason = mu_keys_get_region(qp, desc, &mr);
	if (reason)
		return reason;

	mu_bat_invalidate(window);
	window->bound = mr;
	window->qpn = qp->ibqp.qp_num;
	region->pages = mr->region.pages;
	region->start = mu_region_position(&mr->region, desc->bind.addr);
	region->iova = zero_based ? 0 : desc->bind.addr;
	region->length = desc->bind.length;
	region->access = desc->bind.access & MU_REMOTE_ACCESS;
	mu_bat_set_key(window, desc->bind.key);
	return MU_REASON_NONE;
}

/* The pages are copied, since a consumer may stage the next while these are live. */
static enum mu_reason mu_keys_register(const struct mu_desc *desc, struct mu_bat_entry *mr)
{
	u64 start = desc->bind.addr % MU_PAGE_SIZE;
	u64 room = (u64)READ_ONCE(mr->staged_count) << MU_PAGE_SHIFT;
	struct mu_region *region = &mr->region;

	if (mr->rkey)
		return MU_REASON_KEY_IN_USE;
	if (desc->bind.length > room || start + desc->bind.length > room ||
	    desc->bind.addr + desc->bind.length < desc->bind.addr)
		return MU_REASON_BIND_BOUNDS;

	memcpy(region->pages, mr->staged, (room >> MU_PAGE_SHIFT) * sizeof(*mr->staged));
	region->start = start;
	region->iova = desc->bind.addr;
	region->length = desc->bind.length;
	region->access = desc->bind.access & (MU_REMOTE_ACCESS | IB_ACCESS_LOCAL_WRITE);
	mu_bat_set_key(mr, desc->bind.key);
	return MU_REASON_NONE;
}

/* A window whose QP has been destroyed would otherwise stay bound for good. */
static bool mu_keys_may_unbind(struct mu_qp *qp, const struct mu_bat_entry *window, bool by_peer)
{
	return window->qpn == qp->ibqp.qp_num || (!by_peer && !mu_qp_find(qp->dev, window->qpn));
}

/* No byte moves through the rkey after this. One that is already free is no error. */
enum mu_reason mu_keys_invalidate(struct mu_qp *qp, u32 key, bool by_peer)
{
	struct mu_bat_entry *entry;
	enum mu_reason reason;

	reason = mu_keys_find(qp, key, BIT(MU_KEY_FAST) | BIT(MU_KEY_WINDOW_2), &entry);
	if (reason)
		return reason;

	spin_lock(&entry->lock);
	if (entry->rkey && entry->rkey != key)
		reason = MU_REASON_KEY_UNKNOWN;
	else if (entry->rkey && entry->kind == MU_KEY_WINDOW_2 &&
		 !mu_keys_may_unbind(qp, entry, by_peer))
		reason = MU_REASON_KEY_QP;
	else
		mu_bat_invalidate(entry);
	spin_unlock(&entry->lock);
	return reason;
}

/* Carries out @op, which is one of MU_OPS_KEY. */
enum mu_reason mu_keys_change(struct mu_qp *qp, const struct mu_op *op)
{
	bool binds = op->request.opcode == MU_OP_BIND_MW;
	const struct mu_desc *desc = op->desc;
	struct mu_bat_entry *entry;
	enum mu_reason reason;

	if (op->request.opcode == MU_OP_LOCAL_INV)
		return mu_keys_invalidate(qp, desc->invalidate_key, false);

	reason = mu_keys_find(qp, desc->bind.key,
			      binds ? BIT(MU_KEY_WINDOW_1) | BIT(MU_KEY_WINDOW_2) :
				      BIT(MU_KEY_FAST), &entry);
	if (reason)
		return reason;

	spin_lock(&entry->lock);
	reason = binds ? mu_keys_bind(qp, desc, entry) : mu_keys_register(desc, entry);
	spin_unlock(&entry->lock);
	return reason;
}
