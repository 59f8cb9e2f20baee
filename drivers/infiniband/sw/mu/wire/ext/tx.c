// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "diag/report.h"
#include "trace.h"
#include "wire/ext/tx.h"
#include "wire/roce/source.h"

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

/* Return: whether the track @index, or with @or_other any, is up and has a route. */
bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, struct mu_peer *peer,
		    unsigned int index, bool or_other)
{
	struct mu_path_ends ends;

	spin_lock(&peer->lock);
	tx->path = mu_ext_tx_pick(qp, peer, index, or_other);
	if (tx->path) {
		ends = tx->path->ends;
		tx->max_payload = mu_path_payload(tx->path, qp);
		tx->header = (struct mu_frame_header){
			.version = MU_FRAME_VERSION,
			.kind = MU_FRAME_PACKET,
			.path_mtu = qp->attrs.path_mtu,
			.token = peer->token,
		};
	}
	spin_unlock(&peer->lock);

	tx->qp = qp;
	return tx->path && mu_path_route(peer, &ends, &qp->attrs.av, &tx->gso);
}

/* Appends @packet, which fits, and lists in @room where its payload goes. */
bool mu_ext_tx_add(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *room)
{
	struct mu_qp *qp = tx->qp;
	void *frame = mu_gso_add(&tx->gso, mu_frame_header_size(packet->opcode),
				 packet->len, room);

	if (unlikely(!frame))
		return false;

	packet->dest_qpn = qp->attrs.dest_qpn;
	mu_frame_write(frame, &tx->header, packet);
	mu_source_name_frame(frame, qp->ibqp.qp_num);
	trace_mu_packet_out(qp->ibqp.device, packet->opcode, packet->dest_qpn,
			    packet->psn & MU_PSN_MASK, packet->len);
	return true;
}

/* The same, for a packet whose payload is in @payload. */
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload)
{
	struct mu_seg room[MU_GSO_SEGS];

	if (!mu_ext_tx_add(tx, packet, room))
		return false;
	if (packet->len)
		mu_copy(room, payload, packet->len, false);
	return true;
}

/* Return: why our own host dropped the train, which is recorded; or 0. */
enum mu_reason mu_ext_tx_send(struct mu_ext_tx *tx)
{
	u32 bytes = mu_gso_bytes(&tx->gso), frames = tx->gso.frames;
	enum mu_reason reason = mu_gso_send(&tx->gso);
	struct mu_qp *qp = tx->qp;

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
