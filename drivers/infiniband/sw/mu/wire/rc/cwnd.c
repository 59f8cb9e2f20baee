// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/math.h>
#include <linux/minmax.h>

#include "wire/rc/cwnd.h"

#define MU_WINDOW_MIN		2
#define MU_WINDOW_START		16
/* One loss among few packets says little about congestion. */
#define MU_THRESHOLD_MIN	4

#define MU_PROBE_MIN_NS		(2 * NSEC_PER_MSEC)
#define MU_PROBE_FIRST_NS	(10 * NSEC_PER_MSEC)
#define MU_PROBE_MAX_NS		NSEC_PER_SEC
#define MU_BACKOFF_MAX		10

void mu_window_init(struct mu_window *window)
{
	*window = (struct mu_window){ .size = MU_WINDOW_START, .threshold = MU_WINDOW_MAX };
}

/* @psn is sent for the first time, and will be answered. */
void mu_window_time(struct mu_window *window, u32 psn, ktime_t now)
{
	if (window->timed_at)
		return;
	window->timed_psn = psn;
	window->timed_at = now;
}

/* The averages are those of RFC 6298. */
static void mu_window_measure(struct mu_window *window, u64 sample)
{
	if (!window->round_trip) {
		window->round_trip = sample;
		window->deviation = sample / 2;
		return;
	}
	window->deviation = (3 * window->deviation + abs((s64)(sample - window->round_trip))) / 4;
	window->round_trip = (7 * window->round_trip + sample) / 8;
}

void mu_window_acked(struct mu_window *window, u32 packets, u32 next_unacked, ktime_t now)
{
	window->backoff = 0;
	if (window->timed_at && (s32)(next_unacked - window->timed_psn) > 0) {
		mu_window_measure(window, ktime_sub(now, window->timed_at));
		window->timed_at = 0;
	}

	if (window->size < window->threshold) {
		window->size = min(window->size + packets, window->threshold);
	} else if (window->size < MU_WINDOW_MAX) {
		window->credit += packets;
		if (window->credit >= window->size) {
			window->credit = 0;
			window->size++;
		}
	}
}

/* A packet is known to be lost, but later ones are arriving. */
void mu_window_lost(struct mu_window *window)
{
	window->threshold = max_t(u32, window->size / 2, MU_THRESHOLD_MIN);
	window->size = min(window->size, window->threshold);
	window->before_silence = 0;
	window->credit = 0;
	window->timed_at = 0;
}

/* Nothing comes back. Feel the way with the fewest packets, ever more seldom. */
void mu_window_silent(struct mu_window *window)
{
	if (!window->backoff) {
		window->before_silence = window->size;
		window->threshold = max_t(u32, window->size / 2, MU_THRESHOLD_MIN);
	}
	window->size = MU_WINDOW_MIN;
	window->credit = 0;
	window->timed_at = 0;
	window->backoff = min(window->backoff + 1, MU_BACKOFF_MAX);
}

/* Packets from before the silence were answered after all: they were only late. */
void mu_window_late(struct mu_window *window)
{
	window->size = max(window->size, window->before_silence);
	window->before_silence = 0;
}

/* How long a silence lasts before a probe, in ns. */
u64 mu_window_probe_time(const struct mu_window *window)
{
	u64 ns = MU_PROBE_FIRST_NS;

	if (window->round_trip)
		ns = max_t(u64, 2 * window->round_trip + 4 * window->deviation, MU_PROBE_MIN_NS);
	return min_t(u64, ns << window->backoff, MU_PROBE_MAX_NS);
}
