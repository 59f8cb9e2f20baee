// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * When a responder sends its ACKs.
 *
 * In a conversation, the ACK of a message would keep the program from replying,
 * and interrupt the peer on its own. So once replies have come promptly many
 * times in a row, the ACK is held and leaves with the reply. It still goes
 * first: programs count on a send completing before the reply to it does. On
 * the extended wire it rides in the reply's own frame.
 *
 * No timer is started for this: an ACK is held only while the requester's timer
 * is due soon anyway. Each time one is held in vain, twice as many prompt
 * replies are needed before the next is.
 */
#include "engine/retire.h"
#include "engine/target.h"
#include "wire/conn.h"

#define MU_PROMPT_REPLIES	8
#define MU_MAX_MISSES		16

/* Well inside the ACK delay that the device advertises. */
#define MU_DELACK_MAX_NS		(8 * NSEC_PER_MSEC)

/* Acknowledges all that has come, now. */
static void mu_ack_all(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;

	mu_ack_send_aeth(qp, qp->rx.psn - 1, MU_SYNDROME_ACK | MU_NO_CREDITS);
	acks->delayed = false;
	acks->due = false;
	acks->duplicate = false;
}

/* Sends the ACK that is due, if one is. */
void mu_ack_flush(struct mu_qp *qp)
{
	if (qp->conn->responder.acks.due && mu_target_is_open(qp))
		mu_ack_all(qp);
}

/* The timer's work takes rx.lock after it fires, so it will see what we hold. */
static bool mu_ack_may_delay(struct mu_qp *qp, ktime_t now)
{
	struct hrtimer *timer = &qp->tx.timer;
	u8 timeout = qp->attrs.timeout;

	/* The peer's time-out is not known, and is likely to be ours. It may have no floor. */
	return qp->state == IB_QPS_RTS && (!timeout || 4096ULL << timeout > 2 * MU_DELACK_MAX_NS) &&
	       hrtimer_is_queued(timer) &&
	       ktime_sub(hrtimer_get_expires(timer), now) <= MU_DELACK_MAX_NS;
}

/* A message that asks for an ACK has just filled a receive. */
void mu_ack_message(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;
	ktime_t now = ktime_get();

	/* The message before it had no reply. */
	if (acks->message_at)
		acks->prompt = 0;
	acks->message_at = now;

	if (!acks->closed && acks->prompt >= MU_PROMPT_REPLIES << acks->misses &&
	    mu_ack_may_delay(qp, now))
		acks->delayed = true;
	else
		mu_ack_all(qp);
}

/* Judges whether holding pays. @replied: the requester is about to send. */
static void mu_ack_update_pingpong(struct mu_conn *conn, bool replied, ktime_t now)
{
	struct mu_ack_state *acks = &conn->responder.acks;
	bool late = ktime_sub(now, acks->message_at) > (s64)conn->requester.cc.rtt.srtt;

	if (acks->message_at && late) {
		acks->prompt = 0;
		if (acks->delayed && !replied && acks->misses < MU_MAX_MISSES)
			acks->misses++;
	} else if (acks->message_at && replied && acks->prompt < U32_MAX) {
		acks->prompt++;
	}
	if (replied)
		acks->message_at = 0;
}

/**
 * mu_ack_release() - let a held ACK go
 * @qp: the QP, whose tx.lock is held, and not its rx.lock
 * @replied: the requester is about to send; else the worker has woken
 * @now: the time
 */
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now)
{
	spin_lock(&qp->rx.lock);
	mu_ack_update_pingpong(qp->conn, replied, now);
	if (qp->conn->responder.acks.delayed)
		mu_ack_all(qp);
	spin_unlock(&qp->rx.lock);
}

/* The same, for requests that can carry an ACK. Return: whether they are to acknowledge *@psn. */
bool mu_ack_piggyback(struct mu_qp *qp, ktime_t now, u32 *psn)
{
	bool open;

	spin_lock(&qp->rx.lock);
	mu_ack_update_pingpong(qp->conn, true, now);
	/* In error, rx.psn may have passed a request that was refused. */
	open = mu_target_is_open(qp);
	if (open)
		qp->conn->responder.acks.delayed = false;
	*psn = (qp->rx.psn - 1) & MU_PSN_MASK;
	spin_unlock(&qp->rx.lock);
	return open;
}

/*
 * Repeats the latest ACK if the QP has been woken as a waiter, as an adapter does to
 * grant a credit. The caller holds tx.lock, and not rx.lock.
 */
void mu_ack_rnr_release(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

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

/* The QP is about to fall silent, so the peer could not ask again. */
void mu_ack_close(struct mu_qp *qp)
{
	struct mu_ack_state *acks = &qp->conn->responder.acks;

	acks->closed = true;
	if (acks->delayed)
		mu_ack_all(qp);
	mu_ack_flush(qp);
}
