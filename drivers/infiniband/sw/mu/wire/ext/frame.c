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
void mu_frame_write(void *to, const struct mu_frame_header *header, const struct mu_packet *packet)
{
	memcpy(to, header, sizeof(*header));
	memset(to + sizeof(*header), 0, MU_FRAME_TRANSPORT);
	mu_packet_write(to + sizeof(*header), packet);
}

static bool mu_frame_payload_valid(const struct mu_packet *packet)
{
	if (packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE)
		return packet->len <= MU_MAX_SACKS * sizeof(struct mu_sack_block) &&
		       IS_ALIGNED(packet->len, sizeof(struct mu_sack_block));
	return packet->len <= (packet->flags & MU_PACKET_PAYLOAD ? MU_FRAME_MAX_PAYLOAD : 0);
}

/*
 * Parses and checks a frame of @size bytes, reading at most MU_FRAME_MAX_HEADERS of them.
 * Return: why the frame must be dropped, or MU_REASON_NONE.
 */
enum mu_reason mu_frame_read(struct mu_packet *packet, const void *from, size_t size)
{
	const u8 *bth = from + sizeof(struct mu_frame_header);

	if (size < MU_FRAME_HEADERS || size < mu_frame_header_size(*bth))
		return MU_REASON_MALFORMED;
	return mu_packet_read_headers(packet, bth, size - mu_frame_header_size(*bth)) ?:
	       mu_frame_payload_valid(packet) ? MU_REASON_NONE : MU_REASON_MALFORMED;
}

void mu_frame_set_src_qpn(void *frame, u32 qpn)
{
	u8 *bytes = frame, *bth = bytes + sizeof(struct mu_frame_header);

	bytes[MU_FRAME_ACKED_TOP] = FIELD_GET(MU_QPN_IN_ACKED, qpn);
	bth[MU_BTH_VARIANT] = FIELD_GET(MU_QPN_IN_VARIANT, qpn);
	bth[MU_BTH_ACK] |= FIELD_GET(MU_QPN_IN_ACK, qpn);
}

u32 mu_frame_src_qpn(const void *frame)
{
	const u8 *bytes = frame, *bth = bytes + sizeof(struct mu_frame_header);

	return FIELD_PREP(MU_QPN_IN_ACKED, bytes[MU_FRAME_ACKED_TOP]) |
	       FIELD_PREP(MU_QPN_IN_VARIANT, bth[MU_BTH_VARIANT]) |
	       FIELD_PREP(MU_QPN_IN_ACK, bth[MU_BTH_ACK] & MU_BTH_ACK_RESERVED);
}
