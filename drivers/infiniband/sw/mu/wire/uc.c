// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The UC transport on the wire. It segments messages as RC does, but has no ACKs or retries. */
#include "diag/report.h"
#include "engine/inject.h"
#include "engine/retire.h"
#include "engine/target.h"
#include "wire/conn.h"
#include "wire/roce/roce.h"

/* A PSN at least this far behind means that the sender has restarted, and is no duplicate. */
#define MU_UC_DUP_PSNS	SZ_64K

/* Sends the packet that holds the @len bytes at @offset of tx.op. */
static enum mu_reason mu_uc_send(struct mu_qp *qp, struct mu_xmit *xmit, u32 offset, u32 len,
				 ktime_t now)
{
	const struct mu_op *op = &qp->tx.op;
	struct mu_packet packet;
	enum mu_reason reason;

	if (!mu_pacer_allows(&qp->conn->pacer, now) || !mu_tsq_has_room(xmit->tsq))
		return MU_REASON_HOST_CONGESTED;

	mu_packet_init(&packet, &op->request, qp->tx.psn, !offset,
		       offset + len == op->request.length);
	packet.opcode |= IB_OPCODE_UC;
	packet.len = len;

	reason = mu_inject_translate(qp, op, offset, len, len);
	if (unlikely(reason)) {
		mu_report_send(qp, reason, op);
		return reason;
	}
	reason = mu_xmit_send(xmit, &packet, qp->tx.segs);
	if (likely(!reason))
		mu_pacer_sent(&qp->conn->pacer, len, now);
	return mu_unreliable_sent(qp, reason);
}

static enum mu_reason mu_uc_transmit(struct mu_qp *qp, u32 len)
{
	ktime_t now = ktime_get();
	struct mu_roce_tx tx;
	enum mu_reason reason;
	u32 sent = 0;

	mu_roce_xmit.open(&tx.xmit, qp, (struct mu_via){});
	do {
		u32 part = min(len - sent, mu_qp_mtu(qp));

		reason = mu_uc_send(qp, &tx.xmit, qp->tx.op.offset + sent, part, now);
		if (likely(!reason))
			sent += part;
	} while (!reason && sent < len);
	mu_roce_xmit.close(&tx.xmit);

	/* The retry must resume at the packet that this host had no room for. */
	if (unlikely(reason) && sent)
		mu_retire_advance(qp, sent);
	return reason;
}

const struct mu_transport mu_uc_transport = {
	.transmit = mu_uc_transmit,
};

/* Return: true if @packet begins a WRITE that a byte counter has already counted. */
static bool mu_uc_is_duplicate(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_uc_rx *uc = &qp->conn->uc;

	if (!mu_counter_is_hit_by(qp, &packet->request))
		return false;
	/* UC accepts a message at any PSN, so one that the network duplicates lands twice. */
	if (uc->counted && ((uc->counted_psn - packet->psn) & MU_PSN_MASK) < MU_UC_DUP_PSNS)
		return true;

	uc->counted = true;
	uc->counted_psn = packet->psn;
	return false;
}

/* After a PSN gap, all packets are dropped until the first packet of a message. */
void mu_uc_receive(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	const struct mu_packet *packet = &rxp->packet;
	enum mu_reason reason = MU_REASON_PSN;

	lockdep_assert_held(&qp->rx.lock);
	if (packet->flags & MU_PACKET_FIRST) {
		if (mu_uc_is_duplicate(qp, packet)) {
			mu_stat_add(qp->dev, MU_STAT_DUPLICATES, 1);
			return;
		}
		mu_target_resynchronize(qp, packet->psn);
	}
	if (likely(packet->psn == qp->rx.psn)) {
		mu_target_reached(qp);
		reason = mu_rxp_place(qp, rxp, &qp->conn->uc.carry);
	}
	if (unlikely(reason)) {
		struct mu_err_info info = mu_rxp_err_info(qp, packet);

		mu_target_abort(qp, reason, &info);
	}
}
