/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What a requester has in flight on the extended wire, and what of it is lost.
 * All of it is under tx.lock.
 */
#ifndef MU_WIRE_EXT_RTX_QUEUE_H
#define MU_WIRE_EXT_RTX_QUEUE_H

#include "wire/ext/peer.h"
#include "wire/ext/subflow.h"
#include "wire/rc/ooo_queue.h"

#define MU_RTXQ_SIZE		128
/* Kept for a probe of each lane, and for a repair. */
#define MU_RTXQ_RESERVE	(MU_MAX_PATHS + 1)

/* One train, or one request for responses. */
struct mu_tx_rec {
	ktime_t sent_at;
	ktime_t ack_due_at;		/* from when an answer has been due; 0 if none is yet */
	u32 serial;
	u32 psn;
	u32 bytes;
	u32 inflight;		/* its lane's, with it */
	u16 psns;
	u16 missing;
	u8 sf;
	bool rd_atomic:1;		/* it is delivered when its responses are */
	bool retransmit:1;		/* so an answer may be to an earlier flight */
	bool timed:1;		/* it asked for an answer itself, and is not sent again */
	bool passed:1;		/* its end has got through */
	bool parked:1;		/* a fetch that waits at the responder, behind a gap */
};

struct mu_rtx_queue {
	/* Bit 0 of each map is this PSN. */
	u32 base;
	DECLARE_BITMAP(sacked, MU_OOO_PSNS);
	DECLARE_BITMAP(lost, MU_OOO_PSNS);
	DECLARE_BITMAP(rd_atomic, MU_OOO_PSNS);	/* only a response can get it */

	ktime_t deadline;	/* of the next loss or silence; KTIME_MAX for none */
	u32 serial;
	u8 suspect;		/* the lane of the latest loss; MU_MAX_PATHS for none */
	struct mu_subflow subflows[MU_MAX_PATHS];

	/* Oldest first. */
	u32 count;
	struct mu_tx_rec all[MU_RTXQ_SIZE];
};

/* What a review needs to know besides. */
struct mu_ack_info {
	struct mu_peer *peer;
	ktime_t now;
	u32 peer_epsn;			/* the responder has dealt with all before it */
	const unsigned long *sacks_map;	/* and holds these; or NULL */
	bool multipath;
};

static inline bool mu_rtxq_have_losses(const struct mu_rtx_queue *rtxq)
{
	return !bitmap_empty(rtxq->lost, MU_OOO_PSNS);
}

void mu_rtxq_reset(struct mu_rtx_queue *rtxq, u32 base);
void mu_rtxq_advance(struct mu_rtx_queue *rtxq, u32 base);
void mu_rtxq_mark(const struct mu_rtx_queue *rtxq, unsigned long *map, u32 psn, u32 psns);
void mu_rtxq_add(struct mu_rtx_queue *rtxq, const struct mu_tx_rec *new, bool ack_req);
bool mu_rtxq_update(struct mu_rtx_queue *rtxq, const struct mu_ack_info *ack);
void mu_rtxq_drop_newest(struct mu_rtx_queue *rtxq, struct mu_peer *peer);
bool mu_rtxq_has_retransmits(const struct mu_rtx_queue *rtxq);
void mu_rtxq_dsack(struct mu_rtx_queue *rtxq);
void mu_rtxq_abandon(struct mu_rtx_queue *rtxq, struct mu_peer *peer, unsigned int sf);
const struct mu_tx_rec *mu_rtxq_overdue(const struct mu_rtx_queue *rtxq, unsigned int sf,
					ktime_t now);

#endif /* MU_WIRE_EXT_RTX_QUEUE_H */
