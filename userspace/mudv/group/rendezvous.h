/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rendezvous, in which a group's leaders find all its members and connect their hosts.
 *
 * 1. Each leader accepts the members on its host. A leader cannot know how many to expect,
 *    so it reports each rank to one leader, the root. The root announces when all ranks are
 *    present.
 * 2. The root tells each leader about its neighbours' QPs, and the leaders connect them.
 */
#ifndef MUDV_RENDEZVOUS_H
#define MUDV_RENDEZVOUS_H

#include "listener.h"

enum mu_conn_state {
	MU_CONN_LOCAL_LISTENER,
	MU_CONN_NEW_MEMBER,	/* has our uid, but has not sent its rank */
	MU_CONN_MEMBER,
	MU_CONN_REMOTE_LISTENER,
	MU_CONN_UNVERIFIED,	/* has not proved that it knows the key */
	MU_CONN_VERIFIED,	/* knows the key, but has not sent a rank */
	MU_CONN_LEADER,
	MU_CONN_ROOT,
};

struct mu_conn {
	enum mu_conn_state state;
	uint64_t nonce;
};

struct mu_rendezvous {
	const struct mu_join_ctx *ctx;

	/* Parallel arrays of @count entries, oldest first. */
	struct pollfd *sockets;
	struct mu_conn *conns;
	size_t count;

	int root_fd;		/* the socket to the root; -1 on the root */
	bool *present;		/* for each rank */
	uint32_t ranks;
	uint32_t members;	/* on this host, counting the leader */

	/* This host's index and the number of hosts, valid once all ranks are present. */
	uint32_t host;
	uint32_t hosts;
};

/*
 * Step 1. Takes ownership of @listener. The caller must call mu_rv_end() even after a
 * failure. Returns 0 or an errno.
 */
int mu_rv_collect(struct mu_rendezvous *rv, const struct mu_join_ctx *ctx, int listener);
/* Closes every socket. If @err is not 0, each peer is first told of it. */
void mu_rv_end(struct mu_rendezvous *rv, int err);
/* Returns the next socket in @state from *@cursor on, or -1. */
int mu_rv_next(const struct mu_rendezvous *rv, enum mu_conn_state state, size_t *cursor);

/* Step 2. The caller must close *@links even after a failure. Returns 0 or an errno. */
int mu_rv_connect(const struct mu_rendezvous *rv, struct mu_segment *segment,
		  struct mu_links **links);

#endif /* MUDV_RENDEZVOUS_H */
