/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finding out whether a peer speaks the extended wire, and by which tracks. */
#ifndef MU_WIRE_EXT_HELLO_H
#define MU_WIRE_EXT_HELLO_H

#include "wire/ext/path.h"

void mu_hello_update(struct mu_peer *peer);
void mu_hello_timer(struct timer_list *timer);

/* The rest run under the guard. */
void mu_hello_run(struct mu_peer *peer);
void mu_hello_receive(struct mu_peer *peer, const struct mu_hello *hello, u32 size,
		      const struct mu_path_ends *back);
void mu_path_suspect(struct mu_peer *peer, unsigned int index, u32 epoch, ktime_t since);

/* Traffic drives the probes, so that an idle peer needs no timer. */
static inline void mu_hello_touch(struct mu_peer *peer)
{
	unsigned long now = jiffies;

	if (READ_ONCE(peer->used_at) == now)
		return;
	WRITE_ONCE(peer->used_at, now);
	if (time_after_eq(now, READ_ONCE(peer->probe_at)) && READ_ONCE(peer->dev->use_extended))
		timer_reduce(&peer->timer, now);
}

#endif /* MU_WIRE_EXT_HELLO_H */
