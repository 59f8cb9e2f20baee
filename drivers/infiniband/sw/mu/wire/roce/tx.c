// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RoCEv2 transmit path, which implements struct mu_xmit_ops. */
#include "compat.h"
#include "core/guard.h"
#include "diag/report.h"
#include "trace.h"
#include "wire/conn.h"
#include "wire/frags.h"
#include "wire/roce/roce.h"

/* The number of READ responses that one guard section sends. */
#define MU_ROCE_QUANTUM		64
/* How long a UC or UD packet may wait for room in this host's transmit queues. */
#define MU_UNRELIABLE_WAIT_NS	(100 * NSEC_PER_MSEC)

static_assert(sizeof(struct mu_roce_tx) <= sizeof(union mu_xmit_storage));

static struct mu_roce_tx *to_mu_roce_tx(struct mu_xmit *xmit)
{
	return container_of(xmit, struct mu_roce_tx, xmit);
}

/* If @av has no route, each packet is dropped and reported with that reason. */
void mu_roce_tx_open(struct mu_roce_tx *tx, struct mu_qp *qp, const struct mu_av *av, u32 dest_qpn)
{
	struct mu_route route;

	lockdep_assert(mu_guard_held());
	*tx = (struct mu_roce_tx){
		.xmit = { .ops = &mu_roce_xmit, .qp = qp, .tsq = qp->tx.tsq },
		.flow.av = *av,
		.flow.sport = rdma_get_udp_sport(av->flow_label & IB_GRH_FLOWLABEL_MASK,
						 qp->ibqp.qp_num, dest_qpn),
		.flow.dport = ROCE_V2_UDP_DPORT,
		.dest_qpn = dest_qpn,
		.error = mu_qp_route(qp, av, dest_qpn, &route),
	};
	if (!tx->error && unlikely(READ_ONCE(route.src->deaf)))
		tx->error = MU_REASON_HOST_REFUSED;
	if (tx->error)
		return;

	/* The program chooses whether to be ECN-capable, except that UD obeys no CNP. */
	if (mu_qp_is_datagram(qp))
		tx->flow.av.traffic_class &= ~INET_ECN_MASK;
	else if (INET_ECN_is_ce(av->traffic_class))
		tx->flow.av.traffic_class &= ~INET_ECN_ECT_1;
	tx->flow.net = route.src->net;
	tx->flow.from = route.src->gid;
	tx->port_payload = route.max_payload;
	if (!mu_flow_open(&tx->flow, mu_route_oif(&route), route.src->tunnel && !route.dst))
		tx->error = MU_REASON_NO_ROUTE;
}

static bool mu_roce_xmit_open(struct mu_xmit *xmit, struct mu_qp *qp, struct mu_via via)
{
	struct mu_roce_tx *tx = to_mu_roce_tx(xmit);

	mu_roce_tx_open(tx, qp, &qp->attrs.av, qp->attrs.dest_qpn);
	if (qp->conn->dest)
		xmit->tsq = qp->conn->dest->tsq[MU_TSQ_RESPONSES];
	xmit->max_payload = mu_qp_mtu(qp);
	xmit->quantum = MU_ROCE_QUANTUM * xmit->max_payload;
	/* The source QPN uses a reserved bit, so send it only if there are users to isolate. */
	tx->sends_src_qpn = mu_users_are_several();
	return true;
}

static struct mu_seg *mu_roce_xmit_reserve(struct mu_xmit *xmit, struct mu_packet *packet)
{
	struct mu_roce_tx *tx = to_mu_roce_tx(xmit);
	size_t headroom = mu_flow_headroom(&tx->flow) + MU_MAX_HEADERS;
	u32 padded = ALIGN(packet->len, 4), icrc_size = IB_ICRC_BYTES;
	bool linear = padded <= MU_SKB_LINEAR;

	/* A linear packet of 4 KiB would take a block of 8 KiB. */
	tx->skb = alloc_skb(headroom + (linear ? padded + icrc_size : 0),
			    GFP_ATOMIC | __GFP_NOWARN);
	if (!tx->skb)
		return NULL;

	skb_reserve(tx->skb, headroom);
	tx->payload = linear ? __skb_put(tx->skb, padded) :
			       mu_frags_append(tx->skb, padded, &padded);
	tx->icrc = linear ? __skb_put(tx->skb, icrc_size) :
			    mu_frags_append(tx->skb, icrc_size, &icrc_size);
	if (!tx->payload || !tx->icrc) {
		kfree_skb(tx->skb);
		tx->skb = NULL;
		return NULL;
	}

	if (padded)
		put_unaligned(0, (u32 *)(tx->payload + padded) - 1);
	tx->room = mu_seg_linear(tx->payload, packet->len);
	return &tx->room;
}

static enum mu_reason mu_roce_tx_output(const struct mu_roce_tx *tx,
					const struct mu_packet *packet, struct sk_buff *skb)
{
	size_t headers = mu_packet_header_size(mu_packet_bth_opcode(packet));
	void *bth = __skb_push(skb, headers);
	u32 crc;

	/* The ICRC replaces the UDP checksum, on IPv6 too. */
	mu_packet_write(bth, packet);
	mu_flow_wrap(&tx->flow, skb);
	if (tx->sends_src_qpn)
		mu_roce_set_src_qpn(skb, tx->xmit.qp->ibqp.qp_num);
	crc = mu_icrc_begin(skb->data, mu_flow_ip_size(&tx->flow));
	if (headers > IB_BTH_BYTES)
		crc = mu_icrc_add(crc, bth + IB_BTH_BYTES, headers - IB_BTH_BYTES);
	if (packet->len)
		crc = mu_icrc_add(crc, tx->payload, ALIGN(packet->len, 4));
	if (unlikely(packet->rxe_icrc))
		crc = mu_icrc_add(crc, bth, headers);
	put_unaligned(mu_icrc_end(crc), (__le32 *)tx->icrc);

	if (unlikely(packet->len > tx->port_payload || skb->len > dst_mtu(tx->flow.dst))) {
		kfree_skb(skb);
		return MU_REASON_PORT_MTU;
	}
	return mu_flow_output(&tx->flow, skb, tx->xmit.tsq);
}

static enum mu_reason mu_roce_xmit_commit(struct mu_xmit *xmit, struct mu_packet *packet)
{
	struct mu_roce_tx *tx = to_mu_roce_tx(xmit);
	struct sk_buff *skb = tx->skb;
	struct mu_qp *qp = xmit->qp;
	enum mu_reason reason = tx->error ?: skb ? MU_REASON_NONE : MU_REASON_HOST_CONGESTED;

	mu_packet_address(packet, qp, tx->dest_qpn);
	if (likely(!reason)) {
		trace_mu_packet_out(qp->ibqp.device, mu_packet_bth_opcode(packet), packet->dest_qpn,
				    packet->psn & MU_PSN_MASK, packet->len);
		reason = mu_roce_tx_output(tx, packet, skb);
	} else {
		kfree_skb(skb);
	}

	if (unlikely(reason))
		mu_report_tx_drop(qp, reason, tx->flow.av.dgid, tx->dest_qpn);
	else
		mu_stat_add(qp->dev, MU_STAT_SENT_PACKETS, 1);
	return reason;
}

static void mu_roce_xmit_cancel(struct mu_xmit *xmit, const struct mu_packet *packet)
{
	kfree_skb(to_mu_roce_tx(xmit)->skb);
}

static void mu_roce_xmit_close(struct mu_xmit *xmit)
{
	mu_flow_close(&to_mu_roce_tx(xmit)->flow);
}

const struct mu_xmit_ops mu_roce_xmit = {
	.open = mu_roce_xmit_open,
	.reserve = mu_roce_xmit_reserve,
	.commit = mu_roce_xmit_commit,
	.cancel = mu_roce_xmit_cancel,
	.close = mu_roce_xmit_close,
};

/* Finishes a UC or UD packet, sent or dropped for @reason. Return: the result for its WQE. */
enum mu_reason mu_unreliable_sent(struct mu_qp *qp, enum mu_reason reason)
{
	/* A bad GID fails, a wait for room paces the sender, and other drops are silent. */
	if (reason == MU_REASON_BAD_SGID ||
	    (reason == MU_REASON_HOST_CONGESTED && qp->tx.retry.stalled_ns < MU_UNRELIABLE_WAIT_NS))
		return reason;

	/* Each packet gets the full waiting time. */
	if (!reason)
		qp->tx.retry.stalled_ns = 0;
	qp->tx.psn++;
	return MU_REASON_NONE;
}
