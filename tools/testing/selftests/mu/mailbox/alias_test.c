// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A mailbox copies through an alias: a second mapping of an MR's pinned pages. */
#include <pthread.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "mbox.h"

#define PAGE	((size_t)getpagesize())
#define RW	(PROT_READ | PROT_WRITE)

MAILBOX_FIXTURE(alias)

/* A page that is mapped twice, of which the first mapping is registered. */
struct twin {
	uint8_t *first;
	uint8_t *second;
	struct ibv_mr *mr;
	struct ibv_sge sge;
};

static struct twin twin_open(struct end *end)
{
	int fd = memfd_create("twin", 0);
	struct twin twin;

	REQUIRE(fd >= 0 && !ftruncate(fd, (off_t)PAGE));
	twin.first = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	twin.second = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	REQUIRE(twin.first != MAP_FAILED && twin.second != MAP_FAILED && !close(fd));
	twin.mr = ibv_reg_mr(end->pd, twin.first + 100, 200, ALL_ACCESS);
	REQUIRE(twin.mr);
	twin.sge = (struct ibv_sge){ (uintptr_t)twin.first + 128, 8, twin.mr->lkey };
	return twin;
}

static void twin_close(struct twin *twin)
{
	REQUIRE(!ibv_dereg_mr(twin->mr) && !munmap(twin->second, PAGE));
}

enum change { REPLACE, UNMAP, PROTECT, CHANGES };

static void twin_change(struct twin *twin, enum change change)
{
	if (change == REPLACE)
		REQUIRE(mmap(twin->first, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
			twin->first);
	else if (change == UNMAP)
		REQUIRE(!munmap(twin->first, PAGE));
	else
		REQUIRE(!mprotect(twin->first, PAGE, PROT_NONE));
}

/* Sends from one SGE into another. Returns whether the message went through the mailbox. */
static bool pass_between(struct end *a, struct ibv_sge from, struct end *b, struct ibv_sge to)
{
	struct request request;
	struct ibv_wc wc;
	bool by_mailbox;

	open_outbox(a, b);
	post_recv_list(b, 0, &to, 1);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.sge[0] = from;
	post(a, &request);
	by_mailbox = next_from_mailbox(b->recv_cq, &wc);
	next_success(a->send_cq);
	return by_mailbox;
}

TEST_F(alias, lands_in_the_registered_page)
{
	for (enum change change = 0; change < CHANGES; change++) {
		struct twin twin = twin_open(&self->b);

		twin_change(&twin, change);
		UNTIL_MET(self->met, 10UL * (change + 1)) {
			fill_random(self->a.buf, 8);
			self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b, twin.sge);
			ASSERT_EQ(0, memcmp(twin.second + 128, self->a.buf, 8));
			ASSERT_TRUE(change != REPLACE || all_equal(twin.first, PAGE, 0));
		}
		twin_close(&twin);
	}
}

TEST_F(alias, comes_from_the_registered_page)
{
	for (enum change change = 0; change < CHANGES; change++) {
		struct twin twin = twin_open(&self->a);

		twin_change(&twin, change);
		UNTIL_MET(self->met, 10UL * (change + 1)) {
			fill_random(twin.second + 128, 8);
			self->met += pass_between(&self->a, twin.sge, &self->b, sge_of(&self->b, 64, 8));
			ASSERT_EQ(0, memcmp(twin.second + 128, self->b.buf + 64, 8));
		}
		twin_close(&twin);
	}
}

static bool stop;

static void *keep_changing(void *arg)
{
	struct twin *twins = arg;

	for (unsigned int i = 0; !__atomic_load_n(&stop, __ATOMIC_RELAXED); i++)
		twin_change(&twins[i % 2], i / 2 % 2 ? PROTECT : REPLACE);
	return NULL;
}

TEST_F(alias, passes_while_another_thread_changes_the_mappings)
{
	struct twin twins[] = { twin_open(&self->a), twin_open(&self->b) };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_changing, twins));
	UNTIL_MET(self->met, 2000) {
		fill_random(twins[0].second + 128, 8);
		self->met += pass_between(&self->a, twins[0].sge, &self->b, twins[1].sge);
		ASSERT_EQ(0, memcmp(twins[0].second + 128, twins[1].second + 128, 8));
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	twin_close(&twins[0]);
	twin_close(&twins[1]);
}

TEST_F(alias, follows_a_reregistered_mr)
{
	struct ibv_mr *mr = ibv_reg_mr(self->b.pd, self->b.buf, PAGE, ALL_ACCESS);

	ASSERT_NE(NULL, mr);
	UNTIL_MET(self->met, 10) {
		uint8_t *page = self->b.buf + (1 + random_below(3)) * PAGE;

		ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page, PAGE, 0));
		fill_random(self->a.buf, 8);
		self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b,
					  (struct ibv_sge){ (uintptr_t)page, 8, mr->lkey });
		ASSERT_EQ(0, memcmp(page, self->a.buf, 8));
	}
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

static void *map_alias(struct end *end, uint32_t lkey, size_t size, int protection, int how)
{
	void *base = mmap(NULL, size, protection, how, to_mu_context(end->context)->doorbell,
			  (off_t)MU_ALIAS_OFFSET(lkey));

	return base == MAP_FAILED ? NULL : base;
}

TEST_F(alias, gives_no_more_than_the_mr)
{
	struct end *a = &self->a;
	uint8_t *zeros = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *alias;
	struct ibv_mr *mr = ibv_reg_mr(a->pd, zeros, PAGE, 0);

	ASSERT_NE(NULL, mr);
	EXPECT_REFUSED(ENOENT, map_alias(a, self->b.mr->lkey, self->b.size, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(ENOENT, map_alias(a, mr->lkey ^ 1, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(EINVAL, map_alias(a, mr->lkey, 2 * PAGE, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(EINVAL, map_alias(a, mr->lkey, PAGE, PROT_READ, MAP_PRIVATE));
	EXPECT_REFUSED(EACCES, map_alias(a, mr->lkey, PAGE, RW, MAP_SHARED));

	alias = map_alias(a, mr->lkey, PAGE, PROT_READ, MAP_SHARED);
	ASSERT_NE(NULL, alias);
	EXPECT_TRUE(all_equal(alias, PAGE, 0));
	EXPECT_NE(0, mprotect(alias, PAGE, RW));
	EXPECT_NE(0, mprotect(alias, PAGE, PROT_READ | PROT_EXEC));
	EXPECT_EQ(MAP_FAILED, mremap(alias, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	EXPECT_EQ(0, munmap(alias, PAGE) || ibv_dereg_mr(mr));
}

static long long pinned_kib(void)
{
	return read_number("/proc/self/status", "VmPin:");
}

TEST(alias_keeps_its_pages_pinned_and_counted)
{
	uint8_t *alias;
	struct end a;

	end_open(&a, test_device(), (struct end_options){ .size = 4 * PAGE });
	memset(a.buf + 3 * PAGE, 7, PAGE);
	alias = map_alias(&a, a.mr->lkey, a.size, RW, MAP_SHARED);
	ASSERT_NE(NULL, alias);
	end_close(&a);

	EXPECT_EQ(0, munmap(alias + PAGE, PAGE));
	EXPECT_TRUE(all_equal(alias + 3 * PAGE, PAGE, 7));
	EXPECT_EQ(4 * PAGE / KIB, pinned_kib());
	EXPECT_EQ(0, munmap(alias, 4 * PAGE));
	EXPECT_EQ(0, pinned_kib());
}

TEST(closing_a_device_lets_go_of_its_aliases)
{
	struct end a;

	end_open(&a, test_device(), (struct end_options){});
	end_aim(&a, &a);
	end_connect(&a);
	while (!inbox_alias(&a))
		open_outbox(&a, &a);
	ASSERT_EQ(0, ibv_destroy_qp(a.qp) || ibv_destroy_cq(a.send_cq) || ibv_destroy_cq(a.recv_cq));
	ASSERT_EQ(0, ibv_close_device(a.context));
	EXPECT_EQ(0, pinned_kib());
}

TEST_F_TIMEOUT(alias, mrs_beyond_the_last_alias_take_the_doorbell, 120)
{
	struct mu_mr_table *keys = &to_mu_context(self->b.context)->mr_table;
	static struct ibv_mr *mrs[2 * MU_MAX_ALIASES];
	size_t count = 0;

	for (int beyond = 0; beyond < 10; beyond += keys->aliases == MU_MAX_ALIASES) {
		struct ibv_sge sge = sge_of(&self->b, 64, 8);

		ASSERT_LT(count, ARRAY_SIZE(mrs));
		mrs[count] = ibv_reg_mr(self->b.pd, self->b.buf, PAGE, ALL_ACCESS);
		ASSERT_NE(NULL, mrs[count]);
		sge.lkey = mrs[count++]->lkey;
		fill_random(self->a.buf, 8);
		self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b, sge);
		ASSERT_EQ(0, memcmp(self->b.buf + 64, self->a.buf, 8));
	}
	while (count)
		ASSERT_EQ(0, ibv_dereg_mr(mrs[--count]));
	EXPECT_EQ(1, keys->aliases);
}

TEST_HARNESS_MAIN
