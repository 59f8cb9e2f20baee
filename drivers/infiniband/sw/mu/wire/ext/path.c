// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whether a track is up, which is the quickest, and its route. */
#include <linux/random.h>
#include <net/route.h>

#include "trace.h"
#include "wire/ext/path.h"

/* Probes that follow a change, whether or not there is traffic. */
#define MU_OWED_PROBES	5

void mu_track_hurry(struct mu_track *track)
{
	track->probe_at = jiffies;
	track->owed = MU_OWED_PROBES;
	if (!track->frame_size)
		track->unanswered = 0;
}

static void mu_track_changed(struct mu_peer *peer, const struct mu_track *track)
{
	trace_mu_track(&peer->dev->ibdev, &track->ends.from, &track->ends.to, track->frame_size);
	WRITE_ONCE(peer->changes, peer->changes + 1);
	mu_tracks_rank(peer);
}

void mu_track_up(struct mu_peer *peer, struct mu_track *track, u16 frame_size)
{
	if (!track->frame_size)
		track->epoch = ++peer->epochs ?: ++peer->epochs;
	track->frame_size = frame_size;
	track->has_been_up = true;
	mu_track_changed(peer, track);
}

void mu_track_down(struct mu_peer *peer, struct mu_track *track)
{
	if (!track->frame_size)
		return;

	track->frame_size = 0;
	/* An echo that is still on its way must not bring it back. */
	track->nonce = get_random_u64();
	mu_track_hurry(track);
	mu_track_changed(peer, track);
}

/* Another takes the lead only if it is clearly quicker, so that traffic stays put. */
void mu_tracks_rank(struct mu_peer *peer)
{
	const struct mu_track *best = &peer->tracks[peer->quickest];
	u32 i, least = best->frame_size ? best->round_trip - best->round_trip / 8 : U32_MAX;

	for (i = 0; i < MU_MAX_TRACKS; i++) {
		if (!peer->tracks[i].frame_size || peer->tracks[i].round_trip >= least)
			continue;
		least = peer->tracks[i].round_trip;
		peer->quickest = i;
		WRITE_ONCE(peer->changes, peer->changes + 1);
	}
}

/* Return: the index of the track whose addresses are those of @back, or MU_TRACK_OTHER. */
u8 mu_track_find(const struct mu_peer *peer, const struct mu_track_ends *back)
{
	/* The VLANs of one netdev have the same link-local address. */
	bool scoped = mu_ends_are_link_local(back) && !peer->near;
	u8 i;

	for (i = 0; i < MU_MAX_TRACKS; i++) {
		const struct mu_track_ends *ends = &peer->tracks[i].ends;

		if (peer->tracks[i].exists && ipv6_addr_equal(&ends->from, &back->from) &&
		    ipv6_addr_equal(&ends->to, &back->to) && (!scoped || ends->oif == back->oif))
			break;
	}
	return i;
}

/* Opens @train between @ends, under the guard. The lock is not needed. */
bool mu_track_route(const struct mu_peer *peer, const struct mu_track_ends *ends,
		    const struct mu_av *av, struct mu_train *train)
{
	const struct mu_rail *rail = mu_rail_of(peer->dev, ends->rail);

	if (!rail || !READ_ONCE(peer->dev->port_up) ||
	    !mu_train_open(train, dev_net(rail->ndev), &ends->from, &ends->to, ends->oif, av))
		return false;

	/* With no route, IPv4 would try the link, whose far end may be no rail. */
	if (ends->needs_gateway && ipv6_addr_v4mapped(&ends->to) &&
	    !container_of(train->flow.dst, struct rtable, dst)->rt_uses_gateway) {
		mu_train_close(train);
		return false;
	}
	train->owner = rail->owner->sk;
	return true;
}
