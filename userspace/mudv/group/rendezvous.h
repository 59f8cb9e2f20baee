/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A leader collects the members of its host. It cannot know how many there will
 * be, so one leader, the chair, hears of every rank and says when all have come.
 */
#ifndef MUDV_RENDEZVOUS_H
#define MUDV_RENDEZVOUS_H

#include "listener.h"

enum mu_conn_state {
	MU_CONN_LOCAL_LISTENER,
	MU_CONN_NEW_MEMBER,		/* of our user, and has not said its rank */
	MU_CONN_MEMBER,
	MU_CONN_REMOTE_LISTENER,
	MU_CONN_UNVERIFIED,		/* has not proved that it has the key */
	MU_CONN_VERIFIED,		/* has, but has named no rank */
	MU_CONN_LEADER,
	MU_CONN_ROOT,
};

struct mu_conn {
	enum mu_conn_state state;
	uint64_t nonce;
};

struct mu_rendezvous {
	const struct mu_join_ctx *ctx;

	/* Two arrays of @count, in the order of coming. */
	struct pollfd *sockets;
	struct mu_conn *conns;
	size_t count;

	int root_fd;		/* the socket to it; -1 if we are it */
	bool *present;		/* for each rank */
	uint32_t ranks;
	uint32_t members;	/* on this host, with us */

	/* Known once all have come. */
	uint32_t host;
	uint32_t hosts;
};

/* Takes @listener over, and leaves @rv to be ended even if it fails. Returns 0 or an errno. */
int mu_rv_collect(struct mu_rendezvous *rv, const struct mu_join_ctx *ctx, int listener);
/* Closes every socket; with an @err, after passing that on. */
void mu_rv_end(struct mu_rendezvous *rv, int err);
/* Returns the socket of the next @state from *@cursor on, or -1. */
int mu_rv_next(const struct mu_rendezvous *rv, enum mu_conn_state state, size_t *cursor);

/* Leaves *@links to be closed even if it fails. Returns 0 or an errno. */
int mu_rv_connect(const struct mu_rendezvous *rv, struct mu_segment *segment,
		  struct mu_links **links);

#endif /* MUDV_RENDEZVOUS_H */
