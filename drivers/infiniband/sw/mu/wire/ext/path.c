// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whether a track is up, which is the quickest, and its route. */
#include <linux/random.h>
#include <net/route.h>

#include "trace.h"
#include "wire/ext/path.h"

/* Probes that follow a change, whether or not there is traffic. */
#define MU_FORCED_PROBES	5

void mu_path_probe_now(struct mu_path *path)
{
	path->probe_at = jiffies;
	path->forced = MU_FORCED_PROBES;
	if (!path->frame_size)
		path->unanswered = 0;
}

static void mu_path_changed(struct mu_peer *peer, const struct mu_path *path)
{
	trace_mu_track(&peer->dev->ibdev, &path->ends.from, &path->ends.to, path->frame_size);
	WRITE_ONCE(peer->changes, peer->changes + 1);
	mu_paths_rank(peer);
}

void mu_path_up(struct mu_peer *peer, struct mu_path *path, u16 frame_size)
{
	if (!path->frame_size)
		path->epoch = ++peer->epochs ?: ++peer->epochs;
	path->frame_size = frame_size;
	path->has_been_up = true;
	mu_path_changed(peer, path);
}

void mu_path_down(struct mu_peer *peer, struct mu_path *path)
{
	if (!path->frame_size)
		return;

	path->frame_size = 0;
	/* An echo that is still on its way must not bring it back. */
	path->nonce = get_random_u64();
	mu_path_probe_now(path);
	mu_path_changed(peer, path);
}

/* Another takes the lead only if it is clearly quicker, so that traffic stays put. */
void mu_paths_rank(struct mu_peer *peer)
{
	const struct mu_path *best = &peer->paths[peer->quickest];
	u32 i, least = best->frame_size ? best->srtt - best->srtt / 8 : U32_MAX;

	for (i = 0; i < MU_MAX_PATHS; i++) {
		if (!peer->paths[i].frame_size || peer->paths[i].srtt >= least)
			continue;
		least = peer->paths[i].srtt;
		peer->quickest = i;
		WRITE_ONCE(peer->changes, peer->changes + 1);
	}
}

/* Return: the index of the track whose addresses are those of @back, or MU_PATH_OTHER. */
u8 mu_path_find(const struct mu_peer *peer, const struct mu_path_ends *back)
{
	/* The VLANs of one netdev have the same link-local address. */
	bool scoped = mu_ends_are_link_local(back) && !peer->same_net;
	u8 i;

	for (i = 0; i < MU_MAX_PATHS; i++) {
		const struct mu_path_ends *ends = &peer->paths[i].ends;

		if (peer->paths[i].exists && ipv6_addr_equal(&ends->from, &back->from) &&
		    ipv6_addr_equal(&ends->to, &back->to) && (!scoped || ends->oif == back->oif))
			break;
	}
	return i;
}

/* Opens @gso between @ends, under the guard. The lock is not needed. */
bool mu_path_route(const struct mu_peer *peer, const struct mu_path_ends *ends,
		   const struct mu_av *av, struct mu_gso *gso)
{
	const struct mu_rail *rail = mu_rail_of(peer->dev, ends->rail);

	if (!rail || !READ_ONCE(peer->dev->port_up) ||
	    !mu_gso_open(gso, dev_net(rail->ndev), &ends->from, &ends->to, ends->oif, av))
		return false;

	/* With no route, IPv4 would try the link, whose far end may be no rail. */
	if (ends->needs_gateway && ipv6_addr_v4mapped(&ends->to) &&
	    !container_of(gso->flow.dst, struct rtable, dst)->rt_uses_gateway) {
		mu_gso_close(gso);
		return false;
	}
	gso->owner = rail->owner->sk;
	return true;
}
