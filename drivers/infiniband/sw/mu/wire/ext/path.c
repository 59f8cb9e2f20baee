// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The path manager: which rails are paired, which paths are up, and which has the least RTT. */
#include <linux/random.h>
#include <net/route.h>

#include "wire/ext/peer.h"
#include "trace.h"

/* This many path probes follow a change, even if there is no traffic. */
#define MU_FORCED_PROBES	5

/* A report of marks that is further behind the last one is not late, but from a new count. */
#define MU_MARKS_LATE		4096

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
	lockdep_assert_held(&peer->lock);
	/* What is known about congestion outlasts an outage, which congestion may have caused. */
	if (frame_size != path->last_frame_size)
		mu_macroflow_restart(mu_path_macroflow(peer, path), frame_size - MU_FRAME_HEADERS,
				     path->last_rtt);
	if (!path->frame_size && path->last_frame_size)
		path->returned_at = ktime_get();
	path->last_frame_size = frame_size;
	if (!path->frame_size)
		path->epoch = ++peer->epochs ?: ++peer->epochs;
	path->frame_size = frame_size;
	mu_path_changed(peer, path);
}

void mu_path_down(struct mu_peer *peer, struct mu_path *path)
{
	lockdep_assert_held(&peer->lock);
	if (!path->frame_size)
		return;

	path->frame_size = 0;
	/* An echo that is still in flight must not bring the path back up. */
	path->nonce = get_random_u64();
	mu_path_probe_now(path);
	mu_path_changed(peer, path);
}

/* Updates peer->quickest. To avoid flapping, a path must beat the current RTT by an eighth. */
void mu_paths_rank(struct mu_peer *peer)
{
	const struct mu_path *best = &peer->paths[peer->quickest];
	u32 i, min_rtt = best->frame_size ? best->srtt - best->srtt / 8 : U32_MAX;

	lockdep_assert_held(&peer->lock);
	for (i = 0; i < MU_MAX_PATHS; i++) {
		if (!peer->paths[i].frame_size || peer->paths[i].srtt >= min_rtt)
			continue;
		min_rtt = peer->paths[i].srtt;
		peer->quickest = i;
		WRITE_ONCE(peer->changes, peer->changes + 1);
	}
}

/* Return: the index of the path that has the addresses of @back, or MU_PATH_OTHER. */
u8 mu_path_find(const struct mu_peer *peer, const struct mu_path_ends *back)
{
	/* The VLANs of one netdev have the same link-local address. */
	bool scoped = mu_ends_are_link_local(back) && !peer->same_net;
	u8 i;

	lockdep_assert_held(&peer->lock);
	for (i = 0; i < MU_MAX_PATHS; i++) {
		const struct mu_path_ends *ends = &peer->paths[i].ends;

		if (peer->paths[i].exists && ipv6_addr_equal(&ends->from, &back->from) &&
		    ipv6_addr_equal(&ends->to, &back->to) && (!scoped || ends->oif == back->oif))
			break;
	}
	return i;
}

/* Tells the path's macroflow of any ECN marks that the peer's count of @marks adds. */
void mu_path_marks_echoed(struct mu_peer *peer, unsigned int index, u16 marks)
{
	struct mu_path *path = &peer->paths[index];
	s16 added = marks - path->marks_echoed;

	lockdep_assert_held(&peer->lock);
	if (likely(added <= 0 && added > -MU_MARKS_LATE))
		return;
	path->marks_echoed = marks;
	if (added > 0)
		mu_macroflow_marked(&peer->macroflows[index], added * MU_MARK_UNIT);
}

/* Return: the namespace in which @peer sends on rail @index, or NULL. */
static struct net *mu_path_net(const struct mu_peer *peer, unsigned int index)
{
	const struct mu_rail *rail = mu_rail_of(peer->dev, index);
	struct net *net = rail ? dev_net(rail->ndev) : NULL;
	const struct mu_gid *own;

	if (likely(!net || net->net_cookie == peer->net_cookie))
		return net;
	own = index ? NULL : mu_gid_find_in_net(peer->dev, peer->net_cookie);
	return own ? own->net : NULL;
}

/* If IPsec protects the traffic between the GIDs, no other path may carry it in the clear. */
static bool mu_path_is_safe(struct mu_peer *peer, const struct mu_path_ends *ends,
			    const struct dst_entry *dst)
{
	/* A policy that has no SA yet, or no longer, gives a route that discards or queues. */
	bool encrypted = dst_xfrm(dst) || dst->output == dst_discard_out ||
			 dst->flags & DST_XFRM_QUEUE;

	if (likely(encrypted == READ_ONCE(peer->encrypted)))
		return true;
	if (!ipv6_addr_equal(&ends->from, &peer->own_gid) ||
	    !ipv6_addr_equal(&ends->to, &peer->gid))
		return encrypted;
	WRITE_ONCE(peer->encrypted, encrypted);
	return true;
}

/* A rail that is shared reaches another subnet only through a gateway. */
static bool mu_path_lacks_gateway(const struct mu_path_ends *ends, const struct dst_entry *dst)
{
	return ends->needs_gateway && ipv6_addr_v4mapped(&ends->to) &&
	       !container_of(dst, struct rtable, dst)->rt_uses_gateway;
}

/* Opens @gso between @ends, or returns false if that is not possible. peer->lock is not needed. */
bool mu_path_route(struct mu_peer *peer, const struct mu_path_ends *ends,
		   const struct mu_av *av, u16 sport, struct mu_gso *gso)
{
	struct net *net = mu_path_net(peer, ends->rail);

	lockdep_assert(mu_guard_held());
	if (!net || !READ_ONCE(peer->dev->port_up))
		return false;
	mu_gso_init_flow(gso, net, ends, av, sport);
	if (!mu_flow_open(&gso->flow, ends->oif, peer->tunnel && !READ_ONCE(peer->same_net)))
		return false;

	if (mu_path_is_safe(peer, ends, gso->flow.dst) &&
	    !mu_path_lacks_gateway(ends, gso->flow.dst))
		return true;
	mu_gso_close(gso);
	return false;
}

/* The peer supplies the addresses that this host sends to, so they need checking. */
static bool mu_address_is_unicast(const struct in6_addr *address)
{
	__be32 ipv4 = address->s6_addr32[3];

	if (!ipv6_addr_v4mapped(address))
		return !ipv6_addr_any(address) && !ipv6_addr_loopback(address) &&
		       !ipv6_addr_is_multicast(address);
	return !ipv4_is_zeronet(ipv4) && !ipv4_is_loopback(ipv4) && !ipv4_is_multicast(ipv4) &&
	       !ipv4_is_lbcast(ipv4);
}

/* Stores @rail's IPv4 or IPv6 @address. Return: its prefix length, or -1 if it is unusable. */
static int mu_rail_address(const struct mu_hello_rail *rail, bool ipv4, struct in6_addr *address)
{
	if (ipv4)
		ipv6_addr_set_v4mapped(rail->ipv4, address);
	else
		memcpy(address, rail->ipv6, sizeof(*address));

	if (!mu_address_is_unicast(address) || ipv6_addr_v4mapped(address) != ipv4)
		return -1;
	return min(ipv4 ? 96 + rail->ipv4_prefix : rail->ipv6_prefix, 128);
}

/* How two rails can reach each other, from the most likely to work to the least. */
enum mu_match {
	MU_MATCH_SUBNET,
	MU_MATCH_ROUTED,
	MU_MATCH_LINK_LOCAL,
	MU_MATCH_NONE,
};

static enum mu_match mu_rails_match(const struct mu_hello_rail *own,
				    const struct mu_hello_rail *other, struct mu_path_ends *ends)
{
	bool ipv4 = own->ipv4 && other->ipv4;
	int prefix = min(mu_rail_address(own, ipv4, &ends->from),
			 mu_rail_address(other, ipv4, &ends->to));

	if (prefix < 0)
		return MU_MATCH_NONE;
	if (mu_ends_are_link_local(ends))
		return MU_MATCH_LINK_LOCAL;
	return ipv6_prefix_equal(&ends->from, &ends->to, prefix) ? MU_MATCH_SUBNET :
								   MU_MATCH_ROUTED;
}

struct mu_pairing {
	struct mu_path_ends ends[MU_MAX_PATHS];
	unsigned int count;
	unsigned long own_taken;	/* a bit for each local rail that is paired */
	unsigned long peer_taken;	/* a bit for each of the peer's rails that is paired */
};

/* Adds the pairs of kind @match in which at least @unpaired of the two rails have no path yet. */
static void mu_pairing_pass(const struct mu_peer *peer, struct mu_pairing *pairing,
			    enum mu_match match, int unpaired)
{
	unsigned int pair;

	for (pair = 0; pair < MU_MAX_RAILS * MU_MAX_RAILS && pairing->count < MU_MAX_PATHS;
	     pair++) {
		unsigned int own = pair / MU_MAX_RAILS, other = pair % MU_MAX_RAILS;
		struct mu_path_ends *ends = &pairing->ends[pairing->count];
		const struct mu_rail *rail = mu_rail_of(peer->dev, own);
		int taken = test_bit(own, &pairing->own_taken) +
			    test_bit(other, &pairing->peer_taken);

		if (!rail || taken > 2 - unpaired ||
		    mu_rails_match(&peer->own_rails[own], &peer->rails[other], ends) != match)
			continue;

		ends->rail = own;
		ends->needs_gateway = match == MU_MATCH_ROUTED && taken;
		ends->mtu = min(ntohs(peer->own_rails[own].mtu), ntohs(peer->rails[other].mtu));
		ends->oif = peer->same_net && match != MU_MATCH_LINK_LOCAL ?
			    l3mdev_master_ifindex(rail->ndev) : rail->ndev->ifindex;
		__set_bit(own, &pairing->own_taken);
		__set_bit(other, &pairing->peer_taken);
		pairing->count++;
	}
}

static bool mu_path_has_ends(const struct mu_path *path, const struct mu_path_ends *ends)
{
	return path->exists && path->ends.rail == ends->rail &&
	       path->ends.needs_gateway == ends->needs_gateway &&
	       ipv6_addr_equal(&path->ends.from, &ends->from) &&
	       ipv6_addr_equal(&path->ends.to, &ends->to);
}

static void mu_path_add(struct mu_peer *peer, struct mu_path *path, const struct mu_path_ends *ends)
{
	if (!path->exists)
		*path = (struct mu_path){ .exists = true, .nonce = get_random_u64() };
	else if (path->ends.mtu == ends->mtu && path->ends.oif == ends->oif)
		return;
	else if (path->ends.mtu > ends->mtu || path->ends.oif != ends->oif)
		mu_path_down(peer, path);

	path->ends = *ends;
	mu_path_probe_now(path);
}

/* Makes the paths match @pairing. A path that remains keeps its index, state and statistics. */
static void mu_pairing_apply(struct mu_peer *peer, const struct mu_pairing *pairing)
{
	unsigned long kept = 0;
	unsigned int i, pair;

	for (i = 0; i < MU_MAX_PATHS; i++) {
		struct mu_path *path = &peer->paths[i];

		for (pair = 0; pair < pairing->count; pair++)
			if (mu_path_has_ends(path, &pairing->ends[pair]) &&
			    !__test_and_set_bit(pair, &kept))
				break;
		if (pair < pairing->count) {
			mu_path_add(peer, path, &pairing->ends[pair]);
		} else {
			mu_path_down(peer, path);
			path->exists = false;
		}
	}

	i = 0;
	for_each_clear_bit(pair, &kept, pairing->count) {
		while (peer->paths[i].exists)
			i++;
		mu_path_add(peer, &peer->paths[i], &pairing->ends[pair]);
	}
}

/* Gives each rail of either host a path, if possible. Both hosts arrive at the same pairs. */
void mu_paths_pair(struct mu_peer *peer)
{
	struct mu_pairing pairing = { .count = 1, .own_taken = BIT(0), .peer_taken = BIT(0) };
	u16 mtu = ntohs(peer->own_rails[0].mtu);

	lockdep_assert_held(&peer->lock);

	pairing.ends[0] = (struct mu_path_ends){
		.from = peer->own_gid,
		.to = peer->gid,
		.oif = peer->oif,
		.mtu = peer->token ? min(mtu, ntohs(peer->rails[0].mtu)) : mtu,
	};
	mu_pairing_pass(peer, &pairing, MU_MATCH_SUBNET, 2);
	mu_pairing_pass(peer, &pairing, MU_MATCH_SUBNET, 1);
	mu_pairing_pass(peer, &pairing, MU_MATCH_ROUTED, 2);
	mu_pairing_pass(peer, &pairing, MU_MATCH_LINK_LOCAL, 2);
	mu_pairing_pass(peer, &pairing, MU_MATCH_ROUTED, 1);
	mu_pairing_apply(peer, &pairing);
}
