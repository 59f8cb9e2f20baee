// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and freeing the wire's state. */
#include "core/guard.h"
#include "wire/connection.h"
#include "wire/icrc.h"
#include "wire/socket.h"
#include "wire/wire.h"

static void mu_wire_woken(struct mu_qp *qp)
{
	mu_ack_release(qp, false, ktime_get());
}

const struct mu_transport mu_wire_reliable = {
	.pump = mu_requester_pump,
	.woken = mu_wire_woken,
};

/* Return: the state of a connection that @qp does not use yet, or NULL. */
struct mu_wire *mu_wire_create(struct mu_qp *qp)
{
	bool reliable = mu_qp_is_reliable(qp);
	/* Most operations in flight have a packet in the window. */
	u32 max_ops = reliable ? min_t(u32, qp->tx.fifo.depth, MU_WINDOW_MAX) : 0;
	u32 max_results = reliable ? MU_MAX_RD_ATOMIC : 0;
	struct mu_wire *wire;
	void *descs;
	u32 i;

	wire = kvzalloc(sizeof(*wire) + max_results * sizeof(struct mu_atomic_result) +
			max_ops * (sizeof(struct mu_wire_op) + qp->tx.fifo.stride),
			GFP_KERNEL_ACCOUNT);
	if (!wire)
		return NULL;

	wire->qp = qp;
	wire->responder.results = (void *)(wire + 1);
	__skb_queue_head_init(&wire->responder.backlog);
	INIT_DELAYED_WORK(&wire->responder.work, mu_responder_work);

	wire->requester.ops = (void *)(wire->responder.results + max_results);
	wire->requester.max_ops = max_ops;
	descs = wire->requester.ops + max_ops;
	for (i = 0; i < max_ops; i++)
		wire->requester.ops[i].op.desc = descs + i * qp->tx.fifo.stride;
	return wire;
}

/* The QP has just been given its first PSN, or this wire, under both locks. */
void mu_wire_start(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	req->unacked = qp->tx.psn;
	req->next = qp->tx.psn;
	req->unsent = qp->tx.psn;
	req->asked = qp->tx.psn;
	req->sending = qp->tx.fifo.consumer;
	req->injected = qp->tx.fifo.consumer;
	mu_window_init(&req->window);
}

/* Return: its window, in packets, and its round trip. The caller holds tx.lock. */
u32 mu_wire_window(const struct mu_wire *wire, u64 *round_trip_ns)
{
	*round_trip_ns = wire->requester.window.round_trip;
	return wire->requester.window.size;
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
	kvfree(wire);
}

int __init mu_wire_init(void)
{
	int err = mu_sockets_init();

	if (!err)
		mu_icrc_init();
	return err;
}

void mu_wire_exit(void)
{
	mu_sockets_exit();
	mu_icrc_exit();
}
