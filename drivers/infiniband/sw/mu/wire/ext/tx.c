// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "diag/report.h"
#include "trace.h"
#include "wire/ext/tx.h"
#include "wire/roce/source.h"

static struct mu_track *mu_framer_pick(const struct mu_qp *qp, struct mu_peer *peer,
				       unsigned int index, bool or_other)
{
	if (index < MU_MAX_TRACKS && mu_track_payload(&peer->tracks[index], qp))
		return &peer->tracks[index];

	for (index = 0; or_other && index < MU_MAX_TRACKS; index++) {
		struct mu_track *track = &peer->tracks[(peer->quickest + index) % MU_MAX_TRACKS];

		if (mu_track_payload(track, qp))
			return track;
	}
	return NULL;
}

/* Return: whether the track @index, or with @or_other any, is up and has a route. */
bool mu_framer_open(struct mu_framer *framer, struct mu_qp *qp, struct mu_peer *peer,
		    unsigned int index, bool or_other)
{
	struct mu_track_ends ends;

	spin_lock(&peer->lock);
	framer->track = mu_framer_pick(qp, peer, index, or_other);
	if (framer->track) {
		ends = framer->track->ends;
		framer->max_payload = mu_track_payload(framer->track, qp);
		framer->header = (struct mu_frame_header){
			.version = MU_FRAME_VERSION,
			.kind = MU_FRAME_PACKET,
			.path_mtu = qp->attrs.path_mtu,
			.token = peer->token,
		};
	}
	spin_unlock(&peer->lock);

	framer->qp = qp;
	return framer->track && mu_track_route(peer, &ends, &qp->attrs.av, &framer->train);
}

/* Appends @packet, which fits, and lists in @room where its payload goes. */
bool mu_framer_add(struct mu_framer *framer, struct mu_packet *packet, struct mu_seg *room)
{
	struct mu_qp *qp = framer->qp;
	void *frame = mu_train_add(&framer->train, mu_frame_header_size(packet->opcode),
				   packet->len, room);

	if (unlikely(!frame))
		return false;

	packet->dest_qpn = qp->attrs.dest_qpn;
	mu_frame_write(frame, &framer->header, packet);
	mu_source_name_frame(frame, qp->ibqp.qp_num);
	trace_mu_packet_out(qp->ibqp.device, packet->opcode, packet->dest_qpn,
			    packet->psn & MU_PSN_MASK, packet->len);
	return true;
}

/* The same, for a packet whose payload is in @payload. */
bool mu_framer_copy(struct mu_framer *framer, struct mu_packet *packet, struct mu_seg *payload)
{
	struct mu_seg room[MU_TRAIN_SEGS];

	if (!mu_framer_add(framer, packet, room))
		return false;
	if (packet->len)
		mu_copy(room, payload, packet->len, false);
	return true;
}

/* Return: why our own host dropped the train, which is recorded; or 0. */
enum mu_reason mu_framer_send(struct mu_framer *framer)
{
	u32 bytes = mu_train_bytes(&framer->train), frames = framer->train.frames;
	enum mu_reason reason = mu_train_send(&framer->train);
	struct mu_qp *qp = framer->qp;

	if (unlikely(reason)) {
		mu_report_unsent(qp, reason, qp->attrs.av.dgid, qp->attrs.dest_qpn);
		return reason;
	}

	mu_count(qp->dev, MU_COUNT_SENT_PACKETS, frames);
	mu_count(qp->dev, MU_COUNT_EXTENDED_PACKETS, frames);
	atomic64_add(frames, &framer->track->sent_packets);
	atomic64_add(bytes, &framer->track->sent_bytes);
	return MU_REASON_NONE;
}
