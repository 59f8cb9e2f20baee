// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RoCEv2 packet format: the headers that the device sends, and the packets that it refuses. */
#include <kselftest_harness.h>

#include "garble.h"
#include "roce_peer.h"

ROCE_FIXTURE(packet)

#define EXPECT_DROPPED(why, change) do {					\
		struct packet p = make(&self->end, WRITE_ONLY, 0, 8);		\
										\
		change;								\
		EXPECT_TRUE(is_dropped(&self->end, self->fd, why, p, 0, 0));	\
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

TEST_F(packet, bad_packets_are_dropped_and_counted)
{
	struct packet good = make(&self->end, WRITE_ONLY, 0, 8);
	struct end *end = &self->end;

	EXPECT_DROPPED("peer_state", (void)p);
	end_connect(end);

	/* Cut to every length, down to no byte behind the UDP header. */
	for (size_t cut = 1; cut <= 12 + good.size + 4; cut++) {
		EXPECT_TRUE(is_dropped(end, self->fd, cut == 4 || cut == 8 ? "icrc" : "malformed",
				       good, cut, 0)) TH_LOG("cut %zu", cut);
	}
	EXPECT_TRUE(is_dropped(end, self->fd, "icrc", good, 0, 1));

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
	EXPECT_DROPPED("stale_response", p = make_ack(end, ACK, 0, 0));
	EXPECT_DROPPED("stale_response", p = make_ack(end, ACK, -1, 0x62));
	EXPECT_TRUE(silent(self->fd));

	EXPECT_DROPPED("psn", p = make(end, WRITE_ONLY, 0x7ffff0, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 0));
	EXPECT_DROPPED("duplicates", p = make(end, WRITE_ONLY, -0x7ffff0, 8));
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0xffffff));

	/* No dropped packet touched the memory or the connection. */
	EXPECT_TRUE(all_equal(end->buf, end->size, 0));
	for (int migrated = 0; migrated < 2; migrated++) {
		good = make(end, WRITE_ONLY, migrated, 8);
		good.flags = migrated << 6;
		transmit(self->fd, good);
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, migrated));
	}
	EXPECT_TRUE(all_equal(end->buf, 8, 0x5a));
}

TEST_F(packet, invalid_requests_fail_the_qp)
{
	struct end *end = &self->end;

	for (int flaw = 0; flaw < 5; flaw++) {
		struct packet packet = make(end, flaw < 2 ? WRITE_ONLY : WRITE_FIRST, 0, 16);

		if (flaw == 0)
			packet.size -= 4;
		else if (flaw == 1)
			append(&packet, 0, 4);
		else if (flaw == 2)
			append_payload(&packet, 1, 1024);
		else if (flaw == 3)
			packet = make(end, SEND_LAST, 0, 0);
		else
			packet = make(end, READ, 0, 0x80000001);

		ASSERT_EQ(0, end_step(end, IBV_QPS_RESET));
		end_connect(end);
		transmit(self->fd, packet);
		EXPECT_EQ(0x61, receive_syndrome(self->fd, 0)) TH_LOG("flaw %d", flaw);
		EXPECT_EVENT(end, IBV_EVENT_QP_REQ_ERR);
		EXPECT_TRUE(all_equal(end->buf, end->size, 0));
	}
}

TEST_F(packet, headers_of_a_request)
{
	struct end *end = &self->end;
	struct request request;
	struct packet packet;

	/* The traffic class asks for ECT(0). */
	end->attr.ah_attr.grh.traffic_class = 0x6a;
	end->attr.ah_attr.grh.hop_limit = 17;
	end_connect(end);
	memset(end->buf, 0xff, 8);
	request_init(&request, end, end, IBV_WR_SEND, 5);
	request.wr.send_flags |= IBV_SEND_SOLICITED;
	post(end, &request);

	packet = receive(self->fd, SEND_ONLY, 0);
	EXPECT_EQ(0x6a, packet.ip.tos);
	EXPECT_EQ(17, packet.ip.ttl);
	EXPECT_EQ(htons(IP_DF), packet.ip.frag_off);
	EXPECT_GE(ntohs(packet.udp.source), 0xc000);
	EXPECT_EQ(0xf0, packet.flags);
	EXPECT_TRUE(ntohl(packet.psn) & ACK_REQUEST);
	EXPECT_EQ(8, packet.size);
	EXPECT_EQ(0xffffffffff000000, field(&packet, 0, 8));
}

TEST_F(packet, a_mark_draws_a_cnp_and_a_cnp_is_counted)
{
	struct end *end = &self->end;
	struct packet packet = make(end, WRITE_ONLY, 0, 8), cnp;

	end_connect(end);
	packet.ip.tos = IPTOS_ECN_CE;
	transmit(self->fd, packet);
	ASSERT_TRUE(receive_within(self->fd, &cnp, 1000 * TIMEOUT_S));
	EXPECT_EQ(CNP, cnp.opcode);
	EXPECT_TRUE(ntohl(cnp.qpn) & BECN);
	EXPECT_EQ(0, cnp.psn);
	EXPECT_EQ(16, cnp.size);
	EXPECT_TRUE(all_equal(cnp.rest, 16, 0));
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0));

	cnp = make(end, CNP, 0, 0);
	append_payload(&cnp, 0, 16);
	EXPECT_TRUE(is_dropped(end, self->fd, "received_cnps", cnp, 0, 0));
	EXPECT_TRUE(is_dropped(end, self->fd, "malformed", cnp, 4, 0));
	cnp.ip.saddr = inet_addr("198.51.100.10");
	EXPECT_TRUE(is_dropped(end, self->fd, "wrong_peer", cnp, 0, 0));
	EXPECT_EQ(IBV_QPS_RTS, end_state(end));
}

static void send_garbled(void *arg)
{
	FIXTURE_DATA(packet) *self = arg;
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

TEST_F_TIMEOUT(packet, garbled_packets, 900)
{
	run_garbled(&self->end, send_garbled, self);
	end_close(&self->end);
	open_towards_peer(&self->end, IBV_QPT_UC);
	run_garbled(&self->end, send_garbled, self);
}

TEST_HARNESS_MAIN
