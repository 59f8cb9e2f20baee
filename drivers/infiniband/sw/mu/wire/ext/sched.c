// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The path scheduler, which chooses a subflow for each GSO batch according to the policy. */
#include "wire/ext/conn.h"

/* A subflow that is unused for this long gets a batch, in case its rate has improved. */
#define MU_SUBFLOW_STALE_NS	(250 * NSEC_PER_MSEC)

/* The tx records up to @serial predate the subflow's new @epoch. */
static void mu_subflow_restart(struct mu_subflow *sf, u32 epoch, u32 serial)
{
	mu_stream_leave(&sf->stream);
	sf->stream.backoff = 0;
	sf->epoch = epoch;
	sf->bytes_since_ackreq = 0;
	sf->tlp_sent = false;
	sf->rack_serial[0] = serial;
	sf->rack_serial[1] = serial;
}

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
		bool usable = mu_path_suits(path, qp);

		if (sf->epoch != (usable ? path->epoch : 0)) {
			mu_rtxq_abandon(rtxq, peer, i);
			mu_subflow_restart(sf, usable ? path->epoch : 0, rtxq->serial);
		}
		if (usable) {
			sf->mss = path->frame_size - MU_FRAME_HEADERS;
			sf->rail = path->ends.rail;
			mu_stream_refresh(&sf->stream, ktime_get());
		}
		__assign_bit(i, &ext->usable, usable);
	}
	rtxq->multipath = hweight_long(ext->usable) > 1;
	ext->quickest = peer->quickest;
	ext->changes = peer->changes;
	ext->stale = false;
	spin_unlock(&peer->lock);
}

/* Return: whether path @index can take @sreq now. If not, the QP waits for a turn on it. */
static bool mu_sched_admit(struct mu_ext_conn *ext, const struct mu_qp *qp,
			   struct mu_sched_req *sreq, unsigned int index, ktime_t now)
{
	struct mu_subflow *sf = &ext->rtxq.subflows[index];

	if (sreq->urgent) {
		mu_stream_refresh(&sf->stream, now);
		sreq->quota[index] = sf->stream.view.burst;
	} else {
		sreq->quota[index] = mu_stream_admit(&sf->stream,
						     mu_ext_tsq(qp, sf->rail, MU_TSQ_REQUESTS),
						     sreq->small, now);
	}
	return sreq->quota[index];
}

/* Return: how long the path would take to deliver @bytes more, if they were sent now. */
static u64 mu_subflow_delay(const struct mu_subflow *sf, u32 bytes)
{
	return ((u64)sf->stream.view.inflight + bytes) * NSEC_PER_MSEC / sf->stream.view.rate;
}

/*
 * Earliest completion first: picks the subflow that would deliver a frame first, which shares the
 * load by rate. If that one is full, a slower one is used only if it would deliver the frame before
 * any other could deliver the whole backlog.
 */
static int mu_sched_soonest(struct mu_ext_conn *ext, const struct mu_qp *qp,
			    struct mu_sched_req *sreq, ktime_t now)
{
	u64 min_delay = U64_MAX, horizon = U64_MAX;
	int i, best = -1;

	for_each_set_bit(i, &ext->usable, MU_MAX_PATHS) {
		const struct mu_subflow *sf = &ext->rtxq.subflows[i];
		bool admitted = mu_sched_admit(ext, qp, sreq, i, now);
		u64 delay = mu_subflow_delay(sf, sf->mss);

		if (admitted && !sf->stream.view.inflight && sreq->backlog > MU_GSO_BYTES &&
		    ktime_sub(now, sf->used_at) > MU_SUBFLOW_STALE_NS)
			return i;

		horizon = min(horizon, mu_subflow_delay(sf, max(sreq->backlog, sf->mss)));
		if (admitted && delay < min_delay) {
			min_delay = delay;
			best = i;
		}
	}
	return min_delay <= horizon ? best : -1;
}

/* At least one subflow must be usable. Return: the path for @sreq, or -1 to wait. */
int mu_sched_choose(struct mu_ext_conn *ext, const struct mu_qp *qp, struct mu_sched_req *sreq,
		    ktime_t now)
{
	unsigned int subflows = hweight_long(ext->usable), index = __ffs(ext->usable);

	if (!mu_rtxq_reserve(&ext->rtxq, sreq->urgent ? 1 : 1 + MU_RTXQ_RESERVE))
		return -1;

	if (subflows > 1 && sreq->policy != MU_POLICY_FIXED) {
		if (sreq->policy == MU_POLICY_QUICKEST && test_bit(ext->quickest, &ext->usable) &&
		    mu_sched_admit(ext, qp, sreq, ext->quickest, now))
			return ext->quickest;
		if (sreq->policy != MU_POLICY_ROUND_ROBIN)
			return mu_sched_soonest(ext, qp, sreq, now);
		index = find_nth_bit(&ext->usable, MU_MAX_PATHS, sreq->index % subflows);
	}
	return mu_sched_admit(ext, qp, sreq, index, now) ? index : -1;
}
