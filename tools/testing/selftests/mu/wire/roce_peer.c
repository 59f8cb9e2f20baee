// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The hand-made RoCEv2 peer: its link, and building, sending and receiving its packets. */
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>

#include "roce_peer.h"

int make_link(void)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };
	int fd, room = 8 * MIB;

	REQUIRE(!unshare(CLONE_NEWNET));
	REQUIRE(!shell("ip link add near mtu 9000 address 2:0:0:0:0:1 type veth "
		       "peer far mtu 9000 address 2:0:0:0:0:9 && ip link set far up &&"
		       "ip link set near up && ip address add " OURS "/24 dev near &&"
		       "ip neigh add " PEERS " lladdr 2:0:0:0:0:9 dev near &&"
		       "rdma link add " DEVICE " type mu netdev near &&"
		       "muctl set " DEVICE " min_timeout 0"));
	fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	link.sll_ifindex = (int)if_nametoindex("far");
	REQUIRE(fd >= 0 && !bind(fd, (struct sockaddr *)&link, sizeof(link)));
	REQUIRE(!setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	return fd;
}

void open_towards_peer(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp qp = { .qp_num = PEER_QPN };
	struct end peer = { .qp = &qp, .attr.sq_psn = FIRST_PSN };

	end_open(end, DEVICE, (struct end_options){ .type = type });
	REQUIRE(inet_pton(AF_INET6, "::ffff:" PEERS, &peer.gid) == 1);
	end_aim(end, &peer);
	end->attr.sq_psn = FIRST_PSN;
	end->attr.timeout = 20;
}

static uint32_t icrc(const struct packet *packet)
{
	struct packet masked = *packet;
	uint32_t crc = ~0U;

	masked.ip.tos = masked.ip.ttl = 0xff;
	masked.ip.check = masked.udp.check = 0xffff;
	masked.qpn |= htonl(0xff000000);
	for (size_t i = 0; i < 8 + HEADERS + packet->size; i++) {
		crc ^= i < 8 ? 0xff : ((uint8_t *)&masked)[i - 8];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return htole32(~crc);
}

void append(struct packet *packet, uint64_t value, size_t size)
{
	while (size--)
		packet->rest[packet->size++] = size < 8 ? value >> (8 * size) : 0;
}

void append_payload(struct packet *packet, uint8_t value, size_t size)
{
	memset(packet->rest + packet->size, value, size);
	packet->size += size;
}

uint64_t field(const struct packet *packet, size_t at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | packet->rest[at++];
	return value;
}

struct packet make(struct end *end, uint8_t opcode, int n, uint32_t length)
{
	struct packet packet = {
		.ip = { .version = 4, .ihl = 5, .id = 77, .ttl = 9, .protocol = IPPROTO_UDP,
			.saddr = inet_addr(PEERS), .daddr = inet_addr(OURS) },
		.udp = { .source = htons(50000), .dest = htons(4791) },
		.opcode = opcode,
		.pkey = 0xffff,
		.qpn = htonl(end->qp->qp_num),
		.psn = htonl(ACK_REQUEST | ((FIRST_PSN + n) & 0xffffff)),
	};

	if (opcode == WRITE_FIRST || opcode == WRITE_ONLY || opcode == READ || opcode == FETCH_ADD) {
		append(&packet, (uintptr_t)end->buf, 8);
		append(&packet, end->mr->rkey, 4);
		append(&packet, length, opcode == FETCH_ADD ? 8 : 4);
	}
	if (opcode == FETCH_ADD)
		append(&packet, 0, 8);
	if (opcode == WRITE_ONLY)
		append_payload(&packet, 0x5a, length);
	return packet;
}

struct packet make_ack(struct end *end, uint8_t opcode, int n, uint8_t syndrome)
{
	struct packet packet = make(end, opcode, n, 0);

	append(&packet, (uint32_t)syndrome << 24, 4);
	return packet;
}

struct packet make_atomic_write(struct end *end, int n, uint32_t length)
{
	struct packet packet = make(end, WRITE_FIRST, n, length);

	packet.opcode = ATOMIC_WRITE;
	append(&packet, 0x3132333435363700, 8);
	return packet;
}

void send_spoiled(int fd, struct packet packet, size_t cut, uint32_t flip)
{
	struct sockaddr_ll to = { AF_PACKET, htons(ETH_P_IP), (int)if_nametoindex("far"),
				  .sll_halen = 6, .sll_addr = { 2, 0, 0, 0, 0, 1 } };
	size_t size = HEADERS + packet.size + 4 - cut;
	uint32_t crc, sum = 0;

	packet.ip.tot_len = htons(size);
	packet.udp.len = htons(size - sizeof(packet.ip));
	for (size_t i = 0; i < sizeof(packet.ip); i += 2)
		sum += ((uint8_t *)&packet.ip)[i] << 8 | ((uint8_t *)&packet.ip)[i + 1];
	packet.ip.check = htons(~(sum % 0xffff));
	crc = icrc(&packet) ^ flip;
	memcpy(packet.rest + packet.size, &crc, 4);
	REQUIRE(sendto(fd, &packet, size, 0, (struct sockaddr *)&to, sizeof(to)) == (ssize_t)size);
}

void transmit(int fd, struct packet packet)
{
	send_spoiled(fd, packet, 0, 0);
}

bool receive_within(int fd, struct packet *packet, int ms)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	uint32_t crc;

	do {
		if (poll(&ready, 1, ms) != 1)
			return false;
		packet->size = recv(fd, packet, sizeof(*packet), 0) - HEADERS - 4;
	} while (packet->ip.protocol != IPPROTO_UDP || packet->ip.saddr != inet_addr(OURS) ||
		 packet->udp.dest != htons(4791));

	crc = icrc(packet);
	REQUIRE(!memcmp(packet->rest + packet->size, &crc, 4));
	/* Bit 24 is set on a host that has had several users. */
	REQUIRE((ntohl(packet->qpn) & ~(1 << 24 | (packet->opcode == CNP ? BECN : 0))) == PEER_QPN);
	return true;
}

int number(const struct packet *packet)
{
	return (int)((ntohl(packet->psn) - FIRST_PSN) & 0xffffff);
}

struct packet receive(int fd, uint8_t opcode, int n)
{
	struct packet packet;

	REQUIRE(receive_within(fd, &packet, 1000 * TIMEOUT_S));
	if (packet.opcode != opcode || number(&packet) != n)
		fprintf(stderr, "# got opcode %u, number %d\n", packet.opcode, number(&packet));
	REQUIRE(packet.opcode == opcode && number(&packet) == n);
	return packet;
}

uint8_t receive_syndrome(int fd, int n)
{
	return receive(fd, ACK, n).rest[0];
}

bool silent(int fd)
{
	struct packet packet;

	device_sync(DEVICE);
	return !receive_within(fd, &packet, 10);
}

bool is_dropped(struct end *end, int fd, const char *why, struct packet packet, size_t cut,
		uint32_t flip)
{
	uint64_t before = counter(end->context, why);

	send_spoiled(fd, packet, cut, flip);
	AWAIT(counter(end->context, why) != before);
	return counter(end->context, why) == before + 1;
}
