/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A peer is a device's record of one pair of a local and a remote GID, which all QPs between them
 * share. A path joins a local rail to one of the peer's, and path probes tell whether it is up.
 */
#ifndef MU_WIRE_EXT_PEER_H
#define MU_WIRE_EXT_PEER_H

#include <linux/ratelimit.h>
#include <linux/timer.h>

#include "wire/ext/gso.h"
#include "wire/ext/rail.h"
#include "wire/macroflow.h"

#define MU_MAX_PATHS	MU_MAX_RAILS
/* The path index of a frame that arrived by no known path. */
#define MU_PATH_OTHER	MU_MAX_PATHS

struct mu_path {
	struct mu_path_ends ends;
	bool exists;
	u16 last_frame_size;	/* @frame_size when the path was last up; 0 if it never was */
	u16 frame_size;		/* the largest frame that was echoed; 0 while the path is down */
	u32 epoch;		/* changes each time that the path comes up */

	u64 nonce;		/* changes each time that the path goes down */
	unsigned long probe_at;	/* when the next path probe is due, in jiffies */
	ktime_t echoed_at;
	ktime_t returned_at;	/* when the path came up after having been down, or 0 */
	u8 unanswered;		/* consecutive path probes with no echo */
	u8 large_unanswered;	/* the same for full-size ones, while the path is up */
	u8 forced;		/* path probes to send even if no QP is busy */

	/* In ns: the slow-rising RTT of small path probes, and the last sample of any size. */
	u32 srtt;
	u32 last_rtt;

	/* The count of ECN marks that this host reports, and the peer's latest report. */
	u16 marks;
	u16 marks_echoed;

	/* No lock guards the remaining fields. */
	atomic64_t sent_bytes;
	atomic64_t sent_packets;
	atomic64_t lost_packets;
	atomic64_t received_bytes;
};

struct mu_peer {
	/* These fields are constant. The guard or a count in @users keeps a peer alive. */
	struct mu_dev *dev;
	struct in6_addr own_gid;
	struct in6_addr gid;
	u64 net_cookie;		/* the namespace and netdev of @own_gid */
	int ifindex;
	bool guest;		/* that namespace was not the device's own */
	bool tunnel;		/* that netdev is not Ethernet */
	__be64 own_token;	/* the token in frames from the peer */
	unsigned long id;

	/* mu_peers_lock guards these links. */
	struct hlist_node by_token;
	struct hlist_node by_gid;
	struct list_head node;	/* in mu_peers.all, in order of @id */
	struct list_head idle;	/* in mu_peers.idle, while @users is 0 */

	/* Another device's QPs use the same two GIDs. Written under mu_peers_lock. */
	bool contested;
	/* IPsec protects the route between the GIDs, as last seen. No lock guards it. */
	bool encrypted;

	/* These times are in jiffies. They are only hints, so no lock guards them. */
	unsigned long used_at;
	unsigned long probe_at;	/* the earliest probe_at of the paths */
	struct timer_list timer;

	/* Guards the remaining fields, with softirqs off. It nests inside a QP's locks. */
	spinlock_t lock;
	unsigned int users;	/* writers also hold mu_peers_lock */
	int oif;		/* the output netdev of the path between the GIDs */
	bool same_net;		/* the peer is in this network namespace */
	__be64 token;		/* the token in frames to the peer; 0 until it is verified */
	struct ratelimit_state probe_limit;

	u32 own_generation;
	u32 generation;
	struct mu_hello_rail own_rails[MU_MAX_RAILS];
	struct mu_hello_rail rails[MU_MAX_RAILS];

	/* Counts changes of a path's state and of @quickest. QPs poll it with no lock. */
	u32 changes;
	u32 epochs;
	u8 quickest;
	struct mu_path paths[MU_MAX_PATHS];	/* path 0 joins the two GIDs */

	atomic_t flows;		/* counts the QPs that have been given a source port */
	struct mu_macroflow macroflows[MU_MAX_PATHS];	/* one for each path */
};

/* The other host has one token for a pair of GIDs, so two devices cannot both have its frames. */
static inline bool mu_peer_is_enabled(const struct mu_peer *peer)
{
	return READ_ONCE(peer->dev->use_extended) && !READ_ONCE(peer->contested);
}

static inline struct mu_macroflow *mu_path_macroflow(struct mu_peer *peer,
						     const struct mu_path *path)
{
	return &peer->macroflows[path - peer->paths];
}

/* Return: when data on @path was last acknowledged. */
static inline ktime_t mu_path_delivered_at(struct mu_peer *peer, const struct mu_path *path)
{
	return mu_macroflow_delivered_at(mu_path_macroflow(peer, path));
}

static inline bool mu_ends_are_link_local(const struct mu_path_ends *ends)
{
	return rdma_link_local_addr((struct in6_addr *)&ends->from) ||
	       rdma_link_local_addr((struct in6_addr *)&ends->to);
}

void mu_paths_pair(struct mu_peer *peer);
void mu_paths_rank(struct mu_peer *peer);
void mu_path_probe_now(struct mu_path *path);
void mu_path_up(struct mu_peer *peer, struct mu_path *path, u16 frame_size);
void mu_path_down(struct mu_peer *peer, struct mu_path *path);
u8 mu_path_find(const struct mu_peer *peer, const struct mu_path_ends *back);
bool mu_path_route(struct mu_peer *peer, const struct mu_path_ends *ends,
		   const struct mu_av *av, u16 sport, struct mu_gso *gso);
void mu_path_marks_echoed(struct mu_peer *peer, unsigned int index, u16 marks);

struct mu_peer *mu_peer_get(const struct mu_qp *qp, const struct mu_av *av);
void mu_peer_put(struct mu_peer *peer);
int mu_peers_create(struct mu_dev *dev);
void mu_peers_destroy(struct mu_dev *dev);
int mu_peers_walk(struct mu_dev *dev, unsigned long *cursor,
		  int (*visit)(const struct mu_peer *peer, void *arg), void *arg);
struct mu_peer *mu_peer_by_token(__be64 token);
struct mu_peer *mu_peer_by_gid(const struct mu_gid *own, const struct in6_addr *gid);

void mu_hello_update(struct mu_peer *peer);
void mu_hello_timer(struct timer_list *timer);
void mu_hello_run(struct mu_peer *peer);
void mu_hello_receive(struct mu_peer *peer, const struct mu_hello *hello, u32 size,
		      const struct mu_path_ends *back);
void mu_path_suspect(struct mu_peer *peer, unsigned int index, u32 epoch, ktime_t since,
		     bool at_once);

/* Notes traffic, which drives the path probes, so that an idle peer needs no timer. */
static inline void mu_hello_touch(struct mu_peer *peer)
{
	unsigned long now = jiffies;

	if (READ_ONCE(peer->used_at) == now)
		return;
	WRITE_ONCE(peer->used_at, now);
	if (time_after_eq(now, READ_ONCE(peer->probe_at)) && mu_peer_is_enabled(peer))
		timer_reduce(&peer->timer, now);
}

#endif /* MU_WIRE_EXT_PEER_H */
