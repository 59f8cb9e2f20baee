// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libFuzzer's input is a script for two connected hosts and the network between them.
 * So a corrupted packet or hello is close to a valid one, and meets a QP in any state.
 */
#include <net/inet_ecn.h>

#include "host.h"
#include "wire/ext/frame.h"

#define MAX_DATAGRAMS	256

struct script {
	const u8 *next;
	const u8 *end;
	struct host *hosts[2];
};

/* What has been sent waits here, oldest first, until the script delivers or drops it. */
static struct datagram *datagrams[MAX_DATAGRAMS];
static unsigned int datagram_count;
static int next_output_error;

/* A datagram is lost if the queue is full. */
static void network_add(struct datagram *datagram)
{
	if (datagram_count < MAX_DATAGRAMS)
		datagrams[datagram_count++] = datagram;
	else
		free(datagram);
}

int network_output(struct datagram *datagram)
{
	int err = xchg(&next_output_error, 0);

	if (err)
		free(datagram);
	else
		network_add(datagram);
	return err;
}

static struct datagram *network_take(unsigned int index)
{
	struct datagram *datagram = datagrams[index];

	memmove(&datagrams[index], &datagrams[index + 1],
		(--datagram_count - index) * sizeof(*datagrams));
	return datagram;
}

static void network_deliver(unsigned int index, u32 frag_size)
{
	struct datagram *datagram = network_take(index);

	network_input(datagram, frag_size);
	free(datagram);
}

static u32 take(struct script *script, int bytes)
{
	u32 value = 0;

	while (bytes-- && script->next != script->end)
		value = value << 8 | *script->next++;
	return value;
}

/* Small sizes are as likely as large ones. */
static u32 take_size(struct script *script)
{
	u32 shift = take(script, 1) % 16;

	return take(script, 2) >> shift;
}

static enum ib_wr_opcode pick_opcode(const struct host *host, u8 kind)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
		IB_WR_RDMA_READ, IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_FLUSH,
	};

	if (mu_qp_is_reliable(&host->qp))
		return opcodes[kind % ARRAY_SIZE(opcodes)];
	return opcodes[kind % (mu_qp_is_datagram(&host->qp) ? 2 : 4)];
}

static void act_on_host(struct script *script, struct host *host, u8 action)
{
	static const int errors[] = { NET_XMIT_DROP, -EPERM };
	static const u16 mtus[] = { 9000, 0, 1500, 200 };
	u8 choice = take(script, 1);
	enum ib_wr_opcode opcode;
	u32 offset;

	switch (action) {
	case 0 ... 3:
		opcode = pick_opcode(host, choice / 8);
		offset = take(script, 2) % MR_SIZE;
		if (mu_op_in(opcode, MU_OPS_SEND))
			offset = 0;
		consumer_send(host, opcode, offset, take_size(script) % (MR_SIZE - offset), choice);
		break;
	case 4:
		consumer_receive(host, choice % 4 ? MR_SIZE : take_size(script));
		break;
	case 5:
		clock_advance(NSEC_PER_USEC << choice % 22);
		break;
	case 6:
		host_set_mtu(host, choice / 4 % RAILS, mtus[choice % 4]);
		break;
	default:
		if (choice % 4 == 0)
			host_move(host, choice & 4 ? IB_QPS_SQD : IB_QPS_RTS);
		else if (choice % 4 == 1)
			next_output_error = errors[choice / 4 % 2];
		else if (choice >= 0xfa && mu_qp_is_xrc(&host->qp))
			host_withdraw_srq(host, choice % MAX_SRQS);
		else
			allocation_to_fail = choice / 4;
	}
}

/* Picks a remote MR, or the buffer of one of the oldest WQEs. */
static unsigned int pick_area(const struct host *host, u8 choice)
{
	if (choice % 4 == 0)
		return SEND_AREAS + (host->sends.tail + choice / 4 % 4) % DEPTH;
	if (choice % 4 == 1)
		return RECEIVE_AREAS + (host->receives.tail + choice / 4 % 4) % DEPTH;
	return choice / 4 % REMOTE_MRS;
}

static void act_on_space(struct script *script, struct host *host, u8 action)
{
	struct space *space = &host->space;
	u8 choice = take(script, 1);
	unsigned int area;

	switch (action) {
	case 0 ... 1:
		clock_advance(space->fault_ns);
		break;
	case 2:
		space->fault_ns = NSEC_PER_USEC << choice % 22;
		space->one_page = choice & 0x80;
		break;
	case 3:
		for (area = 0; area < AREAS; area++)
			space_invalidate(space, area, ALL_PAGES);
		break;
	case 4 ... 6:
		space_invalidate(space, pick_area(host, choice), ~take(script, 2));
		break;
	default:
		space_unmap(space, pick_area(host, choice), BIT(choice / 16));
	}
}

static void corrupt(struct script *script, struct datagram *datagram)
{
	u32 size = datagram->size - datagram->headers, at = take_size(script);
	u8 how = take(script, 1), count = how / 2 % 8 + 1;

	for (; count-- && size; at++) {
		u8 *byte = &datagram->bytes[datagram->headers + at % size];

		*byte = (how & 1 ? *byte : 0) + take(script, 1);
	}
}

/* Delivers a copy with @extra more bytes, which in a frame the first fragment claims. */
static void deliver_longer(const struct datagram *old, u32 extra)
{
	const struct udphdr *udp = (const void *)old->bytes + old->headers - sizeof(*udp);
	struct datagram *new = datagram_slice(old, 0, old->size - old->headers + extra);
	u32 at = old->headers + sizeof(struct mu_packet_frame);

	if (udp->dest != htons(ROCE_V2_UDP_DPORT) && new->size >= at + sizeof(u16))
		put_unaligned_be16(get_unaligned_be16(new->bytes + at) + extra, new->bytes + at);
	network_input(new, 0);
	free(new);
}

static void act_on_network(struct script *script, unsigned int index, u8 action)
{
	struct datagram *datagram = datagrams[index];
	u32 size = datagram->size - datagram->headers, first = datagram->gso_size, count;

	switch (action) {
	case 0 ... 1:
		for (count = take(script, 1) % 64; count && datagram_count; count--)
			network_deliver(0, 0);
		break;
	case 2:
		network_deliver(index, take_size(script));
		break;
	case 3:
		free(network_take(index));
		break;
	case 4:
		network_add(datagram_slice(datagram, 0, size));
		break;
	case 5:
		if (!first) {
			datagram_mark(datagram);
			break;
		}
		network_add(datagram_slice(datagram, 0, first));
		network_add(datagram_slice(datagram, first, size - first));
		free(network_take(index));
		break;
	case 6:
		corrupted = true;
		corrupt(script, datagram);
		break;
	default:
		corrupted = true;
		count = take(script, 1);
		if (count % 2)
			deliver_longer(datagram, count / 2 * MU_FRAGMENT_ALIGN);
		else
			network_add(datagram_slice(datagram, 0, take_size(script)));
	}
}

/* Picks one of the eight oldest datagrams, or of the eight newest. */
static unsigned int pick_datagram(u8 which)
{
	unsigned int index = which % 8 % datagram_count;

	return which < 8 ? index : datagram_count - 1 - index;
}

static void run(struct script *script)
{
	while (script->next != script->end) {
		u8 step = take(script, 1), action = step % 8, which = step / 16;
		struct host *host = script->hosts[which % 2];

		if (step & 8 && datagram_count)
			act_on_network(script, pick_datagram(which), action);
		else if (which >= 12 && host->on_demand)
			act_on_space(script, host, action);
		else
			act_on_host(script, host, action);
		consumer_poll(script->hosts[0]);
		consumer_poll(script->hosts[1]);
	}
}

static struct setup take_setup(struct script *script)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	u32 choice = take(script, 2), extras = take(script, 1);

	return (struct setup){
		.type = choice % 4 == 1 && extras & 8 ? IB_QPT_XRC_INI : types[choice % 4],
		.srq = extras & 4,
		.on_demand = extras % 4,
		.extended = !(choice & 4),
		.ipv6 = choice & 8,
		.psn = 0xfffff0,
		.traffic_class = INET_ECN_ECT_0,
		.timeout = choice / 16 % 4 * 6,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.min_rnr_timer = 12,
		.rd_atomic = 16 >> choice / 64 % 4 * 4 / 3,
		.mtu = IB_MTU_256 + choice / 256 % 5,
		.rules = {
			{ SZ_1K, MU_POLICY_QUICKEST },
			{ SZ_8K, MU_POLICY_ROUND_ROBIN },
			{ MU_ANY_SIZE, MU_POLICY_STRIPING },
		},
	};
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct script script = { data, data + size };
	struct setup setup = take_setup(&script);
	struct host **hosts = script.hosts;
	int i;

	kernel_reset();
	clock_reset();
	corrupted = false;
	next_output_error = 0;
	allocation_to_fail = take(&script, 1) % 64;
	for (i = 0; i < 2; i++)
		hosts[i] = calloc(1, sizeof(**hosts));
	for (i = 0; i < 2; i++)
		host_open(hosts[i], hosts[!i], i + 1, &setup);
	for (i = 0; i < 2; i++) {
		host_connect(hosts[i], &setup);
		consumer_begin(hosts[i]);
	}

	run(&script);

	for (i = 0; i < 2; i++)
		consumer_end(hosts[i]);
	for (i = 0; i < 2; i++) {
		host_close(hosts[i]);
		free(hosts[i]);
	}
	while (datagram_count)
		free(network_take(datagram_count - 1));
	require(clock_next_event() == KTIME_MAX);
	return 0;
}
