// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resizing a CQ that holds entries, or is in use. */
#include <pthread.h>

#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(cq, .channel = true, .cq_depth = 8);

static void write_numbered(struct end *a, struct end *b, uint64_t wr_id)
{
	struct request request;

	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 8);
	request.wr.wr_id = wr_id;
	post(a, &request);
}

/* Leaves @count entries in b's receive CQ. */
static void fill(struct end *a, struct end *b, uint64_t *wr_id, int count)
{
	while (count--) {
		post_recv(b, *wr_id, *wr_id * 8 % b->size, 8);
		++*wr_id;
		post_simple(a, b, IBV_WR_SEND, 8);
		next_success(a->send_cq);
	}
}

TEST_F(cq, resize_keeps_entries_at_any_place_in_the_ring)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t posted = 0, polled = 0;
	struct ibv_cq *cq = b->recv_cq;

	ends_connect(a, b);
	EXPECT_EQ(EINVAL, ibv_resize_cq(cq, 0));
	EXPECT_EQ(EINVAL, ibv_resize_cq(cq, INT32_MAX));
	for (int round = 0; round < 100; round++) {
		int size = 1 + (int)random_below(32), old = cq->cqe;
		bool fits;

		fill(a, b, &posted, (int)random_below(cq->cqe - (posted - polled) + 1));
		fits = posted - polled <= (uint64_t)size;
		ASSERT_EQ(fits ? 0 : EINVAL, ibv_resize_cq(cq, size));
		ASSERT_TRUE(fits ? cq->cqe >= size && cq->cqe < 2 * size : cq->cqe == old);

		for (uint64_t n = random_below(posted - polled + 1); n; n--)
			ASSERT_EQ(polled++, next_success(cq).wr_id);
	}
	while (polled < posted)
		ASSERT_EQ(polled++, next_success(cq).wr_id);
	EXPECT_TRUE(stays_empty(cq));
}

struct resizer {
	struct ibv_cq *cq;
	int left;
};

static void *keep_resizing(void *arg)
{
	struct resizer *resizer = arg;

	pin(1);
	do
		REQUIRE(!ibv_resize_cq(resizer->cq, 4 << resizer->left % 8));
	while (__atomic_sub_fetch(&resizer->left, 1, __ATOMIC_RELAXED));
	return NULL;
}

TEST_F(cq, resize_loses_nothing_under_traffic_and_stays_armed)
{
	struct resizer resizer = { self->a.send_cq, 200 };
	struct end *a = &self->a, *b = &self->b;
	pthread_t thread;

	ends_connect(a, b);
	pin(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_resizing, &resizer));
	for (uint64_t n = 0; __atomic_load_n(&resizer.left, __ATOMIC_RELAXED); n += 4) {
		for (int i = 0; i < 4; i++)
			write_numbered(a, b, n + i);
		for (int i = 0; i < 4; i++)
			ASSERT_EQ(n + i, next_success(a->send_cq).wr_id);
	}
	pthread_join(thread, NULL);

	ASSERT_EQ(0, ibv_req_notify_cq(a->send_cq, 0) || ibv_resize_cq(a->send_cq, 100));
	write_numbered(a, b, 0);
	EXPECT_TRUE(take_interrupt(a, TIMEOUT_S * 1000));
}

TEST_HARNESS_MAIN
