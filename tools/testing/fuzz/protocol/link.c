// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The links between the two hosts: delay, rate, queue limit and loss. Every packet is recorded.
 * The headers are parsed here, by the IBA and the manual, and not by the driver's own code.
 */
#include <linux/unaligned.h>
#include <rdma/ib_pack.h>

#include "protocol.h"
#include "wire/conn.h"

#define MAX_PACKETS	200000
#define MAX_RULES	8

#define FRAME_HEADER	24
#define KIND_HELLO	1
#define FRAGMENT_HEADER	4
#define FRAGMENT_PRESENT	1
#define OPCODE_CNP	0x81
#define SERVICE_MASK	0xe0
#define SERVICE_XRC	0xa0

struct rule {
	const struct host *from;
	int psn;
	u32 times;
	bool lose;
	bool duplicate;
	s64 delay;
};

struct arrival {
	struct list_head node;
	ktime_t time;
	struct datagram *datagram;
};

/* Bytes that are charged to a socket until they have left the sender's qdisc. */
struct charge {
	struct list_head node;
	ktime_t time;
	struct sock *sk;
	u32 bytes;
};

struct link links[RAILS] = { { .mtu = 1500, .rtt = RTT }, { .rtt = RTT }, { .rtt = RTT } };
u32 loss_seed;
bool trace_packets;
const struct host *congested;
struct packet packets[MAX_PACKETS];
unsigned int packet_count;

static struct rule rules[MAX_RULES];
static unsigned int rule_count;
/* Earliest first. */
static LIST_HEAD(arrivals);
static LIST_HEAD(charges);
/* For each sender: when each link's queue will be empty, and the first byte not yet sent. */
static ktime_t idle_at[2][RAILS];
static s64 sent_end[2];

static void add_rule(struct rule rule)
{
	require(rule_count < MAX_RULES);
	rules[rule_count++] = rule;
}

void lose(const struct host *from, int psn, u32 times)
{
	add_rule((struct rule){ from, psn, times, .lose = true });
}

void delay(const struct host *from, int psn, s64 ns)
{
	add_rule((struct rule){ from, psn, 1, .delay = ns });
}

void duplicate(const struct host *from, int psn)
{
	add_rule((struct rule){ from, psn, 1, .duplicate = true });
}

void clear_rules(void)
{
	rule_count = 0;
}

static bool holds(const struct packet *packet, const struct host *from, int psn)
{
	return packet->from == from && packet->format != HELLO &&
	       (psn == ANY_PSN || (u32)(psn - packet->psn) < packet->psns);
}

/* Return: the @nth packet of @from, counted from 0, that holds @psn. It must exist. */
const struct packet *sent(const struct host *from, int psn, unsigned int nth)
{
	expect_ge(count_packets(holds(p, from, psn)), nth + 1);
	return first_packet(holds(p, from, psn) && !nth--);
}

static bool is_xrc(u8 opcode)
{
	return (opcode & SERVICE_MASK) == SERVICE_XRC;
}

/* Return: @opcode, or for XRC the same one of RC. */
static u8 rc_opcode(u8 opcode)
{
	return is_xrc(opcode) ? opcode & ~SERVICE_MASK : opcode;
}

static bool is_request(u8 opcode)
{
	return rc_opcode(opcode) < IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST ||
	       (rc_opcode(opcode) > IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE && opcode != OPCODE_CNP);
}

static u32 xrceth_size(u8 opcode)
{
	return is_xrc(opcode) && is_request(opcode) ? 4 : 0;
}

/* Return: the size of the extension headers that follow the BTH of an RC or XRC packet. */
static u32 extension_size(u8 opcode)
{
	static const u8 sizes[] = {
		0, 0, 0, 4, 0, 4, 16, 0, 0, 4, 16, 20, 16, 4, 0, 4, 4, 4, 12, 28, 28,
		[IB_OPCODE_RC_FLUSH] = 20,
	};

	require(rc_opcode(opcode) < ARRAY_SIZE(sizes));
	return xrceth_size(opcode) + sizes[rc_opcode(opcode)];
}

/* Adds the @length bytes from @offset on, of the packet that has @bth, to what @packet holds. */
static void parse_bth(struct packet *packet, const u8 *bth, u32 offset, u32 length)
{
	s64 mtu = ib_mtu_enum_to_int(setup.mtu);
	int psn = sign_extend32(get_unaligned_be24(bth + 9) - setup.psn, 23);
	const u8 *extension = bth + IB_BTH_BYTES + xrceth_size(*bth);
	int side = packet->from == b;
	u8 opcode = rc_opcode(*bth);

	packet->ack_req |= bth[8] & 0x80;
	packet->payload += length;
	if (opcode == IB_OPCODE_RC_ACKNOWLEDGE) {
		packet->syndrome = *extension;
		length = 0;
	} else if (opcode == IB_OPCODE_RC_RDMA_READ_REQUEST) {
		length = get_unaligned_be32(extension + 12);
	} else if (opcode == IB_OPCODE_RC_FLUSH) {
		packet->feth = get_unaligned_be32(extension);
	}

	if (!packet->psns) {
		packet->opcode = opcode;
		packet->xrc = is_xrc(*bth);
		packet->srqn = xrceth_size(*bth) ? get_unaligned_be32(bth + IB_BTH_BYTES) : 0;
		packet->psn = psn + offset / mtu;
		packet->bth_psn = (setup.psn + packet->psn) & MU_PSN_MASK;
		packet->request = is_request(*bth);
		packet->retransmit = packet->request && psn * mtu + offset < sent_end[side];
	}
	packet->psns = psn + DIV_ROUND_UP(offset + max(length, 1U), mtu) - packet->psn;
	if (packet->request)
		sent_end[side] = max(sent_end[side], psn * mtu + offset + max(length, 1U));
}

/* Every ICRC is zero in this harness, so only the sender's state tells the two kinds apart. */
static enum flush_icrc flush_icrc(const struct host *from)
{
	return from->qp.conn->requester.gbn.rxe_icrc ? ICRC_RXE : ICRC_STANDARD;
}

static void parse(struct packet *packet, const struct datagram *datagram)
{
	const u8 *data = datagram->bytes + datagram->headers;
	const u8 *end = datagram->bytes + datagram->size;
	const struct udphdr *udp = (const void *)data - sizeof(*udp);

	packet->sport = ntohs(udp->source);
	if (udp->dest == htons(ROCE_V2_UDP_DPORT)) {
		packet->format = STANDARD;
		parse_bth(packet, data, 0, 0);
		if (packet->opcode == IB_OPCODE_RC_FLUSH)
			packet->icrc = flush_icrc(packet->from);
		return;
	}

	packet->format = data[1] == KIND_HELLO ? HELLO : EXTENDED;
	packet->flags = data[2];
	if (packet->format == HELLO)
		return;

	for (data += FRAME_HEADER; data + FRAGMENT_HEADER < end && data[3] & FRAGMENT_PRESENT;) {
		u32 length = get_unaligned_be16(data), offset = get_unaligned_be16(data + 2) & ~7;
		const u8 *bth = data + FRAGMENT_HEADER;

		parse_bth(packet, bth, offset, length);
		data += ALIGN(FRAGMENT_HEADER + IB_BTH_BYTES + extension_size(*bth), 8) +
			ALIGN(length, 8);
	}
}

static struct rule take_rule(const struct packet *packet)
{
	struct rule *rule;

	for (rule = rules; rule != rules + rule_count; rule++) {
		if (rule->times && holds(packet, rule->from, rule->psn)) {
			rule->times--;
			return *rule;
		}
	}
	return (struct rule){};
}

/* A linear congruential generator, whose high bits are good enough for this. */
static bool by_chance(u32 percent)
{
	loss_seed = loss_seed * 1664525 + 1013904223;
	return (u64)loss_seed * 100 >> 32 < percent;
}

static void add_arrival(struct datagram *datagram, ktime_t time)
{
	struct arrival *new = malloc(sizeof(*new)), *earlier;

	*new = (struct arrival){ .time = time, .datagram = datagram };
	list_for_each_entry_reverse(earlier, &arrivals, node)
		if (earlier->time <= time)
			break;
	list_add(&new->node, &earlier->node);
}

static void trace(const struct packet *packet)
{
	dprintf(1, "# %12lld ns %c rail %u, %4u bytes, ", packet->time,
		packet->from == a ? 'a' : 'b', packet->rail, packet->size);
	if (packet->format == HELLO)
		dprintf(1, "hello");
	else
		dprintf(1, "%s opcode %#x PSN %d+%u syndrome %#x%s%s",
			packet->format == STANDARD ? "packet" : "frame", packet->opcode,
			packet->psn, packet->psns, packet->syndrome,
			packet->ack_req ? " AckReq" : "", packet->retransmit ? " retransmit" : "");
	dprintf(1, " flags %#x, queued %lld ns%s\n", packet->flags, packet->queued,
		packet->lost ? ", LOST" : "");
}

static void add_charge(struct sock *sk, u32 bytes, ktime_t time)
{
	struct charge *new = malloc(sizeof(*new));

	*new = (struct charge){ .time = time, .sk = sk, .bytes = bytes };
	list_add_tail(&new->node, &charges);
	socket_charge(sk, bytes);
}

/* Frees what has left the hosts' own qdiscs by @time. */
void link_update_hosts(ktime_t time)
{
	struct charge *charge, *next;

	list_for_each_entry_safe(charge, next, &charges, node) {
		if (charge->time > time)
			continue;
		socket_charge(charge->sk, -charge->bytes);
		list_del(&charge->node);
		free(charge);
	}
}

/* Takes over @datagram, which is one packet or frame. */
static void transmit(const struct host *from, struct datagram *datagram)
{
	unsigned int side = from == b, rail = datagram->ifindex - 1;
	ktime_t time = max(idle_at[side][rail], ktime_get());
	struct packet *packet = &packets[packet_count];
	const struct link *link = &links[rail];
	struct rule rule;

	require(++packet_count <= MAX_PACKETS);
	*packet = (struct packet){
		.from = from,
		.time = now(),
		.queued = time - ktime_get(),
		.rail = rail,
		.size = datagram->size,
	};
	parse(packet, datagram);
	rule = take_rule(packet);
	packet->lost = rule.lose || link->blocked & packet->format ||
		       link->refused & packet->icrc || by_chance(link->loss_percent[side]) ||
		       (link->max_size && packet->size > link->max_size) ||
		       (link->max_queue && packet->queued > link->max_queue);
	packet->marked = link->marks && datagram_mark(datagram);
	if (trace_packets)
		trace(packet);
	if (packet->lost) {
		free(datagram);
		return;
	}

	if (link->mbps)
		time += packet->size * BITS_PER_BYTE * US / link->mbps;
	idle_at[side][rail] = time;
	if (link->queue_in_host && datagram->owner)
		add_charge(datagram->owner, packet->size, time);
	time += link->rtt / 2 + rule.delay;
	add_arrival(datagram, time);
	if (rule.duplicate || (link->duplicate_percent && by_chance(link->duplicate_percent)))
		add_arrival(datagram_slice(datagram, 0, datagram->size - datagram->headers), time);
}

/* A GSO batch is split, so each frame has its own fate and time. */
int network_output(struct datagram *datagram)
{
	const struct host *from = container_of(datagram->from, struct host, site);
	u32 offset, size = datagram->size - datagram->headers;

	if (!a)
		return switch_output(datagram);
	if (from == congested) {
		free(datagram);
		return NET_XMIT_DROP;
	}
	if (!datagram->gso_size) {
		transmit(from, datagram);
		return 0;
	}
	for (offset = 0; offset < size; offset += datagram->gso_size)
		transmit(from, datagram_slice(datagram, offset,
					      min(size - offset, datagram->gso_size)));
	free(datagram);
	return 0;
}

ktime_t link_next_arrival(void)
{
	return list_empty(&arrivals) ? KTIME_MAX :
				       list_first_entry(&arrivals, struct arrival, node)->time;
}

static struct datagram *take_arrival(void)
{
	struct arrival *first = list_first_entry(&arrivals, struct arrival, node);
	struct datagram *datagram = first->datagram;

	list_del(&first->node);
	free(first);
	return datagram;
}

/* Delivers the earliest packet, unless its link has lost its carrier meanwhile. */
void link_deliver(void)
{
	struct datagram *datagram = take_arrival();

	if (links[datagram->ifindex - 1].mtu)
		network_input(datagram, 0);
	free(datagram);
}

/* Empties the links, and ends every kind of loss. */
void link_reset(void)
{
	struct link *link;

	while (!list_empty(&arrivals))
		free(take_arrival());
	for (link = links; link != links + RAILS; link++)
		*link = (struct link){ link->mtu, link->rtt, link->mbps };
	memset(idle_at, 0, sizeof(idle_at));
	memset(sent_end, 0, sizeof(sent_end));
	link_update_hosts(KTIME_MAX);
	congested = NULL;
	clear_rules();
}
