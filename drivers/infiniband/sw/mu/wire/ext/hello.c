// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A probe is a hello that asks for an echo. A track comes up when a small one
 * and then one as large as its frames have been echoed, so a stranger's address
 * gets nothing large, and a link that drops large frames is not used.
 *
 * Nothing in a hello is believed unless it bears our token, which only one who
 * receives at the peer's GID can know.
 */
#include "core/guard.h"
#include "wire/ext/hello.h"

#define MU_PROBE_WAIT		msecs_to_jiffies(20)
#define MU_PROBE_WAIT_DOWN	(HZ / 2)
/* For a peer that has never answered, and may be no Soft-MU at all. */
#define MU_PROBE_WAIT_UNKNOWN	(8 * HZ)
#define MU_HEARTBEAT		HZ
/* So many unanswered probes in a row take a track down. */
#define MU_PROBE_TRIES		3
/* The first round trip is often slow, so a few more are timed at once. */
#define MU_TIMING_PROBES	2
#define MU_MAX_ROUND_TRIP	(2 * NSEC_PER_SEC)

/* @hello has the fields that an echo repeats. It is padded to @size. */
static void mu_hello_send(struct mu_peer *peer, struct mu_train *train, struct mu_hello *hello,
			  u32 size)
{
	u32 part, left = size - sizeof(*hello);
	struct mu_seg room[MU_TRAIN_SEGS], *seg;
	void *frame = mu_train_add(train, sizeof(*hello), left, room);

	if (!frame)
		return;

	hello->header.version = MU_FRAME_VERSION;
	hello->header.kind = MU_FRAME_HELLO;
	hello->token = peer->own_token;
	hello->newest_version = MU_FRAME_VERSION;
	/* Who has not shown that it knows our token learns little more than that. */
	if (peer->token && hello->header.token == peer->token) {
		hello->generation = htonl(peer->own_generation);
		memcpy(hello->rails, peer->own_rails, sizeof(hello->rails));
	} else {
		hello->generation = htonl(peer->own_generation - 1);
		hello->rails[0].mtu = peer->own_rails[0].mtu;
	}

	memcpy(frame, hello, sizeof(*hello));
	for (seg = room; left; left -= part, seg++) {
		part = seg->len;
		memset(mu_seg_address(seg), 0, part);
	}
	if (!mu_train_send(train))
		mu_count(peer->dev, MU_COUNT_HELLOS, 1);
}

/* Return: the size of the frames that @track should take, or 0 if it is too narrow. */
static u32 mu_hello_frame_size(const struct mu_track *track, const struct mu_train *train)
{
	int size = track->ends.mtu - mu_flow_ip_size(&train->flow) - sizeof(struct udphdr);

	size = min3(size, (int)mu_train_max_frame(train), (int)MU_FRAME_MAX);
	return size > (int)sizeof(struct mu_hello) ? size : 0;
}

static void mu_hello_probe(struct mu_peer *peer, const struct mu_track *track,
			   struct mu_train *train, u32 size)
{
	struct mu_hello hello = {
		.header.token = peer->token,
		.nonce = cpu_to_be64(track->nonce),
		/* The nonce hides our uptime. */
		.stamp = cpu_to_be64(ktime_get_ns() + track->nonce),
		.size = htons(size),
	};

	mu_hello_send(peer, train, &hello, size);
}

static void mu_hello_try(struct mu_peer *peer, struct mu_track *track)
{
	unsigned long wait = max(MU_PROBE_WAIT, nsecs_to_jiffies(2ULL * track->last_round_trip));
	unsigned long most = peer->token ? MU_PROBE_WAIT_DOWN : MU_PROBE_WAIT_UNKNOWN;
	struct mu_train train;

	if (!__ratelimit(&peer->probes)) {
		track->probe_at = jiffies + MU_PROBE_WAIT;
		return;
	}

	/* A full queue may drop our probes and yet deliver data. */
	if (track->unanswered >= MU_PROBE_TRIES &&
	    ktime_ms_delta(ktime_get(), READ_ONCE(track->delivered_at)) > jiffies_to_msecs(wait))
		mu_track_down(peer, track);

	track->probe_at = jiffies + max(min(wait << track->unanswered, most), wait);
	if (wait << track->unanswered < most || track->unanswered < MU_PROBE_TRIES)
		track->unanswered++;
	if (track->owed)
		track->owed--;

	/* The peer's rail may be back, with no other left to say so by. */
	if (peer->own_rails[track->ends.rail].mtu &&
	    mu_track_route(peer, &track->ends, NULL, &train)) {
		mu_hello_probe(peer, track, &train, sizeof(struct mu_hello));
		mu_train_close(&train);
	}
}

/* Addresses come and go with no notice to us, so each run looks at them. */
static void mu_hello_look(struct mu_peer *peer)
{
	struct mu_hello_rail rails[MU_MAX_RAILS];
	int i;

	mu_rails_describe(peer->dev, rails);
	if (!memcmp(rails, peer->own_rails, sizeof(rails)))
		return;

	memcpy(peer->own_rails, rails, sizeof(rails));
	/* The number between is that of a hello which leaves the rails out. */
	peer->own_generation += 2;
	mu_tracks_pair(peer);
	for (i = 0; i < MU_MAX_TRACKS; i++)
		mu_track_hurry(&peer->tracks[i]);
}

/* Sends the probes that are due, and sets the timer if more are owed. Under the lock. */
void mu_hello_run(struct mu_peer *peer)
{
	bool busy = jiffies - READ_ONCE(peer->used_at) <= MU_PROBE_WAIT;
	unsigned long next = jiffies + MU_HEARTBEAT;
	bool on = READ_ONCE(peer->dev->use_extended);
	int i;

	lockdep_assert_held(&peer->lock);

	mu_hello_look(peer);
	for (i = 0; i < MU_MAX_TRACKS; i++) {
		struct mu_track *track = &peer->tracks[i];

		if (!on)
			mu_track_down(peer, track);
		if (!on || !peer->users || !track->exists)
			continue;
		if ((busy || track->owed) && time_after_eq(jiffies, track->probe_at))
			mu_hello_try(peer, track);
		if (track->owed)
			timer_reduce(&peer->timer, track->probe_at);
		if (time_before(track->probe_at, next))
			next = track->probe_at;
	}
	WRITE_ONCE(peer->probe_at, next);
}

/* The same, for a caller that holds neither the guard nor the lock. */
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

/**
 * mu_hello_doubt() - take a track down until it echoes a probe
 * @peer: its peer
 * @index: the track
 * @epoch: the one in which a QP found it silent
 * @since: from when; unless another QP has heard from it after that, it goes down
 */
void mu_hello_doubt(struct mu_peer *peer, unsigned int index, u32 epoch, ktime_t since)
{
	struct mu_track *track = &peer->tracks[index];

	spin_lock(&peer->lock);
	if (track->epoch == epoch && !ktime_after(READ_ONCE(track->delivered_at), since)) {
		mu_track_down(peer, track);
		mu_hello_run(peer);
	}
	spin_unlock(&peer->lock);
}

/* A new token means that the peer has restarted, and knows nothing of ours. */
static void mu_hello_learn(struct mu_peer *peer, const struct mu_hello *hello)
{
	u32 generation = ntohl(hello->generation);
	int i;

	if (hello->token != peer->token) {
		peer->token = hello->token;
		for (i = 0; i < MU_MAX_TRACKS; i++) {
			mu_track_down(peer, &peer->tracks[i]);
			mu_track_hurry(&peer->tracks[i]);
		}
	} else if ((s32)(generation - peer->generation) <= 0) {
		return;
	}

	peer->generation = generation;
	memcpy(peer->rails, hello->rails, sizeof(peer->rails));
	mu_tracks_pair(peer);
}

static void mu_hello_time(struct mu_peer *peer, struct mu_track *track, u32 sample, bool small)
{
	track->last_round_trip = sample;
	if (!small)
		return;

	/* Queues and busy CPUs only ever add to it. */
	if (!track->round_trip || sample < track->round_trip)
		track->round_trip = sample;
	else
		track->round_trip += (sample - track->round_trip) / 4;
	mu_tracks_rank(peer);
}

static void mu_hello_echoed(struct mu_peer *peer, struct mu_track *track,
			    const struct mu_hello *hello)
{
	u64 sample = ktime_get_ns() + track->nonce - be64_to_cpu(hello->stamp);
	bool small = ntohs(hello->size) == sizeof(*hello);
	struct mu_train train;
	u32 size;

	if (be64_to_cpu(hello->nonce) != track->nonce ||
	    !mu_track_route(peer, &track->ends, NULL, &train))
		return;

	mu_hello_time(peer, track, clamp_t(u64, sample, 1, MU_MAX_ROUND_TRIP), small);
	size = mu_hello_frame_size(track, &train);
	if (!size) {
		mu_track_down(peer, track);
	} else if (size != track->frame_size && small) {
		if (__ratelimit(&peer->probes))
			mu_hello_probe(peer, track, &train, size);
	} else if (size == track->frame_size || size == ntohs(hello->size)) {
		if (size != track->frame_size)
			mu_track_up(peer, track, size);
		track->unanswered = 0;
		track->owed = min_t(u8, track->owed, MU_TIMING_PROBES);
		track->probe_at = jiffies + (track->owed ? MU_PROBE_WAIT : MU_HEARTBEAT);
	}
	mu_train_close(&train);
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

/* An echo is never larger than what it answers. */
static void mu_hello_echo(struct mu_peer *peer, const struct mu_hello *probe, u32 size,
			  const struct mu_track_ends *back)
{
	struct mu_hello hello = {
		.header = { .flags = MU_FRAME_ECHO, .token = probe->token },
		.nonce = probe->nonce,
		.stamp = probe->stamp,
		.size = htons(size),
	};
	struct mu_train train;

	if (!mu_hello_is_for_a_rail(peer, &back->from) || !mu_track_route(peer, back, NULL, &train))
		return;
	mu_hello_send(peer, &train, &hello, sizeof(hello));
	mu_train_close(&train);
}

/**
 * mu_hello_receive() - take a hello that bears @peer's token or comes from its GID
 * @peer: the peer
 * @hello: a copy
 * @size: that of the frame
 * @back: the way by which it came, turned round
 */
void mu_hello_receive(struct mu_peer *peer, const struct mu_hello *hello, u32 size,
		      const struct mu_track_ends *back)
{
	bool known = hello->header.token == peer->own_token;
	struct mu_track_ends ends = *back;
	u8 index;

	spin_lock(&peer->lock);
	/* A rail's address may be the GID of another device there. */
	if (hello->token != peer->token && !(ipv6_addr_equal(&back->from, &peer->own_gid) &&
					     ipv6_addr_equal(&back->to, &peer->gid)))
		goto out;

	mu_hello_look(peer);
	if (known)
		mu_hello_learn(peer, hello);

	index = mu_track_find(peer, back);
	if (index != MU_TRACK_OTHER)
		ends = peer->tracks[index].ends;
	if (!(hello->header.flags & MU_FRAME_ECHO))
		mu_hello_echo(peer, hello, size, &ends);
	else if (known && index != MU_TRACK_OTHER)
		mu_hello_echoed(peer, &peer->tracks[index], hello);

	if (known)
		mu_hello_run(peer);
out:
	spin_unlock(&peer->lock);
}
