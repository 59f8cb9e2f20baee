// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Seeded sequences of verbs, from several threads of several processes, each result
 * checked against a model: two arrays, and the completions that are due. Every other process uses
 * XRC, and every other thread has on-demand MRs.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

#define PROCESSES	2
#define THREADS		2
#define SIZE		(160 * KIB)
#define BATCH		16

struct due {
	enum ibv_wc_status status;
	enum ibv_wc_opcode opcode;
	uint32_t length;
	bool has_imm;
};

/* One thread's connection. Its contexts and protection domains are the process's. */
struct model {
	struct end ends[2];
	bool on_demand;
	uint8_t *memory[2];
	struct mudv_counter *landed[2];
	uint64_t bytes[2];
	uint32_t stale_key[2];

	/* The batch that end @from is sending. */
	int from;
	struct request requests[BATCH];
	struct due sends[BATCH], receives[BATCH];
	int sent, received;
	bool failed, fetched;
	/* A failing request may or may not have changed this much at that end. */
	int doubtful_end;
	size_t doubtful_at, doubtful;
};

static size_t place_for(size_t length)
{
	return random_below(SIZE - length + 1);
}

/* Cuts @length into SGEs that do not overlap. Returns how many. */
static int make_list(const struct end *end, struct ibv_sge *list, uint32_t length)
{
	int count = 1 + (random_below(3) ? 0 : (int)random_below(5));
	size_t at = place_for(length + 8UL * count);

	for (int i = 0; i < count; i++) {
		uint32_t part = i == count - 1 ? length : random_below(length + 1);

		list[i] = sge_of(end, at, part);
		at += part + random_below(8);
		length -= part;
	}
	return count;
}

/* Copies between @flat and the SGEs' memory in the model of end @which. */
static void copy_list(struct model *model, int which, const struct ibv_sge *sge, uint8_t *flat,
		      size_t length, bool into)
{
	for (; length; sge++) {
		size_t at = sge->addr - (uintptr_t)model->ends[which].buf;
		uint8_t *place = model->memory[which] + at;
		size_t part = sge->length < length ? sge->length : length;

		memcpy(into ? place : flat, into ? flat : place, part);
		flat += part;
		length -= part;
	}
}

static void doubt(struct model *model, int which, const struct ibv_sge *list, int count)
{
	model->doubtful_end = which;
	model->doubtful_at = list->addr - (uintptr_t)model->ends[which].buf;
	model->doubtful = list[count - 1].addr + list[count - 1].length - list->addr;
}

static void model_send(struct model *model, struct ibv_send_wr *wr, uint32_t length, uint8_t *data,
		       struct due *due)
{
	bool too_short = length && !random_below(60);
	struct end *to = &model->ends[!model->from];
	struct ibv_sge list[MAX_SGE];
	int count = make_list(to, list, too_short ? length - 1 : length + random_below(3));

	post_recv_list(to, model->received, list, count);
	model->receives[model->received++] = (struct due){
		too_short ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS, IBV_WC_RECV, length,
		wr->opcode == IBV_WR_SEND_WITH_IMM,
	};
	if (too_short) {
		due->status = IBV_WC_REM_INV_REQ_ERR;
		doubt(model, !model->from, list, count);
	} else {
		copy_list(model, !model->from, list, data, length, true);
	}
}

static void model_rdma(struct model *model, struct ibv_send_wr *wr, uint32_t length, uint8_t *data,
		       struct due *due)
{
	int to = !model->from, flaw = length ? (int)random_below(120) : -1;
	size_t at = flaw == 0 ? SIZE - length + 1 : place_for(length);

	wr->wr.rdma.remote_addr += at;
	if (flaw == 1)
		wr->wr.rdma.rkey = model->stale_key[to];
	if (flaw == 0 || flaw == 1) {
		/* With immediate data, the target would have a completion for the failure too. */
		if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
			wr->opcode = IBV_WR_RDMA_WRITE;
		due->status = IBV_WC_REM_ACCESS_ERR;
		/* The wire requests a long READ in pieces, of which only the last is refused. */
		if (wr->opcode == IBV_WR_RDMA_READ && flaw == 0 && on_the_wire())
			doubt(model, model->from, wr->sg_list, wr->num_sge);
	} else if (wr->opcode == IBV_WR_RDMA_READ) {
		copy_list(model, model->from, wr->sg_list, model->memory[to] + at, length, true);
	} else {
		memcpy(model->memory[to] + at, data, length);
		model->bytes[to] += length;
	}

	if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
		post_recv_list(&model->ends[to], model->received, NULL, 0);
		model->receives[model->received++] = (struct due){
			IBV_WC_SUCCESS, IBV_WC_RECV_RDMA_WITH_IMM, length, true,
		};
	}
}

static void model_atomic(struct model *model, struct ibv_send_wr *wr)
{
	size_t at = 8 * random_below(SIZE / 8);
	uint64_t *word = (uint64_t *)(model->memory[!model->from] + at), old = *word;

	wr->wr.atomic.remote_addr += at;
	wr->wr.atomic.compare_add = random_below(2) ? old : random64();
	wr->wr.atomic.swap = random64();
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		*word += wr->wr.atomic.compare_add;
	else if (wr->wr.atomic.compare_add == old)
		*word = wr->wr.atomic.swap;
	copy_list(model, model->from, wr->sg_list, (uint8_t *)&old, sizeof(old), true);
}

static void add_request(struct model *model, bool only_small_sends)
{
	static const enum ibv_wc_opcode completions[] = {
		IBV_WC_RDMA_WRITE, IBV_WC_RDMA_WRITE, IBV_WC_SEND, IBV_WC_SEND, IBV_WC_RDMA_READ,
		IBV_WC_COMP_SWAP, IBV_WC_FETCH_ADD,
	};
	static __thread uint8_t data[SIZE];
	enum ibv_wr_opcode opcode = only_small_sends ? IBV_WR_SEND + random_below(2) :
						       random_below(7);
	uint32_t length = opcode > IBV_WR_RDMA_READ ? 8 :
			  random_below(only_small_sends ? 200 : 140 * KIB >> random_below(16));
	struct request *request = &model->requests[model->sent];
	struct due *due = &model->sends[model->sent];
	struct end *from = &model->ends[model->from];
	struct ibv_send_wr *wr = &request->wr;

	request_init(request, from, &model->ends[!model->from], opcode, length);
	wr->num_sge = make_list(from, request->sge, length);
	wr->wr_id = model->sent++;
	wr->imm_data = model->received;
	/* Without a fence, a READ or atomic may be overtaken by what follows it. */
	wr->send_flags = (random_below(2) ? IBV_SEND_SIGNALED : 0) |
			 (model->fetched ? IBV_SEND_FENCE : 0);
	if (opcode < IBV_WR_RDMA_READ && length <= 512 && !model->fetched && random_below(2))
		wr->send_flags |= IBV_SEND_INLINE;
	model->fetched |= opcode >= IBV_WR_RDMA_READ;

	*due = (struct due){ .opcode = completions[opcode], .length = length };
	if (model->failed) {
		due->status = IBV_WC_WR_FLUSH_ERR;
		return;
	}

	copy_list(model, model->from, request->sge, data, length, false);
	if (opcode > IBV_WR_RDMA_READ)
		model_atomic(model, wr);
	else if (completions[opcode] == IBV_WC_SEND)
		model_send(model, wr, length, data, due);
	else
		model_rdma(model, wr, length, data, due);
	model->failed = due->status;
}

static void require_due(struct ibv_wc wc, uint64_t number, const struct due *due, bool receive)
{
	if (wc.wr_id != number || wc.status != due->status)
		fprintf(stderr, "# %d with status %d, not %d with %d\n", (int)wc.wr_id, wc.status,
			(int)number, due->status);
	REQUIRE(wc.wr_id == number && wc.status == due->status);
	if (wc.status)
		return;
	REQUIRE(wc.opcode == due->opcode && wc.byte_len == due->length);
	REQUIRE(!receive || !(wc.wc_flags & IBV_WC_WITH_IMM) == !due->has_imm);
	REQUIRE(!due->has_imm || wc.imm_data == number);
}

/*
 * A target that has refused a request answers no more. If its NAK is lost, the oldest
 * request that had no ACK runs out of retries, though all before the refused one landed.
 */
static void model_lost_refusal(struct model *model, uint64_t oldest)
{
	REQUIRE(model->failed);
	REQUIRE(qp_state(end_responder(&model->ends[!model->from])) == IBV_QPS_ERR);
	REQUIRE(oldest < (uint64_t)model->sent);
	REQUIRE(model->sends[oldest].status != IBV_WC_WR_FLUSH_ERR);
	for (int i = (int)oldest; i < model->sent; i++)
		model->sends[i].status = IBV_WC_WR_FLUSH_ERR;
	model->sends[oldest].status = IBV_WC_RETRY_EXC_ERR;
}

static void require_sends(struct model *model)
{
	for (int i = 0; i < model->sent; i++) {
		struct ibv_wc wc = next_wc(model->ends[model->from].send_cq);

		if (wc.status == IBV_WC_RETRY_EXC_ERR && getenv("MU_TEST_LOSSY"))
			model_lost_refusal(model, wc.wr_id);
		/* The last of a batch is signalled. */
		while (!model->sends[i].status &&
		       !(model->requests[i].wr.send_flags & IBV_SEND_SIGNALED))
			i++;
		require_due(wc, i, &model->sends[i], false);
	}
}

static void post_batch(struct model *model)
{
	struct ibv_send_wr *bad, *first = &model->requests->wr;

	model->requests[model->sent - 1].wr.send_flags |= IBV_SEND_SIGNALED;
	for (int i = 1; i <= model->sent; i++) {
		struct ibv_send_wr *next = i < model->sent ? &model->requests[i].wr : NULL;

		if (next && random_below(2)) {
			model->requests[i - 1].wr.next = next;
			continue;
		}
		REQUIRE(!ibv_post_send(model->ends[model->from].qp, first, &bad));
		first = next;
	}
}

static void run_batch(struct model *model)
{
	bool only_small_sends = !random_below(3);
	struct end *from, *to;

	model->from = (int)random_below(2);
	from = &model->ends[model->from];
	to = &model->ends[!model->from];
	model->sent = model->received = 0;
	model->doubtful = 0;
	model->failed = model->fetched = false;
	for (uint64_t left = 1 + random_below(BATCH); left; left--)
		add_request(model, only_small_sends);
	post_batch(model);

	for (int i = 0; i < model->received; i++)
		require_due(next_wc(to->recv_cq), i, &model->receives[i], true);
	require_sends(model);

	memcpy(model->memory[model->doubtful_end] + model->doubtful_at,
	       model->ends[model->doubtful_end].buf + model->doubtful_at, model->doubtful);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc;

		REQUIRE(!memcmp(model->memory[i], model->ends[i].buf, SIZE));
		REQUIRE(mudv_counter_bytes(model->landed[i]) == model->bytes[i]);
		REQUIRE(!ibv_poll_cq(model->ends[i].send_cq, 1, &wc));
		REQUIRE(!ibv_poll_cq(model->ends[i].recv_cq, 1, &wc));
	}
	REQUIRE((end_state(from) == IBV_QPS_ERR) == model->failed);
}

static void register_anew(struct model *model, int which)
{
	struct end *end = &model->ends[which];

	model->stale_key[which] = end->mr ? end->mr->rkey : 0;
	REQUIRE(!end->mr || !ibv_dereg_mr(end->mr));
	end->mr = ibv_reg_mr(end->pd, end->buf, SIZE,
			     ALL_ACCESS | (model->on_demand ? IBV_ACCESS_ON_DEMAND : 0));
	REQUIRE(end->mr && !mudv_bind_mr_counter(end->mr, model->landed[which]));
}

static void connect_anew(struct model *model)
{
	struct end *a = &model->ends[0], *b = &model->ends[1];

	a->attr.path_mtu = b->attr.path_mtu = IBV_MTU_256 + random_below(5);
	a->attr.max_rd_atomic = b->attr.max_rd_atomic = 1 + random_below(16);
	a->attr.timeout = b->attr.timeout = 18;
	ends_reconnect(a, b);
}

static void change_something(struct model *model)
{
	int which = (int)random_below(2);
	struct end *end = &model->ends[which], old = *end;
	uint8_t *page;
	pid_t child;

	switch (random_below(40)) {
	case 0:
		register_anew(model, which);
		break;
	case 1:
		REQUIRE(!ibv_resize_cq(random_below(2) ? end->send_cq : end->recv_cq,
				       BATCH + (int)random_below(1000)));
		break;
	case 2:
		end_clone(end, &old);
		REQUIRE(!ibv_destroy_qp(old.qp) && (!old.target || !ibv_destroy_qp(old.target)));
		connect_anew(model);
		break;
	case 3:
		/* The other threads' traffic goes on, through memory that is not shared. */
		child = fork();
		if (!child)
			_exit(0);
		REQUIRE(waitpid(child, NULL, 0) == child);
		break;
	case 4:
		REQUIRE(!end->srq || !ibv_modify_srq(end->srq, &(struct ibv_srq_attr){
			.max_wr = BATCH + random_below(200) }, IBV_SRQ_MAX_WR));
		break;
	case 5 ... 12:
		/* An on-demand MR loses these pages. */
		page = end->buf + place_for(SIZE / 2) / getpagesize() * getpagesize();
		REQUIRE(!mprotect(page, SIZE / 2, PROT_NONE));
		REQUIRE(!mprotect(page, SIZE / 2, PROT_READ | PROT_WRITE));
		break;
	default:
		break;
	}
}

static void open_end(struct model *model, int which, const struct end *shared)
{
	struct end *end = &model->ends[which], own = *shared;

	own.send_cq = ibv_create_cq(own.context, BATCH, NULL, NULL, 0);
	own.recv_cq = ibv_create_cq(own.context, BATCH, NULL, NULL, 0);
	own.buf = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	own.mr = NULL;
	model->memory[which] = malloc(SIZE);
	model->landed[which] = mudv_create_counter(own.context);
	REQUIRE(own.send_cq && own.recv_cq && own.buf != MAP_FAILED && model->memory[which]);
	if (own.xrcd)
		end_remake_srq(&own, BATCH);

	end_clone(end, &own);
	register_anew(model, which);
	fill_random(end->buf, SIZE);
	memcpy(model->memory[which], end->buf, SIZE);
}

static struct end shared[2];

static void *run_model(void *number)
{
	static __thread struct model model;

	random_stream((uintptr_t)number);
	model.on_demand = (uintptr_t)number % 2 == 0;
	open_end(&model, 0, &shared[0]);
	open_end(&model, 1, &shared[1]);
	connect_anew(&model);
	for (uint32_t round = 0; round < 20 + repeats(2000); round++) {
		run_batch(&model);
		if (model.failed)
			connect_anew(&model);
		change_something(&model);
	}
	return NULL;
}

static void run_threads(uintptr_t first, enum ibv_qp_type type)
{
	pthread_t threads[THREADS];

	ends_open(&shared[0], &shared[1], (struct end_options){ .type = type, .depth = BATCH });
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, run_model, (void *)(first + i)));
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
	_exit(0);
}

FIXTURE(verbs) { pid_t children[PROCESSES]; };

FIXTURE_SETUP(verbs)
{
	for (uintptr_t i = 0; i < PROCESSES; i++) {
		self->children[i] = fork();
		if (!self->children[i])
			run_threads(1 + i * THREADS, i % 2 ? IBV_QPT_XRC_SEND : IBV_QPT_RC);
	}
}

FIXTURE_TEARDOWN(verbs)
{
}

TEST_F_TIMEOUT(verbs, agree_with_the_model, 1800)
{
	for (int i = 0, status; i < PROCESSES; i++) {
		ASSERT_EQ(self->children[i], waitpid(self->children[i], &status, 0));
		EXPECT_EQ(0, status);
	}
}

TEST_HARNESS_MAIN
