// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each QP has its own dice. A throw depends only on the seed, on how many QPs were
 * made between the setting and this one, and on how many throws came before. So a
 * program meets the same faults again, whatever its QPs' numbers and its timing.
 */
#include <linux/jhash.h>
#include <linux/rtnetlink.h>

#include "diag/fault_inject.h"
#include "engine/retire.h"

/* A delayed QP looks this often whether the delay has been ended or cut. */
#define MU_DELAY_GLANCE_MS	100

static const u8 mu_chances[MU_DICE] = {
	[MU_DIE_DROP] = MU_FAULT_ATTR_DROP,
	[MU_DIE_RNR] = MU_FAULT_ATTR_RNR,
	[MU_DIE_ERROR] = MU_FAULT_ATTR_ERROR,
	[MU_DIE_DROP_ANSWER] = MU_FAULT_ATTR_DROP,
};

/* @values is indexed by enum mu_genl_fault_attr, or is NULL for none. */
void mu_faults_set(struct mu_dev *dev, const u32 *values)
{
	static u32 epochs;
	struct mu_faults *faults = &dev->faults;
	int i;

	ASSERT_RTNL();

	WRITE_ONCE(faults->epoch, 0);
	if (!values)
		return;

	for (i = 0; i < ARRAY_SIZE(faults->values); i++)
		WRITE_ONCE(faults->values[i], values[i]);
	WRITE_ONCE(faults->first_serial, atomic_read(&dev->qp_serial));
	WRITE_ONCE(faults->epoch, ++epochs ?: ++epochs);
}

static u32 mu_faults_value(const struct mu_qp *qp, enum mu_genl_fault_attr which)
{
	return READ_ONCE(qp->dev->faults.values[which]);
}

/* QP 1 is spared: nobody would restart it, and every connection needs it. */
bool __mu_faults_apply(const struct mu_qp *qp)
{
	u32 only = mu_faults_value(qp, MU_FAULT_ATTR_QPN);

	return qp->ibqp.qp_num != MU_GSI_QPN && (!only || only == qp->ibqp.qp_num);
}

bool __mu_faults_strike(struct mu_qp *qp, enum mu_die_kind kind)
{
	const struct mu_faults *faults = &qp->dev->faults;
	u32 epoch = READ_ONCE(faults->epoch), throw;
	struct mu_die *die = &qp->dice[kind];

	if (die->epoch != epoch)
		*die = (struct mu_die){ .epoch = epoch };
	throw = jhash_3words(qp->serial - READ_ONCE(faults->first_serial), kind, die->throws++,
			     mu_faults_value(qp, MU_FAULT_ATTR_SEED));
	return reciprocal_scale(throw, MU_CHANCE_CERTAIN) < mu_faults_value(qp, mu_chances[kind]);
}

/*
 * Requests are delayed in batches, so that no time is kept for each. Those that
 * come while a batch waits make the next, and wait for less than two delays.
 */
int __mu_faults_delay(struct mu_qp *qp)
{
	u32 delay = mu_faults_value(qp, MU_FAULT_ATTR_DELAY);
	struct mu_fifo *fifo = &qp->tx.fifo;
	u32 known = fifo->producer, posted;
	int pending = mu_fifo_refresh(fifo);
	struct mu_tx *tx = &qp->tx;
	bool waiting;
	ktime_t now;

	if (!delay || pending < 0 || fifo->producer == known)
		return pending;

	now = ktime_get();
	posted = fifo->producer;
	waiting = tx->delayed_until && tx->delayed - known - 1 < posted - known;
	if (waiting && !ktime_before(now, tx->delayed_until)) {
		known = tx->delayed;
		waiting = false;
	}
	if (!waiting) {
		tx->delayed = posted;
		tx->delayed_until = posted == known ? 0 : ktime_add_us(now, delay);
	}
	if (tx->delayed_until) {
		tx->delayed_until = min(tx->delayed_until, ktime_add_us(now, delay));
		mu_retire_wake_at(qp, min(tx->delayed_until,
					  ktime_add_ms(now, MU_DELAY_GLANCE_MS)));
	}

	fifo->producer = known;
	return known - fifo->consumer;
}
