// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The path scheduler, which chooses a subflow for each GSO batch according to the policy. */
#include <net/sock.h>

#include "wire/ext/conn.h"

/* A subflow that is unused for this long gets a batch, in case its rate has improved. */
#define MU_SUBFLOW_STALE_NS	(250 * NSEC_PER_MSEC)

/* Makes the subflows match the peer's paths. Data in flight on a path that went down is lost. */
void mu_sched_sync(struct mu_ext_conn *ext, const struct mu_qp *qp)
{
	struct mu_peer *peer = ext->peer;
	struct mu_rtx_queue *rtxq = &ext->rtxq;
	unsigned int i;

	if (likely(ext->changes == READ_ONCE(peer->changes) && !ext->stale))
		return;

	spin_lock(&peer->lock);
	for (i = 0; i < MU_MAX_PATHS; i++) {
		const struct mu_path *path = &peer->paths[i];
		struct mu_subflow *sf = &rtxq->subflows[i];
		u32 mss = mu_path_payload(path, qp);
		u32 epoch = mss ? path->epoch : 0;

		if (sf->epoch != epoch) {
			mu_rtxq_abandon(rtxq, peer, i);
			mu_subflow_init(sf, epoch, mss, path->last_rtt, rtxq->serial);
		}
		sf->mss = mss;
		sf->rail = path->ends.rail;
		__assign_bit(i, &ext->usable, mss);
	}
	ext->quickest = peer->quickest;
	ext->changes = peer->changes;
	ext->stale = false;
	spin_unlock(&peer->lock);
}

static bool mu_sched_has_room(const struct mu_ext_conn *ext, const struct mu_dev *dev,
			      const struct mu_sched_req *sreq, unsigned int index)
{
	const struct mu_subflow *sf = &ext->rtxq.subflows[index];
	const struct mu_rail *rail = mu_rail_of(dev, sf->rail);

	return sreq->urgent ||
	       mu_subflow_has_room(sf, rail ? sk_wmem_alloc_get(rail->owner->sk) : 0);
}

/*
 * Earliest completion first: picks the subflow that would deliver a frame first, which shares the
 * load by rate. If that one is full, a slower one is used only if it would deliver the frame before
 * any other could deliver the whole backlog.
 */
static int mu_sched_soonest(const struct mu_ext_conn *ext, const struct mu_dev *dev,
			    const struct mu_sched_req *sreq, ktime_t now)
{
	u64 min_delay = U64_MAX, horizon = U64_MAX;
	int i, best = -1;

	for_each_set_bit(i, &ext->usable, MU_MAX_PATHS) {
		const struct mu_subflow *sf = &ext->rtxq.subflows[i];
		u64 delay = mu_subflow_delay(sf, sf->mss);

		if (!sf->inflight && sreq->backlog > MU_GSO_BYTES &&
		    ktime_sub(now, sf->used_at) > MU_SUBFLOW_STALE_NS)
			return i;

		horizon = min(horizon, mu_subflow_delay(sf, max(sreq->backlog, sf->mss)));
		if (delay < min_delay && mu_sched_has_room(ext, dev, sreq, i)) {
			min_delay = delay;
			best = i;
		}
	}
	return min_delay <= horizon ? best : -1;
}

/* At least one subflow must be usable. Return: the path for @sreq, or -1 to wait for an ACK. */
int mu_sched_choose(const struct mu_ext_conn *ext, const struct mu_dev *dev,
		    const struct mu_sched_req *sreq, ktime_t now)
{
	unsigned int subflows = hweight_long(ext->usable), index = __ffs(ext->usable);

	if (ext->rtxq.count >= MU_RTXQ_SIZE - (sreq->urgent ? 0 : MU_RTXQ_RESERVE))
		return -1;

	if (subflows > 1 && sreq->policy != MU_POLICY_FIXED) {
		if (sreq->policy == MU_POLICY_QUICKEST && test_bit(ext->quickest, &ext->usable) &&
		    mu_sched_has_room(ext, dev, sreq, ext->quickest))
			return ext->quickest;
		if (sreq->policy != MU_POLICY_ROUND_ROBIN)
			return mu_sched_soonest(ext, dev, sreq, now);
		index = find_nth_bit(&ext->usable, MU_MAX_PATHS, sreq->index % subflows);
	}
	return mu_sched_has_room(ext, dev, sreq, index) ? index : -1;
}
