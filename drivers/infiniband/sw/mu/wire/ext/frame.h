/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The extended wire's format, which Documentation/internals.rst specifies. */
#ifndef MU_WIRE_EXT_FRAME_H
#define MU_WIRE_EXT_FRAME_H

#include <rdma/mu-netlink.h>

#include "wire/packet.h"

#define MU_FRAME_VERSION	1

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

/* Transport headers are padded to this size, so that the frames of a GSO batch are equal. */
#define MU_FRAME_TRANSPORT	32
#define MU_FRAME_HEADERS	(sizeof(struct mu_frame_header) + MU_FRAME_TRANSPORT)
#define MU_FRAME_MAX_HEADERS	(sizeof(struct mu_frame_header) + MU_MAX_HEADERS)
#define MU_FRAME_MAX_PAYLOAD	8192
#define MU_FRAME_MAX		(MU_FRAME_HEADERS + MU_FRAME_MAX_PAYLOAD)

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
	u8 newest_version;
	u8 reserved;
	__be32 generation;	/* increases when @rails changes */
	struct mu_hello_rail rails[MU_MAX_RAILS];
} __packed;

static inline size_t mu_frame_header_size(u8 opcode)
{
	return sizeof(struct mu_frame_header) +
	       max_t(size_t, mu_packet_header_size(opcode), MU_FRAME_TRANSPORT);
}

void mu_frame_write(u8 *frame, const struct mu_frame_header *header, const struct mu_packet *packet,
		    u32 src_qpn);
enum mu_reason mu_frame_read(struct mu_packet *packet, const void *from, size_t size);

#endif /* MU_WIRE_EXT_FRAME_H */
