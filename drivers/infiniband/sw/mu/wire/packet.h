/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The InfiniBand transport headers: the BTH and the extension headers that follow it. */
#ifndef MU_WIRE_PACKET_H
#define MU_WIRE_PACKET_H

#include <rdma/ib_pack.h>

#include "core/qp.h"

/* The longest headers are a BTH, an XRCETH and an AtomicETH. */
#define MU_MAX_HEADERS		(IB_BTH_BYTES + IB_EXT_XRC_BYTES + IB_EXT_ATOMICETH_BYTES)
#define MU_MAX_PAYLOAD		4096
/* The offset of the BTH byte that has FECN, BECN and reserved bits. The ICRC excludes it. */
#define MU_BTH_VARIANT		4
/* A packet's cost against a guard section's budget, in addition to its payload. */
#define MU_PACKET_COST		SZ_1K

/* The top bits of an AETH's syndrome give its kind, and the rest a code. */
#define MU_SYNDROME_KIND	GENMASK(7, 5)
#define MU_SYNDROME_CODE	GENMASK(4, 0)
#define MU_SYNDROME_ACK		0x00
#define MU_SYNDROME_RNR		0x20
#define MU_SYNDROME_NAK		0x60

/* The credit count of an ACK from a responder that has no end-to-end flow control. */
#define MU_NO_CREDITS		0x1f
/* An ACK with a credit count of 0: the responder is there, but waits for a page fault. */
#define MU_SYNDROME_PAUSED	MU_SYNDROME_ACK
/*
 * rxe takes an old ACK amid READ responses for the READ's end. So the standard wire sends that ACK
 * as an empty READ response, with a PSN so much lower that other requesters discard it.
 */
#define MU_PAUSED_PSN_BIAS	0x400000
/* A paused responder repeats that ACK at this interval, in jiffies. */
#define MU_PAUSE_NOTICE		(HZ / 32)

/* The top bits of a BTH opcode give the service. XRC's opcodes are otherwise RC's. */
#define MU_SERVICE		GENMASK(7, 5)
#define MU_SERVICE_XRC		0xa0

/* A congestion notification packet has 16 reserved bytes after its BTH. */
#define MU_OPCODE_CNP		0x81
#define MU_CNP_BYTES		16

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

	/* The extension headers, in the order in which they follow the BTH. */
	MU_PACKET_DETH		= BIT(4),
	MU_PACKET_RETH		= BIT(5),
	MU_PACKET_ATOMIC_ETH	= BIT(6),
	MU_PACKET_AETH		= BIT(7),
	MU_PACKET_ATOMIC_ACK	= BIT(8),
	MU_PACKET_IMM		= BIT(9),
	MU_PACKET_IETH		= BIT(10),
	MU_PACKET_WORD		= BIT(11),	/* an atomic write's payload */

	MU_PACKET_CNP		= BIT(12),

	/* A packet that is longer than its sender's path MTU, which differs from this QP's. */
	MU_PACKET_BAD_MTU	= BIT(13),
	/* These two come first among the extension headers. */
	MU_PACKET_XRCETH	= BIT(14),
	MU_PACKET_FETH		= BIT(15),
};

/* The parsed headers. A field is meaningless if the opcode does not have its header. */
struct mu_packet {
	struct mu_request request;
	u64 original;		/* the value that an atomic found at the target */
	u32 dest_qpn;
	u32 psn;
	u32 msn;
	u32 qkey;
	u32 src_qpn;		/* from the DETH; on a received RC or UC packet, 0 if unknown */
	u32 len;		/* payload length, without padding */
	u32 psns;		/* PSNs consumed; on receive, 1 until the QP is known */
	u16 flags;
	u8 opcode;		/* BTH opcode; if @xrc, that of RC */
	bool xrc;
	u8 syndrome;
	bool ack_request;
	bool rxe_icrc;		/* a FLUSH to send with the ICRC that rxe computes */
};

/* Return: how far @psn is ahead of @base, modulo 2^24. It is negative if @psn is behind. */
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

/* Return: true if the packet's opcode belongs to the QP's service type and, on XRC, its role. */
static inline bool mu_packet_suits(const struct mu_packet *packet, const struct mu_qp *qp)
{
	u8 service = packet->opcode & MU_SERVICE;

	if (unlikely(packet->flags & MU_PACKET_CNP))
		return !mu_qp_is_datagram(qp);
	if (unlikely(packet->xrc || mu_qp_is_xrc(qp)))
		return packet->xrc && qp->ibqp.qp_type == (packet->flags & MU_PACKET_RESPONSE ?
							   IB_QPT_XRC_INI : IB_QPT_XRC_TGT);
	if (mu_qp_is_reliable(qp))
		return service == IB_OPCODE_RC;
	return service == (mu_qp_is_datagram(qp) ? IB_OPCODE_UD : IB_OPCODE_UC);
}

/* Return: the opcode that is in the packet's BTH. */
static inline u8 mu_packet_bth_opcode(const struct mu_packet *packet)
{
	return packet->opcode | (packet->xrc ? MU_SERVICE_XRC : 0);
}

/* Fills in what a packet takes from the @qp that sends it. */
static inline void mu_packet_address(struct mu_packet *packet, const struct mu_qp *qp, u32 dest_qpn)
{
	packet->dest_qpn = dest_qpn;
	packet->xrc = mu_qp_is_xrc(qp) && packet->opcode != MU_OPCODE_CNP;
}

void mu_packet_init(struct mu_packet *packet, const struct mu_request *request, u32 psn,
		    bool first, bool last);
void mu_packet_slice(struct mu_packet *packet, u32 skipped, u32 len, bool has_end);
size_t mu_packet_header_size(u8 opcode);
void mu_packet_write(void *to, const struct mu_packet *packet);
void mu_packet_set_ackreq(void *bth);
bool mu_packet_repeats(struct mu_packet *packet, const void *bth);
enum mu_reason mu_packet_read_headers(struct mu_packet *packet, const void *from, u32 len);
enum mu_reason mu_packet_read(struct mu_packet *packet, const void *from, size_t size);

#endif /* MU_WIRE_PACKET_H */
