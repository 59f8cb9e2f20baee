// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Builds and parses the InfiniBand transport headers, which both wires use. */
#include <linux/bitfield.h>
#include <rdma/ib_mad.h>

#include "compat.h"
#include "wire/packet.h"

/* The BTH, as three big-endian words. */
#define BTH0_OPCODE	GENMASK(31, 24)
#define BTH0_SOLICITED	BIT(23)
#define BTH0_MIGRATED	BIT(22)
#define BTH0_PAD	GENMASK(21, 20)
#define BTH0_VERSION	GENMASK(19, 16)
#define BTH1_BECN	BIT(30)
#define BTH2_ACK_REQUEST BIT(31)

#define AETH_SYNDROME	GENMASK(31, 24)
#define FETH_TYPE	GENMASK(3, 0)
#define FETH_LEVEL	GENMASK(5, 4)
#define LOW_24		GENMASK(23, 0)

/* The default P_Key without its full-membership bit. */
#define MU_PKEY_BASE	0x7fff

#define FIRST		(MU_PACKET_FIRST | MU_PACKET_PAYLOAD)
#define MIDDLE		MU_PACKET_PAYLOAD
#define LAST		(MU_PACKET_LAST | MU_PACKET_PAYLOAD)
#define ONLY		(FIRST | LAST)
#define BARE		(MU_PACKET_FIRST | MU_PACKET_LAST)
#define RESPONSE	(MU_PACKET_RESPONSE | MU_PACKET_AETH)

/* RC and UC have the same SENDs and WRITEs. */
#define CONNECTED(name, ...)			\
	[IB_OPCODE_RC_##name] = { __VA_ARGS__ },	\
	[IB_OPCODE_UC_##name] = { __VA_ARGS__ }

/* The headers and the operation of each BTH opcode. An unsupported opcode has no flags. */
static const struct {
	u16 flags;
	u8 op;
} mu_opcodes[U8_MAX + 1] = {
	CONNECTED(SEND_FIRST, FIRST, MU_OP_SEND),
	CONNECTED(SEND_MIDDLE, MIDDLE, MU_OP_SEND),
	CONNECTED(SEND_LAST, LAST, MU_OP_SEND),
	CONNECTED(SEND_LAST_WITH_IMMEDIATE, LAST | MU_PACKET_IMM, MU_OP_SEND_IMM),
	CONNECTED(SEND_ONLY, ONLY, MU_OP_SEND),
	CONNECTED(SEND_ONLY_WITH_IMMEDIATE, ONLY | MU_PACKET_IMM, MU_OP_SEND_IMM),

	CONNECTED(RDMA_WRITE_FIRST, FIRST | MU_PACKET_RETH, MU_OP_WRITE),
	CONNECTED(RDMA_WRITE_MIDDLE, MIDDLE, MU_OP_WRITE),
	CONNECTED(RDMA_WRITE_LAST, LAST, MU_OP_WRITE),
	CONNECTED(RDMA_WRITE_LAST_WITH_IMMEDIATE, LAST | MU_PACKET_IMM, MU_OP_WRITE_IMM),
	CONNECTED(RDMA_WRITE_ONLY, ONLY | MU_PACKET_RETH, MU_OP_WRITE),
	CONNECTED(RDMA_WRITE_ONLY_WITH_IMMEDIATE, ONLY | MU_PACKET_RETH | MU_PACKET_IMM,
		  MU_OP_WRITE_IMM),

	[IB_OPCODE_RC_SEND_LAST_WITH_INVALIDATE] = { LAST | MU_PACKET_IETH, MU_OP_SEND_INV },
	[IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE] = { ONLY | MU_PACKET_IETH, MU_OP_SEND_INV },

	[IB_OPCODE_RC_RDMA_READ_REQUEST] = { BARE | MU_PACKET_RETH, MU_OP_READ },
	[IB_OPCODE_RC_COMPARE_SWAP] = { BARE | MU_PACKET_ATOMIC_ETH, MU_OP_CMP_SWAP },
	[IB_OPCODE_RC_FETCH_ADD] = { BARE | MU_PACKET_ATOMIC_ETH, MU_OP_FETCH_ADD },
	[IB_OPCODE_RC_FLUSH] = { BARE | MU_PACKET_FETH | MU_PACKET_RETH, MU_OP_FLUSH },
	[IB_OPCODE_RC_ATOMIC_WRITE] = {
		BARE | MU_PACKET_RETH | MU_PACKET_WORD, MU_OP_ATOMIC_WRITE },

	[IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST] = { FIRST | RESPONSE },
	[IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE] = { MIDDLE | MU_PACKET_RESPONSE },
	[IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST] = { LAST | RESPONSE },
	[IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY] = { ONLY | RESPONSE },
	[IB_OPCODE_RC_ACKNOWLEDGE] = { BARE | RESPONSE },
	[IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE] = { BARE | RESPONSE | MU_PACKET_ATOMIC_ACK },

	[IB_OPCODE_UD_SEND_ONLY] = { ONLY | MU_PACKET_DETH, MU_OP_SEND },
	[IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE] = {
		ONLY | MU_PACKET_DETH | MU_PACKET_IMM, MU_OP_SEND_IMM },

	[MU_OPCODE_CNP] = { MU_PACKET_CNP },
};

/* Return: the enum mu_packet_flags of any BTH @opcode. */
static u16 mu_opcode_flags(u8 opcode)
{
	u16 flags;

	if (likely((opcode & MU_SERVICE) != MU_SERVICE_XRC))
		return mu_opcodes[opcode].flags;
	flags = mu_opcodes[opcode & ~MU_SERVICE].flags;
	return flags && !(flags & MU_PACKET_RESPONSE) ? flags | MU_PACKET_XRCETH : flags;
}

/* Return: the RC opcode for a packet of the operation @op. */
static u8 mu_packet_opcode(u8 op, bool first, bool last)
{
	/* A WRITE's six opcodes come in the same order as a SEND's. */
	u8 base = op == MU_OP_WRITE || op == MU_OP_WRITE_IMM ? IB_OPCODE_RC_RDMA_WRITE_FIRST :
							       IB_OPCODE_RC_SEND_FIRST;

	if (op == MU_OP_READ)
		return IB_OPCODE_RC_RDMA_READ_REQUEST;
	if (op == MU_OP_CMP_SWAP)
		return IB_OPCODE_RC_COMPARE_SWAP;
	if (op == MU_OP_FETCH_ADD)
		return IB_OPCODE_RC_FETCH_ADD;
	if (op == MU_OP_ATOMIC_WRITE)
		return IB_OPCODE_RC_ATOMIC_WRITE;

	if (op == MU_OP_FLUSH)
		return IB_OPCODE_RC_FLUSH;
	if (!last)
		return base + (first ? IB_OPCODE_SEND_FIRST : IB_OPCODE_SEND_MIDDLE);
	if (op == MU_OP_SEND_INV)
		return first ? IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE :
			       IB_OPCODE_RC_SEND_LAST_WITH_INVALIDATE;
	return base + (first ? IB_OPCODE_SEND_ONLY : IB_OPCODE_SEND_LAST) +
	       (op == MU_OP_SEND_IMM || op == MU_OP_WRITE_IMM);
}

/* Initializes a packet of @request, with an RC opcode and no payload yet. */
void mu_packet_init(struct mu_packet *packet, const struct mu_request *request, u32 psn,
		    bool first, bool last)
{
	*packet = (struct mu_packet){
		.request = *request,
		.opcode = mu_packet_opcode(request->opcode, first, last),
		.psn = psn,
	};
	if (request->opcode == MU_OP_READ)
		packet->request.partial = !last;
	else
		packet->request.solicited &= last;
}

/* Reduces a received packet to the @len bytes that follow its first @skipped PSNs. */
void mu_packet_slice(struct mu_packet *packet, u32 skipped, u32 len, bool has_end)
{
	struct mu_request *request = &packet->request;

	packet->len = len;
	if (!(packet->flags & MU_PACKET_RETH))
		request->length = len;
	if (skipped) {
		packet->psn = (packet->psn + skipped) & MU_PSN_MASK;
		packet->flags &= ~MU_PACKET_FIRST;
	}
	if (has_end)
		return;

	/* Immediate data, an invalidation and the solicited event belong to the message's end. */
	packet->flags &= ~MU_PACKET_LAST;
	packet->ack_request = false;
	request->solicited = false;
	request->opcode = mu_op_in(request->opcode, MU_OPS_SEND) ? MU_OP_SEND : MU_OP_WRITE;
}

size_t mu_packet_header_size(u8 opcode)
{
	u16 flags = mu_opcode_flags(opcode);

	return IB_BTH_BYTES +
	       (flags & MU_PACKET_CNP ? MU_CNP_BYTES : 0) +
	       (flags & MU_PACKET_XRCETH ? IB_EXT_XRC_BYTES : 0) +
	       (flags & MU_PACKET_FETH ? sizeof(u32) : 0) +
	       (flags & MU_PACKET_DETH ? IB_DETH_BYTES : 0) +
	       (flags & MU_PACKET_RETH ? sizeof(u64) + 2 * sizeof(u32) : 0) +
	       (flags & MU_PACKET_ATOMIC_ETH ? IB_EXT_ATOMICETH_BYTES : 0) +
	       (flags & MU_PACKET_AETH ? sizeof(u32) : 0) +
	       (flags & (MU_PACKET_ATOMIC_ACK | MU_PACKET_WORD) ? sizeof(u64) : 0) +
	       (flags & (MU_PACKET_IMM | MU_PACKET_IETH) ? sizeof(u32) : 0);
}

static void put32(void **to, u32 value)
{
	put_unaligned_be32(value, *to);
	*to += sizeof(value);
}

static void put64(void **to, u64 value)
{
	put_unaligned_be64(value, *to);
	*to += sizeof(value);
}

static u32 get32(const void **from)
{
	*from += sizeof(u32);
	return get_unaligned_be32(*from - sizeof(u32));
}

static u64 get64(const void **from)
{
	*from += sizeof(u64);
	return get_unaligned_be64(*from - sizeof(u64));
}

/* Writes the headers of @packet, which take mu_packet_header_size() bytes. */
void mu_packet_write(void *to, const struct mu_packet *packet)
{
	const struct mu_request *request = &packet->request;
	u8 opcode = mu_packet_bth_opcode(packet);
	u16 flags = mu_opcode_flags(opcode);
	bool swaps = packet->opcode == IB_OPCODE_RC_COMPARE_SWAP;

	put32(&to, FIELD_PREP(BTH0_OPCODE, opcode) | BTH0_MIGRATED |
		   (request->solicited ? BTH0_SOLICITED : 0) |
		   FIELD_PREP(BTH0_PAD, -packet->len & 3) | IB_DEFAULT_PKEY_FULL);
	put32(&to, (packet->dest_qpn & LOW_24) | (flags & MU_PACKET_CNP ? BTH1_BECN : 0));
	put32(&to, (packet->psn & LOW_24) | (packet->ack_request ? BTH2_ACK_REQUEST : 0));

	if (unlikely(flags & MU_PACKET_CNP))
		memset(to, 0, MU_CNP_BYTES);
	if (unlikely(flags & MU_PACKET_XRCETH))
		put32(&to, request->srqn);
	if (unlikely(flags & MU_PACKET_FETH))
		put32(&to, FIELD_PREP(FETH_TYPE, request->flush.type) |
			   FIELD_PREP(FETH_LEVEL, request->flush.level));
	if (flags & MU_PACKET_DETH) {
		put32(&to, packet->qkey);
		put32(&to, packet->src_qpn);
	}
	if (flags & (MU_PACKET_RETH | MU_PACKET_ATOMIC_ETH)) {
		put64(&to, request->addr);
		put32(&to, request->rkey);
	}
	if (flags & MU_PACKET_RETH)
		put32(&to, flags & MU_PACKET_FETH ? request->flush_length : request->length);
	if (flags & MU_PACKET_ATOMIC_ETH) {
		put64(&to, swaps ? request->swap : request->compare_add);
		put64(&to, swaps ? request->compare_add : 0);
	}
	if (flags & MU_PACKET_AETH)
		put32(&to, FIELD_PREP(AETH_SYNDROME, packet->syndrome) | (packet->msn & LOW_24));
	if (flags & MU_PACKET_ATOMIC_ACK)
		put64(&to, packet->original);
	if (flags & MU_PACKET_IMM)
		put32(&to, be32_to_cpu(request->imm));
	if (flags & MU_PACKET_IETH)
		put32(&to, request->invalidate_key);
	if (flags & MU_PACKET_WORD)
		put_unaligned(request->swap, (u64 *)to);
}

/* Sets AckReq in a BTH that is already written. */
void mu_packet_set_ackreq(void *bth)
{
	void *word = bth + 2 * sizeof(u32);

	put_unaligned_be32(get_unaligned_be32(word) | BTH2_ACK_REQUEST, word);
}

/* Return: whether @bth has the opcode, QP and PSN of @packet, which then takes its AckReq. */
bool mu_packet_repeats(struct mu_packet *packet, const void *bth)
{
	u32 bth0 = get32(&bth), bth1 = get32(&bth), bth2 = get32(&bth);

	if (FIELD_GET(BTH0_OPCODE, bth0) != mu_packet_bth_opcode(packet) ||
	    (bth1 & LOW_24) != packet->dest_qpn || (bth2 & LOW_24) != packet->psn)
		return false;
	packet->ack_request |= !!(bth2 & BTH2_ACK_REQUEST);
	return true;
}

static void mu_packet_read_extensions(struct mu_packet *packet, const void *from)
{
	struct mu_request *request = &packet->request;
	u16 flags = packet->flags;

	request->length = packet->len;
	if (unlikely(flags & MU_PACKET_XRCETH))
		request->srqn = get32(&from) & LOW_24;
	if (unlikely(flags & MU_PACKET_FETH)) {
		u32 feth = get32(&from);

		request->flush.type = FIELD_GET(FETH_TYPE, feth);
		request->flush.level = FIELD_GET(FETH_LEVEL, feth);
	}
	if (flags & MU_PACKET_DETH) {
		packet->qkey = get32(&from);
		packet->src_qpn = get32(&from) & LOW_24;
	}
	if (flags & (MU_PACKET_RETH | MU_PACKET_ATOMIC_ETH)) {
		request->addr = get64(&from);
		request->rkey = get32(&from);
	}
	if (unlikely(flags & MU_PACKET_FETH))
		request->flush_length = get32(&from);
	else if (flags & MU_PACKET_RETH)
		request->length = get32(&from);
	if (flags & MU_PACKET_ATOMIC_ETH) {
		request->length = sizeof(u64);
		request->swap = get64(&from);
		request->compare_add = request->opcode == MU_OP_CMP_SWAP ? get64(&from) :
									   request->swap;
	}
	if (flags & MU_PACKET_AETH) {
		packet->msn = get32(&from);
		packet->syndrome = FIELD_GET(AETH_SYNDROME, packet->msn);
	}
	if (flags & MU_PACKET_ATOMIC_ACK)
		packet->original = get64(&from);
	if (flags & MU_PACKET_IMM)
		request->imm = cpu_to_be32(get32(&from));
	if (flags & MU_PACKET_IETH)
		request->invalidate_key = get32(&from);
	if (flags & MU_PACKET_WORD)
		request->swap = get_unaligned((const u64 *)from);
}

/* Parses the headers of a packet with @len bytes of payload. Return: why to drop it, or 0. */
enum mu_reason mu_packet_read_headers(struct mu_packet *packet, const void *from, u32 len)
{
	u32 bth0 = get32(&from), bth2;

	*packet = (struct mu_packet){
		.opcode = FIELD_GET(BTH0_OPCODE, bth0),
		.dest_qpn = get32(&from) & LOW_24,
		.len = len,
		.psns = 1,
	};
	bth2 = get32(&from);
	packet->psn = bth2 & LOW_24;
	packet->ack_request = bth2 & BTH2_ACK_REQUEST;
	packet->flags = mu_opcode_flags(packet->opcode);
	packet->xrc = (packet->opcode & MU_SERVICE) == MU_SERVICE_XRC;
	if (unlikely(packet->xrc))
		packet->opcode &= ~MU_SERVICE;
	packet->request.opcode = mu_opcodes[packet->opcode].op;
	packet->request.solicited = bth0 & BTH0_SOLICITED;

	if (!packet->flags || bth0 & BTH0_VERSION)
		return MU_REASON_MALFORMED;
	if ((bth0 & MU_PKEY_BASE) != MU_PKEY_BASE)
		return MU_REASON_PKEY;

	mu_packet_read_extensions(packet, from);
	if (unlikely(packet->flags & MU_PACKET_FETH) && !mu_flush_is_valid(packet->request.flush))
		return MU_REASON_MALFORMED;
	return MU_REASON_NONE;
}

/*
 * Checks and parses a RoCEv2 packet whose UDP payload has @size bytes. No more than MU_MAX_HEADERS
 * of those are read at @from. Return: why to drop the packet, or 0.
 */
enum mu_reason mu_packet_read(struct mu_packet *packet, const void *from, size_t size)
{
	size_t overhead;
	u8 opcode;
	u32 bth0;

	if (size < IB_BTH_BYTES + IB_ICRC_BYTES || !IS_ALIGNED(size, 4))
		return MU_REASON_MALFORMED;

	bth0 = get_unaligned_be32(from);
	opcode = FIELD_GET(BTH0_OPCODE, bth0);
	overhead = mu_packet_header_size(opcode) + FIELD_GET(BTH0_PAD, bth0) + IB_ICRC_BYTES;
	if (size < overhead ||
	    size - overhead > (mu_opcode_flags(opcode) & MU_PACKET_PAYLOAD ? MU_MAX_PAYLOAD : 0))
		return MU_REASON_MALFORMED;
	return mu_packet_read_headers(packet, from, size - overhead);
}
