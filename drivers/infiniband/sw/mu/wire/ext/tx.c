// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transmit path, which builds frames on one path and implements struct mu_xmit_ops. */
#include "diag/report.h"
#include "trace.h"
#include "wire/ext/conn.h"

static_assert(sizeof(struct mu_ext_tx) <= sizeof(union mu_xmit_storage));
static_assert(MU_GSO_BYTES <= MU_PACKET_MAX);
static_assert(MU_PACKET_PSNS * SZ_256 == MU_PACKET_MAX);
static_assert(MU_PAYLOAD_SEGS * MU_OOO_PIECE == MU_PACKET_MAX);

static struct mu_path *mu_ext_tx_pick(const struct mu_qp *qp, struct mu_peer *peer,
				      unsigned int index, bool or_other)
{
	if (index < MU_MAX_PATHS && mu_path_suits(&peer->paths[index], qp))
		return &peer->paths[index];

	for (index = 0; or_other && index < MU_MAX_PATHS; index++) {
		struct mu_path *path = &peer->paths[(peer->quickest + index) % MU_MAX_PATHS];

		if (mu_path_suits(path, qp))
			return path;
	}
	return NULL;
}

/*
 * Opens @tx for @kind of packets on the path and source port of @via. Responses take any other path
 * if that one is down. Return: false if the path is down or unroutable.
 */
bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, struct mu_via via,
		    enum mu_tsq_kind kind)
{
	struct mu_peer *peer = qp->conn->ext->peer;
	struct mu_path_ends ends;
	u32 frame_size;

	spin_lock(&peer->lock);
	tx->path = mu_ext_tx_pick(qp, peer, via.path, kind == MU_TSQ_RESPONSES);
	if (tx->path) {
		ends = tx->path->ends;
		frame_size = tx->path->frame_size;
		tx->frame = (struct mu_packet_frame){
			.header.version = MU_FRAME_VERSION,
			.header.kind = MU_FRAME_PACKET,
			.header.path_mtu = qp->attrs.path_mtu,
			.header.token = peer->token,
			.src_qpn = htonl(qp->ibqp.qp_num),
			.marks = htons(tx->path->marks),
		};
	}
	spin_unlock(&peer->lock);

	if (!tx->path || !mu_path_route(peer, &ends, &qp->attrs.av, via.sport, &tx->gso))
		return false;
	tx->gso.frame_size = frame_size;
	tx->xmit.qp = qp;
	tx->xmit.tsq = mu_ext_tsq(qp, ends.rail, kind);
	tx->last_bth = NULL;
	return true;
}

/* Return: the longest payload that one more packet can have in the batch; negative if none fits. */
int mu_ext_tx_room(const struct mu_ext_tx *tx)
{
	u32 frame_size = tx->gso.frame_size;
	int left = min_t(u32, MU_GSO_BYTES, MU_GSO_FRAMES * frame_size) - mu_gso_bytes(&tx->gso);

	return left - (left / (int)frame_size + 3) * MU_FRAME_HEADERS;
}

/* Removes the latest packet, or what there is of it. */
static void mu_ext_tx_undo(struct mu_ext_tx *tx)
{
	mu_gso_trim(&tx->gso, tx->before);
	tx->last_bth = NULL;
}

/*
 * Appends a fragment with @size bytes of @headers and up to @len of payload, which are listed from
 * *@room on. It fills the current frame, or begins the next. Return: the fragment, or NULL.
 */
static struct mu_fragment *mu_ext_tx_fragment(struct mu_ext_tx *tx, const void *headers, u32 size,
					      u32 len, struct mu_seg **room)
{
	u32 frame_size = tx->gso.frame_size;
	u32 left = mu_gso_frames(&tx->gso) * frame_size - mu_gso_bytes(&tx->gso);
	bool fresh = round_down(left, MU_FRAGMENT_ALIGN) < size + !!len;
	u32 padding = fresh ? left : left % MU_FRAGMENT_ALIGN;
	u32 lead = padding + (fresh ? sizeof(tx->frame) : 0);
	struct mu_fragment *fragment;
	void *start;

	len = min(len, (fresh ? frame_size + left : left) - lead - size);
	start = mu_gso_add(&tx->gso, lead + size, len, room);
	if (unlikely(!start))
		return NULL;

	if (padding)
		memset(start, 0, padding);
	if (fresh)
		*(struct mu_packet_frame *)(start + padding) = tx->frame;
	fragment = start + lead;
	for (; size; size -= sizeof(u64))
		put_unaligned(*(const u64 *)(headers + size - sizeof(u64)),
			      (u64 *)((void *)fragment + size - sizeof(u64)));
	fragment->len = htons(len);
	return fragment;
}

/* Appends @packet, which fits. Return: the segments for its payload, or NULL if memory is short. */
static struct mu_seg *mu_ext_tx_add(struct mu_ext_tx *tx, struct mu_packet *packet)
{
	u8 headers[MU_FRAGMENT_MAX_HEADERS] __aligned(8);
	struct mu_seg *room = mu_gso_segs(), *seg = room;
	struct mu_qp *qp = tx->xmit.qp;
	bool ack_request = packet->ack_request;
	struct mu_fragment *fragment;
	u32 offset = 0, size;

	mu_packet_address(packet, qp, qp->attrs.dest_qpn);
	size = mu_fragment_size(mu_packet_bth_opcode(packet));
	/* Only the last fragment has AckReq set, or each frame might draw an ACK of its own. */
	packet->ack_request = false;
	mu_fragment_write((struct mu_fragment *)headers, packet);
	packet->ack_request = ack_request;

	tx->before = mu_gso_bytes(&tx->gso);
	do {
		fragment = mu_ext_tx_fragment(tx, headers, size, packet->len - offset, &seg);
		if (unlikely(!fragment)) {
			mu_ext_tx_undo(tx);
			return NULL;
		}
		fragment->offset = htons(offset | MU_FRAGMENT_PRESENT | MU_FRAGMENT_MORE);
		offset += ntohs(fragment->len);
	} while (offset < packet->len);

	fragment->offset &= ~htons(MU_FRAGMENT_MORE);
	tx->last_bth = fragment->bth;
	if (ack_request)
		mu_packet_set_ackreq(fragment->bth);
	trace_mu_packet_out(qp->ibqp.device, mu_packet_bth_opcode(packet), packet->dest_qpn,
			    packet->psn & MU_PSN_MASK, packet->len);
	return room;
}

/* Appends @packet, which fits, with a copy of @payload. Return: false if memory is short. */
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload)
{
	struct mu_seg *room = mu_ext_tx_add(tx, packet);

	if (room && packet->len)
		mu_copy(room, payload, packet->len, false);
	return room;
}

/* Sends the batch. Return: 0, or why this host dropped it, which has then been reported. */
enum mu_reason mu_ext_tx_flush(struct mu_ext_tx *tx)
{
	u32 bytes = mu_gso_bytes(&tx->gso), frames = mu_gso_frames(&tx->gso);
	enum mu_reason reason = mu_gso_send(&tx->gso, tx->xmit.tsq);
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

static bool mu_ext_xmit_open(struct mu_xmit *xmit, struct mu_qp *qp, struct mu_via via)
{
	struct mu_ext_tx *tx = to_mu_ext_tx(xmit);

	if (via.sport < MU_FIRST_SPORT)
		via.sport = mu_extended_port;
	if (!qp->conn->ext || !mu_ext_tx_open(tx, qp, via, MU_TSQ_RESPONSES))
		return false;

	xmit->ops = &mu_ext_xmit;
	xmit->max_payload = round_down(mu_ext_tx_room(tx), mu_qp_mtu(qp));
	xmit->quantum = MU_DRAIN_BUDGET;
	return true;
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
	tx->frame.header.flags = (resp->acks.duplicate ? MU_FRAME_DUPLICATE : 0) |
				 (resp->acks.ready ? MU_FRAME_READY : 0);
	return mu_ext_tx_copy(tx, packet, &payload);
}

static struct mu_seg *mu_ext_xmit_reserve(struct mu_xmit *xmit, struct mu_packet *packet)
{
	struct mu_ext_tx *tx = to_mu_ext_tx(xmit);

	/* A paused responder's ACK may be behind rx.psn, which SACK blocks are relative to. */
	if (mu_packet_is_plain_ack(packet) && packet->syndrome != MU_SYNDROME_PAUSED)
		return mu_ext_tx_add_ack(tx, packet) ? mu_gso_segs() : NULL;
	return mu_ext_tx_add(tx, packet);
}

/* Each response is a batch of its own. Flushing an empty batch reports the lack of memory. */
static enum mu_reason mu_ext_xmit_commit(struct mu_xmit *xmit, struct mu_packet *packet)
{
	return mu_ext_tx_flush(to_mu_ext_tx(xmit));
}

static void mu_ext_xmit_cancel(struct mu_xmit *xmit, const struct mu_packet *packet)
{
	mu_ext_tx_undo(to_mu_ext_tx(xmit));
}

static void mu_ext_xmit_close(struct mu_xmit *xmit)
{
	mu_gso_close(&to_mu_ext_tx(xmit)->gso);
}

const struct mu_xmit_ops mu_ext_xmit = {
	.selective = true,
	.open = mu_ext_xmit_open,
	.reserve = mu_ext_xmit_reserve,
	.commit = mu_ext_xmit_commit,
	.cancel = mu_ext_xmit_cancel,
	.close = mu_ext_xmit_close,
};
