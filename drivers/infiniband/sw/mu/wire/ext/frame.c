// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "wire/ext/frame.h"

/* Writes mu_frame_header_size() bytes. */
void mu_frame_write(void *to, const struct mu_frame_header *header, const struct mu_packet *packet)
{
	memcpy(to, header, sizeof(*header));
	memset(to + sizeof(*header), 0, MU_FRAME_TRANSPORT);
	mu_packet_write(to + sizeof(*header), packet);
}

static bool mu_frame_payload_suits(const struct mu_packet *packet)
{
	if (packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE)
		return packet->len <= MU_MAX_SACKS * sizeof(struct mu_sack) &&
		       IS_ALIGNED(packet->len, sizeof(struct mu_sack));
	return packet->len <= (packet->flags & MU_PACKET_PAYLOAD ? MU_FRAME_MAX_PAYLOAD : 0);
}

/**
 * mu_frame_read() - parse and check the transport headers of a frame
 * @packet: the result
 * @from: the frame; MU_FRAME_MAX_HEADERS bytes can be read, or @size if it is less
 * @size: of the frame
 *
 * Return: why the frame is to be dropped, or MU_REASON_NONE.
 */
enum mu_reason mu_frame_read(struct mu_packet *packet, const void *from, size_t size)
{
	const u8 *bth = from + sizeof(struct mu_frame_header);

	if (size < MU_FRAME_HEADERS || size < mu_frame_header_size(*bth))
		return MU_REASON_MALFORMED;
	return mu_packet_read_headers(packet, bth, size - mu_frame_header_size(*bth)) ?:
	       mu_frame_payload_suits(packet) ? MU_REASON_NONE : MU_REASON_MALFORMED;
}
