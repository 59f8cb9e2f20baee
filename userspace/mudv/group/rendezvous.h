/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A leader collects the members of its host. It cannot know how many there will
 * be, so one leader, the chair, hears of every rank and says when all have come.
 */
#ifndef MUDV_RENDEZVOUS_H
#define MUDV_RENDEZVOUS_H

#include "listener.h"

enum mu_party {
	MU_LOCAL_DOOR,
	MU_NEWCOMER,		/* of our user, and has not said its rank */
	MU_MEMBER,
	MU_REMOTE_DOOR,
	MU_STRANGER,		/* has not proved that it has the key */
	MU_CALLER,		/* has, but has named no rank */
	MU_LEADER,
	MU_CHAIR,
};

struct mu_peer {
	enum mu_party party;
	uint64_t nonce;
};

struct mu_roll {
	const struct mu_meeting *meeting;

	/* Two arrays of @count, in the order of coming. */
	struct pollfd *sockets;
	struct mu_peer *peers;
	size_t count;

	int chair;		/* the socket to it; -1 if we are it */
	bool *present;		/* for each rank */
	uint32_t ranks;
	uint32_t members;	/* on this host, with us */

	/* Known once all have come. */
	uint32_t host;
	uint32_t hosts;
};

/* Takes @door over, and leaves @roll to be ended even if it fails. Returns 0 or an errno. */
int mu_roll_call(struct mu_roll *roll, const struct mu_meeting *meeting, int door);
/* Closes every socket; with an @err, after passing that on. */
void mu_roll_end(struct mu_roll *roll, int err);
/* Returns the socket of the next @party from *@cursor on, or -1. */
int mu_roll_next(const struct mu_roll *roll, enum mu_party party, size_t *cursor);

/* Leaves *@links to be closed even if it fails. Returns 0 or an errno. */
int mu_introduce(const struct mu_roll *roll, struct mu_segment *segment, struct mu_links **links);

#endif /* MUDV_RENDEZVOUS_H */
