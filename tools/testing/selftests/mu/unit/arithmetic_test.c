// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Seeded property tests of the driver's own FIFO, translation and copy code,
 * each against a model too plain to be wrong. They need no device.
 */
#include <kselftest_harness.h>

#include "core/copy.h"
#include "core/fifo.h"
#include "core/range.h"
#include "engine/payoff.h"
#include "util.h"

#define CASES	100000
#define PAGES	32

void *last_store;
size_t last_store_size;

/* All PDs are one user's here. */
enum mu_key_err mu_pd_mismatch(const struct ib_pd *own __attribute__((unused)),
			       const struct ib_pd *other __attribute__((unused)))
{
	return MU_KEY_PD;
}

/* Returns a value that is often at or near an end of the range, where arithmetic goes wrong. */
static u64 edgy(u64 around)
{
	switch (random_below(4)) {
	case 0:
		return random_below(300) - 150;
	case 1:
		return random64();
	default:
		return around + random_below(300) - 150;
	}
}

TEST(fifo_hands_over_each_wqe_once_in_order)
{
	for (int life = 0; life < 300; life++) {
		static u32 slots[64 * 48];
		static struct mu_fifo_ctrl ctrl;
		struct mu_fifo fifo = { &ctrl, slots, 1U << random_below(7),
					64 * (1 + random_below(3)), 0, 0 };
		u32 posted = 0, taken = 0;

		ctrl = (struct mu_fifo_ctrl){ .producer = edgy(0) };
		mu_fifo_discard(&fifo);
		ASSERT_EQ(ctrl.producer, ctrl.consumer);
		for (int step = 0; step < 1000; step++) {
			int pending;

			for (u32 n = random_below(3); n && posted - taken < fifo.depth; n--)
				slots[ctrl.producer++ % fifo.depth * fifo.stride / 4] = posted++;

			pending = mu_fifo_pending(&fifo);
			ASSERT_TRUE(pending >= 0 && (u32)pending <= posted - taken);
			ASSERT_EQ(posted != taken, pending > 0);
			if (pending)
				ASSERT_EQ(taken++, *(u32 *)mu_fifo_slot(&fifo, fifo.consumer++));
		}
	}
}

TEST(fifo_accepts_only_possible_indices)
{
	for (int i = 0; i < CASES; i++) {
		u32 depth = 1U << random_below(9), consumer = edgy(0);
		u32 ahead = edgy(depth);
		struct mu_fifo_ctrl ctrl = { .producer = consumer + ahead };
		struct mu_fifo fifo = { &ctrl, NULL, depth, 64, consumer, consumer };

		ASSERT_EQ(ahead <= depth ? (int)ahead : -EINVAL, mu_fifo_pending(&fifo));
		ASSERT_LE(fifo.producer - fifo.consumer, depth);
	}
}

TEST(cq_fifo_never_overwrites_and_never_repeats)
{
	for (int life = 0; life < 300; life++) {
		struct mu_cqe slots[64] = {};
		u32 depth = 1U << random_below(7);
		/* Zeroed slots are a valid start only at an even lap of the ring. */
		u32 start = -(2 * depth * (u32)random_below(4)), written = 0, read = 0;
		struct mu_cq_ctrl ctrl = { .consumer = start };
		struct mu_cq_fifo fifo = { &ctrl, slots, depth, sizeof(*slots), 0, start, start };

		for (int step = 0; step < 2000; step++) {
			struct mu_cqe *slot = &slots[ctrl.consumer % depth];
			bool valid = slot->generation == (ctrl.consumer / depth % 2 == 0);

			ASSERT_EQ(written != read, valid);
			ASSERT_EQ(written - read == depth, mu_cq_fifo_full(&fifo));
			if (valid && random_below(2)) {
				ASSERT_EQ(read++, slot->index);
				ctrl.consumer++;
			} else if (written - read < depth) {
				struct mu_cqe cqe = { .index = written++, .generation = random64() };

				mu_cq_fifo_write(&fifo, fifo.producer++, &cqe);
			}
		}
	}
}

TEST(cq_fifo_takes_an_impossible_index_for_full)
{
	for (int i = 0; i < CASES; i++) {
		u32 depth = 1U << random_below(9), producer = edgy(0), behind = edgy(depth);
		struct mu_cq_ctrl ctrl = { .consumer = producer - behind };
		struct mu_cq_fifo fifo = { &ctrl, NULL, depth, 0, 0, producer, producer - depth };

		ASSERT_EQ(behind >= depth, mu_cq_fifo_full(&fifo));
		ASSERT_LE(fifo.producer - fifo.consumer, depth);
	}
}

TEST(translation_agrees_with_wide_arithmetic)
{
	static const char pds[2];

	for (int i = 0; i < 10 * CASES; i++) {
		struct mu_range range = { (const void *)&pds[0], { NULL }, random_below(200),
					  edgy(0), edgy(200), random_below(16) };
		bool on_demand = !random_below(4);
		const struct ib_pd *pd = (const void *)&pds[!random_below(10)];
		u32 access = random_below(3) ? range.access & random64() : random_below(16);
		u64 addr = edgy(random_below(2) ? range.iova : range.iova + range.length);
		u32 len = edgy(range.iova + range.length - addr);
		enum mu_key_err want = MU_KEY_OK;
		struct mu_seg seg = {};

		/* Registration refuses an MR that wraps. */
		if (range.iova + range.length < range.iova)
			continue;
		if (on_demand) {
			range.access |= IB_ACCESS_ON_DEMAND;
			want = MU_KEY_ON_DEMAND;
		}
		if (addr < range.iova || (__uint128_t)addr + len > range.iova + range.length)
			want = MU_KEY_BOUNDS;
		if (access & ~range.access)
			want = MU_KEY_RIGHTS;
		if (pd != range.pd)
			want = MU_KEY_PD;

		ASSERT_EQ(want, mu_range_translate(&range, pd, access, addr, len, &seg));
		if (want == MU_KEY_OK || want == MU_KEY_ON_DEMAND) {
			ASSERT_EQ(on_demand, seg.on_demand);
			ASSERT_EQ(range.start + (addr - range.iova), seg.pos);
			ASSERT_EQ(len, seg.len);
		}
	}
}

/* Memory whose pages are partly in order, and a list of pieces of it. */
struct side {
	u8 memory[PAGES * MU_PAGE_SIZE] __attribute__((aligned(8)));
	void *pages[PAGES];
	struct mu_seg segs[8];
	u8 *bytes[PAGES * MU_PAGE_SIZE];	/* where each byte of the list lies */
	u32 last_len;
};

static void side_init(struct side *side, u32 len)
{
	bool linear = !random_below(5);
	u32 pos = 0, done = 0;

	fill_random(side->memory, sizeof(side->memory));
	for (int i = 0; i < PAGES; i++)
		side->pages[i] = side->memory + i * MU_PAGE_SIZE;
	for (u64 swaps = linear ? 0 : random_below(PAGES); swaps; swaps--) {
		u64 i = random_below(PAGES), j = random_below(PAGES);
		void *page = side->pages[i];

		side->pages[i] = side->pages[j];
		side->pages[j] = page;
	}

	for (size_t i = 0; done < len; i++) {
		u32 part = i == ARRAY_SIZE(side->segs) - 1 || !random_below(3) ?
			   len - done : 1 + random_below(len - done);

		pos += random_below(100);
		side->segs[i] = linear ? mu_seg_linear(side->memory + pos, part) :
					 (struct mu_seg){ { side->pages }, pos, part, false };
		side->last_len = part;
		for (; part; part--, pos++)
			side->bytes[done++] = (u8 *)side->pages[pos / MU_PAGE_SIZE] + pos % MU_PAGE_SIZE;
	}
}

TEST(copy_agrees_with_a_loop_over_bytes)
{
	static struct side from, to;
	static u8 want[sizeof(to.memory)];

	for (int i = 0; i < CASES; i++) {
		u32 len = 1 + random_below(random_below(2) ? 20 : 1000);
		bool last = random_below(4);
		size_t tail = 8;

		side_init(&from, len + random_below(50));
		side_init(&to, last ? len : len + random_below(50));
		memcpy(want, to.memory, sizeof(want));
		for (u32 n = 0; n < len; n++)
			want[to.bytes[n] - to.memory] = *from.bytes[n];

		mu_copy(to.segs, from.segs, len, last);
		ASSERT_EQ(0, memcmp(want, to.memory, sizeof(want))) TH_LOG("case %d", i);
		if (!last)
			continue;

		while ((uintptr_t)(to.bytes[len - 1] + 1) % tail || tail > to.last_len)
			tail /= 2;
		ASSERT_EQ(tail, last_store_size);
		ASSERT_EQ((void *)to.bytes[len - tail], last_store);
	}
}

/* Returns the share of ten seconds in which a helper assists, at @percent of the speed. */
static double share_assisted(struct mu_payoff *payoff, uint64_t percent)
{
	uint64_t assisted = 0, ms = 0;

	while (ms < 10000) {
		bool assists = mu_payoff_assists(payoff);

		assisted += assists;
		ms++;
		ms += mu_payoff_add(payoff, assists ? percent : 100, NSEC_PER_MSEC) / NSEC_PER_MSEC;
	}
	return (double)assisted / (double)ms;
}

TEST(helper_assists_only_while_that_pays)
{
	struct mu_payoff payoff = {};

	EXPECT_TRUE(share_assisted(&payoff, 300) > 0.98);
	/* A change takes up to two long periods to show. */
	EXPECT_TRUE(share_assisted(&payoff, 70) < 0.07);
	EXPECT_TRUE(share_assisted(&payoff, 103) < 0.01);
	EXPECT_TRUE(share_assisted(&payoff, 110) > 0.98);
}

TEST_HARNESS_MAIN
