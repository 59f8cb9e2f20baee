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

/* No setting of a device's faults has this epoch. */
#define MU_FI_OWN_EPOCH		U32_MAX

/* Checks and converts @asked. attr->epoch is then not 0 if there is anything to inject. */
int mu_fi_parse(struct mu_fault_attr *attr, const struct mu_faults *asked)
{
	u32 highest = max3(asked->drop, asked->rnr, asked->error);

	if (highest > MU_CHANCE_CERTAIN || asked->delay_us > MU_MAX_DELAY_US)
		return -ERANGE;

	*attr = (struct mu_fault_attr){
		.epoch = highest || asked->delay_us ? MU_FI_OWN_EPOCH : 0,
		.seed = asked->seed,
		.probability[MU_FI_DROP] = asked->drop,
		.probability[MU_FI_DROP_ACK] = asked->drop,
		.probability[MU_FI_RNR] = asked->rnr,
		.probability[MU_FI_ERROR] = asked->error,
		.delay_us = asked->delay_us,
		.qpn = asked->qpn,
	};
	return 0;
}

/* Sets the faults that @dev injects, from the result of mu_fi_parse(). */
void mu_fi_set(struct mu_dev *dev, const struct mu_fault_attr *attr)
{
	struct mu_fault_attr *faults = &dev->faults;
	static u32 epochs;
	int kind;

	ASSERT_RTNL();
	WRITE_ONCE(faults->epoch, 0);
	if (!attr->epoch)
		return;

	for (kind = 0; kind < MU_FI_KINDS; kind++)
		WRITE_ONCE(faults->probability[kind], attr->probability[kind]);
	WRITE_ONCE(faults->seed, attr->seed);
	WRITE_ONCE(faults->delay_us, attr->delay_us);
	WRITE_ONCE(faults->qpn, attr->qpn);
	WRITE_ONCE(faults->first_serial, atomic_read(&dev->qp_serial));
	epochs = epochs % (MU_FI_OWN_EPOCH - 1) + 1;
	WRITE_ONCE(faults->epoch, epochs);
}

/* Prepares a new QP. @own is NULL for a kernel QP, and otherwise outlives it. */
void mu_fi_attach(struct mu_qp *qp, struct mu_context_faults *own)
{
	qp->fi.serial = atomic_fetch_inc(&qp->dev->qp_serial);
	if (!own || !own->attr.epoch)
		return;
	qp->has_own_faults = true;
	qp->fi.own = &own->attr;
	qp->fi.own_serial = atomic_fetch_inc(&own->qp_serial);
}

static bool mu_fi_covers(const struct mu_fault_attr *faults, const struct mu_qp *qp)
{
	u32 only = READ_ONCE(faults->qpn);

	return READ_ONCE(faults->epoch) && (!only || only == qp->ibqp.qp_num);
}

/* An administrator's faults come first, so that a process cannot escape them. */
static const struct mu_fault_attr *mu_fi_faults(const struct mu_qp *qp)
{
	return !qp->fi.own || mu_fi_covers(&qp->dev->faults, qp) ? &qp->dev->faults : qp->fi.own;
}

/* QP 1 is exempt, because every connection needs it and nothing would restart it. */
bool __mu_fi_enabled(const struct mu_qp *qp)
{
	return qp->ibqp.qp_num != MU_GSI_QPN && mu_fi_covers(mu_fi_faults(qp), qp);
}

/*
 * On the wire, the repair of a loss shrinks a cwnd that other users share. So a process's own drops
 * strike RC there only if they are certain, which is no worse than a peer that has died.
 */
bool mu_fi_spares_connection(const struct mu_qp *qp)
{
	const struct mu_fault_attr *faults = mu_fi_faults(qp);

	return faults == qp->fi.own && mu_qp_is_reliable(qp) &&
	       faults->probability[MU_FI_DROP] < MU_CHANCE_CERTAIN;
}

bool __mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind)
{
	const struct mu_fault_attr *faults = mu_fi_faults(qp);
	u32 serial = faults == qp->fi.own ? qp->fi.own_serial : qp->fi.serial;
	u32 epoch = READ_ONCE(faults->epoch), draw;
	struct mu_fi_state *state = &qp->fi.prng[kind];

	lockdep_assert_held(kind == MU_FI_DROP_ACK ? &qp->tx.lock : &qp->rx.lock);
	if (state->epoch != epoch)
		*state = (struct mu_fi_state){ .epoch = epoch };
	draw = jhash_3words(serial - READ_ONCE(faults->first_serial), kind, state->draws++,
			    READ_ONCE(faults->seed));
	return reciprocal_scale(draw, MU_CHANCE_CERTAIN) < READ_ONCE(faults->probability[kind]);
}

/*
 * WQEs are delayed in batches, so that none needs a timestamp. WQEs that are posted while a batch
 * waits form the next batch, and so wait for less than twice the delay.
 */
int __mu_fi_delay(struct mu_qp *qp)
{
	u32 delay = READ_ONCE(mu_fi_faults(qp)->delay_us);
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
