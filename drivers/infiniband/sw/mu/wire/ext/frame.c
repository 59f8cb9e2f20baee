// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building and parsing the headers of a frame that carries an RC packet. */
#include <linux/bitfield.h>

#include "wire/ext/frame.h"

/* AckReq is the top bit of this byte of the BTH, and the rest is reserved. */
#define MU_BTH_ACK		8
/* A frame carries its source QPN in two bytes of the BTH and in the top byte of "acked". */
#define MU_QPN_IN_VARIANT	GENMASK(7, 0)
#define MU_QPN_IN_ACKED		GENMASK(15, 8)
#define MU_QPN_IN_ACK		GENMASK(22, 16)
#define MU_BTH_ACK_RESERVED	GENMASK(6, 0)
#define MU_FRAME_ACKED_TOP	offsetof(struct mu_frame_header, acked)

/* Writes mu_frame_header_size() bytes. */
void mu_frame_write(u8 *frame, const struct mu_frame_header *header, const struct mu_packet *packet,
		    u32 src_qpn)
{
	u8 *bth = frame + sizeof(*header);

	memcpy(frame, header, sizeof(*header));
	memset(bth, 0, MU_FRAME_TRANSPORT);
	mu_packet_write(bth, packet);
	frame[MU_FRAME_ACKED_TOP] = FIELD_GET(MU_QPN_IN_ACKED, src_qpn);
	bth[MU_BTH_VARIANT] = FIELD_GET(MU_QPN_IN_VARIANT, src_qpn);
	bth[MU_BTH_ACK] |= FIELD_GET(MU_QPN_IN_ACK, src_qpn);
}

static bool mu_frame_payload_valid(const struct mu_packet *packet)
{
	if (packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE)
		return packet->len <= MU_MAX_SACKS * sizeof(struct mu_sack_block) &&
		       IS_ALIGNED(packet->len, sizeof(struct mu_sack_block));
	return packet->len <= (packet->flags & MU_PACKET_PAYLOAD ? MU_FRAME_MAX_PAYLOAD : 0);
}

/* Reads at most MU_FRAME_MAX_HEADERS bytes of a frame of @size. Return: why to drop it, or 0. */
enum mu_reason mu_frame_read(struct mu_packet *packet, const void *from, size_t size)
{
	const u8 *frame = from, *bth = frame + sizeof(struct mu_frame_header);
	enum mu_reason reason;

	if (size < MU_FRAME_HEADERS || size < mu_frame_header_size(*bth))
		return MU_REASON_MALFORMED;

	reason = mu_packet_read_headers(packet, bth, size - mu_frame_header_size(*bth));
	packet->src_qpn = FIELD_PREP(MU_QPN_IN_ACKED, frame[MU_FRAME_ACKED_TOP]) |
			  FIELD_PREP(MU_QPN_IN_VARIANT, bth[MU_BTH_VARIANT]) |
			  FIELD_PREP(MU_QPN_IN_ACK, bth[MU_BTH_ACK] & MU_BTH_ACK_RESERVED);
	return reason ?: mu_frame_payload_valid(packet) ? MU_REASON_NONE : MU_REASON_MALFORMED;
}
