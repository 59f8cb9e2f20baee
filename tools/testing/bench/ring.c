// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times the provider's whole path for an 8-byte SEND, from ibv_post_send() to ibv_poll_cq() and the
 * next receive, against the transfer of one cache line. This program runs on the host, with no
 * module: it links the provider, and sets up two open mailboxes as the kernel would. A doorbell
 * would fail, so none is rung. See sample.sh for the output.
 */
#include <stdio.h>
#include <sys/wait.h>

#include "mailbox.h"
#include "pingpong.h"

#define ROUNDS	500000
#define LINES	16
#define DEPTH	128
#define LKEY	1

/* One way of the connection. */
struct way {
	struct mu_mailbox_ring *ring;
	struct mu_mailbox_end *receiver;
};

struct side {
	struct mu_context context;
	struct mu_pd pd;
	struct mu_cq send_cq, recv_cq;
	struct mu_qp qp;
	uint64_t buffer, number;
	struct ibv_sge sge;
	struct ibv_send_wr wr;
};

static const struct mu_mailbox_end open_end = { MU_MAILBOX_OPEN, .epoch = 1, .mtu_shift = 12 };

static struct way way_new(void)
{
	struct way way = { shared(MU_MAILBOX_RING_SIZE), shared(sizeof(struct mu_inbox_page)) };

	*way.receiver = open_end;
	return way;
}

static void queue_init(struct side *side, struct mu_queue *queue, uint32_t stride)
{
	struct mu_fifo_info info = { 0, sizeof(*queue->ctrl), DEPTH, stride };
	struct mu_map map = { .base = shared(info.slots_offset + DEPTH * stride) };

	if (mu_queue_init(queue, &side->pd.ibv, &map, &info, 1, false))
		errx(1, "out of memory");
	queue->ctrl->qp_state = IBV_QPS_RTS;
}

static struct mu_mailbox *mailbox_init(struct side *side, bool outgoing, struct way way)
{
	struct mu_cq *cq = outgoing ? &side->send_cq : &side->recv_cq;
	uint32_t number = mu_first_number(outgoing);
	struct mu_mailbox *box = &side->context.mbox.pool[number];

	cq->verbs.cq.context = &side->context.verbs.context;
	cq->creator = mu_this_process();
	cq->ctrl = shared(sizeof(*cq->ctrl));
	cq->first = (struct mu_cq_slots){ shared(DEPTH * sizeof(struct mu_cqe)), DEPTH,
					  sizeof(struct mu_cqe) };
	cq->slots = cq->first;
	cq->mbox.pool = side->context.mbox.pool;
	cq->ctrl->mailboxes = 1U << number / 64;
	cq->ctrl->open[number / 64] = 1;

	*box = (struct mu_mailbox){
		.qp = &side->qp, .cq = cq, .queue = outgoing ? &side->qp.sq : &side->qp.rq,
		.outgoing = outgoing, .number = number,
		.ring = { .shared = way.ring, .receiver = way.receiver },
		.key = { .lkey = LKEY, .iova = (uintptr_t)&side->buffer, .writable = true,
			 .length = sizeof(side->buffer), .base = (char *)&side->buffer },
	};
	return box;
}

static void post_receive(struct side *side)
{
	struct ibv_sge sge = { (uintptr_t)&side->buffer, sizeof(side->buffer), LKEY };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	if (ibv_post_recv(&side->qp.verbs.qp, &wr, &bad))
		errx(1, "a receive was refused");
}

static void side_init(struct side *side, struct way out, struct way in)
{
	struct ibv_context *context = &side->context.verbs.context;
	struct mu_qp *qp = &side->qp;

	if (mu_process_init() || mu_mailboxes_init(&side->context))
		errx(1, "out of memory");
	context->ops.post_send = mu_post_send;
	context->ops.post_recv = mu_post_recv;
	context->ops.poll_cq = mu_poll_cq;

	qp->verbs.qp = (struct ibv_qp){
		.context = context, .pd = &side->pd.ibv, .qp_num = 1, .qp_type = IBV_QPT_RC,
		.send_cq = &side->send_cq.verbs.cq, .recv_cq = &side->recv_cq.verbs.cq,
	};
	qp->creator = mu_this_process();
	qp->doorbell = -1;
	qp->opcodes = MU_OPS_RC;
	qp->max_inline = sizeof(struct mu_sge);
	qp->receives = &qp->rq;
	queue_init(side, &qp->sq, sizeof(struct mu_desc) + sizeof(struct mu_sge));
	queue_init(side, &qp->rq, sizeof(struct mu_recv_desc) + sizeof(struct mu_sge));
	qp->sq.ctrl->outbox = open_end;
	qp->mbox.run_needed = 1;
	qp->mbox.outbox = mailbox_init(side, true, out);
	qp->mbox.inbox = mailbox_init(side, false, in);
	mu_qp_add_demand(qp);
	side->sge = (struct ibv_sge){ (uintptr_t)&side->number, sizeof(side->number), 0 };
	side->wr = (struct ibv_send_wr){
		.sg_list = &side->sge, .num_sge = 1, .opcode = IBV_WR_SEND,
	};
	for (int i = 0; i < DEPTH / 2; i++)
		post_receive(side);
}

static void await_success(struct mu_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(&cq->verbs.cq, 1, &wc)))
		;
	if (count < 0 || wc.status)
		errx(1, "a request failed");
}

/* As perftest does, this waits for each signalled send before it looks for the reply. */
static void send_number(struct side *side, uint64_t number, uint64_t signal_every)
{
	bool signalled = !(number & (signal_every - 1));
	struct ibv_send_wr *bad;

	side->number = number;
	side->wr.send_flags = IBV_SEND_INLINE | (signalled ? IBV_SEND_SIGNALED : 0);
	if (ibv_post_send(&side->qp.verbs.qp, &side->wr, &bad))
		errx(1, "a send needed the doorbell");
	post_receive(side);
	if (signalled)
		await_success(&side->send_cq);
}

static void receive_number(struct side *side, uint64_t want)
{
	await_success(&side->recv_cq);
	if (side->buffer != want)
		errx(1, "a message was lost or damaged");
}

/* Unlike line_ping(), this has one writer for each line, as mailboxes must. */
static double pass_two_lines(unsigned int (*lines)[32], bool first)
{
	double start = seconds();

	for (unsigned int i = 1; i <= ROUNDS; i++) {
		unsigned int *there = lines[i % LINES & ~1], *back = lines[i % LINES | 1];

		if (!first)
			await(there, i);
		__atomic_store_n(first ? there : back, i, __ATOMIC_RELEASE);
		if (first)
			await(back, i);
	}
	return (seconds() - start) * 1e6 / ROUNDS / 2;
}

int main(void)
{
	/* UCX signals one send in 64, and perftest's latency test signals each. */
	static const struct { const char *name; uint64_t signal_every; } tests[] = {
		{ "host_ring", 64 }, { "host_ring_signalled", 1 },
	};
	unsigned int (*lines)[32] = shared(LINES * sizeof(*lines));
	unsigned int (*pairs)[32] = shared(LINES * sizeof(*pairs));
	struct way there = way_new(), back = way_new();
	bool first = fork_pinned();
	static struct side side;
	double line_us = 0, pair_us;
	int status = 0;

	side_init(&side, first ? there : back, first ? back : there);
	/* A cache line's latency depends on its address, and a ring uses many lines. */
	for (int i = 0; i < LINES; i++) {
		if (first)
			line_us += line_ping(lines[i], ROUNDS / LINES) / LINES;
		else
			line_pong(lines[i], ROUNDS / LINES);
	}
	pair_us = pass_two_lines(pairs, first);
	if (first)
		printf("machine host_line %.4f\ntwo_lines host_ring %.4f\n", line_us, pair_us);

	for (size_t test = 0; test < sizeof(tests) / sizeof(*tests); test++) {
		double start = seconds();

		for (uint64_t i = 1; i <= ROUNDS; i++) {
			if (!first)
				receive_number(&side, i);
			send_number(&side, i, tests[test].signal_every);
			if (first)
				receive_number(&side, i);
		}
		if (first)
			printf("mu %s %.4f\n", tests[test].name,
			       (seconds() - start) * 1e6 / ROUNDS / 2);
	}
	return first && (wait(&status) < 0 || status);
}
