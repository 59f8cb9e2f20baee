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

struct mu_wire_op {
	struct mu_op op;
	u32 psn;
	u32 packets;		/* none if it changes a key, or has a fault */
	enum mu_reason fault;	/* it fails when its turn comes */
	bool done;		/* its key is changed; it completes when its turn comes */
};

/*
 * Under tx.lock. PSNs run through 32 bits here, and
 *
 *   unacked <= next <= unsent <= tx.psn, the first that no operation has;
 *   unacked <= reached <= unsent.
 */
struct mu_requester {
	u32 unacked;
	u32 next;		/* goes back to @unacked for a retry */
	u32 unsent;
	u32 reached;		/* the responder has dealt with all before it */
	struct mu_hold answers;	/* those that overtook a response */
	bool extended;		/* it sends frames, and the stripe has them in hand */

	/* FIFO indices. @ops holds those from fifo.consumer up to @injected. */
	u32 sending;		/* the one that @next is in */
	u32 injected;
	u32 max_ops;
	struct mu_wire_op *ops;

	u32 fetches;		/* READ and atomic requests before @next, unanswered */
	u32 unrequested;	/* packets sent since one asked for an answer */
	u32 asked;		/* an answer is due for all before this PSN */
	bool owed;		/* a completion waits for one of the @unrequested */
	bool recovering;	/* it has gone back, and no progress has come yet */
	struct mu_carry carry;
	struct mu_window window;

	ktime_t probe_at;
	ktime_t timeout_at;	/* 0 if nothing is waited for */
	u64 timeout_left;	/* when a stall in our own host stopped it; or 0 */
	enum mu_reason silence;	/* why there may be no answer */
};

/* A READ or atomic that has been served, so that a duplicate of it can be told. */
struct mu_served {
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
#define MU_MAX_SERVED	(MU_MAX_RD_ATOMIC + 1)

struct mu_acks {
	ktime_t message_at;	/* when the latest came; 0 once it has a reply */
	u32 prompt;		/* replies in a row that came within a round trip */
	u8 misses;		/* ACKs that were held in vain */
	bool held;
	bool due;		/* one is to be sent when the batch of frames ends */
	bool duplicate;		/* and is to tell of one */
	bool ready;		/* the one that is being sent tells of a receive */
	bool closed;
};

/* Under rx.lock. */
struct mu_responder {
	struct mu_acks acks;
	u32 msn;
	u8 track;		/* by which answers go, or MU_STANDARD */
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
	struct mu_hold backlog;
	/* Frames that came ahead of their turn, and since when rx.psn has been this. */
	struct mu_hold early;
	u32 early_psn;
	unsigned long early_at;
	struct delayed_work work;

	/* A ring of MU_MAX_SERVED. */
	u32 last_served;
	struct mu_served *served;

	/* On UC, where the latest put for a byte counter began, if one has. */
	bool counted;
	u32 counted_psn;
};

struct mu_wire {
	struct mu_qp *qp;
	/* Both NULL if it keeps to the standard. They change under both of the QP's locks. */
	struct mu_peer *peer;
	struct mu_stripe *stripe;	/* under tx.lock */
	struct mu_requester requester;
	struct mu_responder responder ____cacheline_aligned_in_smp;
};

static inline struct mu_wire_op *mu_requester_op(const struct mu_requester *req, u32 index)
{
	return &req->ops[index & (req->max_ops - 1)];
}

/* Return: the oldest operation, if it is one that was sent; or NULL. */
static inline const struct mu_op *mu_requester_oldest(const struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->attrs.wire->requester;
	const struct mu_wire_op *op = mu_requester_op(req, qp->tx.fifo.consumer);

	return req->injected != qp->tx.fifo.consumer && op->packets ? &op->op : NULL;
}

static inline bool mu_op_fetches(const struct mu_wire_op *op)
{
	return mu_op_in(op->op.request.opcode, MU_OPS_FETCH);
}

/* An answer goes back as its request came, if that track is up; or else as it can. */
static inline bool mu_wire_open_answer(struct mu_wire *wire, u8 track, struct mu_framer *framer)
{
	return track != MU_STANDARD && wire->peer &&
	       mu_framer_open(framer, wire->qp, wire->peer, track, true);
}

/* Return: whether the responder's having dealt with all before @psn is news. */
static inline bool mu_answer_note(struct mu_requester *req, u32 psn)
{
	if ((s32)(psn - req->reached) <= 0)
		return false;
	req->reached = psn;
	return true;
}

/* The latest packet that was sent asks for an answer. */
static inline void mu_requester_asked(struct mu_requester *req)
{
	req->asked = req->next;
	req->unrequested = 0;
	req->owed = false;
}

/* requester.c */
bool mu_requester_pump(struct mu_qp *qp);
void mu_requester_go_back(struct mu_qp *qp, unsigned int why);
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now);
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now);
u32 mu_requester_span(const struct mu_wire_op *op, u32 psn);
struct mu_wire_op *mu_requester_ready(struct mu_qp *qp);
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason);
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns,
			  struct mu_packet *packet);
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_wire_op *op,
			    const struct mu_packet *packet);
void mu_requester_sent(struct mu_qp *qp, const struct mu_wire_op *op,
		       const struct mu_packet *packet, ktime_t now);
bool mu_requester_congested(struct mu_qp *qp, ktime_t now);
u32 mu_requester_pass(struct mu_qp *qp, struct mu_wire_op *op, ktime_t now);

/* extended.c */
bool mu_extended_pump(struct mu_qp *qp);

/* answer.c */
bool mu_answer_reach(struct mu_qp *qp, u32 psn);
void mu_answer_take(struct mu_qp *qp, struct mu_arrival *arrival);
void mu_answer_lost(struct mu_qp *qp, unsigned int why);

/* sorter.c */
void mu_requester_receive(struct mu_qp *qp, struct mu_arrival *arrival);
bool mu_requester_acked(struct mu_qp *qp, u32 psn);
void mu_requester_resume(struct mu_qp *qp);
void mu_requester_review(struct mu_qp *qp, const unsigned long *waiting, ktime_t now);

/* responder.c */
u32 mu_responder_receive(struct mu_qp *qp, struct mu_arrival *arrival, bool put_off);
void mu_responder_forget(struct mu_wire *wire);
void mu_responder_work(struct work_struct *work);

/* served.c */
void mu_served_add_read(struct mu_qp *qp, const struct mu_packet *packet);
const struct mu_served *mu_served_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original);
const struct mu_served *mu_served_find(struct mu_qp *qp, const struct mu_packet *packet);

/* response.c */
void mu_response_start(struct mu_qp *qp, const struct mu_packet *packet, bool again);
void mu_response_continue(struct mu_qp *qp);

/* unreliable.c */
void mu_unreliable_receive(struct mu_qp *qp, struct mu_arrival *arrival);

/* ack.c */
void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet);
void mu_ack_answer(struct mu_qp *qp, u32 psn, u8 syndrome);
void mu_ack_refuse(struct mu_qp *qp, enum mu_reason reason, struct mu_clues *clues);
void mu_ack_flush(struct mu_qp *qp);
void mu_ack_message(struct mu_qp *qp);
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now);
void mu_ack_ride(struct mu_qp *qp, struct mu_frame_header *header, ktime_t now);
void mu_ack_ready(struct mu_qp *qp);
void mu_ack_close(struct mu_qp *qp);

#endif /* MU_WIRE_CONN_H */
