/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a connected QP needs, beyond the engine's state, when its peer is on the wire. */
#ifndef MU_WIRE_CONNECTION_H
#define MU_WIRE_CONNECTION_H

#include <linux/skbuff.h>

#include "wire/packet.h"
#include "wire/window.h"

/* Room for a payload in a few fragments, and for a carry in front of it. */
#define MU_PAYLOAD_SEGS	6

/* A packet that has arrived. */
struct mu_arrival {
	struct mu_packet packet;
	struct sk_buff *skb;		/* once parsed, its data is the payload */
	struct mu_seg segs[1 + MU_PAYLOAD_SEGS];	/* from 1 on */
};

/*
 * The last bytes of a message's latest packet. They are placed with the next
 * one, so that the message's last word is never split between two stores.
 */
struct mu_carry {
	u64 bytes;
	bool held;
};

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
 *   unacked <= next <= unsent <= tx.psn, the first that no operation has.
 */
struct mu_requester {
	u32 unacked;
	u32 next;		/* goes back to @unacked for a retry */
	u32 unsent;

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
	u32 stalls;		/* waits for room in our host, since the last progress */
	enum mu_reason silence;	/* why there may be no answer */
};

struct mu_atomic_result {
	u64 original;
	u32 psn;
	u8 opcode;	/* of its response; 0 if there is no result */
};

struct mu_acks {
	ktime_t message_at;	/* when the latest came; 0 once it has a reply */
	u32 prompt;		/* replies in a row that came within a round trip */
	u8 misses;		/* ACKs that were held in vain */
	bool held;
	bool closed;
};

/* Under rx.lock. */
struct mu_responder {
	struct mu_acks acks;
	u32 msn;
	bool nak_sent;		/* and the packet that it asks for has not come */
	struct mu_carry carry;

	/* The READ whose responses are going out, if @reading. */
	bool reading;
	bool rereading;		/* it is a duplicate */
	struct mu_request read;
	u32 read_offset;
	u32 read_psn;
	u32 stalls;

	/* Requests that wait for it, since they must be answered after it. */
	struct sk_buff_head backlog;
	unsigned int backlog_size;
	struct delayed_work work;

	/* The latest atomics, so that a duplicate gets its answer again. */
	u32 last_result;
	struct mu_atomic_result *results;	/* MU_MAX_RD_ATOMIC of them */
};

struct mu_wire {
	struct mu_qp *qp;
	struct mu_requester requester;
	struct mu_responder responder ____cacheline_aligned_in_smp;
};

static inline struct mu_wire_op *mu_requester_op(const struct mu_requester *req, u32 index)
{
	return &req->ops[index & (req->max_ops - 1)];
}

/* requester.c */
bool mu_requester_pump(struct mu_qp *qp);
void mu_requester_go_back(struct mu_qp *qp, unsigned int why);
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now);
bool mu_requester_ends_fetch(const struct mu_wire_op *op, u32 psn);

/* answer.c */
void mu_requester_receive(struct mu_qp *qp, struct mu_arrival *arrival);

/* responder.c */
void mu_responder_receive(struct mu_qp *qp, struct mu_arrival *arrival);
void mu_responder_forget(struct mu_wire *wire);
void mu_responder_work(struct work_struct *work);

/* unreliable.c */
void mu_unreliable_receive(struct mu_qp *qp, struct mu_arrival *arrival);

/* ack.c */
void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet);
void mu_ack_all(struct mu_qp *qp);
void mu_ack_message(struct mu_qp *qp);
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now);
void mu_ack_close(struct mu_qp *qp);

/* arrival.c */
enum mu_reason mu_arrival_parse(struct mu_arrival *arrival);
struct mu_seg *mu_arrival_take(struct mu_arrival *arrival, struct mu_carry *carry, bool last,
			       u32 *len);
void mu_arrival_keep(const struct mu_arrival *arrival, struct mu_carry *carry, bool last);
enum mu_reason mu_arrival_place(struct mu_qp *qp, struct mu_arrival *arrival);

#endif /* MU_WIRE_CONNECTION_H */
