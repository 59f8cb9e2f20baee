// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/sock.h>

#include "wire/ext/tx.h"
#include "wire/ext/sched.h"

/* A lane that was found too slow is tried again after so long. */
#define MU_LANE_STALE_NS	(250 * NSEC_PER_MSEC)

/* Follows the peer's tracks. What was on one that has gone down is lost. */
void mu_stripe_sync(struct mu_stripe *stripe, const struct mu_qp *qp, struct mu_peer *peer)
{
	struct mu_flights *flights = &stripe->flights;
	unsigned int i;

	if (likely(stripe->changes == READ_ONCE(peer->changes) && !stripe->stale))
		return;

	spin_lock(&peer->lock);
	for (i = 0; i < MU_MAX_TRACKS; i++) {
		const struct mu_track *track = &peer->tracks[i];
		struct mu_lane *lane = &flights->lanes[i];
		u32 frame = mu_track_payload(track, qp);
		u32 epoch = frame ? track->epoch : 0;

		if (lane->epoch != epoch) {
			mu_flights_abandon(flights, peer, i);
			mu_lane_init(lane, epoch, frame, track->last_round_trip, flights->serial);
		}
		lane->frame = frame;
		lane->rail = track->ends.rail;
		__assign_bit(i, &stripe->usable, frame);
	}
	stripe->quickest = peer->quickest;
	stripe->changes = peer->changes;
	stripe->stale = false;
	spin_unlock(&peer->lock);
}

static bool mu_stripe_has_room(const struct mu_stripe *stripe, const struct mu_dev *dev,
			       const struct mu_load *load, unsigned int index)
{
	const struct mu_lane *lane = &stripe->flights.lanes[index];
	const struct mu_rail *rail = mu_rail_of(dev, lane->rail);

	return load->urgent ||
	       mu_lane_has_room(lane, rail ? sk_wmem_alloc_get(rail->owner->sk) : 0);
}

/*
 * The lane that would deliver first, which shares the load by what each delivers.
 * If it is full another will do, unless that would finish after all the rest.
 */
static int mu_stripe_soonest(const struct mu_stripe *stripe, const struct mu_dev *dev,
			     const struct mu_load *load, ktime_t now)
{
	u64 least = U64_MAX, horizon = U64_MAX;
	int i, best = -1;

	for_each_set_bit(i, &stripe->usable, MU_MAX_TRACKS) {
		const struct mu_lane *lane = &stripe->flights.lanes[i];
		u64 delay = mu_lane_delay(lane, lane->frame);

		if (!lane->flying && load->backlog > MU_TRAIN_BYTES &&
		    ktime_sub(now, lane->used_at) > MU_LANE_STALE_NS)
			return i;

		horizon = min(horizon, mu_lane_delay(lane, max(load->backlog, lane->frame)));
		if (delay < least && mu_stripe_has_room(stripe, dev, load, i)) {
			least = delay;
			best = i;
		}
	}
	return least <= horizon ? best : -1;
}

/* At least one lane is usable. Return: the one for @load, or -1 to wait for an answer. */
int mu_stripe_choose(const struct mu_stripe *stripe, const struct mu_dev *dev,
		     const struct mu_load *load, ktime_t now)
{
	unsigned int lanes = hweight_long(stripe->usable), index = __ffs(stripe->usable);

	if (stripe->flights.count >= MU_MAX_FLIGHTS - (load->urgent ? 0 : MU_SPARE_FLIGHTS))
		return -1;

	if (lanes > 1 && load->policy != MU_POLICY_FIXED) {
		if (load->policy == MU_POLICY_QUICKEST &&
		    test_bit(stripe->quickest, &stripe->usable) &&
		    mu_stripe_has_room(stripe, dev, load, stripe->quickest))
			return stripe->quickest;
		if (load->policy != MU_POLICY_ROUND_ROBIN)
			return mu_stripe_soonest(stripe, dev, load, now);
		index = find_nth_bit(&stripe->usable, MU_MAX_TRACKS, load->index % lanes);
	}
	return mu_stripe_has_room(stripe, dev, load, index) ? index : -1;
}
