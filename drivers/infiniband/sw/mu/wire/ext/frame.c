// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building and parsing the headers of the fragments in which frames carry RC packets. */
#include "wire/ext/frame.h"

/* Writes the mu_fragment_size() bytes of headers for @packet, all but the offset and length. */
void mu_fragment_write(struct mu_fragment *fragment, const struct mu_packet *packet)
{
	memset(fragment, 0, MU_FRAGMENT_MAX_HEADERS);
	mu_packet_write(fragment->bth, packet);
}

static bool mu_fragment_is_valid(const struct mu_fragment *fragment, const struct mu_packet *packet)
{
	u32 offset = mu_fragment_offset(fragment);

	if (packet->flags & MU_PACKET_PAYLOAD)
		return offset + packet->len <= MU_PACKET_MAX &&
		       (mu_fragment_is_last(fragment) ||
			(packet->len && IS_ALIGNED(packet->len, MU_FRAGMENT_ALIGN)));
	if (offset || !mu_fragment_is_last(fragment) || packet->flags & MU_PACKET_CNP)
		return false;
	if (packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE)
		return packet->len <= MU_MAX_SACKS * sizeof(struct mu_sack_block) &&
		       IS_ALIGNED(packet->len, sizeof(struct mu_sack_block));
	return !packet->len;
}

/* Parses mu_fragment_size() bytes, as a whole @packet. Return: why to drop it, or 0. */
enum mu_reason mu_fragment_read(struct mu_packet *packet, const struct mu_fragment *fragment)
{
	enum mu_reason reason = mu_packet_read_headers(packet, fragment->bth, ntohs(fragment->len));

	return reason ?: mu_fragment_is_valid(fragment, packet) ? MU_REASON_NONE :
								  MU_REASON_MALFORMED;
}
