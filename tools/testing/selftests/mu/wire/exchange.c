// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: exchange [-d DEVICE] [-f] [-m MTU] [-n BATCHES] [-o] [-p PORT] [-u] [SERVER]
 *
 * Two processes, on any RoCE devices, send each other seeded batches of every RC
 * operation, and each checks every byte and completion against a model. With -u
 * they then exchange datagrams, which needs a network that loses nothing. With -o the memory is
 * on demand, and loses its pages before each batch. With -f each batch ends with a FLUSH.
 */
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ends.h"

#define BATCH		16
#define SLOT		(72 * KIB)

/* The buffer: what the peer writes and reads, its word, and our own slots. */
#define AREA		(2 * SLOT)
#define WORD_AT		AREA
#define RECV_AT		(AREA + 4 * KIB)
#define OWN_AT		(RECV_AT + BATCH * SLOT)
#define BUFFER		(OWN_AT + BATCH * SLOT)

struct hello {
	union ibv_gid gid;
	uint64_t addr;
	uint32_t qpn, psn, rkey;
	uint32_t messages;	/* at the end: how many receives it has used */
};

static struct end end;
static struct hello peer;
static int control;
static bool on_demand, flushes;

/* What the peer's memory should hold, once all that is posted has run. */
static uint8_t area[AREA];
static uint64_t word;
static uint32_t sent, received;

static void control_connect(const char *host, const char *port)
{
	struct addrinfo *info, hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE,
					 .ai_family = AF_INET };
	int on = 1;

	REQUIRE(!getaddrinfo(host, port, &hints, &info));
	control = socket(info->ai_family, SOCK_STREAM, 0);
	REQUIRE(!setsockopt(control, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	if (host) {
		REQUIRE(!connect(control, info->ai_addr, info->ai_addrlen));
	} else {
		REQUIRE(!bind(control, info->ai_addr, info->ai_addrlen) && !listen(control, 1));
		on = accept(control, NULL, NULL);
		close(control);
		control = on;
	}
	freeaddrinfo(info);
}

/* Both sides know what message number @n holds. Most are small. */
static uint32_t message(uint32_t n, uint8_t *to)
{
	uint32_t hash = (n + 1) * 2654435761U;
	uint32_t length = (hash >> 8) % (hash >> 30 ? 3000 : SLOT);

	for (uint32_t i = 0; i < length; i++)
		to[i] = n + i + (i >> 8);
	return length;
}

static void serve_receives(void)
{
	static uint8_t want[SLOT];
	struct ibv_wc wc;

	while (end.qp->qp_type == IBV_QPT_RC && ibv_poll_cq(end.recv_cq, 1, &wc) == 1) {
		size_t at = RECV_AT + wc.wr_id * SLOT;

		REQUIRE(wc.status == IBV_WC_SUCCESS && wc.wr_id == received % BATCH);
		REQUIRE(!(wc.wc_flags & IBV_WC_WITH_IMM) || wc.imm_data == received);
		if (wc.opcode == IBV_WC_RECV) {
			REQUIRE(wc.byte_len == message(received, want));
			REQUIRE(!memcmp(end.buf + at, want, wc.byte_len));
		}
		received++;
		post_recv(&end, wc.wr_id, at, SLOT);
	}
}

/* Waits for the peer to reach the same point, and serves its requests meanwhile. */
static void greet(void)
{
	struct hello own = { end.gid, (uintptr_t)end.buf, end.qp->qp_num, end.attr.sq_psn,
			     end.mr->rkey, sent };
	struct pollfd fd = { .fd = control, .events = POLLIN };

	REQUIRE(write(control, &own, sizeof(own)) == sizeof(own));
	while (!poll(&fd, 1, 1))
		serve_receives();
	REQUIRE(recv(control, &peer, sizeof(peer), MSG_WAITALL) == sizeof(peer));
}

static void connect_ends(const char *device, enum ibv_qp_type type, enum ibv_mtu mtu)
{
	struct ibv_qp qp = {};
	struct end other = { .qp = &qp };

	end_open(&end, device,
		 (struct end_options){ .type = type, .size = BUFFER, .on_demand = on_demand });
#if MU_RDMA_CORE >= 45
	if (flushes && type == IBV_QPT_RC)
		end_allow_flush(&end);
#endif
	greet();
	qp.qp_num = peer.qpn;
	other.gid = peer.gid;
	other.attr.sq_psn = peer.psn;
	end_aim(&end, &other);
	end.attr.path_mtu = mtu;
	end.attr.timeout = 17;
	end_connect(&end);
	for (uint64_t i = 0; i < BATCH; i++)
		post_recv(&end, i, RECV_AT + i * SLOT, SLOT);
	greet();
}

/* Makes up request number @i of a batch; @want is what its slot must end with. */
static void invent(struct request *request, size_t i, uint8_t *want, bool after_fetch)
{
	enum ibv_wr_opcode opcode = random_below(IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	uint32_t length = random_below(random_below(4) ? 3000 : SLOT);
	size_t offset = random_below(AREA - length);
	uint8_t *slot = end.buf + OWN_AT + i * SLOT;
	struct ibv_send_wr *wr = &request->wr;

	*wr = (struct ibv_send_wr){
		.wr_id = i,
		.sg_list = request->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = sent,
		.wr.rdma = { peer.addr + offset, peer.rkey },
	};

	switch (opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		length = message(sent++, slot);
		memcpy(want, slot, length);
		break;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		sent += opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
		fill_random(slot, length);
		memcpy(want, slot, length);
		memcpy(area + offset, slot, length);
		/* Without a fence, a READ that is retried could see this request's data. */
		wr->send_flags |= after_fetch ? IBV_SEND_FENCE : 0;
		break;
	case IBV_WR_RDMA_READ:
		memcpy(want, area + offset, length);
		break;
	default:
		length = sizeof(word);
		memcpy(want, &word, length);
		wr->wr.atomic.remote_addr = peer.addr + WORD_AT;
		wr->wr.atomic.rkey = peer.rkey;
		wr->wr.atomic.swap = random64();
		if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
			wr->wr.atomic.compare_add = random64();
			word += wr->wr.atomic.compare_add;
		} else {
			wr->wr.atomic.compare_add = word + random_below(2);
			word = wr->wr.atomic.compare_add == word ? wr->wr.atomic.swap : word;
		}
	}
	request->sge[0] = sge_of(&end, OWN_AT + i * SLOT, length);
}

static void await_send(uint64_t wr_id)
{
	double deadline = seconds() + 3 * TIMEOUT_S;
	struct ibv_wc wc;

	while (!ibv_poll_cq(end.send_cq, 1, &wc)) {
		serve_receives();
		REQUIRE(seconds() < deadline);
		usleep(200);
	}
	if (wc.status != IBV_WC_SUCCESS)
		fprintf(stderr, "%s, reason %u\n", ibv_wc_status_str(wc.status), wc.vendor_err);
	REQUIRE(wc.status == IBV_WC_SUCCESS && wc.wr_id == wr_id);
}

/*
 * rxe's fence also waits for the READs and atomics behind it, so it never sends a
 * fenced request again if one of those has gone out.
 */
static bool must_end_batch(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_FENCE &&
	       !strncmp(ibv_get_device_name(end.context->device), "rxe", 3);
}

static void flush_area(void)
{
#if MU_RDMA_CORE >= 45
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end.qp);

	ibv_wr_start(qp);
	qp->wr_id = BATCH;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_flush(qp, peer.rkey, peer.addr, AREA, IBV_FLUSH_GLOBAL, random_below(2));
	REQUIRE(!ibv_wr_complete(qp));
	await_send(BATCH);
#else
	give_up(__FILE__, __LINE__, "FLUSH needs rdma-core 45");
#endif
}

static void run_batch(void)
{
	static struct request list[BATCH];
	static uint8_t want[BATCH][SLOT];
	size_t count = 1 + random_below(BATCH);
	bool fetching = false;

	for (size_t i = 0; i < count; i++) {
		invent(&list[i], i, want[i], fetching);
		fetching |= list[i].wr.opcode == IBV_WR_RDMA_READ;
		if (must_end_batch(&list[i].wr))
			count = i + 1;
		list[i].wr.next = i + 1 < count ? &list[i + 1].wr : NULL;
	}
	/* The memory is shared, and so it keeps its contents. */
	REQUIRE(!on_demand || !madvise(end.buf, end.size, MADV_DONTNEED));
	post(&end, list);
	for (size_t i = 0; i < count; i++) {
		await_send(i);
		REQUIRE(!memcmp(end.buf + OWN_AT + i * SLOT, want[i], list[i].sge[0].length));
	}
	if (flushes)
		flush_area();
}

/* One READ, longer than any cwnd, sees what all the batches left. */
static void check_area(void)
{
	struct request request = { .sge = { sge_of(&end, OWN_AT, AREA + sizeof(word)) } };

	request.wr = (struct ibv_send_wr){
		.sg_list = request.sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { peer.addr, peer.rkey },
	};
	post(&end, &request);
	await_send(0);
	REQUIRE(!memcmp(end.buf + OWN_AT, area, AREA));
	REQUIRE(!memcmp(end.buf + OWN_AT + AREA, &word, sizeof(word)));
}

static void exchange_datagrams(void)
{
	for (uint32_t n = 0; n < BATCH; n++) {
		uint32_t length = 1 + 13 * n;
		struct request request;
		struct ibv_wc wc;

		memset(end.buf, (int)n + 1, length);
		request_init(&request, &end, NULL, n % 2 ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, length);
		request.wr.imm_data = n;
		post(&end, &request);
		await_send(0);

		wc = next_success(end.recv_cq);
		REQUIRE(wc.byte_len == GRH_SIZE + length && wc.src_qp == peer.qpn);
		REQUIRE(!!(wc.wc_flags & IBV_WC_WITH_IMM) == n % 2 && (!(n % 2) || wc.imm_data == n));
		REQUIRE(all_equal(end.buf + RECV_AT + n * SLOT + GRH_SIZE, length, n + 1));
	}
}

int main(int argc, char **argv)
{
	const char *device = NULL, *port = "18600";
	long batches = 50, mtu = 1024;
	bool datagrams = false;
	struct ibv_wc wc;
	int option;

	while ((option = getopt(argc, argv, "d:fm:n:op:u")) != -1) {
		REQUIRE(option != '?');
		if (option == 'd')
			device = optarg;
		else if (option == 'f')
			flushes = true;
		else if (option == 'o')
			on_demand = true;
		else if (option == 'm')
			mtu = strtol(optarg, NULL, 0);
		else if (option == 'n')
			batches = strtol(optarg, NULL, 0);
		else if (option == 'p')
			port = optarg;
		else
			datagrams = true;
	}

	control_connect(argv[optind], port);
	connect_ends(device, IBV_QPT_RC, __builtin_ctzl(mtu) - 7);
	/* The two sides make different choices from one seed. */
	if (argv[optind])
		random64();
	while (batches--)
		run_batch();
	check_area();

	greet();
	serve_receives();
	REQUIRE(received == peer.messages && !ibv_poll_cq(end.send_cq, 1, &wc));
	end_close(&end);

	if (datagrams) {
		connect_ends(device, IBV_QPT_UD, IBV_MTU_256);
		exchange_datagrams();
		greet();
		end_close(&end);
	}
	return 0;
}
