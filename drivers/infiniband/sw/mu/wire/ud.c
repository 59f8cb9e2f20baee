// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The UD transport, which chooses the local data path or RoCEv2 for each datagram. */
#include <rdma/mu-netlink.h>

#include "diag/report.h"
#include "engine/inject.h"
#include "engine/local.h"
#include "wire/conn.h"
#include "wire/roce/roce.h"

static enum mu_reason mu_ud_send(struct mu_qp *qp)
{
	const struct mu_op *op = &qp->tx.op;
	struct mu_packet packet = {
		.request = op->request,
		.opcode = op->request.opcode == MU_OP_SEND ? IB_OPCODE_UD_SEND_ONLY :
							     IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE,
		.psn = qp->tx.psn,
		.qkey = mu_inject_qkey(qp),
		.src_qpn = qp->ibqp.qp_num,
		.len = op->request.length,
	};
	struct mu_roce_tx tx;
	enum mu_reason reason;

	mu_roce_tx_open(&tx, qp, &op->desc->ud.av, op->desc->ud.remote_qpn & MU_QPN_MASK);
	reason = mu_xmit_send(&tx.xmit, &packet, qp->tx.segs);
	mu_roce_xmit.close(&tx.xmit);
	return reason;
}

static enum mu_reason mu_ud_transmit(struct mu_qp *qp, u32 len)
{
	const struct mu_desc *desc = qp->tx.op.desc;
	struct mu_route route;
	enum mu_reason reason = mu_qp_route(qp, &desc->ud.av, desc->ud.remote_qpn & MU_QPN_MASK,
					    &route);

	if (unlikely(reason)) {
		mu_report_send(qp, reason, &qp->tx.op);
	} else if (mu_route_is_local(&route)) {
		qp->tx.datagram_path = MU_QP_PATH_LOCAL;
		mu_local_send_datagram(qp, &route);
	} else {
		if (!mu_tsq_has_room(qp->tx.tsq))
			return MU_REASON_HOST_CONGESTED;
		qp->tx.datagram_path = MU_QP_PATH_STANDARD;
		reason = mu_ud_send(qp);
	}
	return mu_unreliable_sent(qp, reason);
}

const struct mu_transport mu_ud_transport = {
	.transmit = mu_ud_transmit,
};
