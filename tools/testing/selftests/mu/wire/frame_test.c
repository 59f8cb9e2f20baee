// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The extended wire, frame by frame. The test plays the peer, with UDP sockets in a
 * namespace at the far end of a veth, and builds its frames by hand.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>

#include <kselftest_harness.h>

#include "garble.h"

#define DEVICE		"mu_frame"
#define OURS		"198.51.100.1"
#define PEERS		"198.51.100.9"
#define STRANGERS	"203.0.113.9"
#define PORT		855
#define FIRST_PSN	0xfffffe
#define UNIT		1024
/* The most headers before a payload; and those before any extension header. */
#define HEADERS		64
#define MIN_HEADERS	40
#define FRAME_SIZE	8968
#define HELLO_SIZE	240
/* The device takes this for the RTT, and so waits long before it sends a tail-loss probe. */
#define SLOW_ECHO_US	400000

enum { HELLO = 1, PACKET };
enum { PRESENT = 1, MORE = 2 };
enum { ECHO = 1, ACKED = 2, DUPLICATE = 4 };
enum {
	WRITE_FIRST = 6, WRITE_MIDDLE, WRITE_LAST, WRITE_ONLY = 10, READ = 12, RESPONSE_ONLY = 16,
	ACK, UC = 32,
};

/* A frame of one fragment. Its payload always follows HEADERS here: see pack() and unpack(). */
struct frame {
	uint8_t version, kind, flags, path_mtu;
	uint32_t acked;
	uint64_t token;
	union {
		struct {
			uint64_t token, nonce, stamp;
			uint16_t size;
			uint8_t packet_version, reserved;
			uint32_t generation;
			struct {
				uint8_t ipv6[16];
				in_addr_t ipv4;
				uint8_t ipv6_prefix, ipv4_prefix;
				uint16_t mtu;
			} rails[8];
		} hello;
		struct {
			uint32_t src_qpn;
			uint16_t marks, reserved, length, offset;
			uint8_t opcode, bth_flags;
			uint16_t pkey;
			uint32_t qpn, psn;
			uint32_t reth[6];
			union {
				uint8_t payload[9000];
				uint16_t sacks[64][2];
			};
		};
	};
	size_t size;
};

struct peer {
	struct end end;
	int extended, standard, stranger, raw;
	uint64_t own_token, token;
	bool names_stranger;
	bool shaken;
};

static int open_socket(const char *address, uint16_t port)
{
	struct sockaddr_in own = { AF_INET, htons(port), { inet_addr(address) }, {} };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), room = 1 << 22;

	REQUIRE(!setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	REQUIRE(!bind(fd, (struct sockaddr *)&own, sizeof(own)));
	return fd;
}

static int enter_new_namespace(void)
{
	REQUIRE(!unshare(CLONE_NEWNET));
	return open("/proc/self/ns/net", O_RDONLY);
}

FIXTURE(wire) { struct peer peer; };

FIXTURE_SETUP(wire)
{
	struct ibv_qp qp = { .qp_num = 0x123 };
	struct end other = { .qp = &qp, .attr.sq_psn = FIRST_PSN };
	struct peer *peer = &self->peer;
	int near = enter_new_namespace();

	enter_new_namespace();
	ASSERT_EQ(0, shell("ip link add far up mtu 9000 type veth peer near mtu 9000 "
			   "netns /proc/%d/fd/%d && ip address add " PEERS "/24 dev far &&"
			   "ip address add " STRANGERS "/24 dev far", getpid(), near));
	peer->extended = open_socket(PEERS, PORT);
	peer->standard = open_socket(PEERS, 4791);
	peer->stranger = open_socket(STRANGERS, PORT);
	peer->raw = socket(AF_INET, SOCK_RAW, IPPROTO_UDP);
	peer->own_token = 0x1122334455667788;

	ASSERT_EQ(0, setns(near, CLONE_NEWNET));
	ASSERT_EQ(0, shell("ip link set near up && ip address add " OURS "/24 dev near &&"
			   "ip route add " STRANGERS " dev near &&"
			   "rdma link add " DEVICE " type mu netdev near"));
	end_open(&peer->end, DEVICE, (struct end_options){});
	ASSERT_EQ(1, inet_pton(AF_INET6, "::ffff:" PEERS, &other.gid));
	end_aim(&peer->end, &other);
	peer->end.attr.sq_psn = FIRST_PSN;
	peer->end.attr.timeout = 22;
	end_connect(&peer->end);
}

FIXTURE_TEARDOWN(wire)
{
	end_close(&self->peer.end);
	EXPECT_EQ(0, shell("rdma link del " DEVICE));
}

static size_t headers_of(uint8_t opcode)
{
	static const uint8_t extensions[32] = {
		0, 0, 0, 4, 0, 4, 16, 0, 0, 4, 16, 20, 16, 4, 0, 4, 4, 4, 12, 28, 28, [22] = 4, 4,
		[29] = 24,
	};

	return MIN_HEADERS + (extensions[opcode % 32] + 7) / 8 * 8;
}

/* Returns the frame as the wire has it. An atomic's operands reach into the payload. */
static struct frame pack(struct frame frame)
{
	size_t headers = headers_of(frame.opcode);

	if (frame.kind != PACKET || frame.size < HEADERS)
		return frame;
	if (headers < HEADERS) {
		memmove((char *)&frame + headers, frame.payload, frame.size - HEADERS);
		frame.size -= HEADERS - headers;
	}
	frame.length = frame.length ?: htons(frame.size > headers ? frame.size - headers : 0);
	return frame;
}

static void unpack(struct frame *frame)
{
	if (frame->kind != PACKET)
		return;
	memmove(frame->payload, (char *)frame + headers_of(frame->opcode), ntohs(frame->length));
	frame->size = HEADERS + ntohs(frame->length);
}

static void transmit(const struct peer *peer, struct frame frame)
{
	struct sockaddr_in to = { AF_INET, htons(PORT), { inet_addr(OURS) }, {} };

	frame = pack(frame);
	REQUIRE(sendto(peer->extended, &frame, frame.size, 0, (struct sockaddr *)&to, sizeof(to)) ==
		(ssize_t)frame.size);
}

static bool receive_within(int fd, struct frame *frame, int ms)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	if (poll(&ready, 1, ms) != 1)
		return false;
	frame->size = recv(fd, frame, offsetof(struct frame, size), 0);
	unpack(frame);
	return true;
}

static struct frame echo_of(struct peer *peer, const struct frame *probe)
{
	struct frame echo = { 1, HELLO, ECHO, .token = probe->hello.token, .size = HELLO_SIZE };

	peer->token = probe->hello.token;
	echo.hello.token = peer->own_token;
	echo.hello.nonce = probe->hello.nonce;
	echo.hello.stamp = probe->hello.stamp;
	echo.hello.size = htons(probe->size);
	echo.hello.packet_version = 2;
	echo.hello.rails[0].mtu = htons(9000);
	if (peer->names_stranger) {
		echo.hello.rails[1].ipv4 = inet_addr(STRANGERS);
		echo.hello.rails[1].mtu = htons(9000);
	}
	return echo;
}

static struct frame next_probe(const struct peer *peer)
{
	struct frame frame;

	REQUIRE(receive_within(peer->extended, &frame, 1000 * TIMEOUT_S));
	REQUIRE(frame.version == 1 && frame.kind == HELLO && !frame.flags);
	return frame;
}

/* Echoes small probes until a large one comes, and returns that. */
static struct frame draw_large_probe(struct peer *peer)
{
	struct frame probe = next_probe(peer);

	for (; probe.size == HELLO_SIZE; probe = next_probe(peer))
		transmit(peer, echo_of(peer, &probe));
	return probe;
}

static void shake_hands(struct peer *peer)
{
	struct frame probe = draw_large_probe(peer);

	usleep(SLOW_ECHO_US);
	transmit(peer, echo_of(peer, &probe));
	peer->shaken = true;
}

static int number(const struct frame *frame)
{
	return (int)((ntohl(frame->psn) - FIRST_PSN) << 8) >> 8;
}

/* Returns whether a packet came. Probes get echoes that seem as slow as the first. */
static bool packet_within(struct peer *peer, struct frame *frame, int ms)
{
	while (receive_within(peer->extended, frame, ms)) {
		if (frame->kind == PACKET)
			return true;
		if (!peer->shaken || frame->flags)
			continue;
		frame->hello.stamp = htobe64(be64toh(frame->hello.stamp) - SLOW_ECHO_US * 1000ULL);
		transmit(peer, echo_of(peer, frame));
	}
	return false;
}

static struct frame receive(struct peer *peer, uint8_t opcode, int n)
{
	struct frame frame;

	REQUIRE(packet_within(peer, &frame, 1000 * TIMEOUT_S));
	if (frame.opcode != opcode || number(&frame) != n)
		fprintf(stderr, "# got opcode %u, number %d\n", frame.opcode, number(&frame));
	REQUIRE(frame.opcode == opcode && number(&frame) == n && frame.token == peer->own_token);
	return frame;
}

/* From packet number @n, @units of a WRITE of @length units. Each is filled with its number. */
static struct frame make(const struct peer *peer, uint8_t opcode, int n, int units, int length)
{
	uint64_t address = htobe64((uintptr_t)peer->end.buf);
	struct frame frame = { 2, PACKET, 0, IBV_MTU_1024, .token = peer->token };

	frame.offset = htons(PRESENT);
	frame.opcode = opcode;
	frame.pkey = 0xffff;
	frame.qpn = htonl(peer->end.qp->qp_num);
	frame.psn = htonl(0x80000000 | ((FIRST_PSN + n) & 0xffffff));
	if (opcode != ACK) {
		memcpy(frame.reth, &address, sizeof(address));
		frame.reth[2] = htonl(peer->end.mr->rkey);
		frame.reth[3] = htonl(length * UNIT);
	}
	for (int i = 0; i < units; i++)
		memset(frame.payload + (size_t)i * UNIT, n + i + 1, UNIT);
	frame.size = HEADERS + units * UNIT;
	return frame;
}

/* Returns the bytes from @from to @to of the packet in @whole, as a fragment. */
static struct frame cut(struct frame whole, size_t from, size_t to)
{
	whole.offset = htons(from | PRESENT | (HEADERS + to < whole.size ? MORE : 0));
	memmove(whole.payload, whole.payload + from, to - from);
	whole.size = HEADERS + to - from;
	return whole;
}

static void expect_standard(struct peer *peer)
{
	struct frame frame;

	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_WRITE, 8);
	REQUIRE(receive_within(peer->standard, &frame, 1000 * TIMEOUT_S));
	REQUIRE(!packet_within(peer, &frame, 10));
}

TEST_F(wire, a_first_hello_tells_little)
{
	struct frame probe = next_probe(&self->peer);

	EXPECT_EQ(HELLO_SIZE, probe.size);
	EXPECT_EQ(0, probe.token);
	EXPECT_NE(0, probe.hello.token);
	EXPECT_EQ(0, probe.hello.rails[0].ipv4);
	expect_standard(&self->peer);
}

TEST_F(wire, only_a_true_echo_of_a_large_probe_counts)
{
	struct peer *peer = &self->peer;
	struct frame probe = draw_large_probe(peer), echo = echo_of(peer, &probe);

	EXPECT_EQ(FRAME_SIZE, probe.size);
	EXPECT_EQ(inet_addr(OURS), probe.hello.rails[0].ipv4);
	echo.hello.nonce ^= 1;
	transmit(peer, echo);
	echo = echo_of(peer, &probe);
	echo.token ^= 1;
	transmit(peer, echo);
	echo = echo_of(peer, &probe);
	echo.version = 2;
	transmit(peer, echo);
	expect_standard(peer);
}

TEST_F(wire, a_host_of_another_version_gets_standard_packets)
{
	struct peer *peer = &self->peer;
	struct frame probe = next_probe(peer), hello = echo_of(peer, &probe), frame;

	EXPECT_EQ(2, probe.hello.packet_version);
	for (int version = 1; version <= 3; version += 2) {
		hello.hello.packet_version = version;
		for (int flags = 0; flags <= ECHO; flags++) {
			hello.flags = flags;
			transmit(peer, hello);
		}
	}
	device_sync(DEVICE);
	while (receive_within(peer->extended, &frame, 50))
		EXPECT_TRUE(frame.size == HELLO_SIZE && !frame.flags && !frame.token);
	expect_standard(peer);
	EXPECT_EQ(0, counter(peer->end.context, "malformed"));
}

TEST_F(wire, an_address_that_does_not_echo_gets_only_small_probes)
{
	struct peer *peer = &self->peer;
	struct frame frame;
	int probes = 0;

	peer->names_stranger = true;
	shake_hands(peer);
	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_WRITE, 200 * UNIT);
	receive(peer, WRITE_FIRST, 0);
	for (; receive_within(peer->stranger, &frame, 50); probes++)
		EXPECT_EQ(HELLO_SIZE, frame.size);
	EXPECT_LT(0, probes);
	EXPECT_GT(20, probes);
}

static void expect_dropped(struct __test_metadata *_metadata, const struct peer *peer,
			   const char *why, struct frame frame)
{
	uint64_t before = counter(peer->end.context, why);

	transmit(peer, frame);
	AWAIT(counter(peer->end.context, why) != before);
	EXPECT_EQ(before + 1, counter(peer->end.context, why))
		TH_LOG("%s, size %zu", why, frame.size);
}

#define EXPECT_DROPPED(why, change) do {					\
		struct frame f = make(peer, WRITE_ONLY, 0, 1, 1);		\
										\
		change;								\
		expect_dropped(_metadata, peer, why, f);			\
	} while (0)

TEST_F(wire, bad_frames_are_dropped_and_counted)
{
	struct peer *peer = &self->peer;
	int on = 1;

	shake_hands(peer);
	for (size_t size = 0; size < 56; size += 3)
		EXPECT_DROPPED("malformed", f.size = size);
	EXPECT_DROPPED("malformed", f.version = 1);
	EXPECT_DROPPED("malformed", f.path_mtu = 0);
	EXPECT_DROPPED("malformed", f.kind = 3);
	EXPECT_DROPPED("malformed", (f.kind = HELLO, f.version = 1, f.size = HELLO_SIZE - 1));
	EXPECT_DROPPED("malformed", f.length = htons(UNIT + 1));
	EXPECT_DROPPED("malformed", f.offset = htons(0xfc08 | PRESENT));
	EXPECT_DROPPED("malformed", f = cut(f, 0, 100));
	EXPECT_DROPPED("malformed", (f = make(peer, READ, 0, 0, 1), f.offset |= htons(MORE)));
	EXPECT_DROPPED("malformed", (f.opcode = 0x81, f.size = HEADERS));
	EXPECT_DROPPED("malformed", f.opcode = 0x1f);
	EXPECT_DROPPED("malformed", (f.opcode = ACK, f.size = HEADERS + 2));
	EXPECT_DROPPED("malformed", (f.opcode = ACK, f.size = HEADERS + 65 * 4));
	EXPECT_DROPPED("wrong_peer", f.token ^= 1);
	EXPECT_DROPPED("pkey", f.pkey = htons(0x8001));
	EXPECT_DROPPED("no_qp", f.qpn = htonl(1));
	EXPECT_DROPPED("no_qp", f.opcode |= UC);
	EXPECT_DROPPED("psn", f = make(peer, WRITE_ONLY, 8192, 1, 1));
	EXPECT_DROPPED("stale_response", f = make(peer, ACK, 5, 0, 0));

	ASSERT_EQ(0, setsockopt(peer->extended, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)));
	EXPECT_DROPPED("malformed", (void)f);
	EXPECT_TRUE(all_equal(peer->end.buf, UNIT, 0));
	EXPECT_EQ(IBV_QPS_RTS, end_state(&peer->end));
}

/* Sends @frame with a right UDP checksum, but with @flip in its last byte of payload. */
static void transmit_damaged(const struct peer *peer, struct frame unpacked, uint8_t flip)
{
	struct frame frame = pack(unpacked);
	struct sockaddr_in to = { AF_INET, 0, { inet_addr(OURS) }, {} };
	uint16_t length = htons(sizeof(struct udphdr) + frame.size);
	struct udphdr udp = { .source = htons(PORT), .dest = htons(PORT), .len = length };
	struct iovec parts[] = { { &udp, sizeof(udp) }, { &frame, frame.size } };
	struct msghdr message = { &to, sizeof(to), parts, 2, NULL, 0, 0 };
	uint64_t sum = (uint64_t)inet_addr(PEERS) + inet_addr(OURS) + htons(IPPROTO_UDP) + length +
		       udp.source + udp.dest + udp.len;
	uint16_t word;

	for (size_t at = 0; at < frame.size; at += sizeof(word)) {
		memcpy(&word, (char *)&frame + at, sizeof(word));
		sum += word;
	}
	udp.check = ~(sum % 0xffff);
	((uint8_t *)&frame)[frame.size - 1] ^= flip;
	REQUIRE(sendmsg(peer->raw, &message, 0) == ntohs(length));
}

/* A frame has no ICRC, so the UDP checksum alone keeps damaged data out of memory. */
TEST_F(wire, a_damaged_frame_is_not_placed)
{
	struct peer *peer = &self->peer;

	shake_hands(peer);
	transmit_damaged(peer, make(peer, WRITE_ONLY, 0, 1, 1), 0x80);
	transmit_damaged(peer, make(peer, WRITE_ONLY, 0, 1, 1), 0);
	EXPECT_EQ(0, receive(peer, ACK, 0).flags & DUPLICATE);
	EXPECT_TRUE(all_equal(peer->end.buf, UNIT, 1));
	EXPECT_EQ(0, counter(peer->end.context, "duplicates"));
}

TEST_F(wire, reordered_frames_are_sacked_and_placed_in_order)
{
	struct peer *peer = &self->peer;
	struct frame ack;

	shake_hands(peer);
	transmit(peer, make(peer, WRITE_LAST, 7, 2, 0));
	receive(peer, ACK, -1);
	transmit(peer, make(peer, WRITE_MIDDLE, 2, 3, 0));
	ack = receive(peer, ACK, -1);
	EXPECT_EQ(HEADERS + 8, ack.size);
	EXPECT_EQ(0, memcmp(ack.sacks, "\0\2\0\3\0\7\0\2", 8));
	EXPECT_EQ(0, ack.flags);
	transmit(peer, make(peer, WRITE_MIDDLE, 2, 3, 0));
	EXPECT_EQ(DUPLICATE, receive(peer, ACK, -1).flags);
	EXPECT_TRUE(all_equal(peer->end.buf, (size_t)9 * UNIT, 0));

	/* These two frames are cut at other boundaries, and each overlaps data that has arrived. */
	transmit(peer, make(peer, WRITE_FIRST, 0, 3, 9));
	receive(peer, ACK, 4);
	EXPECT_TRUE(all_equal(peer->end.buf + (size_t)5 * UNIT, (size_t)4 * UNIT, 0));
	transmit(peer, make(peer, WRITE_MIDDLE, 4, 3, 0));
	EXPECT_EQ(HEADERS, receive(peer, ACK, 8).size);
	for (size_t i = 0; i < 9; i++)
		EXPECT_TRUE(all_equal(peer->end.buf + i * UNIT, UNIT, i + 1));
}

TEST_F(wire, a_psn_needs_both_of_its_fragments)
{
	struct peer *peer = &self->peer;
	struct frame packet, ack;

	shake_hands(peer);
	packet = make(peer, WRITE_ONLY, 0, 6, 6);
	transmit(peer, cut(packet, 0, UNIT + 8));
	transmit(peer, cut(packet, UNIT + 8, 2 * UNIT + 16));
	/* The lost frame had the end of PSN 2, and the start of PSN 3. */
	transmit(peer, cut(packet, 3 * UNIT + 24, (size_t)6 * UNIT));
	ack = receive(peer, ACK, 1);
	EXPECT_EQ(HEADERS + 4, ack.size);
	EXPECT_EQ(0, memcmp(ack.sacks, "\0\2\0\2", 4));
	EXPECT_TRUE(all_equal(peer->end.buf + (size_t)2 * UNIT, (size_t)4 * UNIT, 0));

	transmit(peer, make(peer, WRITE_MIDDLE, 2, 2, 0));
	receive(peer, ACK, 5);
	for (size_t i = 0; i < 6; i++)
		EXPECT_TRUE(all_equal(peer->end.buf + i * UNIT, UNIT, i + 1));
}

TEST_F(wire, marks_are_echoed_in_kib)
{
	struct peer *peer = &self->peer;
	int tos = 3;

	shake_hands(peer);
	transmit(peer, make(peer, WRITE_ONLY, 0, 1, 1));
	EXPECT_EQ(0, receive(peer, ACK, 0).marks);
	ASSERT_EQ(0, setsockopt(peer->extended, IPPROTO_IP, IP_TOS, &tos, sizeof(tos)));
	transmit(peer, make(peer, WRITE_ONLY, 1, 4, 4));
	EXPECT_EQ(5, ntohs(receive(peer, ACK, 4).marks));
}

TEST_F(wire, reorder_queue_has_a_bound)
{
	struct peer *peer = &self->peer;
	uint64_t dropped;

	shake_hands(peer);
	for (int n = 0; n < 2100; n++) {
		/* The gap must keep closing, or after a second the reorder queue is emptied. */
		if (n % 10 == 0) {
			transmit(peer, make(peer, WRITE_ONLY, n / 10, 1, 1));
			receive(peer, ACK, n / 10);
		}
		transmit(peer, make(peer, WRITE_MIDDLE, 300 + n, 8, 0));
		receive(peer, ACK, n / 10);
	}
	dropped = counter(peer->end.context, "backlog_full");
	EXPECT_GE(dropped, 2100 - 16 * MIB / 8192);
	EXPECT_LT(dropped, 150);
}

TEST_F(wire, reorder_queue_is_emptied_if_the_gap_stays)
{
	struct peer *peer = &self->peer;
	double start;

	shake_hands(peer);
	start = seconds();
	transmit(peer, make(peer, WRITE_LAST, 7, 2, 0));
	receive(peer, ACK, -1);
	do {
		ASSERT_TRUE(seconds() < start + TIMEOUT_S);
		usleep(100000);
		transmit(peer, make(peer, WRITE_LAST, 7, 2, 0));
	} while (receive(peer, ACK, -1).flags & DUPLICATE);
	EXPECT_TRUE(seconds() - start >= 0.9);
}

TEST_F(wire, only_the_gap_is_retransmitted)
{
	struct peer *peer = &self->peer;
	struct frame frame;

	shake_hands(peer);
	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_WRITE, 32 * UNIT);
	for (size_t bytes = 0; bytes < (size_t)32 * UNIT; bytes += frame.size - HEADERS) {
		ASSERT_TRUE(packet_within(peer, &frame, 1000 * TIMEOUT_S));
		EXPECT_EQ(bytes, (size_t)number(&frame) * UNIT + (ntohs(frame.offset) & ~7));
	}

	frame = make(peer, ACK, 7, 0, 0);
	memcpy(frame.sacks, "\0\10\0\20", 4);
	frame.size += 4;
	transmit(peer, frame);
	EXPECT_EQ(HEADERS + 8 * UNIT, receive(peer, WRITE_MIDDLE, 8).size);
	EXPECT_TRUE(stays_empty(peer->end.send_cq));

	/* The ACK is piggybacked on a request from the peer. */
	frame = make(peer, WRITE_ONLY, 0, 1, 1);
	frame.flags = ACKED;
	frame.acked = htonl((FIRST_PSN + 31) & 0xffffff);
	transmit(peer, frame);
	next_success(peer->end.send_cq);
}

/* The READs behind the lost WRITE fill cwnd, and cannot be answered until it has arrived. */
TEST_F(wire, a_gap_is_filled_though_cwnd_is_full)
{
	struct peer *peer = &self->peer;
	struct frame frame;
	int end = 1;

	shake_hands(peer);
	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_WRITE, 8);
	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_READ, 200 * UNIT);
	receive(peer, WRITE_ONLY, 0);
	for (; packet_within(peer, &frame, 100); end += 16)
		ASSERT_EQ(READ, frame.opcode);
	ASSERT_GT(200, end);

	frame = make(peer, ACK, -1, 0, 0);
	frame.sacks[0][0] = htons(1);
	frame.sacks[0][1] = htons(end - 1);
	frame.size += 4;
	transmit(peer, frame);
	receive(peer, WRITE_ONLY, 0);
	EXPECT_EQ(0, counter(peer->end.context, "timeouts"));
}

TEST_F(wire, a_fenced_invalidation_requests_an_ack_behind_a_gap)
{
	struct peer *peer = &self->peer;
	struct request request;
	struct frame frame;

	shake_hands(peer);
	request_init(&request, &peer->end, &peer->end, IBV_WR_RDMA_WRITE, 8);
	request.wr.send_flags = 0;
	post(&peer->end, &request);
	post(&peer->end, &request);
	frame = make(peer, ACK, -1, 0, 0);
	memcpy(frame.sacks, "\0\1\0\1", 4);
	frame.size += 4;
	transmit(peer, frame);

	request.wr.opcode = IBV_WR_LOCAL_INV;
	request.wr.num_sge = 0;
	request.wr.send_flags = IBV_SEND_FENCE;
	post(&peer->end, &request);
	/* The device asks for an ACK by retransmitting its last packet, though that has arrived. */
	do
		REQUIRE(packet_within(peer, &frame, 1000 * TIMEOUT_S));
	while (!(frame.psn & htonl(0x80000000)));
	EXPECT_EQ(1, number(&frame));
}

TEST_F(wire, a_gso_batch_of_reads_is_answered_in_full)
{
	struct sockaddr_in to = { AF_INET, htons(PORT), { inet_addr(OURS) }, {} };
	struct peer *peer = &self->peer;
	int size = (int)headers_of(READ), total = 40 * 64 * UNIT, bytes = 0;
	static bool seen[40 * 64 * UNIT / 8];
	uint8_t batch[40 * HEADERS];
	struct frame frame;

	shake_hands(peer);
	for (int i = 0; i < 40; i++) {
		frame = make(peer, READ, 64 * i, 0, 64);
		memcpy(batch + (size_t)i * size, &frame, size);
	}
	ASSERT_EQ(0, setsockopt(peer->extended, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)));
	ASSERT_EQ(40 * size, sendto(peer->extended, batch, (size_t)40 * size, 0,
				    (struct sockaddr *)&to, sizeof(to)));
	while (bytes < total && packet_within(peer, &frame, 1000 * TIMEOUT_S)) {
		int at = number(&frame) * UNIT + (ntohs(frame.offset) & ~7);

		/* On another CPU, the worker's frames may overtake the softirq's in the netdev. */
		if (sysconf(_SC_NPROCESSORS_ONLN) == 1) {
			ASSERT_EQ(bytes, at);
		}
		ASSERT_TRUE(at >= 0 && at < total && !seen[at / 8]);
		seen[at / 8] = true;
		bytes += ntohs(frame.length);
	}
	EXPECT_EQ(total, bytes);
}

TEST_F(wire, a_read_that_comes_again_after_dereg_is_not_answered)
{
	struct peer *peer = &self->peer;
	struct frame read, frame;

	shake_hands(peer);
	read = make(peer, READ, 0, 0, 1);
	transmit(peer, read);
	EXPECT_EQ(HEADERS + UNIT, receive(peer, RESPONSE_ONLY, 0).size);
	ASSERT_EQ(0, ibv_dereg_mr(peer->end.mr));
	peer->end.mr = NULL;
	transmit(peer, read);
	AWAIT(counter(peer->end.context, "duplicates"));
	device_sync(DEVICE);
	EXPECT_FALSE(packet_within(peer, &frame, 10));
	EXPECT_EQ(1, counter(peer->end.context, "duplicates"));
	EXPECT_EQ(IBV_QPS_RTS, end_state(&peer->end));
}

TEST_F(wire, a_new_token_must_come_from_the_gid)
{
	struct peer *peer = &self->peer, other;
	struct frame frame = { .hello.token = 0 };

	shake_hands(peer);
	other = *peer;
	other.extended = peer->stranger;
	other.own_token++;
	frame.hello.token = peer->token;
	transmit(&other, echo_of(&other, &frame));
	post_simple(&peer->end, &peer->end, IBV_WR_RDMA_WRITE, 8);
	receive(peer, WRITE_ONLY, 0);
}

TEST_F(wire, a_restarted_peer_must_echo_again)
{
	struct peer *peer = &self->peer;
	struct frame frame = { .hello.token = 0 };

	shake_hands(peer);
	while (receive_within(peer->extended, &frame, 0))
		continue;

	peer->own_token++;
	peer->shaken = false;
	frame.hello.token = peer->token;
	transmit(peer, echo_of(peer, &frame));
	expect_standard(peer);
	shake_hands(peer);
	REQUIRE(packet_within(peer, &frame, 1000 * TIMEOUT_S));
	EXPECT_EQ(peer->own_token, frame.token);
}

/* Echoes path probes, so that the device keeps to the extended wire. Some echoes are corrupt. */
static void answer_probes(struct peer *peer)
{
	struct frame frame;

	while (receive_within(peer->extended, &frame, 0)) {
		if (frame.kind != HELLO || frame.flags)
			continue;
		frame = echo_of(peer, &frame);
		transmit(peer, frame);
		frame.hello.generation = htonl(random_below(1000));
		for (uint64_t left = random_below(6); left; left--)
			((uint8_t *)&frame)[random_below(HELLO_SIZE)] = random64();
		transmit(peer, frame);
	}
}

static void send_garbled(void *arg)
{
	struct peer *peer = arg;
	struct garbled garbled = garble(&peer->end, 4);
	struct frame frame = make(peer, garbled.opcode, 0, 0, 0);
	size_t overhang = garbled.headers_size > sizeof(frame.reth) ? 8 : 0;

	answer_probes(peer);
	memset(frame.payload, 1, sizeof(frame.payload));
	memcpy((char *)&frame + offsetof(struct frame, reth), garbled.headers,
	       garbled.headers_size);
	frame.psn = htonl(garbled.psn);
	frame.size = HEADERS + overhang + garbled.payload_size;
	for (size_t i = 0; frame.opcode == ACK && i < 64 && random_below(3); i++) {
		frame.sacks[i][0] = htons(random_below(8) ? random_below(12) : random64());
		frame.sacks[i][1] = htons(random_below(8) ? random_below(4) : random64());
		frame.size = HEADERS + (i + 1) * sizeof(*frame.sacks);
	}

	frame.flags = random_below(4) ? 0 : random_below(8);
	frame.acked = htonl((FIRST_PSN + random_below(12) - 2) & 0xffffff);
	if (!random_below(30))
		frame.path_mtu = random_below(2) ? random_below(7) : random64();
	if (!random_below(40))
		frame.size = random_below(frame.size);
	if (!random_below(20))
		frame.marks = random64();
	if (!random_below(30))
		frame.offset = random64();

	/* Some packets come in two fragments, of which either may be lost. */
	if (frame.size > HEADERS + 8 && !random_below(4)) {
		size_t at = 8 + 8 * random_below((frame.size - HEADERS - 1) / 8);

		if (random_below(8))
			transmit(peer, cut(frame, 0, at));
		frame = cut(frame, at, frame.size - HEADERS);
	}
	transmit(peer, frame);
}

TEST_F_TIMEOUT(wire, garbled_frames_and_hellos, 900)
{
	shake_hands(&self->peer);
	run_garbled(&self->peer.end, send_garbled, &self->peer);
	EXPECT_GT(counter(self->peer.end.context, "reordered_packets"), 0);
	EXPECT_GT(counter(self->peer.end.context, "extended_packets"), 0);
}

TEST_HARNESS_MAIN
