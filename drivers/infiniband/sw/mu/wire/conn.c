// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creates and destroys wire connections, and dispatches their packets of either format. */
#include "core/alloc.h"
#include "core/guard.h"
#include "diag/fault_inject.h"
#include "wire/conn.h"
#include "wire/roce/roce.h"

static bool mu_conn_run(struct mu_qp *qp)
{
	bool more = qp->conn->recovery->run(qp);

	/* A QP that has failed must not keep its share of cwnd. */
	if (unlikely(!mu_qp_is_sending(qp)))
		qp->conn->recovery->on_rewind(qp, MU_REWIND_STOPPED);
	return more;
}

static void mu_conn_wakeup(struct mu_qp *qp)
{
	mu_ack_release(qp, false, ktime_get());
	mu_ack_rnr_release(qp);
	mu_responder_wake(qp);
	if (!mu_qp_is_sending(qp))
		qp->conn->recovery->on_rewind(qp, MU_REWIND_STOPPED);
}

const struct mu_transport mu_rc_transport = {
	.run = mu_conn_run,
	.wakeup = mu_conn_wakeup,
};

/*
 * Passes a packet to the requester or responder of an RC or UC QP, and adds its cost to *@spent.
 * @from_peer means that the QP has a connection, and that the packet has the peer's address.
 *
 * Return: true if the QP accepted the packet. At the end of its batch, the caller must then run the
 * send queue for a response, or call mu_ack_flush() for a request.
 */
bool mu_conn_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool from_peer, u32 *spent)
{
	struct mu_packet *packet = &rxp->packet;
	bool response = packet->flags & MU_PACKET_RESPONSE;
	enum mu_reason reason = MU_REASON_NONE;

	lockdep_assert_held(mu_rxp_lock(qp, rxp));
	if (unlikely(response ? !mu_qp_is_sending(qp) : !mu_target_is_open(qp)))
		reason = MU_REASON_PEER_STATE;
	else if (unlikely(!from_peer || !mu_packet_is_from_peer(qp, packet)))
		reason = MU_REASON_WRONG_PEER;
	else if (mu_fi_should_fail(qp, response ? MU_FI_DROP_ACK : MU_FI_DROP) &&
		 !mu_fi_spares_connection(qp))
		reason = MU_REASON_INJECTED_DROP;
	if (unlikely(reason)) {
		mu_rxp_drop(qp, packet, reason == MU_REASON_INJECTED_DROP ? NULL : rxp->sgid,
			    reason);
		return false;
	}

	if (packet->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		packet->psns = mu_qp_packets(qp, packet->request.length);
	if (response) {
		qp->conn->requester.peer_paused = false;
		if (unlikely(packet->syndrome == MU_SYNDROME_PAUSED) &&
		    packet->flags & MU_PACKET_AETH)
			mu_completer_receive_no_credit(qp, rxp);
		else
			qp->conn->recovery->receive(qp, rxp);
		*spent += packet->len;
	} else if (mu_qp_is_reliable(qp)) {
		*spent += mu_responder_receive(qp, rxp, *spent > MU_RX_BUDGET);
	} else {
		mu_uc_receive(qp, rxp);
	}
	return true;
}

static void mu_conn_init_stream(struct mu_conn *conn)
{
	struct mu_requester *req = &conn->requester;

	mu_stream_init(&req->gbn.stream, &conn->dest->mf, conn->qp->ibqp.qp_num);
	req->stream = &req->gbn.stream;
}

/* Allocates a connection from @qp to @av, but does not attach it. Return: NULL if out of memory. */
struct mu_conn *mu_conn_create(struct mu_qp *qp, u64 net_cookie, const struct mu_av *av)
{
	bool reliable = mu_qp_is_reliable(qp);
	u32 max_wqes = reliable ? min_t(u32, qp->tx.fifo.depth, MU_RC_MAX_WQES) : 0;
	u32 replays = reliable ? MU_REPLAY_ENTRIES : 0;
	struct mu_conn *conn;
	void *descs;
	u32 i;

	conn = mu_kvmalloc(sizeof(*conn) + replays * sizeof(struct mu_replay) +
			   max_wqes * (sizeof(struct mu_rc_wqe) + qp->tx.fifo.stride), __GFP_ZERO);
	if (!conn)
		return NULL;

	conn->qp = qp;
	if (reliable) {
		conn->dest = mu_dest_get(qp->dev, net_cookie, av);
		if (!conn->dest) {
			kvfree(conn);
			return NULL;
		}
		mu_conn_init_stream(conn);
	}

	conn->responder.replay = (void *)(conn + 1);
	conn->standard = &mu_roce_xmit;
	conn->recovery = &mu_gbn_recovery;
	conn->responder.via.ops = conn->standard;
	mu_ooo_init(&conn->responder.backlog);
	mu_ooo_init(&conn->responder.ooo);
	INIT_DELAYED_WORK(&conn->responder.work, mu_responder_work);
	hrtimer_setup(&conn->responder.timer, mu_read_resp_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL);

	conn->requester.wqes = (void *)(conn->responder.replay + replays);
	conn->requester.max_wqes = max_wqes;
	descs = conn->requester.wqes + max_wqes;
	for (i = 0; i < max_wqes; i++)
		conn->requester.wqes[i].op.desc = descs + i * qp->tx.fifo.stride;
	return conn;
}

/* Points an idle QP at the peer of @new, keeping its PSNs. @new takes the state to be freed. */
void mu_conn_redirect(struct mu_qp *qp, struct mu_conn *new)
{
	struct mu_conn *conn = qp->conn;

	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	swap(conn->recovery, new->recovery);
	swap(conn->ext, new->ext);
	conn->responder.via.ops = conn->standard;
	if (!conn->dest)
		return;

	mu_stream_leave(&conn->requester.gbn.stream);
	swap(conn->dest, new->dest);
	mu_conn_init_stream(conn);
	mu_conn_init_stream(new);
}

/* Takes note of the QP's path MTU, after any change of its attributes. */
void mu_conn_update(struct mu_qp *qp)
{
	struct mu_conn *conn = qp->conn;

	lockdep_assert_held(&qp->tx.lock);
	if (!conn->dest)
		return;
	mu_macroflow_raise_mss(&conn->dest->mf, mu_qp_mtu(qp));
	mu_stream_refresh(&conn->requester.gbn.stream, ktime_get());
	conn->requester.gbn.max_psns = mu_window_psns(qp);
}

/* Initializes the requester when the QP gets its first send PSN, or moves onto the wire. */
void mu_conn_start(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;

	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	req->psn_una = qp->tx.psn;
	req->psn_nxt = qp->tx.psn;
	req->psn_max = qp->tx.psn;
	req->peer_epsn = qp->tx.psn;
	req->ackreq_psn = qp->tx.psn;
	req->wqe_nxt = qp->tx.fifo.consumer;
	req->wqe_max = qp->tx.fifo.consumer;
	req->segment[0] = MU_READ_SEGMENT;
	req->segment[1] = MU_READ_SEGMENT;
	req->segment_psn = qp->tx.psn;
}

struct mu_conn_state mu_conn_state(const struct mu_conn *conn)
{
	const struct mu_stream *stream = conn->requester.stream;
	struct mu_conn_state state = {};

	lockdep_assert_held(&conn->qp->tx.lock);
	lockdep_assert_held(&conn->qp->rx.lock);
	if (stream) {
		state.srtt_ns = stream->view.min_rtt ? stream->view.srtt : 0;
		state.cwnd = max(stream->view.cwnd >> mu_qp_mtu_shift(conn->qp), 1U);
	}
	if (conn->recovery->query)
		state.paths = conn->recovery->query(conn, &state.cwnd);
	state.extended = state.paths || conn->responder.via.ops != conn->standard;
	return state;
}

/* Sends any pending ACK before a QP is destroyed, reset or moved to the error state. */
void mu_conn_close(struct mu_qp *qp)
{
	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->conn)
		mu_ack_close(qp);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}

/* Frees a connection that is detached from its QP. @conn may be NULL. */
void mu_conn_destroy(struct mu_conn *conn)
{
	if (!conn)
		return;
	/* The work of a detached connection does not start the timer again. */
	hrtimer_cancel(&conn->responder.timer);
	cancel_delayed_work_sync(&conn->responder.work);
	mu_responder_purge(conn);
	if (conn->recovery->release)
		conn->recovery->release(conn);
	if (conn->dest) {
		mu_stream_leave(&conn->requester.gbn.stream);
		mu_dest_put(conn->dest);
	}
	kvfree(conn);
}
