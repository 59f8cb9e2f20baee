// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The wire, packet by packet. The test plays the peer, on the far end of a veth
 * in a network namespace of its own, and builds its packets by hand.
 */
#include <arpa/inet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <sched.h>

#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "garble.h"

#define DEVICE		"mu_packet"
#define OURS		"198.51.100.1"
#define PEERS		"198.51.100.9"
#define PEER_QPN	0x123
#define FIRST_PSN	0xfffffe

enum {
	SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 4, WRITE_FIRST = 6, WRITE_LAST = 8,
	WRITE_LAST_IMM, WRITE_ONLY, READ = 12, RESPONSE_FIRST, RESPONSE_ONLY = 16, ACK, ATOMIC_ACK,
	FETCH_ADD = 20, SEND_INVALIDATE = 23, ATOMIC_WRITE = 29, UC = 32, UD_SEND = 100,
};

struct packet {
	struct iphdr ip;
	struct udphdr udp;
	uint8_t opcode;
	uint8_t flags;
	uint16_t pkey;
	uint32_t qpn;
	uint32_t psn;
	uint8_t rest[8000];
	size_t size;		/* of the rest, without the ICRC */
};

#define HEADERS		offsetof(struct packet, rest)
#define ACK_REQUEST	0x80000000

FIXTURE(wire) { struct end end; int fd; };

static void open_towards_peer(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp qp = { .qp_num = PEER_QPN };
	struct end peer = { .qp = &qp, .attr.sq_psn = FIRST_PSN };

	end_open(end, DEVICE, (struct end_options){ .type = type });
	REQUIRE(inet_pton(AF_INET6, "::ffff:" PEERS, &peer.gid) == 1);
	end_aim(end, &peer);
	end->attr.sq_psn = FIRST_PSN;
	end->attr.timeout = 20;
}

FIXTURE_SETUP(wire)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, shell("ip link add near mtu 9000 address 2:0:0:0:0:1 type veth "
			   "peer far mtu 9000 address 2:0:0:0:0:9 && ip link set far up &&"
			   "ip link set near up && ip address add " OURS "/24 dev near &&"
			   "ip neigh add " PEERS " lladdr 2:0:0:0:0:9 dev near &&"
			   "rdma link add " DEVICE " type mu netdev near &&"
			   "muctl set " DEVICE " min_timeout 0"));
	self->fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	link.sll_ifindex = (int)if_nametoindex("far");
	ASSERT_EQ(0, bind(self->fd, (struct sockaddr *)&link, sizeof(link)));

	open_towards_peer(&self->end, IBV_QPT_RC);
}

FIXTURE_TEARDOWN(wire)
{
	end_close(&self->end);
	EXPECT_EQ(0, shell("rdma link del " DEVICE));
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

static void append(struct packet *packet, uint64_t value, size_t size)
{
	while (size--)
		packet->rest[packet->size++] = size < 8 ? value >> (8 * size) : 0;
}

static void append_payload(struct packet *packet, uint8_t value, size_t size)
{
	memset(packet->rest + packet->size, value, size);
	packet->size += size;
}

static uint64_t field(const struct packet *packet, size_t at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | packet->rest[at++];
	return value;
}

/* The packet number @n of the connection, with the headers up to its RETH. */
static struct packet make(struct end *end, uint8_t opcode, int n, uint32_t length)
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

static struct packet make_answer(struct end *end, uint8_t opcode, int n, uint8_t syndrome)
{
	struct packet packet = make(end, opcode, n, 0);

	append(&packet, (uint32_t)syndrome << 24, 4);
	return packet;
}

/* Sends all but its last @cut bytes, with its ICRC spoiled by @flip. */
static void send_spoiled(int fd, struct packet packet, size_t cut, uint32_t flip)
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

static void transmit(int fd, struct packet packet)
{
	send_spoiled(fd, packet, 0, 0);
}

static bool receive_within(int fd, struct packet *packet, int ms)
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
	/* That bit is set on a host that has had several users. */
	REQUIRE((ntohl(packet->qpn) & ~(1 << 24)) == PEER_QPN);
	return true;
}

static int number(const struct packet *packet)
{
	return (int)((ntohl(packet->psn) - FIRST_PSN) & 0xffffff);
}

static struct packet receive(int fd, uint8_t opcode, int n)
{
	struct packet packet;

	REQUIRE(receive_within(fd, &packet, 1000 * PATIENCE_S));
	if (packet.opcode != opcode || number(&packet) != n)
		fprintf(stderr, "# got opcode %u, number %d\n", packet.opcode, number(&packet));
	REQUIRE(packet.opcode == opcode && number(&packet) == n);
	return packet;
}

static uint8_t receive_syndrome(int fd, int n)
{
	return receive(fd, ACK, n).rest[0];
}

static bool silent(int fd)
{
	struct packet packet;

	return !receive_within(fd, &packet, 30);
}

static void expect_dropped(struct __test_metadata *_metadata, FIXTURE_DATA(wire) *self,
			   const char *why, struct packet packet, size_t cut, uint32_t flip)
{
	uint64_t before = counter(self->end.context, why);

	send_spoiled(self->fd, packet, cut, flip);
	EXPECT_EQ(before + 1, counter(self->end.context, why)) TH_LOG("%s, cut %zu", why, cut);
}

#define EXPECT_DROPPED(why, change) do {					\
		struct packet p = make(&self->end, WRITE_ONLY, 0, 8);		\
										\
		change;								\
		expect_dropped(_metadata, self, why, p, 0, 0);			\
	} while (0)

static struct packet make_mad(struct end *end, uint32_t first_word, size_t size)
{
	struct packet packet = make(end, UD_SEND, 0, 0);

	packet.qpn = htonl(1);
	append(&packet, 0x8001000000000001, 8);
	append(&packet, first_word, 4);
	append_payload(&packet, 0, size - 4);
	return packet;
}

TEST_F(wire, bad_packets_are_dropped_and_counted)
{
	struct packet good = make(&self->end, WRITE_ONLY, 0, 8);
	struct end *end = &self->end;

	EXPECT_DROPPED("peer_state", (void)p);
	end_connect(end);

	/* Cut to every length, down to no byte behind the UDP header. */
	for (size_t cut = 1; cut <= 12 + good.size + 4; cut++)
		expect_dropped(_metadata, self, cut == 4 || cut == 8 ? "icrc" : "malformed", good,
			       cut, 0);
	expect_dropped(_metadata, self, "icrc", good, 0, 1);

	EXPECT_DROPPED("malformed", p = make(end, WRITE_ONLY, 0, 4100));
	EXPECT_DROPPED("malformed", (p = make(end, READ, 0, 8), append(&p, 0, 4)));
	EXPECT_DROPPED("malformed", (p = make(end, SEND_ONLY, 0, 0), p.flags = 0x30));
	EXPECT_DROPPED("malformed", p.opcode = 0x1f);
	EXPECT_DROPPED("malformed", p.flags = 1);
	/* A short MAD; another version; a Get; a response. */
	EXPECT_DROPPED("malformed", p = make_mad(end, 0x01070203, 24));
	EXPECT_DROPPED("malformed", p = make_mad(end, 0x02070203, 256));
	EXPECT_DROPPED("malformed", p = make_mad(end, 0x01040101, 256));
	EXPECT_DROPPED("malformed", p = make_mad(end, 0x01070283, 256));
	EXPECT_DROPPED("pkey", p.pkey = htons(0x8001));
	EXPECT_DROPPED("no_qp", p.qpn ^= htonl(0x4000));
	EXPECT_DROPPED("no_qp", p.opcode = UD_SEND);
	EXPECT_DROPPED("no_qp", p.qpn = htonl(1));
	EXPECT_DROPPED("wrong_peer", p.ip.saddr = inet_addr("198.51.100.10"));
	EXPECT_DROPPED("wrong_address", p.ip.daddr = inet_addr("198.51.100.255"));
	EXPECT_DROPPED("stale_response", p = make_answer(end, ACK, 0, 0));
	EXPECT_DROPPED("stale_response", p = make_answer(end, ACK, -1, 0x62));
	EXPECT_TRUE(silent(self->fd));

	EXPECT_DROPPED("psn", p = make(end, WRITE_ONLY, 0x7ffff0, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 0));
	EXPECT_DROPPED("duplicates", p = make(end, WRITE_ONLY, -0x7ffff0, 8));
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0xffffff));

	/* None of it touched the memory or the connection. */
	EXPECT_TRUE(all_equal(end->buf, end->size, 0));
	for (int migrated = 0; migrated < 2; migrated++) {
		good = make(end, WRITE_ONLY, migrated, 8);
		good.flags = migrated << 6;
		transmit(self->fd, good);
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, migrated));
	}
	EXPECT_TRUE(all_equal(end->buf, 8, 0x5a));
}

TEST_F(wire, one_nak_for_a_gap)
{
	end_connect(&self->end);
	for (int n = 1; n < 4; n++)
		transmit(self->fd, make(&self->end, WRITE_ONLY, n, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 0));
	EXPECT_TRUE(silent(self->fd));

	transmit(self->fd, make(&self->end, WRITE_ONLY, 0, 8));
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0));
	transmit(self->fd, make(&self->end, WRITE_ONLY, 2, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 1));
}

static void transmit_send(int fd, struct end *end, uint8_t opcode, int n, uint8_t value, size_t size)
{
	struct packet packet = make(end, opcode, n, 0);

	append_payload(&packet, value, size);
	transmit(fd, packet);
}

TEST_F(wire, uc_drops_a_message_with_a_gap_and_keeps_its_receive)
{
	struct end *end = &self->end;
	struct ibv_wc wc;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	post_recv(end, 1, 0, 4096);
	post_recv(end, 2, 0, 4096);

	transmit_send(self->fd, end, UC | SEND_FIRST, 0, 1, 1024);
	transmit_send(self->fd, end, UC | SEND_LAST, 2, 1, 8);
	transmit_send(self->fd, end, SEND_ONLY, 3, 1, 8);
	transmit_send(self->fd, end, UC | SEND_FIRST, 50, 2, 1024);
	transmit_send(self->fd, end, UC | SEND_LAST, 51, 2, 12);

	wc = next_success(end->recv_cq);
	EXPECT_EQ(1, wc.wr_id);
	EXPECT_EQ(1036, wc.byte_len);
	EXPECT_TRUE(all_equal(end->buf, 1036, 2));
	EXPECT_TRUE(stays_empty(end->recv_cq) && silent(self->fd));
}

TEST_F(wire, srq_receive_of_half_a_message_is_flushed)
{
	struct end *end = &self->end, owner = *end, sharer;

	owner.srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	ASSERT_NE(NULL, owner.srq);
	for (int ending = 0; ending < 3; ending++) {
		end_clone(&sharer, &owner);
		end_connect(&sharer);
		/* There is room for one, so this shows that the last came back. */
		post_recv(&sharer, ending, 0, 4096);
		transmit_send(self->fd, &sharer, SEND_FIRST, 0, 1, 1024);
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0));

		if (ending)
			ASSERT_EQ(0, end_step(&sharer, ending == 1 ? IBV_QPS_RESET : IBV_QPS_ERR));
		if (ending == 2)
			EXPECT_WC(end->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		ASSERT_EQ(0, ibv_destroy_qp(sharer.qp));
	}
	EXPECT_EQ(0, ibv_destroy_srq(owner.srq));
}

static struct packet make_atomic_write(struct end *end, int n, uint32_t length)
{
	struct packet packet = make(end, WRITE_FIRST, n, length);

	packet.opcode = ATOMIC_WRITE;
	append(&packet, 0x3132333435363700, 8);
	return packet;
}

TEST_F(wire, atomic_write_runs_once_and_is_answered_as_an_empty_read)
{
	struct end *end = &self->end;

	end_connect(end);
	for (int again = 0; again < 2; again++) {
		memset(end->buf, 0, 8);
		transmit(self->fd, make_atomic_write(end, 0, 8));
		EXPECT_EQ(4, receive(self->fd, RESPONSE_ONLY, 0).size);
		EXPECT_STREQ(again ? "" : "1234567", (char *)end->buf);
	}
	transmit(self->fd, make_atomic_write(end, 1, 16));
	EXPECT_EQ(0x61, receive_syndrome(self->fd, 1));
}

/* The conversation has the ACKs held when the bad message comes. */
TEST_F(wire, no_ack_follows_the_refusal_of_a_whole_message)
{
	struct end *end = &self->end;
	struct packet packet;
	int n;

	end_connect(end);
	for (n = 0; n < 40; n++) {
		post_recv(end, 0, 0, 8);
		transmit_send(self->fd, end, SEND_ONLY, n, 1, 8);
		next_success(end->recv_cq);
		post_simple(end, end, IBV_WR_SEND, 8);
		usleep(2000);
		transmit(self->fd, make_answer(end, ACK, n, 0x1f));
		next_success(end->send_cq);
	}

	post_recv(end, 0, 0, 8);
	post_recv(end, 0, 0, 8);
	transmit_send(self->fd, end, SEND_ONLY, n, 1, 8);
	transmit_send(self->fd, end, SEND_INVALIDATE, n + 1, 0, 4);
	do {
		ASSERT_TRUE(receive_within(self->fd, &packet, PATIENCE_S * 1000));
	} while (packet.opcode != ACK || packet.rest[0] != 0x62);
	EXPECT_TRUE(silent(self->fd));
}

TEST_F(wire, duplicates_run_once)
{
	static const int order[] = { 0, 1, 2, 0, 2, 1 };
	struct end *end = &self->end;

	end_connect(end);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct packet answer;

		transmit(self->fd, make(end, FETCH_ADD, order[i], 10));
		answer = receive(self->fd, ATOMIC_ACK, order[i]);
		EXPECT_EQ(10ULL * order[i], field(&answer, 4, 8));
	}
	EXPECT_EQ(30, *(uint64_t *)end->buf);

	post_recv(end, 0, 0, 8);
	post_recv(end, 1, 0, 8);
	for (int i = 0; i < 2; i++) {
		transmit(self->fd, make(end, SEND_ONLY, 3, 0));
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, 3));
	}
	next_success(end->recv_cq);
	EXPECT_TRUE(stays_empty(end->recv_cq));
}

static struct packet make_read(struct end *end, int n, size_t offset, uint32_t length, uint32_t key)
{
	struct packet packet = make(end, READ, n, length);

	packet.size = 0;
	append(&packet, (uintptr_t)end->buf + offset, 8);
	append(&packet, key, 4);
	append(&packet, length, 4);
	return packet;
}

/* Any other would need no right PSN, and could try keys without failing the QP. */
TEST_F(wire, duplicate_read_must_repeat_a_recent_one)
{
	struct end *end = &self->end;
	uint32_t key = end->mr->rkey;
	struct packet forged[] = {
		make_read(end, -5, 0, 8, key),
		make_read(end, 0, 0, 8, key ^ 1),
		make_read(end, 0, 8, 8, key),
		make_read(end, 1, 0, 8, key),
		make_read(end, 1, 1024, 1024, key),
		make_read(end, 2, 0, 8, key),
	};

	end_connect(end);
	transmit(self->fd, make_read(end, 0, 0, 1024 + 8, key));
	receive(self->fd, RESPONSE_FIRST, 0);
	receive(self->fd, RESPONSE_FIRST + 2, 1);
	transmit(self->fd, make(end, WRITE_ONLY, 2, 8));
	receive(self->fd, ACK, 2);

	/* All count alike, whether their key is right or not. */
	for (size_t i = 0; i < ARRAY_SIZE(forged); i++)
		expect_dropped(_metadata, self, "psn", forged[i], 0, 0);
	EXPECT_TRUE(silent(self->fd));
	EXPECT_EQ(0, counter(end->context, "rkey_unknown"));

	transmit(self->fd, make_read(end, 1, 1024, 8, key));
	receive(self->fd, RESPONSE_ONLY, 1);
	for (int n = 3; n < 3 + 129; n++) {
		transmit(self->fd, make_read(end, n, 0, 8, key));
		receive(self->fd, RESPONSE_ONLY, n);
	}
	transmit(self->fd, make_read(end, 4, 0, 8, key));
	receive(self->fd, RESPONSE_ONLY, 4);
	expect_dropped(_metadata, self, "psn", make_read(end, 1, 1024, 8, key), 0, 0);
}

TEST_F(wire, stray_read_after_dereg_is_harmless)
{
	struct packet read = make(&self->end, READ, 0, 8);

	end_connect(&self->end);
	transmit(self->fd, read);
	receive(self->fd, RESPONSE_ONLY, 0);
	ASSERT_EQ(0, ibv_dereg_mr(self->end.mr));
	self->end.mr = NULL;
	transmit(self->fd, read);
	EXPECT_TRUE(silent(self->fd));
	EXPECT_EQ(IBV_QPS_RTS, end_state(&self->end));
}

/* The WRITE arrives while the READ's responses are still going out. */
TEST_F(wire, no_ack_passes_a_long_read)
{
	struct end *end = &self->end;
	int buffer = 8 * MIB;

	ASSERT_EQ(0, setsockopt(self->fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer, sizeof(buffer)));
	end_connect(end);
	transmit(self->fd, make(end, READ, 0, 256 * KIB));
	transmit(self->fd, make(end, WRITE_ONLY, 256, 8));
	for (int n = 0; n < 256; n++)
		receive(self->fd, RESPONSE_FIRST + (n > 0) + (n == 255), n);
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 256));
}

TEST_F(wire, invalid_requests_fail_the_qp)
{
	struct end *end = &self->end;

	for (int fault = 0; fault < 5; fault++) {
		struct packet packet = make(end, fault < 2 ? WRITE_ONLY : WRITE_FIRST, 0, 16);

		if (fault == 0)
			packet.size -= 4;
		else if (fault == 1)
			append(&packet, 0, 4);
		else if (fault == 2)
			append_payload(&packet, 1, 1024);
		else if (fault == 3)
			packet = make(end, SEND_LAST, 0, 0);
		else
			packet = make(end, READ, 0, 0x80000001);

		ASSERT_EQ(0, end_step(end, IBV_QPS_RESET));
		end_connect(end);
		transmit(self->fd, packet);
		EXPECT_EQ(0x61, receive_syndrome(self->fd, 0)) TH_LOG("fault %d", fault);
		EXPECT_EQ(IBV_EVENT_QP_REQ_ERR, next_event(end->context, 5000));
		EXPECT_TRUE(all_equal(end->buf, end->size, 0));
	}
}

TEST_F(wire, headers_of_a_request)
{
	struct end *end = &self->end;
	struct request request;
	struct packet packet;

	/* It asks for ECT(0), which a sender that ignores marks must not set. */
	end->attr.ah_attr.grh.traffic_class = 0x6a;
	end->attr.ah_attr.grh.hop_limit = 17;
	end_connect(end);
	memset(end->buf, 0xff, 8);
	request_init(&request, end, end, IBV_WR_SEND, 5);
	request.wr.send_flags |= IBV_SEND_SOLICITED;
	post(end, &request);

	packet = receive(self->fd, SEND_ONLY, 0);
	EXPECT_EQ(0x68, packet.ip.tos);
	EXPECT_EQ(17, packet.ip.ttl);
	EXPECT_EQ(htons(IP_DF), packet.ip.frag_off);
	EXPECT_GE(ntohs(packet.udp.source), 0xc000);
	EXPECT_EQ(0xf0, packet.flags);
	EXPECT_TRUE(ntohl(packet.psn) & ACK_REQUEST);
	EXPECT_EQ(8, packet.size);
	EXPECT_EQ(0xffffffffff000000, field(&packet, 0, 8));
}

TEST_F(wire, probe_spends_no_retry)
{
	struct end *end = &self->end;

	end->attr.retry_cnt = 0;
	end->attr.timeout = 22;
	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 8);
	for (int i = 0; i < 4; i++)
		receive(self->fd, SEND_ONLY, 0);
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	next_success(end->send_cq);
	EXPECT_GE(counter(end->context, "probes"), 3);
	EXPECT_EQ(0, counter(end->context, "timeouts"));
}

TEST_F(wire, unsignalled_tail_asks_later)
{
	struct end *end = &self->end;
	struct request request;

	end->attr.retry_cnt = 0;
	end_connect(end);
	request_init(&request, end, end, IBV_WR_SEND, 8);
	request.wr.send_flags = 0;
	post(end, &request);
	EXPECT_FALSE(ntohl(receive(self->fd, SEND_ONLY, 0).psn) & ACK_REQUEST);
	EXPECT_TRUE(ntohl(receive(self->fd, SEND_ONLY, 0).psn) & ACK_REQUEST);
}

TEST_F(wire, byte_counter_asks_at_once_and_ignores_duplicates)
{
	struct mudv_counter *counter = mudv_create_counter(self->end.context);
	struct end *end = &self->end;
	struct request request;

	ASSERT_EQ(0, mudv_bind_qp_counter(end->qp, MUDV_COUNT_PUTS | MUDV_COUNT_ARRIVALS, counter));
	end_connect(end);
	request_init(&request, end, end, IBV_WR_RDMA_WRITE, 100);
	request.wr.send_flags = 0;
	post(end, &request);
	EXPECT_TRUE(ntohl(receive(self->fd, WRITE_ONLY, 0).psn) & ACK_REQUEST);
	EXPECT_EQ(0, mudv_counter_bytes(counter));
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	EXPECT_EQ(0, mudv_counter_wait(counter, 100, 0, PATIENCE_S * 1000));

	transmit(self->fd, make(end, WRITE_ONLY, 0, 20));
	transmit(self->fd, make(end, WRITE_ONLY, 0, 20));
	transmit(self->fd, make_atomic_write(end, 1, 8));
	transmit(self->fd, make_atomic_write(end, 1, 8));
	transmit(self->fd, make(end, WRITE_ONLY, 2, 4));
	EXPECT_EQ(0, mudv_counter_wait(counter, 132, 0, PATIENCE_S * 1000));
	EXPECT_EQ(ETIMEDOUT, mudv_counter_wait(counter, 133, 0, 50));
}

TEST_F(wire, byte_counter_on_uc_counts_each_put_once)
{
	static const struct { uint8_t opcode; int n, length; } packets[] = {
		{ WRITE_ONLY, 0, 100 }, { WRITE_ONLY, 0, 100 },
		{ WRITE_FIRST, 1, 1028 }, { WRITE_FIRST, 1, 1028 }, { WRITE_LAST, 2, 4 },
		{ WRITE_FIRST, 1, 1028 }, { WRITE_LAST, 2, 4 }, { WRITE_ONLY, 0, 100 },
		{ WRITE_ONLY, 3, 2000 }, { WRITE_ONLY, 3, 2000 },	/* longer than the MTU */
		{ WRITE_FIRST, 4, 1028 },				/* its rest is lost */
		{ WRITE_ONLY, 6, 8 },
		{ WRITE_FIRST, 7, 1028 }, { WRITE_LAST_IMM, 8, 8 },	/* with no receive */
	};
	struct end *end = &self->end;
	struct mudv_counter *counter;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	counter = mudv_create_counter(end->context);
	ASSERT_EQ(0, mudv_bind_mr_counter(end->mr, counter));

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		struct packet packet = make(end, packets[i].opcode, packets[i].n,
					    packets[i].length);

		if (packets[i].opcode != WRITE_ONLY)
			append_payload(&packet, 1, packets[i].opcode == WRITE_FIRST ? 1024 :
						   packets[i].length);
		packet.opcode |= UC;
		transmit(self->fd, packet);
	}
	EXPECT_EQ(ECOMM, mudv_counter_wait(counter, UINT64_MAX, 2, PATIENCE_S * 1000));
	EXPECT_EQ(100 + 1028 + 8, mudv_counter_bytes(counter));
	EXPECT_EQ(3, mudv_counter_failures(counter));
}

/* Its answer was lost, and the requester has gone back while the READ streams. */
TEST_F(wire, retry_of_an_atomic_gets_past_a_read)
{
	struct end *end = &self->end;
	struct packet packet;

	end_connect(end);
	transmit(self->fd, make(end, FETCH_ADD, 0, 1));
	receive(self->fd, ATOMIC_ACK, 0);
	ASSERT_EQ(0, shell("tc qdisc add dev near root tbf rate 1mbit burst 4k limit 4k"));
	for (int i = 0; i < 2; i++) {
		if (i)
			transmit(self->fd, make(end, FETCH_ADD, 0, 1));
		transmit(self->fd, make(end, READ, 1, 256 * KIB));
	}
	do {
		ASSERT_TRUE(receive_within(self->fd, &packet, 5000));
	} while (packet.opcode != ATOMIC_ACK);
}

TEST_F(wire, host_that_drops_only_long_packets_ends_in_an_error)
{
	struct end *end = &self->end;

	end->attr.timeout = 18;
	end->attr.retry_cnt = 0;
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root tbf rate 1gbit burst 900 limit 9k 2>&-"));
	post_simple(end, end, IBV_WR_SEND, 1024 + 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(end->send_cq).status);
}

/* Return: the highest packet number that is sent before the requester stops. */
static int highest_sent(int fd)
{
	struct packet packet;
	int highest = -1;

	while (receive_within(fd, &packet, 100))
		highest = number(&packet) > highest ? number(&packet) : highest;
	return highest;
}

TEST_F(wire, window_holds_back_and_shrinks)
{
	struct end *end = &self->end;

	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 200 * KIB);
	EXPECT_EQ(15, highest_sent(self->fd));

	/* The fifth was lost. It is sent again, with fewer behind it than before. */
	transmit(self->fd, make_answer(end, ACK, 4, 0x60));
	EXPECT_LT(highest_sent(self->fd), 4 + 8);
	EXPECT_EQ(1, counter(end->context, "sequence_naks"));
}

TEST_F(wire, ack_does_not_complete_a_read)
{
	struct end *end = &self->end;
	struct packet response = make_answer(end, RESPONSE_ONLY, 0, 0x1f);

	end_connect(end);
	post_simple(end, end, IBV_WR_RDMA_READ, 8);
	receive(self->fd, READ, 0);
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	receive(self->fd, READ, 0);
	EXPECT_TRUE(stays_empty(end->send_cq));

	append_payload(&response, 7, 8);
	transmit(self->fd, response);
	next_success(end->send_cq);
	EXPECT_TRUE(all_equal(end->buf, 8, 7));
}

TEST_F(wire, bad_responses)
{
	/* Too long, to a SEND, and an atomic's to a READ. */
	static const struct { enum ibv_wr_opcode request; uint8_t response; size_t size; } bad[] = {
		{ IBV_WR_RDMA_READ, RESPONSE_ONLY, 12 },
		{ IBV_WR_SEND, RESPONSE_ONLY, 8 },
		{ IBV_WR_RDMA_READ, ATOMIC_ACK, 8 },
	};
	struct end *end = &self->end;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct packet response = make_answer(end, bad[i].response, 0, 0x1f);

		ASSERT_EQ(0, end_step(end, IBV_QPS_RESET));
		end_connect(end);
		post_simple(end, end, bad[i].request, 8);
		append_payload(&response, 7, bad[i].size);
		transmit(self->fd, response);
		EXPECT_WC(end->send_cq, IBV_WC_BAD_RESP_ERR, MU_REASON_BAD_RESPONSE);
		EXPECT_TRUE(all_equal(end->buf, 16, 0));
	}
}

TEST_F(wire, dead_peer)
{
	struct end *end = &self->end;
	double start;

	end->attr.timeout = 15;		/* 134 ms */
	end->attr.retry_cnt = 3;
	end_connect(end);
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	EXPECT_WC(end->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_NO_ANSWER);
	EXPECT_TRUE(seconds() - start >= 4 * 0.134);
	/* Three retries, and the fourth time-out is the last. */
	EXPECT_EQ(3, counter(end->context, "timeouts"));
	EXPECT_EQ(4, counter(end->context, "no_answer"));
}

/* The peer takes 100 ms to answer, which is 1,500 of the QP's own time-outs. */
TEST_F(wire, tiny_timeout_has_a_floor)
{
	struct end *end = &self->end;
	double start;

	ASSERT_EQ(0, shell("rdma link add mu_default type mu netdev far &&"
			   "muctl show mu_default | grep -q 'min_timeout 16' &&"
			   "rdma link del mu_default && muctl set " DEVICE " min_timeout 16"));
	end->attr.timeout = 4;
	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 8);
	usleep(100000);
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	next_success(end->send_cq);

	ASSERT_EQ(0, shell("muctl set " DEVICE " min_timeout 14"));
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	EXPECT_WC(end->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_NO_ANSWER);
	EXPECT_TRUE(seconds() - start >= 8 * 0.067);
}

/* After seven RNR NAKs a requester backs off, and a repeated ACK calls it back. */
TEST_F(wire, responder_says_when_it_has_a_receive)
{
	struct end *end = &self->end;

	end_connect(end);
	for (int i = 0; i < 7; i++) {
		transmit(self->fd, make(end, SEND_ONLY, 0, 0));
		EXPECT_EQ(0x20 | end->attr.min_rnr_timer, receive_syndrome(self->fd, 0));
	}
	EXPECT_TRUE(silent(self->fd));
	post_recv(end, 0, 0, 8);
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0xffffff));
}

TEST_F(wire, drop_in_our_own_host_spends_no_retry)
{
	struct end *end = &self->end;

	end->attr.timeout = 17;		/* 537 ms */
	end->attr.retry_cnt = 0;
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	post_simple(end, end, IBV_WR_SEND, 8);
	usleep(1200000);
	EXPECT_TRUE(stays_empty(end->send_cq));
	EXPECT_GT(counter(end->context, "host_congested"), 0);

	/* Not shell(): the packet must be answered while tc is still ending. */
	if (!fork()) {
		execlp("tc", "tc", "qdisc", "del", "dev", "near", "root", NULL);
		_exit(1);
	}
	receive(self->fd, SEND_ONLY, 0);
	transmit(self->fd, make_answer(end, ACK, 0, 0x1f));
	next_success(end->send_cq);
}

/* Return: whether @count more packets find no room within a few seconds. */
static bool stalls(struct end *end, uint64_t count)
{
	uint64_t goal = counter(end->context, "host_congested") + count;
	double deadline;

	REQUIRE(!shell("tc qdisc add dev near root pfifo limit 0"));
	post_simple(end, end, IBV_WR_SEND, 8);
	deadline = seconds() + 4;
	while (counter(end->context, "host_congested") < goal && seconds() < deadline)
		usleep(10000);
	REQUIRE(!shell("tc qdisc del dev near root"));
	return counter(end->context, "host_congested") >= goal;
}

TEST_F(wire, wait_for_the_peer_is_no_part_of_a_stall)
{
	struct end *end = &self->end;

	end->attr.timeout = 0;
	end_connect(end);
	ASSERT_TRUE(stalls(end, 20));
	usleep(4100000);
	/* Were these drops taken for losses, only a probe a second would follow. */
	EXPECT_TRUE(stalls(end, 20));
}

/* Probes back off from 10 ms, so the eighth is beyond the time-out. */
TEST_F(wire, stall_before_each_probe_does_not_hide_a_dead_peer)
{
	struct end *end = &self->end;
	struct ibv_wc wc;

	end->attr.timeout = 18;		/* 1.07 s */
	end->attr.retry_cnt = 0;
	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 8);
	for (int round = 0; !ibv_poll_cq(end->send_cq, 1, &wc); round++) {
		uint64_t before = counter(end->context, "host_congested");

		ASSERT_GT(10, round);
		ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
		while (counter(end->context, "host_congested") == before &&
		       end_state(end) == IBV_QPS_RTS)
			usleep(10000);
		ASSERT_EQ(0, shell("tc qdisc del dev near root"));
	}
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, wc.status);
}

TEST_F(wire, unanswered_packet_waits_for_room_by_the_clock)
{
	struct end *end = &self->end;
	double start;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	next_success(end->send_cq);
	EXPECT_TRUE(seconds() - start >= 0.1);
	/* Only pauses of exactly 0.5 ms would leave time for more tries. */
	EXPECT_LE(counter(end->context, "host_congested"), 200);
}

/* With one CPU, the worker waits for us for longer than a UC packet waits for room. */
static void send_uc_and_hold_the_cpu(struct end *end, const char *qdisc, uint32_t size)
{
	struct sched_param priority = { 1 };

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	REQUIRE(!shell("tc qdisc add dev near root %s", qdisc));

	REQUIRE(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority));
	post_simple(end, end, IBV_WR_SEND, size);
	for (double until = seconds() + 0.2; seconds() < until;)
		;
	priority.sched_priority = 0;
	REQUIRE(!sched_setscheduler(0, SCHED_OTHER, &priority));
}

TEST_F(wire, one_late_wake_up_costs_uc_no_packet)
{
	send_uc_and_hold_the_cpu(&self->end, "tbf rate 2mbit burst 2k limit 3k", 16 * 1024);
	for (int n = 0; n < 16; n++)
		receive(self->fd, UC | (!n ? SEND_FIRST : n < 15 ? SEND_MIDDLE : SEND_LAST), n);
}

TEST_F(wire, one_late_wake_up_does_not_end_the_wait_for_room)
{
	send_uc_and_hold_the_cpu(&self->end, "pfifo limit 0", 8);
	next_success(self->end.send_cq);
	/* No pause counts for much more than a quarter of the wait. */
	EXPECT_GE(counter(self->end.context, "host_congested"), 5);
}

TEST_F(wire, response_waits_for_room_and_then_gives_up)
{
	struct end *end = &self->end;
	uint64_t tries = 0, before;
	double start;

	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	start = seconds();
	transmit(self->fd, make(end, READ, 0, 8));
	do {
		ASSERT_TRUE(seconds() - start < 5 * slowness);
		usleep(300000);
		before = tries;
		tries = counter(end->context, "host_congested");
	} while (tries != before);
	EXPECT_GT(tries, 1);
	/* The wait is a second, and the last pause came after it. */
	EXPECT_TRUE(seconds() - start >= 1.2);
}

static void send_garbled(void *arg)
{
	FIXTURE_DATA(wire) *self = arg;
	struct garbled garbled = garble(&self->end, 1);
	struct packet packet = make(&self->end, SEND_ONLY, 0, 0);

	packet.opcode = garbled.opcode;
	packet.psn = htonl(garbled.psn);
	packet.flags = random_below(20) ? 0 : random64();
	memcpy(packet.rest, garbled.headers, garbled.headers_size);
	packet.size = garbled.headers_size;
	append_payload(&packet, 1, garbled.payload_size);
	if (!random_below(40))
		packet.size = random_below(packet.size + 1);
	transmit(self->fd, packet);
}

TEST_F_TIMEOUT(wire, garbled_packets, 900)
{
	besiege(&self->end, send_garbled, self);
	end_close(&self->end);
	open_towards_peer(&self->end, IBV_QPT_UC);
	besiege(&self->end, send_garbled, self);
}

TEST_HARNESS_MAIN
