// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Barriers and broadcasts. members.h says how to spread the members over hosts. */
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <kselftest_harness.h>

#include "members.h"

#define LARGEST (1300 * KIB)

FIXTURE(group) { struct members members; };
FIXTURE_VARIANT(group) { uint32_t size, hosts; };
FIXTURE_VARIANT_ADD(group, of_1) { 1, 4 };
FIXTURE_VARIANT_ADD(group, of_2) { 2, 4 };
FIXTURE_VARIANT_ADD(group, of_3) { 3, 4 };
FIXTURE_VARIANT_ADD(group, of_7) { 7, 4 };
FIXTURE_VARIANT_ADD(group, of_64) { 64, 4 };
/* The tree of six hosts has a third level. */
FIXTURE_VARIANT_ADD(group, of_8) { 8, 6 };

FIXTURE_SETUP(group)
{
	members_init(&self->members, variant->size, variant->hosts);
}

FIXTURE_TEARDOWN(group)
{
}

/* Each member makes the same random choices, and so knows what the root has sent. */
static void check_broadcast(struct mudv_group *group, uint32_t rank, uint32_t root, size_t length)
{
	static uint8_t expected[LARGEST], room[LARGEST + 16];
	uint8_t *buf = room + (random_below(8) + rank) % 8;

	fill_random(expected, length);
	if (rank == root)
		memcpy(buf, expected, length);
	buf[length] = 0x5a;
	SUCCEED(mudv_broadcast(group, buf, length, root));
	REQUIRE(!memcmp(buf, expected, length) && buf[length] == 0x5a);
	/* The root may reuse its buffer at once. */
	memset(buf, 0, length);
}

static void check_barrier(struct members *members, struct mudv_group *group)
{
	uint32_t rank = members->attr.rank, way = (random_below(3) + rank) % 3;
	uint64_t number = members->words[rank] + 1;
	int err;

	if (random_below(16UL * members->attr.size) == rank)
		usleep(2000);
	__atomic_store_n(&members->words[rank], number, __ATOMIC_RELAXED);

	err = way ? mudv_barrier_enter(group) : mudv_barrier(group);
	if (!err && way == 1)
		err = mudv_barrier_wait(group);
	while (!err && way == 2 && (err = mudv_barrier_test(group)) == EAGAIN)
		err = sched_yield();
	SUCCEED(err);

	for (uint32_t other = 0; other < members->attr.size; other++)
		REQUIRE(__atomic_load_n(&members->words[other], __ATOMIC_RELAXED) - number <= 1);
}

static void take_every_root(struct members *members)
{
	static const size_t edges[] = { 0, 1, 16383, 16384, 16385, 32768 };
	uint32_t rank = members->attr.rank, size = members->attr.size;
	struct mudv_group *group = join(members);

	REQUIRE(size);
	for (uint32_t round = 0; round < size || round < 20; round++) {
		check_broadcast(group, rank, round % size,
				random_below(64 * KIB >> random_below(14)));
		if (round < ARRAY_SIZE(edges))
			check_broadcast(group, rank, random_below(size), edges[round]);
		if (!random_below(3))
			check_barrier(members, group);
	}

	/*
	 * The root runs ahead until the ring is full. Then one call goes round the ring once or
	 * twice.
	 */
	for (uint32_t round = 0, root = random_below(size); round < 80; round++)
		check_broadcast(group, rank, root, 8);
	for (uint32_t round = 0; round < 20 + repeats(across_hosts() ? 200 : 20000) / size; round++)
		check_barrier(members, group);
	check_broadcast(group, rank, random_below(size), LARGEST / 2 + random_below(LARGEST / 2));
	mudv_group_leave(group);
}

TEST_F_TIMEOUT(group, every_root_and_seeded_sizes, 200)
{
	EXPECT_TRUE(members_run(&self->members, take_every_root));
}

static void exercise(struct members *members)
{
	struct mudv_group *group = join(members);

	for (uint32_t root = 0; root < members->attr.size; root++) {
		check_broadcast(group, members->attr.rank, root, 20000);
		check_barrier(members, group);
	}
	mudv_group_leave(group);
}

static void exercise_thrice(struct members *members)
{
	for (int i = 0; i < 3; i++)
		exercise(members);
}

/* Two of the groups differ only in their keys, and across hosts two want the same port. */
TEST(several_form_at_once_and_a_name_can_be_used_again)
{
	struct members groups[3];

	for (int i = 0; i < 3; i++)
		members_init(&groups[i], 3, 2);
	groups[1].attr.name = groups[0].name;
	groups[1].attr.key[0]++;
	if (across_hosts())
		groups[1].attr.port = groups[2].attr.port = 18515;

	for (int i = 0; i < 3; i++)
		members_start(&groups[i], i ? exercise : exercise_thrice);
	for (int i = 0; i < 3; i++)
		EXPECT_TRUE(members_succeed(&groups[i]));
}

static void await_word(const uint64_t *word)
{
	double deadline = seconds() + TIMEOUT_S;

	while (!__atomic_load_n(word, __ATOMIC_ACQUIRE)) {
		REQUIRE(seconds() < deadline);
		usleep(1000);
	}
}

/* Until the last rank is through the barrier, no other rank makes a call. */
static void enter_and_turn_away(struct members *members)
{
	struct mudv_group *group = join(members);
	bool last = members->attr.rank == members->attr.size - 1;

	REQUIRE(mudv_barrier_test(group) == EINVAL && mudv_barrier_wait(group) == EINVAL);
	SUCCEED(mudv_barrier_enter(group));
	REQUIRE(mudv_barrier(group) == EBUSY && mudv_broadcast(group, &last, 1, 0) == EBUSY);
	if (!last)
		await_word(members->words);
	SUCCEED(mudv_barrier_wait(group));
	__atomic_store_n(members->words, 1, __ATOMIC_RELEASE);
	mudv_group_leave(group);
}

FIXTURE(one_host) { struct members members; };

FIXTURE_SETUP(one_host)
{
	members_init(&self->members, 2, 1);
}

FIXTURE_TEARDOWN(one_host)
{
}

TEST_F(one_host, split_barrier_needs_no_help_from_those_who_have_entered)
{
	self->members.attr.size = 11;
	EXPECT_TRUE(members_run(&self->members, enter_and_turn_away));
}

static void test_and_work_for_long(struct members *members)
{
	struct mudv_group *group;

	members->attr.join_timeout_ms = members->attr.timeout_ms;
	members->attr.timeout_ms = 1000;
	group = join(members);
	if (members->attr.rank) {
		await_word(members->words);
		usleep(20000);
	}

	SUCCEED(mudv_barrier_enter(group));
	if (!members->attr.rank) {
		REQUIRE(mudv_barrier_test(group) == EAGAIN);
		usleep(1100000);
		__atomic_store_n(members->words, 1, __ATOMIC_RELEASE);
	}
	SUCCEED(mudv_barrier_wait(group));
	mudv_group_leave(group);
}

TEST_F(one_host, wait_has_its_whole_timeout_after_a_test)
{
	EXPECT_TRUE(members_run(&self->members, test_and_work_for_long));
}

static void open_the_gate(void *word)
{
	__atomic_store_n((uint64_t *)word, 1, __ATOMIC_RELEASE);
}

static void need_progress(struct members *members)
{
	struct mudv_group *group;

	members->attr.progress = open_the_gate;
	members->attr.progress_arg = &members->words[members->attr.rank];
	if (members->attr.rank)
		await_word(members->words);
	group = join(members);

	for (int step = 0; step < 2; step++) {
		if (members->attr.rank) {
			__atomic_store_n(members->words, 0, __ATOMIC_RELAXED);
			await_word(members->words);
		}
		SUCCEED(step ? mudv_broadcast(group, &step, sizeof(step), 1) : mudv_barrier(group));
	}
	mudv_group_leave(group);
}

TEST_F(one_host, each_wait_calls_the_progress_function)
{
	EXPECT_TRUE(members_run(&self->members, need_progress));
}

/* Each step finds the other member's part done, so no wait can run long. */
static void take_turns_with_no_system_call(struct members *members)
{
	static char buf[100000];
	struct mudv_group *group = join(members);
	uint32_t rank = members->attr.rank;
	int err = 0;

	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (uint64_t round = 1; round <= 20 && !err; round++) {
		while (__atomic_load_n(members->words, __ATOMIC_ACQUIRE) != 2 * round - 2 + rank)
			;
		err = (round > 1 ? mudv_barrier_wait(group) : 0) ?:
		      mudv_broadcast(group, buf, sizeof(buf), 0) ?: mudv_barrier_enter(group);
		__atomic_store_n(members->words, 2 * round - 1 + rank, __ATOMIC_RELEASE);
	}
	syscall(SYS_exit, err);
}

TEST_F(one_host, steps_make_no_system_call)
{
	EXPECT_TRUE(members_run(&self->members, take_turns_with_no_system_call));
}

static void *be_a_member(void *arg)
{
	struct mudv_group *group = join(arg);

	for (int round = 0; round < 100; round++)
		check_barrier(arg, group);
	mudv_group_leave(group);
	return NULL;
}

TEST_F(one_host, threads_can_be_members)
{
	struct members other = self->members;
	pthread_t thread;

	other.attr.rank = 1;
	ASSERT_EQ(0, pthread_create(&thread, NULL, be_a_member, &other));
	be_a_member(&self->members);
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST_HARNESS_MAIN
