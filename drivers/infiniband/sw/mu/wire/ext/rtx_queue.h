/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The retransmit queue of a requester on the extended wire. The QP's tx.lock guards it. */
#ifndef MU_WIRE_EXT_RTX_QUEUE_H
#define MU_WIRE_EXT_RTX_QUEUE_H

#include "wire/ext/peer.h"
#include "wire/rc/ooo_queue.h"

/* The queue has room for so many tx records at first, and doubles when it needs to. */
#define MU_RTXQ_MIN		32
#define MU_RTXQ_MAX		512
/* These tx records are reserved for a TLP on each subflow, and for one urgent retransmission. */
#define MU_RTXQ_RESERVE		(MU_MAX_PATHS + 1)

/* A subflow is one QP's traffic on one path. */
struct mu_subflow {
	struct mu_stream stream;	/* in the path's macroflow */
	u32 epoch;		/* the path's epoch; 0 if the subflow is unusable */
	u32 mss;		/* the payload of a full frame */
	u32 bytes_since_ackreq;
	u8 rail;
	bool tlp_sent;

	/* RACK: the newest tx record whose request [0], and whose responses [1], were delivered. */
	u32 rack_serial[2];
	ktime_t used_at;
	ktime_t acked_at;	/* the last delivery or tail-loss probe (TLP) */
};

/* A tx record tracks one GSO batch, or one READ or atomic request. */
struct mu_tx_rec {
	ktime_t sent_at;
	ktime_t ack_due_at;	/* when an ACK or response became due; 0 if none is yet */
	u32 serial;		/* the order of transmission, for RACK */
	u32 psn;
	u32 bytes;		/* charged to the macroflow; 0 for a probe */
	u32 inflight;		/* the macroflow's inflight, including this record */
	u16 psns;
	u16 missing;		/* PSNs that are not yet delivered */
	u8 path;		/* the index of the path and of its subflow */
	bool rd_atomic:1;	/* the record is delivered when its responses arrive */
	bool retransmit:1;	/* an ACK may be for an earlier transmission */
	bool probe:1;		/* sent because nothing was heard, and not for a known loss */
	bool timed:1;		/* gives an RTT sample: it has AckReq, and is not a retransmit */
	bool end_acked:1;	/* the last PSN has been delivered */
	bool parked:1;		/* a READ or atomic that waits behind a gap at the responder */
};

struct mu_rtx_queue {
	/* The SACK scoreboard, in which bit 0 of each map stands for the PSN @base. */
	u32 base;
	u32 bits;		/* a multiple of BITS_PER_LONG; no bit from there on is set */
	DECLARE_BITMAP(sacked, MU_OOO_PSNS);
	DECLARE_BITMAP(lost, MU_OOO_PSNS);
	DECLARE_BITMAP(rd_atomic, MU_OOO_PSNS);	/* PSNs that only a response delivers */

	ktime_t deadline;	/* the next RACK timeout or PTO; KTIME_MAX for none */
	u32 serial;
	u8 undo_path;		/* the path of the last loss, for DSACK undo; or MU_MAX_PATHS */
	enum mu_cc_event undo;	/* what a DSACK would mean */
	bool multipath;		/* more than one subflow is usable */
	struct mu_subflow subflows[MU_MAX_PATHS];

	/* The tx records, oldest first. */
	u32 count;
	u32 capacity;
	struct mu_tx_rec *recs;
};

/* The input to mu_rtxq_update(). */
struct mu_ack_info {
	struct mu_peer *peer;
	ktime_t now;
	u32 peer_epsn;			/* the responder has processed all earlier PSNs */
	/* The SACK blocks of an ACK, which count from @sack_base and end by @psn_max. */
	const struct mu_sack_block *sacks;
	u32 sack_count;
	u32 sack_base;
	u32 psn_max;
	bool dsack;
};

static inline bool mu_rtxq_has_losses(const struct mu_rtx_queue *rtxq)
{
	return rtxq->bits && !bitmap_empty(rtxq->lost, rtxq->bits);
}

int mu_rtxq_init(struct mu_rtx_queue *rtxq, struct mu_peer *peer, u32 qpn);
void mu_rtxq_cleanup(struct mu_rtx_queue *rtxq);
bool mu_rtxq_reserve(struct mu_rtx_queue *rtxq, u32 count);
void mu_rtxq_reset(struct mu_rtx_queue *rtxq, u32 base);
void mu_rtxq_advance(struct mu_rtx_queue *rtxq, u32 base);
void mu_rtxq_mark(struct mu_rtx_queue *rtxq, unsigned long *map, u32 psn, u32 psns);
void mu_rtxq_add(struct mu_rtx_queue *rtxq, const struct mu_tx_rec *new, bool ack_req);
bool mu_rtxq_update(struct mu_rtx_queue *rtxq, const struct mu_ack_info *ack);
void mu_rtxq_drop_newest(struct mu_rtx_queue *rtxq, struct mu_peer *peer);
bool mu_rtxq_has_retransmits(const struct mu_rtx_queue *rtxq);
void mu_rtxq_dsack(struct mu_rtx_queue *rtxq, ktime_t now);
void mu_rtxq_pause(struct mu_rtx_queue *rtxq, ktime_t until);
void mu_rtxq_discharge(struct mu_rtx_queue *rtxq, unsigned int path);
void mu_rtxq_abandon(struct mu_rtx_queue *rtxq, struct mu_peer *peer, unsigned int path);
struct mu_tx_rec *mu_rtxq_overdue(struct mu_rtx_queue *rtxq, unsigned int path, ktime_t now);

#endif /* MU_WIRE_EXT_RTX_QUEUE_H */
