/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What a requester has in flight on the extended wire, and what of it is lost.
 * All of it is under tx.lock.
 */
#ifndef MU_WIRE_EXT_RTX_QUEUE_H
#define MU_WIRE_EXT_RTX_QUEUE_H

#include "wire/ext/subflow.h"
#include "wire/ext/path.h"

#define MU_MAX_FLIGHTS		128
/* Kept for a probe of each lane, and for a repair. */
#define MU_SPARE_FLIGHTS	(MU_MAX_TRACKS + 1)

/* One train, or one request for responses. */
struct mu_flight {
	ktime_t sent_at;
	ktime_t since;		/* from when an answer has been due; 0 if none is yet */
	u32 serial;
	u32 psn;
	u32 bytes;
	u32 load;		/* its lane's, with it */
	u16 psns;
	u16 missing;
	u8 lane;
	bool fetches:1;		/* it is delivered when its responses are */
	bool again:1;		/* so an answer may be to an earlier flight */
	bool timed:1;		/* it asked for an answer itself, and is not sent again */
	bool passed:1;		/* its end has got through */
	bool parked:1;		/* a fetch that waits at the responder, behind a gap */
};

struct mu_flights {
	/* Bit 0 of each map is this PSN. */
	u32 base;
	DECLARE_BITMAP(got, MU_REORDER_PSNS);
	DECLARE_BITMAP(lost, MU_REORDER_PSNS);
	DECLARE_BITMAP(fetched, MU_REORDER_PSNS);	/* only a response can get it */

	ktime_t deadline;	/* of the next loss or silence; KTIME_MAX for none */
	u32 serial;
	u8 suspect;		/* the lane of the latest loss; MU_MAX_TRACKS for none */
	struct mu_lane lanes[MU_MAX_TRACKS];

	/* Oldest first. */
	u32 count;
	struct mu_flight all[MU_MAX_FLIGHTS];
};

/* What a review needs to know besides. */
struct mu_review {
	struct mu_peer *peer;
	ktime_t now;
	u32 reached;			/* the responder has dealt with all before it */
	const unsigned long *waiting;	/* and holds these; or NULL */
	bool several_lanes;
};

static inline bool mu_flights_have_losses(const struct mu_flights *flights)
{
	return !bitmap_empty(flights->lost, MU_REORDER_PSNS);
}

void mu_flights_forget(struct mu_flights *flights, u32 base);
void mu_flights_advance(struct mu_flights *flights, u32 base);
void mu_flights_mark(const struct mu_flights *flights, unsigned long *map, u32 psn, u32 psns);
void mu_flights_add(struct mu_flights *flights, const struct mu_flight *new, bool asked);
bool mu_flights_review(struct mu_flights *flights, const struct mu_review *review);
void mu_flights_drop_newest(struct mu_flights *flights, struct mu_peer *peer);
bool mu_flights_are_repairing(const struct mu_flights *flights);
void mu_flights_mistaken(struct mu_flights *flights);
void mu_flights_abandon(struct mu_flights *flights, struct mu_peer *peer, unsigned int lane);
const struct mu_flight *mu_flights_overdue(const struct mu_flights *flights, unsigned int lane,
					   ktime_t now);

#endif /* MU_WIRE_EXT_RTX_QUEUE_H */
