// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Makes seeded packets that are nearly right, and checks a QP that receives them. */
#include <string.h>

#include "garble.h"

#define LENT_AT		(64 * KIB)
#define LENT		(32 * KIB)
#define REQUESTS	8
#define UNIT		1024UL

#define OPCODES(...)	((const uint8_t[]){ __VA_ARGS__, 0xff })

static bool among(uint8_t opcode, const uint8_t *list)
{
	while (*list != 0xff && *list != opcode)
		list++;
	return *list != 0xff;
}

static bool mostly(void)
{
	return random_below(24);
}

static void put(struct garbled *packet, uint64_t value, size_t size)
{
	if (!mostly())
		value = random_below(2) ? random64() : value ^ 1ULL << random_below(8 * size);
	while (size--)
		packet->headers[packet->headers_size++] = value >> (8 * size);
}

static void put_headers(struct garbled *packet, const struct end *end, uint8_t opcode)
{
	static const uint8_t syndromes[] = { 0x1f, 0x1f, 0x1f, 0x1f, 0x1f, 0x21, 0x60, 0x60 };
	size_t more = among(opcode, OPCODES(6, 12)) ? UNIT * random_below(4) : 0;
	bool atomic = among(opcode, OPCODES(19, 20));

	if (atomic || among(opcode, OPCODES(6, 10, 11, 12, 29))) {
		put(packet, (uintptr_t)end->mr->addr + 8 * random_below(LENT / 8), 8);
		put(packet, end->mr->rkey, 4);
		put(packet, opcode == 29 ? 8 : packet->payload_size + more, atomic ? 8 : 4);
	}
	if (among(opcode, OPCODES(13, 15, 16, 17, 18)))
		put(packet, syndromes[random_below(sizeof(syndromes))] << 24, 4);
	if (atomic || among(opcode, OPCODES(18, 29)))
		put(packet, 1, 8);
	if (among(opcode, OPCODES(3, 5, 9, 11, 22, 23)))
		put(packet, end->mr->rkey, 4);
}

/* An opcode that is out of sequence fails the QP, so such opcodes are the rarer. */
static uint8_t pick_opcode(void)
{
	static const uint8_t whole[] = { 4, 5, 10, 10, 11, 12, 12, 17, 17, 17, 19, 20, 29 };
	static uint8_t last;

	if (among(last, OPCODES(0, 1, 6, 7, 13, 14)) && mostly())
		return last = last - among(last, OPCODES(1, 7, 14)) + 1 + random_below(2);
	if (!random_below(5))
		return last = OPCODES(0, 6, 13, 16, 18)[random_below(5)];
	return last = mostly() ? whole[random_below(sizeof(whole))] : random_below(32);
}

struct garbled garble(struct end *end, int units)
{
	struct garbled packet = { .opcode = pick_opcode() };
	bool answers = packet.opcode >= 13 && packet.opcode <= 18;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (among(packet.opcode, OPCODES(0, 1, 6, 7, 13, 14)))
		packet.payload_size = UNIT * (1 + random_below(units));
	else if (!among(packet.opcode, OPCODES(12, 17, 18, 19, 20, 29)))
		packet.payload_size = random_below(2) ? UNIT : 4 * random_below(UNIT / 4);
	if (!mostly())
		packet.payload_size = 4 * random_below(UNIT * units / 3);
	put_headers(&packet, end, packet.opcode);

	REQUIRE(!ibv_query_qp(end->qp, &attr, IBV_QP_RQ_PSN, &init));
	packet.psn = answers ? end->attr.sq_psn + random_below(1 + random_below(12)) : attr.rq_psn;
	if (!random_below(5))
		packet.psn += mostly() ? random_below(9) - 4 : random64();
	packet.psn = (packet.psn & 0xffffff) | random_below(2) << 31;
	if (end->qp->qp_type == IBV_QPT_UC || !random_below(100))
		packet.opcode |= mostly() ? 32 : random64();
	return packet;
}

static void post_requests(struct end *end)
{
	bool reliable = end->qp->qp_type == IBV_QPT_RC;

	for (int i = 0; i < REQUESTS; i++) {
		enum ibv_wr_opcode opcode = random_below(reliable ? 7 : 4);
		struct request request;

		post_recv(end, i, LENT_AT + i * (LENT / REQUESTS), LENT / REQUESTS);
		request_init(&request, end, end, opcode,
			     opcode > IBV_WR_RDMA_READ ? 8 : UNIT * random_below(4));
		request.sge->addr += LENT_AT;
		request.wr.wr_id = i;
		post(end, &request);
	}
}

static void require_each_once(struct ibv_cq *cq)
{
	bool failed = false;
	struct ibv_wc wc;

	for (uint64_t i = 0; i < REQUESTS; i++) {
		wc = next_wc(cq);
		REQUIRE(wc.wr_id == i && (!failed || wc.status == IBV_WC_WR_FLUSH_ERR));
		failed = wc.status != IBV_WC_SUCCESS;
	}
	REQUIRE(!ibv_poll_cq(cq, 1, &wc));
}

void run_garbled(struct end *end, void (*send)(void *arg), void *arg)
{
	REQUIRE(!ibv_dereg_mr(end->mr));
	end->mr = ibv_reg_mr(end->pd, end->buf + LENT_AT, LENT, ALL_ACCESS);
	REQUIRE(end->mr);

	for (uint32_t life = 0; life < 20 + repeats(2000); life++) {
		REQUIRE(!end_step(end, IBV_QPS_RESET));
		REQUIRE(!end_step(end, IBV_QPS_INIT) && !end_step(end, IBV_QPS_RTR));
		/* A late packet from the previous connection may have failed the QP already. */
		if (end_step(end, IBV_QPS_RTS)) {
			REQUIRE(end_state(end) == IBV_QPS_ERR);
			continue;
		}
		post_requests(end);
		for (int left = 60; left && end_state(end) == IBV_QPS_RTS; left--)
			send(arg);

		REQUIRE(!end_step(end, IBV_QPS_ERR));
		require_each_once(end->send_cq);
		require_each_once(end->recv_cq);
	}

	/* Some packets got past every check. */
	REQUIRE(!all_equal(end->buf + LENT_AT, LENT, 0));
	REQUIRE(all_equal(end->buf, LENT_AT, 0));
	REQUIRE(all_equal(end->buf + LENT_AT + LENT, end->size - LENT_AT - LENT, 0));
}
