/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of an RC QP's responder, all of which rx.lock guards. */
#ifndef MU_WIRE_RC_RESPONDER_H
#define MU_WIRE_RC_RESPONDER_H

#include "wire/rc/ooo_queue.h"

/* A READ or atomic that has been executed, kept in order to recognize its duplicates. */
struct mu_replay {
	union {
		u64 original;	/* the value that an atomic found */
		u64 addr;	/* a READ's address, with @rkey and @length */
	};
	u32 rkey;
	u32 length;
	/* What the READs of this entry have yet to add to the QP's counter. */
	u32 uncounted_bytes;
	u32 uncounted_requests;
	u32 psn : 24;
	u32 opcode : 8;		/* BTH opcode of the request; 0 in an unused entry */
};

/* A READ's segments share an entry. The spare is for a long READ that spans two entries. */
#define MU_REPLAY_ENTRIES	(MU_MAX_RD_ATOMIC + 1)

/* The longest delay of an ACK, which is well below the one that the device advertises. */
#define MU_DELACK_MAX_NS	(8 * NSEC_PER_MSEC)

struct mu_ack_state {
	ktime_t message_at;	/* arrival of the latest message; 0 once the program has replied */
	u32 pingpong;		/* consecutive replies that were sent within one RTT */
	u8 misses;		/* delayed ACKs that no reply followed */
	bool delayed;		/* an ACK is waiting for a reply or the timer */
	bool due;		/* an ACK must be sent at the end of the receive batch */
	bool duplicate;		/* the next ACK reports a duplicate (DSACK) */
	bool ready;		/* the ACK being sent reports a newly posted receive */
	bool closed;		/* the QP is going away, so no ACK may be delayed */
};

struct mu_responder {
	struct mu_ack_state acks;
	u32 msn;
	struct mu_via via;	/* how the latest request arrived */
	bool nak_sent;		/* a NAK was sent, and the expected PSN has not arrived since */
	/* After a sequence NAK: how far ahead the first and the furthest dropped packets were. */
	int nak_first;
	int nak_last;
	u8 rnr_naks;		/* RNR NAKs for one packet, up to MU_RNR_RETRY_FOREVER */
	struct mu_carry carry;

	/* The READ whose responses are being sent, valid while @reading is set. */
	bool reading;
	bool read_duplicate;	/* the READ is a duplicate */
	struct mu_via read_via;
	struct mu_request read;
	u32 read_offset;
	u32 read_psn;
	ktime_t stalled_at;	/* when this host first had no room for the next response, or 0 */
	struct hrtimer timer;	/* resumes the READ after a wait for TSQ or the pacer */

	/* A page fault holds up the READ or the first of @backlog. The peer heard at @told_at. */
	bool paused;
	unsigned long paused_at;
	unsigned long told_at;
	/* Requests that wait for a READ or a page fault, or that a busy softirq has deferred. */
	struct mu_ooo_queue backlog;
	/* The reorder queue. rx.psn has been stuck at @ooo_psn since @ooo_at, in jiffies. */
	struct mu_ooo_queue ooo;
	u32 ooo_psn;
	unsigned long ooo_at;
	struct delayed_work work;

	/* @replay is a ring of MU_REPLAY_ENTRIES, and @last_replay indexes the newest. */
	u32 last_replay;
	struct mu_replay *replay;

	/*
	 * So many of the newest entries wait to be counted. Their responses before @copied_psn have
	 * been copied out, and @copied has a bit for each later one that has, at its PSN's residue.
	 */
	u32 uncounted;
	u32 copied_psn;
	DECLARE_BITMAP(copied, MU_OOO_PSNS);
};

u32 mu_responder_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool defer);
void mu_responder_purge(struct mu_conn *conn);
void mu_responder_pause(struct mu_qp *qp);
void mu_responder_wake(struct mu_qp *qp);
void mu_responder_work(struct work_struct *work);

void mu_replay_add_read(struct mu_qp *qp, const struct mu_packet *packet);
void mu_replay_copied(struct mu_qp *qp, u32 psn, u32 len);
const struct mu_replay *mu_replay_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original);
const struct mu_replay *mu_replay_find(struct mu_qp *qp, const struct mu_packet *packet);

void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool duplicate);
void mu_read_resp_continue(struct mu_qp *qp);
enum hrtimer_restart mu_read_resp_timer(struct hrtimer *timer);

void mu_ack_send_aeth(struct mu_qp *qp, u32 psn, u8 syndrome);
void mu_ack_send_nak(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_ack_flush(struct mu_qp *qp);
void mu_ack_send_or_delay(struct mu_qp *qp);
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now);
bool mu_ack_piggyback(struct mu_qp *qp, ktime_t now, u32 *psn);
void mu_ack_rnr_release(struct mu_qp *qp);
void mu_ack_close(struct mu_qp *qp);

#endif /* MU_WIRE_RC_RESPONDER_H */
