// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and freeing the wire's state. */
#include "core/alloc.h"
#include "core/guard.h"
#include "wire/conn.h"
#include "wire/roce/icrc.h"
#include "wire/ext/peer.h"
#include "netns.h"
#include "wire/wire.h"

static void mu_wire_woken(struct mu_qp *qp)
{
	mu_ack_release(qp, false, ktime_get());
	mu_ack_ready(qp);
	if (!mu_qp_is_sending(qp))
		mu_hold_forget(qp, &qp->attrs.wire->requester.answers);
}

const struct mu_transport mu_wire_reliable = {
	.pump = mu_extended_pump,
	.woken = mu_wire_woken,
};

static int mu_wire_meet(struct mu_wire *wire, const struct mu_av *av)
{
	struct mu_stripe *stripe = kzalloc(sizeof(*stripe), GFP_KERNEL_ACCOUNT);

	if (!stripe)
		return -ENOMEM;

	stripe->stale = true;
	wire->peer = mu_peer_get(wire->qp->dev, av);
	if (wire->peer)
		wire->stripe = stripe;
	else
		kfree(stripe);
	return 0;
}

/* Return: the state of a connection to @av that @qp does not use yet, or NULL. */
struct mu_wire *mu_wire_create(struct mu_qp *qp, const struct mu_av *av)
{
	bool reliable = mu_qp_is_reliable(qp);
	/* Most operations in flight have a packet in the window. */
	u32 max_ops = reliable ? min_t(u32, qp->tx.fifo.depth, MU_WINDOW_MAX) : 0;
	u32 max_served = reliable ? MU_MAX_SERVED : 0;
	struct mu_wire *wire;
	void *descs;
	u32 i;

	wire = mu_kvmalloc(sizeof(*wire) + max_served * sizeof(struct mu_served) +
			   max_ops * (sizeof(struct mu_wire_op) + qp->tx.fifo.stride), __GFP_ZERO);
	if (!wire)
		return NULL;

	wire->qp = qp;
	wire->responder.served = (void *)(wire + 1);
	wire->responder.track = MU_STANDARD;
	mu_hold_init(&wire->responder.backlog);
	mu_hold_init(&wire->responder.early);
	mu_hold_init(&wire->requester.answers);
	INIT_DELAYED_WORK(&wire->responder.work, mu_responder_work);

	wire->requester.ops = (void *)(wire->responder.served + max_served);
	wire->requester.max_ops = max_ops;
	descs = wire->requester.ops + max_ops;
	for (i = 0; i < max_ops; i++)
		wire->requester.ops[i].op.desc = descs + i * qp->tx.fifo.stride;

	if (reliable && mu_extended_port && mu_wire_meet(wire, av)) {
		kvfree(wire);
		return NULL;
	}
	return wire;
}

/* The QP, which is idle and under both locks, keeps its wire but takes @new's peer. */
void mu_wire_redirect(struct mu_qp *qp, struct mu_wire *new)
{
	struct mu_wire *wire = qp->attrs.wire;

	swap(wire->peer, new->peer);
	swap(wire->stripe, new->stripe);
	wire->requester.extended = false;
	wire->responder.track = MU_STANDARD;
}

/* The QP has just been given its first PSN, or this wire, under both locks. */
void mu_wire_start(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	req->unacked = qp->tx.psn;
	req->next = qp->tx.psn;
	req->unsent = qp->tx.psn;
	req->reached = qp->tx.psn;
	req->asked = qp->tx.psn;
	req->sending = qp->tx.fifo.consumer;
	req->injected = qp->tx.fifo.consumer;
	mu_window_init(&req->window);
}

/* The caller holds tx.lock. */
struct mu_wire_state mu_wire_state(const struct mu_wire *wire)
{
	struct mu_wire_state state = {
		.window = wire->requester.window.size,
		.round_trip_ns = wire->requester.window.round_trip,
	};
	unsigned int i;

	if (!wire->requester.extended)
		return state;

	state.window = 0;
	for_each_set_bit(i, &wire->stripe->usable, MU_MAX_TRACKS) {
		const struct mu_lane *lane = &wire->stripe->flights.lanes[i];

		state.window += lane->window / lane->frame;
		state.rails++;
	}
	return state;
}

/* Whether its latest requests were frames, or its peer's. The caller holds both locks. */
bool mu_wire_is_extended(const struct mu_wire *wire)
{
	return wire->requester.extended || wire->responder.track != MU_STANDARD;
}

/* Before any QP is destroyed, reset or failed on purpose. No lock is held. */
void mu_wire_close(struct mu_qp *qp)
{
	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->attrs.wire)
		mu_ack_close(qp);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}

/* Its QP no longer has it, or is in RESET. @wire may be NULL. */
void mu_wire_destroy(struct mu_wire *wire)
{
	if (!wire)
		return;

	cancel_delayed_work_sync(&wire->responder.work);
	mu_responder_forget(wire);
	mu_hold_forget(wire->qp, &wire->requester.answers);
	mu_peer_put(wire->peer);
	kfree(wire->stripe);
	kvfree(wire);
}

int __init mu_wire_init(void)
{
	int err;

	if (mu_extended_port == ROCE_V2_UDP_DPORT) {
		pr_err(KBUILD_MODNAME ": extended_port cannot be RoCEv2's own\n");
		return -EINVAL;
	}

	err = mu_sockets_init();
	if (!err)
		mu_icrc_init();
	return err;
}

void mu_wire_exit(void)
{
	mu_sockets_exit();
	mu_trains_exit();
	mu_icrc_exit();
}
