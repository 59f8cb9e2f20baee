/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The extended wire's format, which Documentation/internals.rst specifies. */
#ifndef MU_WIRE_EXT_FRAME_H
#define MU_WIRE_EXT_FRAME_H

#include <rdma/mu-netlink.h>

#include "wire/packet.h"

/* Hellos keep their version, so that any two hosts can tell whether their packets agree. */
#define MU_HELLO_VERSION	1
#define MU_FRAME_VERSION	2

enum mu_frame_kind {
	MU_FRAME_HELLO = 1,
	MU_FRAME_PACKET,
};

enum mu_frame_flags {
	MU_FRAME_ECHO		= BIT(0),	/* the hello answers a path probe */
	MU_FRAME_ACKED		= BIT(1),	/* @acked is valid */
	MU_FRAME_DUPLICATE	= BIT(2),	/* in an ACK: a duplicate arrived (DSACK) */
	MU_FRAME_READY		= BIT(3),	/* in an ACK: a receive was posted after RNR NAKs */
};

struct mu_frame_header {
	u8 version;
	u8 kind;
	u8 flags;
	u8 path_mtu;	/* enum ib_mtu: the payload of one PSN */
	__be32 acked;	/* low 24 bits: the latest PSN that the sender's responder has processed */
	__be64 token;	/* the receiver's token */
} __packed;

/* A frame of kind MU_FRAME_PACKET has this header, and then fragments of one QP's packets. */
struct mu_packet_frame {
	struct mu_frame_header header;
	__be32 src_qpn;
	__be16 marks;	/* requests received with CE on this path, in MU_MARK_UNITs modulo 2^16 */
	__be16 reserved;
} __packed;

#define MU_MARK_UNIT		SZ_1K

/* Each fragment repeats its packet's transport headers. The headers and payload are aligned. */
struct mu_fragment {
	__be16 len;	/* of the payload */
	__be16 offset;	/* of the payload in the packet's, with the two flags below */
	u8 bth[];
} __packed;

#define MU_FRAGMENT_PRESENT	BIT(0)	/* otherwise the rest of the frame is padding */
#define MU_FRAGMENT_MORE	BIT(1)	/* the packet continues in the next frame */
#define MU_FRAGMENT_ALIGN	8

#define MU_FRAGMENT_MIN_HEADERS	(sizeof(struct mu_fragment) + IB_BTH_BYTES)
#define MU_FRAGMENT_MAX_HEADERS	48
static_assert(sizeof(struct mu_fragment) + MU_MAX_HEADERS <= MU_FRAGMENT_MAX_HEADERS);

/* The most headers that precede a payload: the frame's, the fragment's, and a WRITE's on XRC. */
#define MU_FRAME_HEADERS	64
#define MU_FRAME_MAX		9216
/* The longest payload of a packet. */
#define MU_PACKET_MAX		SZ_64K

/* An ACK's payload lists the PSNs in the reorder queue, relative to the expected PSN. */
struct mu_sack_block {
	__be16 first;
	__be16 count;
} __packed;

#define MU_MAX_SACKS		64

/* An address is zero if the rail has none, and the MTU is zero if the rail is down. */
struct mu_hello_rail {
	u8 ipv6[16];
	__be32 ipv4;
	u8 ipv6_prefix;
	u8 ipv4_prefix;
	__be16 mtu;
} __packed;

struct mu_hello {
	struct mu_frame_header header;
	__be64 token;		/* the sender's token */
	__be64 nonce;		/* an echo repeats @nonce, @stamp and @size */
	__be64 stamp;
	__be16 size;
	u8 packet_version;
	u8 reserved;
	__be32 generation;	/* increases when @rails changes */
	struct mu_hello_rail rails[MU_MAX_RAILS];
} __packed;

/* Return: the size of a fragment's headers, for the BTH's @opcode. */
static inline u32 mu_fragment_size(u8 opcode)
{
	return ALIGN(sizeof(struct mu_fragment) + mu_packet_header_size(opcode), MU_FRAGMENT_ALIGN);
}

static inline u32 mu_fragment_offset(const struct mu_fragment *fragment)
{
	return round_down(ntohs(fragment->offset), MU_FRAGMENT_ALIGN);
}

static inline bool mu_fragment_is_last(const struct mu_fragment *fragment)
{
	return !(fragment->offset & htons(MU_FRAGMENT_MORE));
}

void mu_fragment_write(struct mu_fragment *fragment, const struct mu_packet *packet);
enum mu_reason mu_fragment_read(struct mu_packet *packet, const struct mu_fragment *fragment);

#endif /* MU_WIRE_EXT_FRAME_H */
