// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and freeing the wire's state. */
#include "core/alloc.h"
#include "core/guard.h"
#include "wire/conn.h"
#include "wire/roce/icrc.h"
#include "wire/ext/peer.h"
#include "netns.h"
#include "wire/wire.h"

static void mu_conn_wakeup(struct mu_qp *qp)
{
	mu_ack_release(qp, false, ktime_get());
	mu_ack_rnr_release(qp);
	if (!mu_qp_is_sending(qp))
		mu_ooo_purge(qp, &qp->attrs.conn->requester.ooo);
}

const struct mu_transport mu_rc_transport = {
	.run = mu_sack_run,
	.wakeup = mu_conn_wakeup,
};

static int mu_conn_attach_peer(struct mu_conn *conn, const struct mu_av *av)
{
	struct mu_sched *sched = kzalloc(sizeof(*sched), GFP_KERNEL_ACCOUNT);

	if (!sched)
		return -ENOMEM;

	sched->stale = true;
	conn->peer = mu_peer_get(conn->qp->dev, av);
	if (conn->peer)
		conn->sched = sched;
	else
		kfree(sched);
	return 0;
}

/* Return: the state of a connection to @av that @qp does not use yet, or NULL. */
struct mu_conn *mu_conn_create(struct mu_qp *qp, const struct mu_av *av)
{
	bool reliable = mu_qp_is_reliable(qp);
	/* Most operations in flight have a packet in the window. */
	u32 max_wqes = reliable ? min_t(u32, qp->tx.fifo.depth, MU_CWND_MAX) : 0;
	u32 replays = reliable ? MU_REPLAY_ENTRIES : 0;
	struct mu_conn *conn;
	void *descs;
	u32 i;

	conn = mu_kvmalloc(sizeof(*conn) + replays * sizeof(struct mu_replay) +
			   max_wqes * (sizeof(struct mu_rc_wqe) + qp->tx.fifo.stride), __GFP_ZERO);
	if (!conn)
		return NULL;

	conn->qp = qp;
	conn->responder.replay = (void *)(conn + 1);
	conn->responder.path = MU_STANDARD;
	mu_ooo_init(&conn->responder.backlog);
	mu_ooo_init(&conn->responder.ooo);
	mu_ooo_init(&conn->requester.ooo);
	INIT_DELAYED_WORK(&conn->responder.work, mu_responder_work);

	conn->requester.wqes = (void *)(conn->responder.replay + replays);
	conn->requester.max_wqes = max_wqes;
	descs = conn->requester.wqes + max_wqes;
	for (i = 0; i < max_wqes; i++)
		conn->requester.wqes[i].op.desc = descs + i * qp->tx.fifo.stride;

	if (reliable && mu_extended_port && mu_conn_attach_peer(conn, av)) {
		kvfree(conn);
		return NULL;
	}
	return conn;
}

/* The QP, which is idle and under both locks, keeps its wire but takes @new's peer. */
void mu_conn_redirect(struct mu_qp *qp, struct mu_conn *new)
{
	struct mu_conn *conn = qp->attrs.conn;

	swap(conn->peer, new->peer);
	swap(conn->sched, new->sched);
	conn->requester.extended = false;
	conn->responder.path = MU_STANDARD;
}

/* The QP has just been given its first PSN, or this wire, under both locks. */
void mu_conn_start(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	req->psn_una = qp->tx.psn;
	req->psn_nxt = qp->tx.psn;
	req->psn_max = qp->tx.psn;
	req->peer_epsn = qp->tx.psn;
	req->ackreq_psn = qp->tx.psn;
	req->wqe_nxt = qp->tx.fifo.consumer;
	req->wqe_max = qp->tx.fifo.consumer;
	mu_cc_init(&req->cc);
}

/* The caller holds tx.lock. */
struct mu_conn_state mu_conn_state(const struct mu_conn *conn)
{
	struct mu_conn_state state = {
		.cwnd = conn->requester.cc.cwnd,
		.srtt_ns = conn->requester.cc.srtt,
	};
	unsigned int i;

	if (!conn->requester.extended)
		return state;

	state.cwnd = 0;
	for_each_set_bit(i, &conn->sched->usable, MU_MAX_PATHS) {
		const struct mu_subflow *sf = &conn->sched->rtxq.subflows[i];

		state.cwnd += sf->cwnd / sf->mss;
		state.rails++;
	}
	return state;
}

/* Whether its latest requests were frames, or its peer's. The caller holds both locks. */
bool mu_conn_is_extended(const struct mu_conn *conn)
{
	return conn->requester.extended || conn->responder.path != MU_STANDARD;
}

/* Before any QP is destroyed, reset or failed on purpose. No lock is held. */
void mu_conn_close(struct mu_qp *qp)
{
	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->attrs.conn)
		mu_ack_close(qp);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}

/* Its QP no longer has it, or is in RESET. @conn may be NULL. */
void mu_conn_destroy(struct mu_conn *conn)
{
	if (!conn)
		return;

	cancel_delayed_work_sync(&conn->responder.work);
	mu_responder_purge(conn);
	mu_ooo_purge(conn->qp, &conn->requester.ooo);
	mu_peer_put(conn->peer);
	kfree(conn->sched);
	kvfree(conn);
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
	mu_gso_exit();
	mu_icrc_exit();
}
