// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2's congestion notification packets (CNP), by which a receiver reports ECN marks. */
#include "wire/conn.h"
#include "wire/roce/roce.h"

/* The shortest time between two CNPs of a QP, as in DCQCN. */
#define MU_CNP_INTERVAL_NS	(50 * NSEC_PER_USEC)

/* Reacts to the CE mark of @packet, which @qp has accepted. */
void mu_cnp_on_mark(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_packet cnp = { .opcode = MU_OPCODE_CNP };
	struct mu_conn *conn = qp->conn;
	ktime_t now = ktime_get();
	struct mu_roce_tx tx;

	mu_stat_add(qp->dev, MU_STAT_MARKED_PACKETS, 1);
	/* This QP's own cwnd governs the responses to its READs. */
	if (packet->flags & MU_PACKET_RESPONSE) {
		if (packet->flags & MU_PACKET_PAYLOAD)
			mu_macroflow_marked(&conn->dest->mf, mu_qp_mtu(qp));
		return;
	}

	lockdep_assert_held(&qp->rx.lock);
	if (ktime_sub(now, conn->cnp_at) < MU_CNP_INTERVAL_NS)
		return;
	conn->cnp_at = now;
	mu_roce_xmit.open(&tx.xmit, qp, (struct mu_via){});
	tx.xmit.tsq = NULL;
	if (!mu_xmit_send(&tx.xmit, &cnp, NULL))
		mu_stat_add(qp->dev, MU_STAT_SENT_CNPS, 1);
	mu_roce_xmit.close(&tx.xmit);
}

/* Slows down all that @qp sends. A CNP may stand for many marks, so it counts for a whole RTT. */
void mu_cnp_receive(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	mu_stat_add(qp->dev, MU_STAT_RECEIVED_CNPS, 1);
	mu_pacer_cut(&qp->conn->pacer, ktime_get());
	if (qp->conn->dest)
		mu_macroflow_marked(&qp->conn->dest->mf, MU_CWND_MAX);
}
