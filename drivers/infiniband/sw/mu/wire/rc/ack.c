// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Decides when the responder sends ACKs. This is delayed ACK, with TCP's ping-pong heuristic.
 *
 * In request/reply traffic, an immediate ACK delays the program's reply and costs the peer an extra
 * interrupt. After enough prompt replies in a row, the ACK therefore waits for the reply. It is
 * still sent first, because programs expect a send to complete before its reply arrives. The
 * extended wire piggybacks the ACK on the reply's frame.
 *
 * There is no delayed-ACK timer: an ACK is delayed only if the requester's timer expires soon
 * anyway. Each delayed ACK that gets no reply doubles the number of prompt replies required.
 */
#include "engine/retire.h"
#include "engine/target.h"
#include "wire/conn.h"

#define MU_PINGPONG_THRESH	8
#define MU_DELACK_MAX_MISSES	16

/* Sends a cumulative ACK at once. */
static void mu_ack_all(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;

	mu_ack_send_aeth(qp, qp->rx.psn - 1, MU_SYNDROME_ACK | MU_NO_CREDITS);
	acks->delayed = false;
	acks->due = false;
	acks->duplicate = false;
}

/* Sends the ACK that a batch of requests has made due, if any. */
void mu_ack_flush(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->rx.lock);
	if (qp->conn->responder.acks.due && mu_target_is_open(qp))
		mu_ack_all(qp);
}

/* The retransmit timer also sends a delayed ACK. Its work takes rx.lock, so it cannot miss one. */
static bool mu_ack_may_delay(struct mu_qp *qp, ktime_t now)
{
	struct hrtimer *timer = &qp->tx.timer;
	u8 timeout = qp->attrs.timeout;

	/* Assume that the peer's ACK timeout equals this QP's, without min_timeout's floor. */
	return qp->state == IB_QPS_RTS && (!timeout || 4096ULL << timeout > 2 * MU_DELACK_MAX_NS) &&
	       hrtimer_is_queued(timer) &&
	       ktime_sub(hrtimer_get_expires(timer), now) <= MU_DELACK_MAX_NS;
}

/* Sends or delays the ACK for a message that has AckReq set and has completed a receive. */
void mu_ack_send_or_delay(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;
	ktime_t now = ktime_get();

	/* The previous message got no reply. */
	if (acks->message_at)
		acks->pingpong = 0;
	acks->message_at = now;

	if (!acks->closed && acks->pingpong >= MU_PINGPONG_THRESH << acks->misses &&
	    mu_ack_may_delay(qp, now))
		acks->delayed = true;
	else
		mu_ack_all(qp);
}

/* Tracks whether delaying ACKs pays off. @replied means that the requester is about to send. */
static void mu_ack_update_pingpong(struct mu_conn *conn, bool replied, ktime_t now)
{
	struct mu_ack_state *acks = &conn->responder.acks;
	bool late = ktime_sub(now, acks->message_at) > conn->requester.stream->view.srtt;

	if (acks->message_at && late) {
		acks->pingpong = 0;
		if (acks->delayed && !replied && acks->misses < MU_DELACK_MAX_MISSES)
			acks->misses++;
	} else if (acks->message_at && replied && acks->pingpong < U32_MAX) {
		acks->pingpong++;
	}
	if (replied)
		acks->message_at = 0;
}

/* Sends any delayed ACK: ahead of a request if @replied, and otherwise from the worker. */
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now)
{
	lockdep_assert_held(&qp->tx.lock);
	spin_lock(&qp->rx.lock);
	mu_ack_update_pingpong(qp->conn, replied, now);
	if (qp->conn->responder.acks.delayed)
		mu_ack_all(qp);
	spin_unlock(&qp->rx.lock);
}

/* Like mu_ack_release(), for frames. Return: true if they must carry an ACK of *@psn. */
bool mu_ack_piggyback(struct mu_qp *qp, ktime_t now, u32 *psn)
{
	bool open;

	lockdep_assert_held(&qp->tx.lock);
	spin_lock(&qp->rx.lock);
	mu_ack_update_pingpong(qp->conn, true, now);
	/* In the error state, rx.psn may have passed a rejected request, so send no ACK. */
	open = mu_target_is_open(qp);
	if (open)
		qp->conn->responder.acks.delayed = false;
	*psn = (qp->rx.psn - 1) & MU_PSN_MASK;
	spin_unlock(&qp->rx.lock);
	return open;
}

/* Once a receive is posted after RNR NAKs, repeats the latest ACK, like a credit update. */
void mu_ack_rnr_release(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

	lockdep_assert_held(&qp->tx.lock);
	spin_lock(&qp->rx.lock);
	if (resp->rnr_naks == MU_RNR_RETRY_FOREVER && !READ_ONCE(qp->waiter.target) &&
	    mu_target_is_open(qp)) {
		resp->rnr_naks--;
		resp->acks.ready = true;
		mu_ack_all(qp);
		resp->acks.ready = false;
	}
	spin_unlock(&qp->rx.lock);
}

/* Sends any pending ACK and delays no more, as the QP will soon ignore retransmissions. */
void mu_ack_close(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;

	acks->closed = true;
	if (acks->delayed)
		mu_ack_all(qp);
	mu_ack_flush(qp);
}
