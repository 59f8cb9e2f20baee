/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the checker holds sends back, and injects them. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_FEED_H
#define MU_MONITOR_FEED_H

#include "monitor.h"

enum mu_feed_mode {
	MU_FEED_DUE,	/* the requests whose time has come */
	MU_FEED_STEP,	/* as little as can give a completion */
	MU_FEED_ALL,
};

int mu_feed_init(struct mu_log *log);
void mu_feed_free(struct mu_log *log);
void mu_feed_reset(struct mu_log *log);
void mu_feed_hold(struct mu_log *log, uint32_t first);
void mu_feed(struct mu_log *log, enum mu_feed_mode mode);
void mu_feed_every_queue(enum mu_feed_mode mode);

static inline uint32_t mu_feed_origin(const struct mu_log *log, uint32_t fifo_index)
{
	return log->feed.origins[fifo_index & (log->feed.fifo.depth - 1)];
}

#endif /* MU_MONITOR_FEED_H */
