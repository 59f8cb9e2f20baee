// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * When a responder sends its ACKs.
 *
 * In a conversation, the ACK of a message would keep the program from replying,
 * and interrupt the peer on its own. So once replies have come promptly many
 * times in a row, the ACK is held and leaves with the reply. It still goes
 * first: programs count on a send completing before the reply to it does.
 *
 * No timer is started for this: an ACK is held only while the requester's timer
 * is due soon anyway. Each time one is held in vain, twice as many prompt
 * replies are needed before the next is.
 */
#include "engine/retire.h"
#include "wire/connection.h"
#include "wire/sender.h"

#define MU_PROMPT_REPLIES	8
#define MU_MAX_MISSES		16

/* Well inside the ACK delay that the device advertises. */
#define MU_HOLD_MAX_NS		(8 * NSEC_PER_MSEC)

/* Sends an answer that has no payload. Everything here is under rx.lock. */
void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet)
{
	struct mu_sender sender;

	packet->msn = qp->attrs.wire->responder.msn;
	mu_sender_open_peer(&sender, qp);
	mu_sender_send(&sender, packet, NULL);
	mu_sender_close(&sender);
}

/* Acknowledges all that has come, now. */
void mu_ack_all(struct mu_qp *qp)
{
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ACKNOWLEDGE,
		.psn = qp->rx.psn - 1,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
	};

	qp->attrs.wire->responder.acks.held = false;
	mu_ack_send(qp, &packet);
}

/* The timer's work takes rx.lock after it fires, so it will see what we hold. */
static bool mu_ack_may_wait(struct mu_qp *qp, ktime_t now)
{
	struct hrtimer *timer = &qp->tx.timer;
	u64 timeout = mu_retire_timeout(qp);

	/* The peer's time-out is not known, and is likely to be ours. */
	return qp->state == IB_QPS_RTS && (!timeout || timeout > 2 * MU_HOLD_MAX_NS) &&
	       hrtimer_is_queued(timer) &&
	       ktime_sub(hrtimer_get_expires(timer), now) <= MU_HOLD_MAX_NS;
}

/* A message that asks for an ACK has just filled a receive. */
void mu_ack_message(struct mu_qp *qp)
{
	struct mu_acks *acks = &qp->attrs.wire->responder.acks;
	ktime_t now = ktime_get();

	/* The message before it had no reply. */
	if (acks->message_at)
		acks->prompt = 0;
	acks->message_at = now;

	if (!acks->closed && acks->prompt >= MU_PROMPT_REPLIES << acks->misses &&
	    mu_ack_may_wait(qp, now))
		acks->held = true;
	else
		mu_ack_all(qp);
}

/**
 * mu_ack_release() - let a held ACK go, and judge whether holding pays
 * @qp: the QP, whose tx.lock is held, and not its rx.lock
 * @replied: the requester is about to send; else the worker has woken
 * @now: the time
 */
void mu_ack_release(struct mu_qp *qp, bool replied, ktime_t now)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_acks *acks = &wire->responder.acks;
	bool late;

	spin_lock(&qp->rx.lock);
	late = ktime_sub(now, acks->message_at) > (s64)wire->requester.window.round_trip;
	if (acks->message_at && late) {
		acks->prompt = 0;
		if (acks->held && !replied && acks->misses < MU_MAX_MISSES)
			acks->misses++;
	} else if (acks->message_at && replied && acks->prompt < U32_MAX) {
		acks->prompt++;
	}
	if (replied)
		acks->message_at = 0;

	if (acks->held)
		mu_ack_all(qp);
	spin_unlock(&qp->rx.lock);
}

/* The QP is about to fall silent, so the peer could not ask again. */
void mu_ack_close(struct mu_qp *qp)
{
	struct mu_acks *acks = &qp->attrs.wire->responder.acks;

	acks->closed = true;
	if (acks->held)
		mu_ack_all(qp);
}
