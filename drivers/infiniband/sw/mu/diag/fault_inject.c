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
#define MU_FI_DELAY_POLL_MS	100

static const u8 mu_fi_probability[MU_FI_KINDS] = {
	[MU_FI_DROP] = MU_FAULT_ATTR_DROP,
	[MU_FI_RNR] = MU_FAULT_ATTR_RNR,
	[MU_FI_ERROR] = MU_FAULT_ATTR_ERROR,
	[MU_FI_DROP_ACK] = MU_FAULT_ATTR_DROP,
};

/* @values is indexed by enum mu_genl_fault_attr, or is NULL for none. */
void mu_fi_set(struct mu_dev *dev, const u32 *values)
{
	static u32 epochs;
	struct mu_fault_attr *faults = &dev->faults;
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

static u32 mu_fi_attr(const struct mu_qp *qp, enum mu_genl_fault_attr which)
{
	return READ_ONCE(qp->dev->faults.values[which]);
}

/* QP 1 is spared: nobody would restart it, and every connection needs it. */
bool __mu_fi_enabled(const struct mu_qp *qp)
{
	u32 only = mu_fi_attr(qp, MU_FAULT_ATTR_QPN);

	return qp->ibqp.qp_num != MU_GSI_QPN && (!only || only == qp->ibqp.qp_num);
}

bool __mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind)
{
	const struct mu_fault_attr *faults = &qp->dev->faults;
	u32 epoch = READ_ONCE(faults->epoch), draw;
	struct mu_fi_state *state = &qp->fi[kind];

	if (state->epoch != epoch)
		*state = (struct mu_fi_state){ .epoch = epoch };
	draw = jhash_3words(qp->serial - READ_ONCE(faults->first_serial), kind, state->draws++,
			    mu_fi_attr(qp, MU_FAULT_ATTR_SEED));
	return reciprocal_scale(draw, MU_CHANCE_CERTAIN) < mu_fi_attr(qp, mu_fi_probability[kind]);
}

/*
 * Requests are delayed in batches, so that no time is kept for each. Those that
 * come while a batch waits make the next, and wait for less than two delays.
 */
int __mu_fi_delay(struct mu_qp *qp)
{
	u32 delay = mu_fi_attr(qp, MU_FAULT_ATTR_DELAY);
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
					  ktime_add_ms(now, MU_FI_DELAY_POLL_MS)));
	}

	fifo->producer = known;
	return known - fifo->consumer;
}
