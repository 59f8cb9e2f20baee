// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transmit path, which builds frames on one path and implements struct mu_xmit_ops. */
#include "diag/report.h"
#include "trace.h"
#include "wire/ext/conn.h"

static_assert(sizeof(struct mu_ext_tx) <= sizeof(union mu_xmit_storage));
static_assert(MU_GSO_SEGS <= MU_XMIT_SEGS);

static struct mu_path *mu_ext_tx_pick(const struct mu_qp *qp, struct mu_peer *peer,
				      unsigned int index, bool or_other)
{
	if (index < MU_MAX_PATHS && mu_path_payload(&peer->paths[index], qp))
		return &peer->paths[index];

	for (index = 0; or_other && index < MU_MAX_PATHS; index++) {
		struct mu_path *path = &peer->paths[(peer->quickest + index) % MU_MAX_PATHS];

		if (mu_path_payload(path, qp))
			return path;
	}
	return NULL;
}

/* Opens @tx on path @index, or with @or_other on any path. Return: false if down or unroutable. */
bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, unsigned int index, bool or_other)
{
	struct mu_peer *peer = qp->conn->ext->peer;
	struct mu_path_ends ends;

	spin_lock(&peer->lock);
	tx->path = mu_ext_tx_pick(qp, peer, index, or_other);
	if (tx->path) {
		ends = tx->path->ends;
		tx->xmit.max_payload = mu_path_payload(tx->path, qp);
		tx->header = (struct mu_frame_header){
			.version = MU_FRAME_VERSION,
			.kind = MU_FRAME_PACKET,
			.path_mtu = qp->attrs.path_mtu,
			.token = peer->token,
		};
	}
	spin_unlock(&peer->lock);

	tx->xmit.qp = qp;
	return tx->path && mu_path_route(peer, &ends, &qp->attrs.av, &tx->gso);
}

/* Appends @packet, which fits, and lists in @room where its payload goes. */
static bool mu_ext_tx_add(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *room)
{
	struct mu_qp *qp = tx->xmit.qp;
	void *frame = mu_gso_add(&tx->gso, mu_frame_header_size(packet->opcode), packet->len, room);

	if (unlikely(!frame))
		return false;

	packet->dest_qpn = qp->attrs.dest_qpn;
	mu_frame_write(frame, &tx->header, packet, qp->ibqp.qp_num);
	trace_mu_packet_out(qp->ibqp.device, packet->opcode, packet->dest_qpn,
			    packet->psn & MU_PSN_MASK, packet->len);
	return true;
}

/* Appends @packet, which fits, with a copy of @payload. Return: false if memory is short. */
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload)
{
	struct mu_seg room[MU_GSO_SEGS];

	if (!mu_ext_tx_add(tx, packet, room))
		return false;
	if (packet->len)
		mu_copy(room, payload, packet->len, false);
	return true;
}

/* Sends the batch. Return: 0, or why this host dropped it, which has then been reported. */
enum mu_reason mu_ext_tx_flush(struct mu_ext_tx *tx)
{
	u32 bytes = mu_gso_bytes(&tx->gso), frames = tx->gso.frames;
	enum mu_reason reason = mu_gso_send(&tx->gso);
	struct mu_qp *qp = tx->xmit.qp;

	if (unlikely(reason)) {
		mu_report_tx_drop(qp, reason, qp->attrs.av.dgid, qp->attrs.dest_qpn);
		return reason;
	}

	mu_stat_add(qp->dev, MU_STAT_SENT_PACKETS, frames);
	mu_stat_add(qp->dev, MU_STAT_EXTENDED_PACKETS, frames);
	atomic64_add(frames, &tx->path->sent_packets);
	atomic64_add(bytes, &tx->path->sent_bytes);
	return MU_REASON_NONE;
}

/* Builds SACK blocks, relative to @psn, for the lowest PSNs in @queue. Return: how many. */
static u32 mu_ext_tx_sacks(const struct mu_ooo_queue *queue, u32 psn, struct mu_sack_block *sacks)
{
	const struct mu_ooo_pkt *pkt;
	int first = 0, end = -1;
	u32 count = 0;

	list_for_each_entry(pkt, &queue->list, node) {
		int from = mu_psn_distance(pkt->packet.psn, psn);
		int to = min_t(s64, (s64)from + pkt->packet.psns, MU_OOO_PSNS);

		from = max(from, 0);
		if (to <= max(from, end))
			continue;
		if (from > end) {
			if (count == MU_MAX_SACKS)
				break;
			first = from;
			count++;
		}
		end = to;
		sacks[count - 1] = (struct mu_sack_block){ htons(first), htons(end - first) };
	}
	return count;
}

static struct mu_ext_tx *to_mu_ext_tx(struct mu_xmit *xmit)
{
	return container_of(xmit, struct mu_ext_tx, xmit);
}

static bool mu_ext_xmit_open(struct mu_xmit *xmit, struct mu_qp *qp, u8 path)
{
	xmit->ops = &mu_ext_xmit;
	xmit->quantum = MU_CHUNK;
	return qp->conn->ext && mu_ext_tx_open(to_mu_ext_tx(xmit), qp, path, true);
}

/* A plain ACK also carries the responder's SACK blocks, which fit the smallest path MTU. */
static noinline bool mu_ext_tx_add_ack(struct mu_ext_tx *tx, struct mu_packet *packet)
{
	const struct mu_qp *qp = tx->xmit.qp;
	const struct mu_responder *resp = &qp->conn->responder;
	struct mu_sack_block sacks[MU_MAX_SACKS];
	struct mu_seg payload;

	packet->len = mu_ext_tx_sacks(&resp->ooo, qp->rx.psn, sacks) * sizeof(*sacks);
	payload = mu_seg_linear(sacks, packet->len);
	tx->header.flags = (resp->acks.duplicate ? MU_FRAME_DUPLICATE : 0) |
			   (resp->acks.ready ? MU_FRAME_READY : 0);
	return mu_ext_tx_copy(tx, packet, &payload);
}

static bool mu_ext_xmit_reserve(struct mu_xmit *xmit, struct mu_packet *packet, struct mu_seg *room)
{
	struct mu_ext_tx *tx = to_mu_ext_tx(xmit);

	if (!mu_gso_fits(&tx->gso, mu_frame_size(packet)))
		mu_ext_tx_flush(tx);
	tx->no_memory = mu_packet_is_plain_ack(packet) ? !mu_ext_tx_add_ack(tx, packet) :
							 !mu_ext_tx_add(tx, packet, room);
	return !tx->no_memory;
}

/* The frame waits in the batch. Flushing an empty batch reports the lack of memory. */
static enum mu_reason mu_ext_xmit_commit(struct mu_xmit *xmit, struct mu_packet *packet)
{
	struct mu_ext_tx *tx = to_mu_ext_tx(xmit);

	if (likely(!tx->no_memory))
		return MU_REASON_NONE;
	mu_ext_tx_flush(tx);
	return MU_REASON_HOST_CONGESTED;
}

static void mu_ext_xmit_cancel(struct mu_xmit *xmit, const struct mu_packet *packet)
{
	mu_gso_undo(&to_mu_ext_tx(xmit)->gso, mu_frame_size(packet));
}

static void mu_ext_xmit_close(struct mu_xmit *xmit)
{
	struct mu_ext_tx *tx = to_mu_ext_tx(xmit);

	if (tx->gso.frames)
		mu_ext_tx_flush(tx);
	mu_gso_close(&tx->gso);
}

const struct mu_xmit_ops mu_ext_xmit = {
	.selective = true,
	.open = mu_ext_xmit_open,
	.reserve = mu_ext_xmit_reserve,
	.commit = mu_ext_xmit_commit,
	.cancel = mu_ext_xmit_cancel,
	.close = mu_ext_xmit_close,
};
