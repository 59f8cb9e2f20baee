// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A process that ignores the ABI harms only its own connections. These tests
 * reach the mapped memory and the doorbell through the provider's structures.
 */
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "ends.h"
#include "provider.h"

ENDS_FIXTURE(ring, .depth = 16, .channel = true)

static int doorbell(struct end *end, unsigned long command, unsigned long qpn)
{
	return ioctl(to_mu_context(end->context)->doorbell, command, qpn) < 0 ? errno : 0;
}

/* Takes the next slot, as a post would, and clears it. */
static void *next_slot(struct mu_queue *queue)
{
	void *slot = queue->slots + (size_t)(queue->head++ & (queue->depth - 1)) * queue->stride;

	return memset(slot, 0, queue->stride);
}

static void ring_sends(struct end *end)
{
	struct mu_queue *sq = &to_mu_qp(end->qp)->sq;

	__atomic_store_n(&sq->ctrl->producer, sq->head, __ATOMIC_RELEASE);
	REQUIRE(!doorbell(end, MU_DOORBELL_SEND, end->qp->qp_num));
}

TEST(impossible_index_fails_the_srq_and_its_qp)
{
	struct mu_queue *queue;
	struct end a, b;
	int events = 0;

	ends_open(&a, &b, (struct end_options){ .srq = true });
	ends_connect(&a, &b);
	queue = &to_mu_srq(b.srq)->queue;
	queue->ctrl->producer = queue->depth + 1;

	post_simple(&a, &b, IBV_WR_SEND, 8);
	EXPECT_WC(a.send_cq, IBV_WC_REM_OP_ERR, MU_REASON_BAD_INDEX);
	for (int i = 0; i < 3; i++)
		events |= 1 << (next_event(b.context, TIMEOUT_S * 1000) & 31);
	EXPECT_EQ(1 << IBV_EVENT_SRQ_ERR | 1 << IBV_EVENT_QP_FATAL |
		  1 << IBV_EVENT_QP_LAST_WQE_REACHED, events);
}

TEST_F(ring, resize_steps_are_checked)
{
	struct { VERBS_CMD(resize_cq); struct mu_resize_cmd mu; } cmd = {};
	struct { VERBS_RESP(resize_cq); struct mu_resize_resp mu; } resp;
	static const struct { int step, cqe, want; } steps[] = {
		{ MU_RESIZE_COMMIT, 1, EINVAL },
		{ MU_RESIZE_COMMIT + 1, 1, EOPNOTSUPP },
		{ MU_RESIZE_PREPARE, 1, 0 },
		{ MU_RESIZE_COMMIT, 65536, EINVAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		cmd.mu.step = steps[i].step;
		EXPECT_EQ(steps[i].want, ibv_cmd_resize_cq(self->a.send_cq, steps[i].cqe, &cmd,
							   sizeof(cmd), &resp, sizeof(resp)));
	}
	ends_reconnect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	next_success(self->a.send_cq);
}

TEST_F(ring, bad_send_wqes)
{
	static const struct mu_desc bad[] = {
		{ .opcode = 200 },
		{ .opcode = MU_OP_SEND_INV + 1 },
		/* Only kernel consumers may post a fast registration. */
		{ .opcode = MU_OP_SEND_INV + 2 },
		{ .flags = 0x80 },
		{ .num_sge = MAX_SGE + 1 },
		{ .flags = MU_DESC_INLINE, .inline_length = 513 },
		{ .flags = MU_DESC_INLINE, .inline_length = 8, .opcode = MU_OP_READ },
		{ .opcode = MU_OP_ATOMIC_WRITE },
		{ .reserved0 = 1 },
		{ .reserved1 = 1 },
		{ .reserved2 = 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ends_reconnect(&self->a, &self->b);
		memcpy(next_slot(&to_mu_qp(self->a.qp)->sq), &bad[i], sizeof(bad[i]));
		ring_sends(&self->a);
		EXPECT_WC(self->a.send_cq, IBV_WC_LOC_QP_OP_ERR,
			  i > 2 ? MU_REASON_BAD_DESCRIPTOR : MU_REASON_BAD_OPCODE);
		EXPECT_EQ(IBV_QPS_RTS, end_state(&self->b));
	}
}

TEST(bad_ud_wqes)
{
	static const struct mu_desc bad[] = {
		{ .opcode = MU_OP_WRITE },
		{ .opcode = MU_OP_SEND, .ud.av.sgid_index = 31 },
		{ .opcode = MU_OP_SEND, .ud.av.sgid_index = 255 },
	};
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .type = IBV_QPT_UD });
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ends_reconnect(&a, &b);
		memcpy(next_slot(&to_mu_qp(a.qp)->sq), &bad[i], sizeof(bad[i]));
		ring_sends(&a);
		EXPECT_WC(a.send_cq, IBV_WC_LOC_QP_OP_ERR,
			  i ? MU_REASON_BAD_SGID : MU_REASON_BAD_OPCODE);
	}
}

TEST_F(ring, bad_receive_wqe)
{
	struct mu_queue *rq = &to_mu_qp(self->b.qp)->rq;

	ends_connect(&self->a, &self->b);
	((struct mu_recv_desc *)next_slot(rq))->num_sge = UINT32_MAX;
	rq->ctrl->producer = rq->head;
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_WC(self->b.recv_cq, IBV_WC_LOC_QP_OP_ERR, MU_REASON_RECV_DESCRIPTOR);
	EXPECT_WC(self->a.send_cq, IBV_WC_REM_OP_ERR, MU_REASON_RECV_DESCRIPTOR);
}

TEST_F(ring, impossible_indices)
{
	struct mu_qp *a = to_mu_qp(self->a.qp), *b = to_mu_qp(self->b.qp);

	ends_connect(&self->a, &self->b);
	a->sq.head += a->sq.depth + 1;
	ring_sends(&self->a);
	EXPECT_EVENT(&self->a, IBV_EVENT_QP_FATAL);
	EXPECT_TRUE(stays_empty(self->a.send_cq));

	/* A reset takes any index as the new start. */
	ends_reconnect(&self->a, &self->b);
	b->rq.ctrl->producer = b->rq.head - 1;
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_WC(self->a.send_cq, IBV_WC_REM_OP_ERR, MU_REASON_BAD_INDEX);
	EXPECT_EVENT(&self->b, IBV_EVENT_QP_FATAL);
}

TEST_F(ring, indices_wrap)
{
	struct mu_queue *sq = &to_mu_qp(self->a.qp)->sq, *rq = &to_mu_qp(self->b.qp)->rq;

	sq->ctrl->producer = sq->head = UINT32_MAX - 5;
	rq->ctrl->producer = rq->head = UINT32_MAX - 9;
	ends_reconnect(&self->a, &self->b);
	for (uint64_t i = 0; i < 40; i++) {
		post_recv(&self->b, i, 0, 8);
		post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
		next_success(self->a.send_cq);
		ASSERT_EQ(i, next_success(self->b.recv_cq).wr_id);
	}
}

TEST_F(ring, wqe_is_read_once)
{
	struct mu_qp *qp = to_mu_qp(self->a.qp);
	uint64_t before = counter(self->b.context, "no_receive");

	ends_connect(&self->a, &self->b);
	memset(self->a.buf, 3, 8);
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	while (counter(self->b.context, "no_receive") == before)
		;
	memset(qp->sq.slots, 0xff, qp->sq.stride);
	post_recv(&self->b, 0, 0, 100);
	EXPECT_EQ(8, next_success(self->b.recv_cq).byte_len);
	EXPECT_TRUE(all_equal(self->b.buf, 8, 3));
}

TEST_F(ring, doorbell_serves_only_its_own_context)
{
	struct end *a = &self->a;

	EXPECT_EQ(0, doorbell(a, MU_DOORBELL_SEND, a->qp->qp_num));
	EXPECT_EQ(0, doorbell(a, MU_DOORBELL_RECV, a->qp->qp_num));
	EXPECT_EQ(ENOENT, doorbell(a, MU_DOORBELL_SEND, self->b.qp->qp_num));
	EXPECT_EQ(ENOENT, doorbell(a, MU_DOORBELL_SEND, 0));
	EXPECT_EQ(ENOENT, doorbell(a, MU_DOORBELL_SEND, 1));
	EXPECT_EQ(ENOENT, doorbell(a, MU_DOORBELL_SEND, 1UL << 32 | a->qp->qp_num));
	EXPECT_EQ(ENOTTY, doorbell(a, MU_DOORBELL_SRQ + 1, a->qp->qp_num));
}

TEST(doorbell_outlives_its_context)
{
	struct ibv_context *context = device_open(test_device());
	int fd = dup(to_mu_context(context)->doorbell);

	ASSERT_EQ(0, ibv_close_device(context));
	EXPECT_EQ(-1, ioctl(fd, MU_DOORBELL_SEND, 2UL));
	EXPECT_EQ(EIO, errno);
}

TEST_F(ring, bad_mappings)
{
	/* The first object of a context is at offset 0. */
	size_t size = to_mu_cq(self->a.send_cq)->map.size;
	int fd = self->a.context->cmd_fd;

	EXPECT_NE(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + 4096, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 1L << 30));
}

TEST_F(ring, unknown_driver_data_is_refused)
{
	struct { VERBS_EX_CMD(create_cq); struct mu_create_cq_cmd mu; uint64_t tail; } cmd;
	struct { VERBS_EX_RESP(create_cq); struct mu_create_cq_resp mu; } resp;
	static const int want[] = { EOPNOTSUPP, EOPNOTSUPP, EOPNOTSUPP, EINVAL, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(want); i++) {
		struct ibv_cq_init_attr_ex attr = { .cqe = 1 };
		union verbs_cq cq = {};

		cmd.mu.flags = i == 0 ? 0x80 : 0;
		cmd.mu.reserved = i == 1;
		cmd.tail = i == 2;
		EXPECT_EQ(want[i], ibv_cmd_create_cq_ex(self->a.context, &attr, &cq, &cmd,
							sizeof(cmd), &resp,
							sizeof(resp) - (i == 3 ? 8 : 0), 0));
	}
}

struct scribbler {
	struct end *end;
	bool stop;
};

/* Writes mostly small values, which get past more checks than random ones. */
static void *scribble(void *arg)
{
	struct scribbler *scribbler = arg;
	struct end *end = scribbler->end;
	const struct mu_map *maps[] = { &to_mu_qp(end->qp)->map, &to_mu_cq(end->send_cq)->map,
					&to_mu_cq(end->recv_cq)->map };

	while (!__atomic_load_n(&scribbler->stop, __ATOMIC_RELAXED)) {
		const struct mu_map *map = maps[random_below(8) ? 0 : 1 + random_below(2)];
		size_t at = random_below(random_below(50) ? map->size : 256);

		((volatile char *)map->base)[at] = (char)(random_below(4) ? random_below(8) :
									     random64());
	}
	return NULL;
}

/* Writes valid WQEs afresh, while the other thread corrupts them. */
static void post_blindly(struct end *end, struct end *peer)
{
	struct mu_qp *qp = to_mu_qp(end->qp);
	struct mu_desc *desc = next_slot(&qp->sq);
	struct mu_recv_desc *recv = next_slot(&qp->rq);
	struct mu_sge sge = { (uintptr_t)end->buf + 4096, 8, end->mr->lkey };

	desc->opcode = random_below(MU_OP_FETCH_ADD + 1);
	desc->num_sge = 1;
	desc->rdma.remote_addr = (uintptr_t)peer->buf + 4096;
	desc->rdma.rkey = peer->mr->rkey;
	desc->sge[0] = sge;
	recv->num_sge = 1;
	recv->sge[0] = sge;
	qp->rq.ctrl->producer = qp->rq.head;
	ring_sends(end);
}

TEST_F_TIMEOUT(ring, scribbling_harms_nobody_else, 120)
{
	struct end *good = &self->a, *peer = &self->b;

	ends_connect(good, peer);
	for (int life = 0; life < 20; life++) {
		struct end wild, victim;
		struct scribbler scribbler = { &wild, false };
		pthread_t thread;

		/* The victim registers only the middle of its buffer. */
		ends_open(&wild, &victim, (struct end_options){ .depth = 16, .cq_depth = 4096,
								.channel = true });
		ASSERT_EQ(0, ibv_dereg_mr(victim.mr));
		victim.mr = ibv_reg_mr(victim.pd, victim.buf + 4096, 4096, ALL_ACCESS);
		ASSERT_NE(NULL, victim.mr);
		memset(wild.buf, 0xee, wild.size);

		ASSERT_EQ(0, pthread_create(&thread, NULL, scribble, &scribbler));
		for (int round = 0; round < 200; round++) {
			/*
			 * The provider would trust the corrupted CQ, so the test calls the kernel
			 * directly.
			 */
			struct { VERBS_EX_CMD(modify_qp); } cmd = {};
			struct ib_uverbs_ex_modify_qp_resp resp;
			struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
			struct mu_qp *qp = to_mu_qp(wild.qp);

			qp->sq.ctrl->producer = qp->sq.head;
			qp->rq.ctrl->producer = qp->rq.head;
			ASSERT_EQ(0, ibv_cmd_modify_qp_ex(wild.qp, &reset, IBV_QP_STATE, &cmd,
							  sizeof(cmd), &resp, sizeof(resp)));
			ASSERT_EQ(0, end_step(&victim, IBV_QPS_RESET));
			ends_renumber(&victim, &wild);
			ends_connect(&victim, &wild);
			for (int i = 0; i < 6; i++) {
				post_blindly(&victim, &wild);
				post_blindly(&wild, &victim);
			}
		}
		__atomic_store_n(&scribbler.stop, true, __ATOMIC_RELAXED);
		pthread_join(thread, NULL);

		EXPECT_TRUE(all_equal(victim.buf, 4096, 0));
		EXPECT_TRUE(all_equal(victim.buf + 8192, victim.size - 8192, 0));
		fill_random(good->buf, 1000);
		post_simple(good, peer, IBV_WR_RDMA_WRITE, 1000);
		next_success(good->send_cq);
		EXPECT_EQ(0, memcmp(good->buf, peer->buf, 1000));
	}
}

TEST_HARNESS_MAIN
