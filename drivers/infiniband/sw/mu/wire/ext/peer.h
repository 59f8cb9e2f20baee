/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A peer is another Soft-MU device, as one of our GIDs sees one of its own. A path
 * joins one of our rails to one of the peer's, and hellos tell whether it is up.
 */
#ifndef MU_WIRE_EXT_PEER_H
#define MU_WIRE_EXT_PEER_H

#include <linux/ratelimit.h>
#include <linux/timer.h>

#include "wire/ext/gso.h"
#include "wire/ext/rail.h"

#define MU_MAX_PATHS	MU_MAX_RAILS
/* This stands for the index of a path if a frame came by none. */
#define MU_PATH_OTHER	MU_MAX_PATHS

struct mu_path_ends {
	struct in6_addr from;
	struct in6_addr to;
	int oif;
	u16 mtu;	/* the smaller of the two rails'; 0 if either is down */
	u8 rail;
	bool needs_gateway;
};

struct mu_path {
	struct mu_path_ends ends;
	bool exists;
	bool has_been_up;
	u16 frame_size;		/* the largest that has been echoed; 0 while it is down */
	u32 epoch;		/* differs each time that it comes up */

	u64 nonce;		/* differs each time that it goes down */
	unsigned long probe_at;	/* in jiffies */
	u8 unanswered;		/* probes in a row */
	u8 forced;		/* probes to send even if no QP is busy */

	/* In ns: a small probe's, which is slow to rise; and the latest of any. */
	u32 srtt;
	u32 last_rtt;

	/* No lock guards the rest. */
	ktime_t delivered_at;	/* when something sent by it was last answered */
	atomic64_t sent_bytes;
	atomic64_t sent_packets;
	atomic64_t lost_packets;
	atomic64_t received_bytes;
};

struct mu_peer {
	/* Fixed. It is found under the guard, or held by a QP. */
	struct mu_dev *dev;
	struct in6_addr own_gid;
	struct in6_addr gid;
	int ifindex;		/* of our GID's netdev */
	__be64 own_token;	/* frames for us bear it */
	unsigned long id;

	/* Under mu_peers_lock. */
	struct hlist_node by_token;
	struct hlist_node by_gid;
	struct list_head node;	/* in its device's list, by id */
	struct list_head idle;	/* in another, while it has no users */

	/* In jiffies. They are hints, which no lock guards. */
	unsigned long used_at;
	unsigned long probe_at;	/* the earliest of its tracks' */
	struct timer_list timer;

	/* Guards the rest, with softirqs off. It nests in a QP's locks. */
	spinlock_t lock;
	unsigned int users;	/* changed under mu_peers_lock too */
	int oif;		/* of the first track */
	bool same_net;		/* it is in our own namespace */
	__be64 token;		/* frames for it bear it; 0 until it has answered */
	struct ratelimit_state probes;

	u32 own_generation;
	u32 generation;
	struct mu_hello_rail own_rails[MU_MAX_RAILS];
	struct mu_hello_rail rails[MU_MAX_RAILS];

	/* Moves when a track goes up or down or becomes the quickest. Read with no lock. */
	u32 changes;
	u32 epochs;
	u8 quickest;
	struct mu_path paths[MU_MAX_PATHS];	/* the first joins the two GIDs */
};

static inline bool mu_ends_are_link_local(const struct mu_path_ends *ends)
{
	return rdma_link_local_addr((struct in6_addr *)&ends->from) ||
	       rdma_link_local_addr((struct in6_addr *)&ends->to);
}

/* Under the peer's lock. */
void mu_paths_pair(struct mu_peer *peer);
void mu_paths_rank(struct mu_peer *peer);
void mu_path_probe_now(struct mu_path *path);
void mu_path_up(struct mu_peer *peer, struct mu_path *path, u16 frame_size);
void mu_path_down(struct mu_peer *peer, struct mu_path *path);
u8 mu_path_find(const struct mu_peer *peer, const struct mu_path_ends *back);
bool mu_path_route(const struct mu_peer *peer, const struct mu_path_ends *ends,
		   const struct mu_av *av, struct mu_gso *gso);

struct mu_peer *mu_peer_get(struct mu_dev *dev, const struct mu_av *av);
void mu_peer_put(struct mu_peer *peer);

int mu_peers_create(struct mu_dev *dev);
void mu_peers_destroy(struct mu_dev *dev);
int mu_peers_walk(struct mu_dev *dev, unsigned long *cursor,
		  int (*visit)(const struct mu_peer *peer, void *arg), void *arg);

/* Under the guard. */
struct mu_peer *mu_peer_by_token(__be64 token);
struct mu_peer *mu_peer_by_gid(const struct mu_gid *own, const struct in6_addr *gid);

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

#endif /* MU_WIRE_EXT_PEER_H */
