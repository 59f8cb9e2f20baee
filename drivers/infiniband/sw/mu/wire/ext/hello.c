// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The hello protocol, which discovers a peer, exchanges tokens and rails, and tests paths.
 *
 * A path probe is a hello that asks for an echo. A path comes up when a small path probe and then a
 * full-size one have been echoed. An unverified address therefore gets nothing large, and a link
 * that drops large frames is not used. A hello is trusted only if it carries our token, which only
 * a host that receives at the peer's GID can know.
 */
#include "wire/ext/peer.h"

#define MU_PROBE_WAIT		msecs_to_jiffies(20)
#define MU_PROBE_WAIT_DOWN	(HZ / 2)
/* The backoff limit for a peer that has never answered, and may not run Soft-MU. */
#define MU_PROBE_WAIT_UNKNOWN	(8 * HZ)
#define MU_HEARTBEAT		HZ
/* This many unanswered path probes in a row take a path down. */
#define MU_PROBE_TRIES		3
/* So do this many large ones, though small packets pass. Congestion drops fewer in a row. */
#define MU_LARGE_TRIES		10
/* The first RTT sample is often high, so a few more are taken soon after a path comes up. */
#define MU_TIMING_PROBES	2
#define MU_MAX_RTT_NS		(2 * NSEC_PER_SEC)

static bool mu_hello_route(struct mu_peer *peer, const struct mu_path_ends *ends,
			   struct mu_gso *gso)
{
	return mu_path_route(peer, ends, NULL, mu_extended_port, gso);
}

/* Completes @hello, whose nonce, stamp and size are set, and sends it padded to @size bytes. */
static void mu_hello_send(struct mu_peer *peer, struct mu_gso *gso, struct mu_hello *hello,
			  u32 size)
{
	u32 left = size - sizeof(*hello);
	struct mu_seg *room = mu_gso_segs(), *seg = room;
	void *frame = mu_gso_add(gso, sizeof(*hello), left, &seg);

	if (!frame)
		return;

	hello->header.version = MU_HELLO_VERSION;
	hello->header.kind = MU_FRAME_HELLO;
	hello->token = peer->own_token;
	hello->packet_version = MU_FRAME_VERSION;
	/* A peer that has not returned our token gets only that token and the first MTU. */
	if (peer->token && hello->header.token == peer->token) {
		hello->generation = htonl(peer->own_generation);
		memcpy(hello->rails, peer->own_rails, sizeof(hello->rails));
	} else {
		hello->generation = htonl(peer->own_generation - 1);
		hello->rails[0].mtu = peer->own_rails[0].mtu;
	}

	memcpy(frame, hello, sizeof(*hello));
	for (seg = room; left; left -= seg->len, seg++)
		memset(mu_seg_address(seg), 0, seg->len);
	if (!mu_gso_send(gso, NULL))
		mu_stat_add(peer->dev, MU_STAT_HELLOS, 1);
}

/* Return: the frame size that @path should carry, or 0 if its MTU is too small. */
static u32 mu_hello_frame_size(const struct mu_path *path, const struct mu_gso *gso)
{
	int size = path->ends.mtu - mu_flow_ip_size(&gso->flow) - sizeof(struct udphdr);

	size = min3(size, (int)mu_gso_max_frame(gso), MU_FRAME_MAX) & -MU_FRAGMENT_ALIGN;
	return size > (int)sizeof(struct mu_hello) ? size : 0;
}

static void mu_hello_send_probe(struct mu_peer *peer, const struct mu_path *path,
				struct mu_gso *gso, u32 size)
{
	struct mu_hello hello = {
		.header.token = peer->token,
		.nonce = cpu_to_be64(path->nonce),
		/* Adding the nonce hides this host's uptime. */
		.stamp = cpu_to_be64(ktime_get_ns() + path->nonce),
		.size = htons(size),
	};

	mu_hello_send(peer, gso, &hello, size);
}

static unsigned long mu_hello_wait(const struct mu_path *path)
{
	return max(MU_PROBE_WAIT, nsecs_to_jiffies(2ULL * path->last_rtt));
}

/* Sends the path probe that is due, with exponential backoff, and takes a dead path down. */
static void mu_hello_probe_due(struct mu_peer *peer, struct mu_path *path)
{
	unsigned long wait = mu_hello_wait(path);
	unsigned long max_wait = peer->token ? MU_PROBE_WAIT_DOWN : MU_PROBE_WAIT_UNKNOWN;
	struct mu_gso gso;

	if (!__ratelimit(&peer->probe_limit)) {
		path->probe_at = jiffies + MU_PROBE_WAIT;
		return;
	}

	/* A full queue may drop path probes and still deliver data. */
	if (path->unanswered >= MU_PROBE_TRIES &&
	    ktime_ms_delta(ktime_get(), mu_path_delivered_at(peer, path)) >
	    jiffies_to_msecs(wait << (MU_PROBE_TRIES - 1)))
		mu_path_down(peer, path);

	path->probe_at = jiffies + max(min(wait << path->unanswered, max_wait), wait);
	if (wait << path->unanswered < max_wait || path->unanswered < MU_PROBE_TRIES)
		path->unanswered++;
	if (path->forced)
		path->forced--;

	/* Ignore the state of the peer's rail: it may be back, with no path left to say so. */
	if (peer->own_rails[path->ends.rail].mtu && mu_hello_route(peer, &path->ends, &gso)) {
		mu_hello_send_probe(peer, path, &gso, sizeof(struct mu_hello));
		mu_gso_close(&gso);
	}
}

/* No notifier reports address changes to this code, so each run reads the rails again. */
static void mu_hello_refresh_rails(struct mu_peer *peer)
{
	struct mu_hello_rail rails[MU_MAX_RAILS];
	int i;

	mu_rails_describe(peer->dev, rails);
	/* The rails belong to the device's own namespace. Another has only the path of its GID. */
	if (peer->net_cookie != READ_ONCE(peer->dev->net_cookie)) {
		__be16 mtu = rails[0].mtu;

		memset(rails, 0, sizeof(rails));
		rails[0].mtu = mtu;
	}
	if (!memcmp(rails, peer->own_rails, sizeof(rails)))
		return;

	memcpy(peer->own_rails, rails, sizeof(rails));
	/* Unverified peers get generation - 1 and no rails, so the full list is always newer. */
	peer->own_generation += 2;
	mu_paths_pair(peer);
	for (i = 0; i < MU_MAX_PATHS; i++)
		mu_path_probe_now(&peer->paths[i]);
}

/* Sends the path probes that are due, and arms the timer if forced ones remain. */
void mu_hello_run(struct mu_peer *peer)
{
	bool busy = jiffies - READ_ONCE(peer->used_at) <= MU_PROBE_WAIT;
	unsigned long next = jiffies + MU_HEARTBEAT;
	bool on = mu_peer_is_enabled(peer);
	int i;

	lockdep_assert(mu_guard_held());
	lockdep_assert_held(&peer->lock);

	mu_hello_refresh_rails(peer);
	for (i = 0; i < MU_MAX_PATHS; i++) {
		struct mu_path *path = &peer->paths[i];

		if (!on)
			mu_path_down(peer, path);
		if (!on || !peer->users || !path->exists)
			continue;
		if ((busy || path->forced) && time_after_eq(jiffies, path->probe_at))
			mu_hello_probe_due(peer, path);
		if (path->forced)
			timer_reduce(&peer->timer, path->probe_at);
		if (time_before(path->probe_at, next))
			next = path->probe_at;
	}
	WRITE_ONCE(peer->probe_at, next);
}

void mu_hello_update(struct mu_peer *peer)
{
	mu_guard_enter();
	spin_lock(&peer->lock);
	mu_hello_run(peer);
	spin_unlock(&peer->lock);
	mu_guard_exit();
}

void mu_hello_timer(struct timer_list *timer)
{
	mu_hello_update(container_of(timer, struct mu_peer, timer));
}

/*
 * Reports that a QP has had no ACK on path @index since @since. The report is ignored if @epoch is
 * over, or if a later ACK or echo has come. With @at_once, the path goes down until it echoes a
 * path probe. Otherwise it may only be congested, and goes down unless it echoes one soon.
 */
void mu_path_suspect(struct mu_peer *peer, unsigned int index, u32 epoch, ktime_t since,
		     bool at_once)
{
	struct mu_path *path = &peer->paths[index];
	ktime_t delivered_at;

	spin_lock(&peer->lock);
	delivered_at = mu_path_delivered_at(peer, path);
	if (path->epoch == epoch && !ktime_after(max(delivered_at, path->echoed_at), since)) {
		/* If the path has returned and only echoes work, QPs with no peer are the cause. */
		if (at_once && (path->returned_at <= delivered_at || since == KTIME_MAX))
			mu_path_down(peer, path);
		else if (path->unanswered)
			path->forced = max_t(u8, path->forced, MU_PROBE_TRIES);
		else if (path->forced <= MU_TIMING_PROBES)
			mu_path_probe_now(path);
		mu_hello_run(peer);
	}
	spin_unlock(&peer->lock);
}

/* Stores the peer's token and rails. A new token means that the peer has lost its state. */
static void mu_hello_learn(struct mu_peer *peer, const struct mu_hello *hello)
{
	u32 generation = ntohl(hello->generation);
	int i;

	if (hello->token != peer->token) {
		peer->token = hello->token;
		for (i = 0; i < MU_MAX_PATHS; i++) {
			mu_path_down(peer, &peer->paths[i]);
			mu_path_probe_now(&peer->paths[i]);
			peer->paths[i].marks = 0;
			peer->paths[i].marks_echoed = 0;
		}
	} else if ((s32)(generation - peer->generation) <= 0) {
		return;
	}

	peer->generation = generation;
	memcpy(peer->rails, hello->rails, sizeof(peer->rails));
	mu_paths_pair(peer);
}

static void mu_hello_update_rtt(struct mu_peer *peer, struct mu_path *path, u32 sample, bool small)
{
	path->last_rtt = sample;
	if (!small)
		return;

	/* Queues and busy CPUs only add delay, so the estimate falls at once and rises slowly. */
	if (!path->srtt || sample < path->srtt)
		path->srtt = sample;
	else
		path->srtt += (sample - path->srtt) / 4;
	mu_paths_rank(peer);
}

/*
 * A path that loses data may have begun to drop only large frames, and would then deliver little
 * but tail-loss probes. Each small echo therefore draws a full-size path probe while losses last.
 */
static void mu_hello_retest_size(struct mu_peer *peer, struct mu_path *path, struct mu_gso *gso)
{
	if (!path->large_unanswered && !mu_macroflow_is_lossy(mu_path_macroflow(peer, path)))
		return;
	if (path->large_unanswered == MU_LARGE_TRIES) {
		mu_path_down(peer, path);
		return;
	}
	if (!__ratelimit(&peer->probe_limit))
		return;

	path->large_unanswered++;
	path->probe_at = jiffies + 4 * mu_hello_wait(path);
	mu_hello_send_probe(peer, path, gso, path->frame_size);
}

/* The echo of a small path probe triggers a full-size one, whose echo brings the path up. */
static void mu_hello_on_echo(struct mu_peer *peer, struct mu_path *path,
			     const struct mu_hello *hello)
{
	u64 sample = ktime_get_ns() + path->nonce - be64_to_cpu(hello->stamp);
	bool small = ntohs(hello->size) == sizeof(*hello);
	struct mu_gso gso;
	u32 size;

	if (be64_to_cpu(hello->nonce) != path->nonce ||
	    !mu_hello_route(peer, &path->ends, &gso))
		return;

	mu_hello_update_rtt(peer, path, clamp_t(u64, sample, 1, MU_MAX_RTT_NS), small);
	path->echoed_at = ktime_get();
	size = mu_hello_frame_size(path, &gso);
	if (!size) {
		mu_path_down(peer, path);
	} else if (size != path->frame_size && small) {
		if (__ratelimit(&peer->probe_limit))
			mu_hello_send_probe(peer, path, &gso, size);
	} else if (size == path->frame_size || size == ntohs(hello->size)) {
		if (size != path->frame_size)
			mu_path_up(peer, path, size);
		path->unanswered = 0;
		path->forced = min_t(u8, path->forced, MU_TIMING_PROBES);
		path->probe_at = jiffies + (path->forced ? MU_PROBE_WAIT : MU_HEARTBEAT);
	}
	if (path->frame_size && small)
		mu_hello_retest_size(peer, path, &gso);
	else if (ntohs(hello->size) >= path->frame_size)
		path->large_unanswered = 0;
	mu_gso_close(&gso);
}

static bool mu_hello_is_for_a_rail(const struct mu_peer *peer, const struct in6_addr *to)
{
	const struct mu_hello_rail *rail;

	for (rail = peer->own_rails; rail != peer->own_rails + MU_MAX_RAILS; rail++)
		if (ipv6_addr_v4mapped(to) ? rail->ipv4 && to->s6_addr32[3] == rail->ipv4 :
					     !memcmp(to, rail->ipv6, sizeof(*to)))
			return true;
	return ipv6_addr_equal(to, &peer->own_gid);
}

/* An echo is never larger than its path probe, so it cannot amplify an attack. */
static void mu_hello_send_echo(struct mu_peer *peer, const struct mu_hello *probe, u32 size,
			       const struct mu_path_ends *back)
{
	struct mu_hello hello = {
		.header = { .flags = MU_FRAME_ECHO, .token = probe->token },
		.nonce = probe->nonce,
		.stamp = probe->stamp,
		.size = htons(size),
	};
	struct mu_gso gso;

	if (!mu_hello_is_for_a_rail(peer, &back->from) || !mu_hello_route(peer, back, &gso))
		return;
	mu_hello_send(peer, &gso, &hello, sizeof(hello));
	mu_gso_close(&gso);
}

/* Handles a @size-byte hello with @peer's own_token or from its GID. @back leads to the sender. */
void mu_hello_receive(struct mu_peer *peer, const struct mu_hello *hello, u32 size,
		      const struct mu_path_ends *back)
{
	bool verified = hello->header.token == peer->own_token;
	struct mu_path_ends ends = *back;
	u8 index;

	spin_lock(&peer->lock);
	/* Accept a new token only between the GIDs: a rail's address may be another device's. */
	if (hello->token != peer->token && !(ipv6_addr_equal(&back->from, &peer->own_gid) &&
					     ipv6_addr_equal(&back->to, &peer->gid)))
		goto out;

	mu_hello_refresh_rails(peer);
	if (verified)
		mu_hello_learn(peer, hello);

	index = mu_path_find(peer, back);
	if (index != MU_PATH_OTHER)
		ends = peer->paths[index].ends;
	if (!(hello->header.flags & MU_FRAME_ECHO))
		mu_hello_send_echo(peer, hello, size, &ends);
	else if (verified && index != MU_PATH_OTHER)
		mu_hello_on_echo(peer, &peer->paths[index], hello);

	if (verified)
		mu_hello_run(peer);
out:
	spin_unlock(&peer->lock);
}
