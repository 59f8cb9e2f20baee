/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The responder of an RC QP, which runs under rx.lock. */
#ifndef MU_WIRE_RC_RESPONDER_H
#define MU_WIRE_RC_RESPONDER_H

#include "wire/rc/ooo_queue.h"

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

/* The segments of a READ share an entry, and what is outstanding may span two that are full. */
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
	struct mu_via via;	/* of the latest request */
	bool nak_sent;		/* and the packet that it asks for has not come */
	u8 rnr_naks;		/* sent for one packet; counted up to MU_RNR_RETRY_FOREVER */
	struct mu_carry carry;

	/* The READ whose responses are going out, if @reading. */
	bool reading;
	bool rereading;		/* it is a duplicate */
	struct mu_via read_via;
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
};

u32 mu_responder_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool defer);
void mu_responder_purge(struct mu_conn *conn);
void mu_responder_work(struct work_struct *work);

void mu_replay_add_read(struct mu_qp *qp, const struct mu_packet *packet);
const struct mu_replay *mu_replay_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original);
const struct mu_replay *mu_replay_find(struct mu_qp *qp, const struct mu_packet *packet);

void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool duplicate);
void mu_read_resp_continue(struct mu_qp *qp);

void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet);
void mu_ack_send_aeth(struct mu_qp *qp, u32 psn, u8 syndrome);
void mu_ack_send_nak(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_ack_flush(struct mu_qp *qp);
void mu_ack_message(struct mu_qp *qp);
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now);
bool mu_ack_piggyback(struct mu_qp *qp, ktime_t now, u32 *psn);
void mu_ack_rnr_release(struct mu_qp *qp);
void mu_ack_close(struct mu_qp *qp);

#endif /* MU_WIRE_RC_RESPONDER_H */
