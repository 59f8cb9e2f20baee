/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The requester of an RC QP, and its completer. Both run under tx.lock. */
#ifndef MU_WIRE_RC_REQUESTER_H
#define MU_WIRE_RC_REQUESTER_H

#include "wire/rc/cwnd.h"
#include "wire/rx.h"

/*
 * Nothing slows a READ's responses, so a long one is asked for in pieces, under
 * the window. They are cut at fixed places, since a responder refuses a retry
 * that strays outside the request that it first saw.
 */
#define MU_READ_SEGMENT		16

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

/*
 * The loss recovery table, which decides what the requester sends next and what an ACK
 * says about loss. wire/rc/gbn.c implements go-back-N, and wire/ext/ selective retransmit.
 */
struct mu_recovery_ops {
	/* Runs the timers, and sends for one section. Return: whether more could be sent. */
	bool (*run)(struct mu_qp *qp);
	/* Takes an ACK, a NAK or a response. The caller calls run() afterwards. */
	void (*receive)(struct mu_qp *qp, struct mu_rx_packet *rxp);
	/* The rest are optional. psn_una has advanced. */
	void (*on_ack)(struct mu_qp *qp);
	/* Nothing after psn_una counts as sent any more. */
	void (*on_rewind)(struct mu_qp *qp);
	/* Return: how many paths are in use. With any, *@cwnd is their sum, in packets. */
	u32 (*query)(const struct mu_conn *conn, u32 *cwnd);
	/* Frees the state of a connection that no QP uses. It may sleep. */
	void (*release)(struct mu_conn *conn);
};

static inline struct mu_rc_wqe *mu_requester_wqe(const struct mu_requester *req, u32 index)
{
	return &req->wqes[index & (req->max_wqes - 1)];
}

static inline bool mu_wqe_is_rd_atomic(const struct mu_rc_wqe *wqe)
{
	return mu_op_in(wqe->op.request.opcode, MU_OPS_RD_ATOMIC);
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

const struct mu_op *mu_requester_oldest(const struct mu_qp *qp);
void mu_requester_go_back(struct mu_qp *qp, unsigned int why);
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now);
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now);
u32 mu_requester_span(const struct mu_rc_wqe *wqe, u32 psn);
struct mu_rc_wqe *mu_requester_next(struct mu_qp *qp, u32 max_inflight, bool free_segments);
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason);
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns, struct mu_packet *packet);
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
			    const struct mu_packet *packet, u32 cwnd);
void mu_requester_sent(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
		       const struct mu_packet *packet, ktime_t now);
bool mu_requester_congested(struct mu_qp *qp, ktime_t now);
u32 mu_requester_local_op(struct mu_qp *qp, struct mu_rc_wqe *wqe, ktime_t now);

bool mu_completer_accept(struct mu_qp *qp, const struct mu_rx_packet *rxp, bool may_sack, u32 *psn);
bool mu_completer_ack_to(struct mu_qp *qp, u32 psn);
void mu_completer_response(struct mu_qp *qp, struct mu_rx_packet *rxp);
void mu_completer_lost(struct mu_qp *qp, unsigned int why);

extern const struct mu_recovery_ops mu_gbn_recovery;

#endif /* MU_WIRE_RC_REQUESTER_H */
