// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>

#include "wire/ext/subflow.h"
#include "wire/ext/gso.h"

/* In frames. */
#define MU_LANE_MIN		4
#define MU_LANE_START		10
#define MU_TRAIN_MIN		2

#define MU_MAX_SAMPLE_NS	(2 * NSEC_PER_SEC)
#define MU_REORDER_MIN_NS	NSEC_PER_MSEC
#define MU_SILENCE_SLACK_NS	(2 * NSEC_PER_MSEC)
#define MU_SILENCE_FIRST_NS	(10 * NSEC_PER_MSEC)
/* A busy host can be quiet for this long; after it the track is given up. */
#define MU_SILENCE_LAST_NS	(25 * NSEC_PER_MSEC)
#define MU_LANE_BACKOFF_MAX	6

/* The queue that a lane allows itself when it is to keep a short one. */
#define MU_SHORT_QUEUE_NS	(20 * NSEC_PER_MSEC)
/* How much of the lane's time a train takes, and all that waits in our own host. */
#define MU_TRAIN_MS		2
#define MU_IN_HOST_MS		4

/* @round_trip is a guess. No flight up to @serial is the lane's. */
void mu_lane_init(struct mu_lane *lane, u32 epoch, u32 frame, u32 round_trip, u32 serial)
{
	*lane = (struct mu_lane){
		.epoch = epoch,
		.frame = frame,
		.window = MU_LANE_START * frame,
		.threshold = MU_REORDER_BYTES,
		.rate = frame,
		.round_trip = round_trip,
		.deviation = round_trip / 2,
		.reorder = MU_REORDER_MIN_NS,
		.passed = { serial, serial },
	};
}

/* A flight took @sample, with @load on the lane once it was sent. */
void mu_lane_measure(struct mu_lane *lane, u64 sample, u32 load)
{
	sample = clamp_t(u64, sample, 1, MU_MAX_SAMPLE_NS);
	if (!lane->least) {
		lane->least = sample;
		lane->round_trip = sample;
		lane->deviation = sample / 2;
	}

	/* The averages are those of RFC 6298. */
	lane->deviation = (3ULL * lane->deviation + abs((s64)sample - lane->round_trip)) / 4;
	lane->round_trip = (7ULL * lane->round_trip + sample) / 8;
	lane->least = min_t(u32, lane->least, sample);
	lane->latest = sample;
	lane->backoff = 0;

	/* By Little's law. A lone small message says nothing of the rate. */
	if (load >= lane->frame) {
		u64 rate = clamp_t(u64, (u64)load * NSEC_PER_MSEC / sample, 1, U32_MAX / 8);

		lane->rate = (3 * lane->rate + rate) / 4;
	}
}

/**
 * mu_lane_delivered() - adjust the window for a flight that has all arrived
 * @lane: the lane
 * @bytes: the flight's
 * @load: the lane's, once it was sent
 * @short_queue: fill no deep buffer, as TCP would
 */
void mu_lane_delivered(struct mu_lane *lane, u32 bytes, u32 load, bool short_queue)
{
	u32 floor = MU_LANE_MIN * lane->frame;

	if (short_queue && lane->latest > lane->least + MU_SHORT_QUEUE_NS) {
		/* Then the queue is another's, or the way has grown longer. */
		if (lane->window <= floor && load <= 2 * max(floor, bytes))
			lane->least = lane->latest;
		lane->window = max(min(lane->window, load), floor + bytes / 4) - bytes / 4;
		lane->threshold = lane->window;
		return;
	}

	/* A window that is not being filled has not been tried. */
	if (2 * load < lane->window)
		return;
	if (lane->window < lane->threshold)
		lane->window += bytes;
	else
		lane->window += (u64)max(lane->frame, lane->window / 64) * bytes / lane->window;
	lane->window = min(lane->window, MU_REORDER_BYTES);
}

static void mu_lane_tolerate(struct mu_lane *lane, u64 reorder)
{
	reorder = min(reorder, max_t(u64, 2ULL * lane->round_trip, MU_SILENCE_LAST_NS));
	lane->reorder = max_t(u32, lane->reorder, reorder);
}

/* A flight has arrived, at @age, after one that was sent later. */
void mu_lane_overtaken(struct mu_lane *lane, u64 age)
{
	if (age > lane->least)
		mu_lane_tolerate(lane, age - lane->least);
}

/*
 * The window loses what was only standing in a queue: at most 30%, as CUBIC's
 * does, and 12% if there is no queue, since then the loss was likely by chance.
 */
void mu_lane_lost(struct mu_lane *lane, ktime_t sent_at, ktime_t now)
{
	u32 percent = clamp_t(u64, 100ULL * lane->least / max(lane->round_trip, 1U), 70, 88);

	if (!ktime_after(sent_at, lane->cut_at))
		return;

	lane->cut_at = now;
	lane->before_cut = lane->window;
	lane->window = max(lane->window / 100 * percent, MU_TRAIN_MIN * lane->frame);
	lane->threshold = lane->window;
	lane->reorder = max_t(u32, lane->reorder - lane->reorder / 8, MU_REORDER_MIN_NS);
}

/* What it took for lost has come twice. */
void mu_lane_mistaken(struct mu_lane *lane)
{
	lane->window = max(lane->window, lane->before_cut);
	mu_lane_tolerate(lane, 2ULL * lane->reorder);
}

/* Not even a probe was answered. */
void mu_lane_silent(struct mu_lane *lane)
{
	lane->threshold = max(lane->window / 2, MU_LANE_MIN * lane->frame);
	lane->window = MU_TRAIN_MIN * lane->frame;
	lane->before_cut = 0;
	lane->probed = false;
	lane->backoff = min(lane->backoff + 1, MU_LANE_BACKOFF_MAX);
}

/* The payload of its next train. A long one would be a burst on a slow link. */
u32 mu_lane_train(const struct mu_lane *lane)
{
	u32 bytes = min3(lane->rate * MU_TRAIN_MS, lane->window / 2, (u32)MU_TRAIN_BYTES);

	return max(bytes, MU_TRAIN_MIN * lane->frame);
}

/*
 * TCP keeps little in its own host's queues, and would be starved there if we
 * did not. @in_host is what all QPs have there, so each may have a train anyway.
 */
bool mu_lane_has_room(const struct mu_lane *lane, u32 in_host)
{
	u32 train = mu_lane_train(lane);

	return lane->flying < lane->window &&
	       (lane->flying < MU_TRAIN_MIN * lane->frame ||
		in_host < max(lane->rate * MU_IN_HOST_MS, 2 * train));
}

/* How long it may be quiet before it is probed, and then before it is given up. */
u64 mu_lane_silence(const struct mu_lane *lane)
{
	u64 ns = (u64)lane->round_trip + 4ULL * lane->deviation + MU_SILENCE_SLACK_NS;

	if (!lane->least)
		ns = max_t(u64, ns, MU_SILENCE_FIRST_NS);
	if (lane->probed)
		ns = max_t(u64, ns, MU_SILENCE_LAST_NS);
	return ns << lane->backoff;
}
