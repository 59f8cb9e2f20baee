/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RoCEv2's transport headers: from the BTH to the payload. */
#ifndef MU_WIRE_PACKET_H
#define MU_WIRE_PACKET_H

#include <rdma/ib_pack.h>

#include "core/qp.h"

/* A BTH and an AtomicETH. */
#define MU_MAX_HEADERS		(IB_BTH_BYTES + IB_EXT_ATOMICETH_BYTES)
#define MU_MAX_PAYLOAD		4096
/* This byte of the BTH has reserved bits, and the ICRC leaves it out. */
#define MU_BTH_VARIANT		4
/* What a packet counts for in a section, besides its payload. */
#define MU_PACKET_COST		SZ_1K

/* The top bits of an AETH's syndrome give its kind, and the rest a code. */
#define MU_SYNDROME_KIND	GENMASK(7, 5)
#define MU_SYNDROME_CODE	GENMASK(4, 0)
#define MU_SYNDROME_ACK		0x00
#define MU_SYNDROME_RNR		0x20
#define MU_SYNDROME_NAK		0x60

/* An ACK's code: we do not count credits. */
#define MU_NO_CREDITS		0x1f

enum mu_nak {
	MU_NAK_SEQUENCE,
	MU_NAK_INVALID,
	MU_NAK_ACCESS,
	MU_NAK_OPERATION,
};

enum mu_packet_flags {
	MU_PACKET_FIRST		= BIT(0),
	MU_PACKET_LAST		= BIT(1),
	MU_PACKET_PAYLOAD	= BIT(2),
	MU_PACKET_RESPONSE	= BIT(3),

	/* The headers behind the BTH, in their order. */
	MU_PACKET_DETH		= BIT(4),
	MU_PACKET_RETH		= BIT(5),
	MU_PACKET_ATOMIC_ETH	= BIT(6),
	MU_PACKET_AETH		= BIT(7),
	MU_PACKET_ATOMIC_ACK	= BIT(8),
	MU_PACKET_IMM		= BIT(9),
	MU_PACKET_IETH		= BIT(10),
	MU_PACKET_WORD		= BIT(11),	/* an atomic write's payload */

	/* A frame that, cut at its sender's path MTU, would not suit ours. */
	MU_PACKET_BAD_MTU	= BIT(12),
};

/* The headers' fields. Those of a header that the opcode lacks mean nothing. */
struct mu_packet {
	struct mu_request request;
	u64 original;		/* what an atomic found */
	u32 dest_qpn;
	u32 psn;
	u32 msn;
	u32 qkey;
	u32 src_qpn;		/* also of an RC or UC packet that has come and names it; or 0 */
	u32 len;		/* of the payload, without its padding */
	u32 psns;		/* how many it takes; 1 until it has reached its QP */
	u16 flags;
	u8 opcode;		/* the BTH's */
	u8 syndrome;
	bool ack_request;
};

/* How far @psn is ahead of @base; negative if it is behind. */
static inline int mu_psn_distance(u32 psn, u32 base)
{
	return sign_extend32(psn - base, 23);
}

static inline bool mu_packet_is_nak(const struct mu_packet *packet)
{
	return (packet->syndrome & MU_SYNDROME_KIND) != MU_SYNDROME_ACK;
}

static inline bool mu_packet_is_plain_ack(const struct mu_packet *packet)
{
	return packet->opcode == IB_OPCODE_RC_ACKNOWLEDGE && !mu_packet_is_nak(packet);
}

/* Whether the packet's opcode is one of @qp's kind of transport. */
static inline bool mu_packet_suits(const struct mu_packet *packet, const struct mu_qp *qp)
{
	u8 transport = packet->opcode & GENMASK(7, 5);

	if (mu_qp_is_reliable(qp))
		return transport == IB_OPCODE_RC;
	return transport == (mu_qp_is_datagram(qp) ? IB_OPCODE_UD : IB_OPCODE_UC);
}

void mu_packet_init(struct mu_packet *packet, const struct mu_request *request, u32 psn,
		    bool first, bool last);
size_t mu_packet_header_size(u8 opcode);
void mu_packet_write(void *to, const struct mu_packet *packet);
void mu_packet_set_ackreq(void *bth);
enum mu_reason mu_packet_read_headers(struct mu_packet *packet, const void *from, u32 len);
enum mu_reason mu_packet_read(struct mu_packet *packet, const void *from, size_t size);

#endif /* MU_WIRE_PACKET_H */
