/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of an RC QP's requester and completer, and the interface to loss recovery. */
#ifndef MU_WIRE_RC_REQUESTER_H
#define MU_WIRE_RC_REQUESTER_H

#include "wire/macroflow.h"
#include "wire/rc/ooo_queue.h"

/* The most WQEs that are in flight, on either wire. Their ring is indexed by a mask. */
#define MU_RC_MAX_WQES		128
static_assert(!(MU_RC_MAX_WQES & (MU_RC_MAX_WQES - 1)));

/*
 * READ responses have no flow control, so a long READ is requested in segments, under cwnd. Unless
 * cwnd is tiny, a segment has at least so many PSNs.
 */
#define MU_READ_SEGMENT		16

/* At least one in so many packets has AckReq set. */
#define MU_ACKREQ_INTERVAL	32

/* Why the requester rewinds, when it is not a statistic: it has stopped sending for good. */
#define MU_REWIND_STOPPED	MU_STATS

struct mu_rc_wqe {
	struct mu_op op;
	u32 psn;
	u32 packets;		/* 0 for a key operation, or if @error is set */
	enum mu_reason error;	/* the WQE fails with this once it is the oldest */
	bool done;		/* the key is changed; the WQE completes once it is the oldest */
};

/* What is known about the kind of ICRC that a FLUSH is sent with. */
enum mu_icrc_state {
	MU_ICRC_GUESSED,
	MU_ICRC_FLIPPED,	/* the latest rewind changed it, and nothing has been answered */
	MU_ICRC_ON_TRIAL,	/* the FLUSH at trial_psn has been sent with no other */
	MU_ICRC_PROVEN,		/* such a FLUSH has been answered */
};

/* The state of go-back-N. */
struct mu_gbn {
	struct mu_stream stream;	/* in the destination's macroflow */
	u32 max_psns;		/* the most that may be outstanding, which an RNR NAK reduces */

	ktime_t timed_at;	/* when @timed_psn was sent; 0 if no packet is being timed */
	u32 timed_psn;
	u32 timed_inflight;
	s64 timed_least;	/* a shorter sample is from an earlier transmission */
	/* Not 0 while a known loss is retransmitted: the RTT of the probe that found it, or 1. */
	s64 lost;

	ktime_t probed_at;	/* when the latest probe was due; 0 after any progress */
	u32 probe_end;		/* the PSN after the probe */
	bool answering;		/* set from the probe's first response to its last */
	bool may_undo;		/* the latest progress was taken for a probe's answer */
	bool rxe_icrc;		/* for the next FLUSH; see mu_gbn_on_rewind() */
	enum mu_icrc_state icrc_state;
	u32 trial_psn;
};

/*
 * Guarded by tx.lock. PSNs are widened to 32 bits here. tx.psn is the first that no WQE has, and
 *   psn_una <= psn_nxt <= psn_max <= tx.psn,  psn_una <= peer_epsn <= psn_max.
 */
struct mu_requester {
	u32 psn_una;		/* oldest unacknowledged PSN */
	u32 psn_nxt;		/* next PSN to send; rewinds to @psn_una to retransmit */
	u32 psn_max;		/* first PSN that has never been sent */
	u32 peer_epsn;		/* the responder is known to have processed all PSNs before this */

	/* FIFO indices. @wqes is a ring of the injected WQEs, from fifo.consumer to @wqe_max. */
	u32 wqe_nxt;		/* the WQE that contains @psn_nxt */
	u32 wqe_max;
	u32 max_wqes;
	struct mu_rc_wqe *wqes;

	u32 rd_atomics;		/* outstanding READ and atomic requests before @psn_nxt */
	u32 pkts_since_ackreq;
	u32 ackreq_psn;		/* an ACK has been requested for all PSNs before this */
	bool cqe_needs_ack;	/* a completion depends on a packet sent since the last AckReq */
	bool recovering;	/* there has been no progress since @psn_nxt was rewound */
	bool probing;		/* send one packet at a time, outside cwnd, until one is answered */
	bool peer_paused;	/* the responder waits for a page fault, so send no more */
	ktime_t rewound_at;
	struct mu_carry carry;

	/*
	 * The size of READ segments before [0] and from [1] @segment_psn on. A responder rejects a
	 * retry that is not within one request, so an outstanding segment keeps its boundaries.
	 */
	u16 segment[2];
	u32 segment_psn;

	struct mu_gbn gbn;
	struct mu_stream *stream;	/* the stream that was used last, on either wire */

	ktime_t pto_from;	/* when the PTO was started */
	ktime_t tlp_at;		/* when the tail-loss probe is due */
	ktime_t timeout_at;	/* when the ACK timeout expires; 0 while the timers are stopped */
	u64 timeout_left;	/* ns left of the ACK timeout when a stall paused it, or 0 */
	enum mu_reason timeout_reason;	/* the error to report for an ACK timeout */
};

/*
 * The loss recovery table, which decides what the requester sends next and what an ACK says about
 * loss. wire/rc/gbn.c implements go-back-N, and wire/ext/sack_*.c implement SACK.
 */
struct mu_recovery_ops {
	/* Runs the timers and sends for one guard section. Return: true if more can be sent. */
	bool (*run)(struct mu_qp *qp);
	/* Handles an ACK, a NAK or a response. The caller calls run() afterwards. */
	void (*receive)(struct mu_qp *qp, struct mu_rx_packet *rxp);
	/* Called when psn_una has advanced by @psns. */
	void (*on_ack)(struct mu_qp *qp, u32 psns, ktime_t now);
	/* Called when the packets from psn_una on no longer count as sent. @stat says why. */
	void (*on_rewind)(struct mu_qp *qp, unsigned int stat);
	/* Called when the responder holds what is outstanding. No ACK is due before @until. */
	void (*on_pause)(struct mu_qp *qp, ktime_t until);
	/* Return: whether mu_stream_was_queued() holds for a stream of the QP. */
	bool (*was_queued)(struct mu_qp *qp, ktime_t since, ktime_t now);

	/* The remaining operations are optional. */
	/* Return: the number of paths in use. If any, *@cwnd is their total cwnd in packets. */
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

/* Records that the responder has processed all PSNs before @psn. Return: true if that is new. */
static inline bool mu_completer_update_epsn(struct mu_requester *req, u32 psn)
{
	if ((s32)(psn - req->peer_epsn) <= 0)
		return false;
	req->peer_epsn = psn;
	return true;
}

/* Records that the packet just sent has AckReq set. */
static inline void mu_requester_ackreq_sent(struct mu_requester *req)
{
	req->ackreq_psn = req->psn_nxt;
	req->pkts_since_ackreq = 0;
	req->cqe_needs_ack = false;
}

/* Return: whether @wqe is one packet, and the last that has been posted. */
static inline bool mu_requester_is_small(const struct mu_qp *qp, const struct mu_rc_wqe *wqe)
{
	return wqe->packets == 1 && qp->tx.fifo.producer == qp->tx.fifo.consumer + 1;
}

const struct mu_op *mu_requester_oldest(const struct mu_qp *qp);
void mu_requester_go_back(struct mu_qp *qp, unsigned int stat);
void mu_requester_go_forward(struct mu_qp *qp);
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now);
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now);
void mu_requester_wake_at(struct mu_qp *qp, ktime_t time, ktime_t now, bool sent);
u32 mu_requester_span(const struct mu_requester *req, const struct mu_rc_wqe *wqe, u32 psn);
void mu_requester_size_reads(struct mu_qp *qp, u32 max_psns);
struct mu_rc_wqe *mu_requester_next(struct mu_qp *qp, u32 max_inflight, bool free_segments);
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason);
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns, struct mu_packet *packet);
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
			    const struct mu_packet *packet);
void mu_requester_sent(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
		       const struct mu_packet *packet, ktime_t now);
bool mu_requester_congested(struct mu_qp *qp, ktime_t now);
u32 mu_requester_local_op(struct mu_qp *qp, struct mu_rc_wqe *wqe, ktime_t now);

bool mu_completer_refuses_oldest(struct mu_qp *qp, const struct mu_packet *packet, u32 psn);
void mu_completer_receive_no_credit(struct mu_qp *qp, struct mu_rx_packet *rxp);
bool mu_completer_accept(struct mu_qp *qp, const struct mu_rx_packet *rxp, bool may_sack, u32 *psn);
bool mu_completer_ack_to(struct mu_qp *qp, u32 psn);
void mu_completer_response(struct mu_qp *qp, struct mu_rx_packet *rxp);
void mu_completer_sequence_nak(struct mu_qp *qp);

extern const struct mu_recovery_ops mu_gbn_recovery;

#endif /* MU_WIRE_RC_REQUESTER_H */
