// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fault injection. Each QP has its own PRNG streams. A draw depends only on the seed, on how many
 * QPs were created between the setting and this QP, and on the number of earlier draws. A program
 * therefore meets the same faults on each run, whatever its QP numbers and its timing.
 */
#include <linux/jhash.h>
#include <linux/rtnetlink.h>
#include <rdma/mu-netlink.h>

#include "diag/fault_inject.h"

/* A delayed QP checks this often whether the delay has been removed or shortened. */
#define MU_FI_DELAY_POLL_MS	100

/* Sets the faults that @dev injects. A NULL @attr turns injection off. */
void mu_fi_set(struct mu_dev *dev, const struct mu_fault_attr *attr)
{
	struct mu_fault_attr *faults = &dev->faults;
	static u32 epochs;
	int kind;

	ASSERT_RTNL();
	WRITE_ONCE(faults->epoch, 0);
	if (!attr)
		return;

	for (kind = 0; kind < MU_FI_KINDS; kind++)
		WRITE_ONCE(faults->probability[kind], attr->probability[kind]);
	WRITE_ONCE(faults->seed, attr->seed);
	WRITE_ONCE(faults->delay_us, attr->delay_us);
	WRITE_ONCE(faults->qpn, attr->qpn);
	WRITE_ONCE(faults->first_serial, atomic_read(&dev->qp_serial));
	WRITE_ONCE(faults->epoch, ++epochs ?: ++epochs);
}

/* QP 1 is exempt, because every connection needs it and nothing would restart it. */
bool __mu_fi_enabled(const struct mu_qp *qp)
{
	u32 only = READ_ONCE(qp->dev->faults.qpn);

	return qp->ibqp.qp_num != MU_GSI_QPN && (!only || only == qp->ibqp.qp_num);
}

bool __mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind)
{
	const struct mu_fault_attr *faults = &qp->dev->faults;
	u32 epoch = READ_ONCE(faults->epoch), draw;
	struct mu_fi_state *state = &qp->fi.prng[kind];

	lockdep_assert_held(kind == MU_FI_DROP_ACK ? &qp->tx.lock : &qp->rx.lock);
	if (state->epoch != epoch)
		*state = (struct mu_fi_state){ .epoch = epoch };
	draw = jhash_3words(qp->fi.serial - READ_ONCE(faults->first_serial), kind, state->draws++,
			    READ_ONCE(faults->seed));
	return reciprocal_scale(draw, MU_CHANCE_CERTAIN) < READ_ONCE(faults->probability[kind]);
}

/*
 * WQEs are delayed in batches, so that none needs a timestamp. WQEs that are posted while a batch
 * waits form the next batch, and so wait for less than twice the delay.
 */
int __mu_fi_delay(struct mu_qp *qp)
{
	u32 delay = READ_ONCE(qp->dev->faults.delay_us);
	struct mu_fifo *fifo = &qp->tx.fifo;
	u32 known = fifo->producer, posted;
	int pending = mu_fifo_refresh(fifo);
	struct mu_qp_fi *fi = &qp->fi;
	bool waiting;
	ktime_t now;

	if (!delay || pending < 0 || fifo->producer == known)
		return pending;

	now = ktime_get();
	posted = fifo->producer;
	waiting = fi->delayed_until && fi->delayed - known - 1 < posted - known;
	if (waiting && !ktime_before(now, fi->delayed_until)) {
		known = fi->delayed;
		waiting = false;
	}
	if (!waiting) {
		fi->delayed = posted;
		fi->delayed_until = posted == known ? 0 : ktime_add_us(now, delay);
	}
	if (fi->delayed_until) {
		fi->delayed_until = min(fi->delayed_until, ktime_add_us(now, delay));
		mu_qp_wake_at(qp, min(fi->delayed_until, ktime_add_ms(now, MU_FI_DELAY_POLL_MS)));
	}

	fifo->producer = known;
	return known - fifo->consumer;
}
