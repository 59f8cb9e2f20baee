/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a connected QP needs, beyond the engine's state, when its peer is on the wire. */
#ifndef MU_WIRE_CONN_H
#define MU_WIRE_CONN_H

#include "wire/ext/tx.h"
#include "wire/rc/ooo_queue.h"
#include "wire/ext/sched.h"
#include "wire/rc/cwnd.h"

/* What a packet counts for in a section, besides its payload. */
#define MU_PACKET_COST	SZ_1K

struct mu_rc_wqe {
	struct mu_op op;
	u32 psn;
	u32 packets;		/* none if it changes a key, or has a fault */
	enum mu_reason error;	/* it fails when its turn comes */
	bool done;		/* its key is changed; it completes when its turn comes */
};

/*
 * Under tx.lock. PSNs run through 32 bits here, and
 *
 *   unacked <= next <= unsent <= tx.psn, the first that no operation has;
 *   unacked <= reached <= unsent.
 */
struct mu_requester {
	u32 psn_una;
	u32 psn_nxt;		/* goes back to @psn_una for a retry */
	u32 psn_max;
	u32 peer_epsn;		/* the responder has dealt with all before it */
	struct mu_ooo_queue ooo;	/* those that overtook a response */
	bool extended;		/* it sends frames, and the stripe has them in hand */

	/* FIFO indices. @wqes holds those from fifo.consumer up to @wqe_max. */
	u32 wqe_nxt;		/* the one that @psn_nxt is in */
	u32 wqe_max;
	u32 max_wqes;
	struct mu_rc_wqe *wqes;

	u32 rd_atomics;		/* READ and atomic requests before @psn_nxt, unanswered */
	u32 pkts_since_ackreq;	/* packets sent since one asked for an answer */
	u32 ackreq_psn;		/* an answer is due for all before this PSN */
	bool cqe_needs_ack;		/* a completion waits for one of the @pkts_since_ackreq */
	bool recovering;	/* it has gone back, and no progress has come yet */
	struct mu_carry carry;
	struct mu_cc cc;

	ktime_t tlp_at;
	ktime_t timeout_at;	/* 0 if nothing is waited for */
	u64 timeout_left;	/* when a stall in our own host stopped it; or 0 */
	enum mu_reason timeout_reason;	/* why there may be no answer */
};

/* A READ or atomic that has been served, so that a duplicate of it can be told. */
struct mu_replay {
	union {
		u64 original;	/* what an atomic found */
		u64 addr;	/* a READ's, as are the next two */
	};
	u32 rkey;
	u32 length;
	u32 psn : 24;
	u32 opcode : 8;		/* of its request; 0 if there is none */
};

/* The pieces of a READ share a record, and what is outstanding may span two that are full. */
#define MU_REPLAY_ENTRIES	(MU_MAX_RD_ATOMIC + 1)

struct mu_ack_state {
	ktime_t message_at;	/* when the latest came; 0 once it has a reply */
	u32 prompt;		/* replies in a row that came within a round trip */
	u8 misses;		/* ACKs that were held in vain */
	bool delayed;
	bool due;		/* one is to be sent when the batch of frames ends */
	bool duplicate;		/* and is to tell of one */
	bool ready;		/* the one that is being sent tells of a receive */
	bool closed;
};

/* Under rx.lock. */
struct mu_responder {
	struct mu_ack_state acks;
	u32 msn;
	u8 path;		/* by which answers go, or MU_STANDARD */
	bool nak_sent;		/* and the packet that it asks for has not come */
	u8 rnr_naks;		/* sent for one packet; counted up to MU_RNR_RETRY_FOREVER */
	struct mu_carry carry;

	/* The READ whose responses are going out, if @reading. */
	bool reading;
	bool rereading;		/* it is a duplicate */
	u8 read_track;
	struct mu_request read;
	u32 read_offset;
	u32 read_psn;
	ktime_t stalled_at;	/* our host first had no room for the next response; or 0 */

	/* Requests that wait for it, since they must be answered after it. */
	struct mu_ooo_queue backlog;
	/* Frames that came ahead of their turn, and since when rx.psn has been this. */
	struct mu_ooo_queue ooo;
	u32 ooo_psn;
	unsigned long ooo_at;
	struct delayed_work work;

	/* A ring of MU_REPLAY_ENTRIES. */
	u32 last_replay;
	struct mu_replay *replay;

	/* On UC, where the latest put for a byte counter began, if one has. */
	bool counted;
	u32 counted_psn;
};

struct mu_conn {
	struct mu_qp *qp;
	/* Both NULL if it keeps to the standard. They change under both of the QP's locks. */
	struct mu_peer *peer;
	struct mu_sched *sched;	/* under tx.lock */
	struct mu_requester requester;
	struct mu_responder responder ____cacheline_aligned_in_smp;
};

static inline struct mu_rc_wqe *mu_requester_wqe(const struct mu_requester *req, u32 index)
{
	return &req->wqes[index & (req->max_wqes - 1)];
}

/* Return: the oldest operation, if it is one that was sent; or NULL. */
static inline const struct mu_op *mu_requester_oldest(const struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->attrs.conn->requester;
	const struct mu_rc_wqe *wqe = mu_requester_wqe(req, qp->tx.fifo.consumer);

	return req->wqe_max != qp->tx.fifo.consumer && wqe->packets ? &wqe->op : NULL;
}

static inline bool mu_wqe_is_rd_atomic(const struct mu_rc_wqe *wqe)
{
	return mu_op_in(wqe->op.request.opcode, MU_OPS_RD_ATOMIC);
}

/* An answer goes back as its request came, if that track is up; or else as it can. */
static inline bool mu_conn_open_reply(struct mu_conn *conn, u8 path, struct mu_ext_tx *tx)
{
	return path != MU_STANDARD && conn->peer &&
	       mu_ext_tx_open(tx, conn->qp, conn->peer, path, true);
}

/* Return: whether the responder's having dealt with all before @psn is news. */
static inline bool mu_completer_update_epsn(struct mu_requester *req, u32 psn)
{
	if ((s32)(psn - req->peer_epsn) <= 0)
		return false;
	req->peer_epsn = psn;
	return true;
}

/* The latest packet that was sent asks for an answer. */
static inline void mu_requester_ackreq_sent(struct mu_requester *req)
{
	req->ackreq_psn = req->psn_nxt;
	req->pkts_since_ackreq = 0;
	req->cqe_needs_ack = false;
}

/* requester.c */
bool mu_gbn_run(struct mu_qp *qp);
void mu_requester_go_back(struct mu_qp *qp, unsigned int why);
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now);
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now);
u32 mu_requester_span(const struct mu_rc_wqe *wqe, u32 psn);
struct mu_rc_wqe *mu_requester_ready(struct mu_qp *qp);
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason);
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns,
			  struct mu_packet *packet);
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
			    const struct mu_packet *packet);
void mu_requester_sent(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
		       const struct mu_packet *packet, ktime_t now);
bool mu_requester_congested(struct mu_qp *qp, ktime_t now);
u32 mu_requester_local_op(struct mu_qp *qp, struct mu_rc_wqe *wqe, ktime_t now);

/* extended.c */
bool mu_sack_run(struct mu_qp *qp);

/* answer.c */
bool mu_completer_ack_to(struct mu_qp *qp, u32 psn);
void mu_completer_response(struct mu_qp *qp, struct mu_rx_packet *rxp);
void mu_completer_lost(struct mu_qp *qp, unsigned int why);

/* sorter.c */
void mu_requester_receive(struct mu_qp *qp, struct mu_rx_packet *rxp);
bool mu_sack_piggybacked(struct mu_qp *qp, u32 psn);
void mu_sack_resume(struct mu_qp *qp);
void mu_sack_update(struct mu_qp *qp, const unsigned long *waiting, ktime_t now);

/* responder.c */
u32 mu_responder_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool defer);
void mu_responder_purge(struct mu_conn *conn);
void mu_responder_work(struct work_struct *work);

/* served.c */
void mu_replay_add_read(struct mu_qp *qp, const struct mu_packet *packet);
const struct mu_replay *mu_replay_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original);
const struct mu_replay *mu_replay_find(struct mu_qp *qp, const struct mu_packet *packet);

/* response.c */
void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool again);
void mu_read_resp_continue(struct mu_qp *qp);

/* unreliable.c */
void mu_uc_receive(struct mu_qp *qp, struct mu_rx_packet *rxp);

/* ack.c */
void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet);
void mu_ack_send_aeth(struct mu_qp *qp, u32 psn, u8 syndrome);
void mu_ack_send_nak(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_ack_flush(struct mu_qp *qp);
void mu_ack_message(struct mu_qp *qp);
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now);
void mu_ack_piggyback(struct mu_qp *qp, struct mu_frame_header *header, ktime_t now);
void mu_ack_rnr_release(struct mu_qp *qp);
void mu_ack_close(struct mu_qp *qp);

#endif /* MU_WIRE_CONN_H */
