// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* On-demand MRs follow whatever happens to the address space, and pin nothing. */
#include <fcntl.h>
#include <pthread.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <kselftest_harness.h>

#include "ends.h"

#define ON_DEMAND	(ALL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define SIZE		(256 * KIB)
#define READ_WRITE	(PROT_READ | PROT_WRITE)
#define PRIVATE		(MAP_PRIVATE | MAP_ANONYMOUS)

static uint8_t *map(void *at, size_t size, int flags)
{
	uint8_t *memory = mmap(at, size, READ_WRITE, flags | (at ? MAP_FIXED : 0), -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

/* Gives @end untouched private memory, and an MR for it alone or for the whole address space. */
static void use_memory(struct end *end, uint8_t *memory, size_t size, bool implicit)
{
	REQUIRE(!ibv_dereg_mr(end->mr) && !munmap(end->buf, end->size));
	end->buf = memory;
	end->size = size;
	end->mr = ibv_reg_mr(end->pd, implicit ? NULL : memory, implicit ? SIZE_MAX : size, ON_DEMAND);
	REQUIRE(end->mr);
}

/* Returns a figure of "rdma statistic mr", which the kernel keeps in pages. */
static long long statistic(const struct end *end, const char *name)
{
	REQUIRE(!shell("n=$(rdma resource show mr dev %s pid %d | awk '/ rkey 0x%x /{print $4}'); rdma statistic mr mrn $n | grep -o '%s [0-9]*' >/tmp/statistic",
		       ibv_get_device_name(end->context->device), getpid(), end->mr->rkey, name));
	return read_number("/tmp/statistic", name);
}

static void transfer(struct end *from, struct end *to, enum ibv_wr_opcode opcode, uint32_t length)
{
	post_simple(from, to, opcode, length);
	next_success(from->send_cq);
}

/* Whether a READ of @b's memory, and then a WRITE to it, reach what the process sees there. */
static bool is_mirrored(struct end *a, struct end *b)
{
	transfer(a, b, IBV_WR_RDMA_READ, SIZE);
	if (memcmp(a->buf, b->buf, SIZE) != 0)
		return false;
	fill_random(a->buf, SIZE);
	transfer(a, b, IBV_WR_RDMA_WRITE, SIZE);
	return !memcmp(a->buf, b->buf, SIZE);
}

FIXTURE(kinds) { struct end a, b; };
FIXTURE_VARIANT(kinds) { struct end_options options; bool implicit; };
FIXTURE_VARIANT_ADD(kinds, rc) { {}, false };
FIXTURE_VARIANT_ADD(kinds, implicit) { {}, true };
FIXTURE_VARIANT_ADD(kinds, srq) { { .srq = true }, false };
FIXTURE_VARIANT_ADD(kinds, xrc) { { .type = IBV_QPT_XRC_SEND }, false };
FIXTURE_VARIANT_ADD(kinds, ud) { { .type = IBV_QPT_UD }, false };
FIXTURE_VARIANT_ADD(kinds, ud_srq) { { .type = IBV_QPT_UD, .srq = true }, true };

/*
 * After a page fault, a worker sends the rest. lo has a queue for each CPU and so could reorder the
 * datagrams, unless the poster and the workers have one CPU.
 */
static void keep_lo_in_order(const struct end *end, bool on)
{
	if (end->qp->qp_type != IBV_QPT_UD || !getenv("MU_TEST_WIRE"))
		return;
	pin(0);
	REQUIRE(!shell("cd /sys/devices/virtual/workqueue && %s | tee rdma_mu_user/cpumask >rdma_mu_wake/cpumask",
		       on ? "echo 1" : "cat cpumask"));
}

/* A page fault spends no retries, so these QPs have none. */
FIXTURE_SETUP(kinds)
{
	ends_open(&self->a, &self->b, variant->options);
	for (struct end *end = &self->a; end <= &self->b; end++) {
		use_memory(end, map(NULL, 4 * MIB, PRIVATE), 4 * MIB, variant->implicit);
		/* A busy host must not be what spends one. */
		end->attr.timeout = 20;
		end->attr.rnr_retry = 0;
		end->attr.retry_cnt = getenv("MU_TEST_LOSSY") ? 7 : 0;
	}
	ends_connect(&self->a, &self->b);
	keep_lo_in_order(&self->a, true);
}

FIXTURE_TEARDOWN(kinds)
{
	keep_lo_in_order(&self->a, false);
	end_close(&self->a);
	end_close(&self->b);
}

TEST_F(kinds, messages_arrive_in_order_on_untouched_pages)
{
	size_t header = variant->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct end *a = &self->a, *b = &self->b;

	for (int round = 0; round < 2; round++) {
		uint32_t length = round ? 24 : header ? 1000 : 100 * KIB;

		for (size_t i = 0; i < 32; i++)
			post_recv(b, i, i * 128 * KIB + 4000, header + length);
		for (size_t i = 0; i < 32; i++) {
			struct request request;

			request_init(&request, a, b, IBV_WR_SEND, length);
			request.sge[0].addr += i * 128 * KIB;
			/* Every other buffer is sent as the zeroes that it has before any touch. */
			if (i % 2)
				fill_random(a->buf + i * 128 * KIB, length);
			post(a, &request);
		}
		for (size_t i = 0; i < 32; i++) {
			next_success(a->send_cq);
			ASSERT_EQ(i, next_success(b->recv_cq).wr_id);
			ASSERT_EQ(0, memcmp(b->buf + i * 128 * KIB + 4000 + header,
					    a->buf + i * 128 * KIB, length));
		}
		ASSERT_EQ(0, madvise(a->buf, a->size, MADV_DONTNEED));
		ASSERT_EQ(0, madvise(b->buf, b->size, MADV_DONTNEED));
	}
}

TEST_F(kinds, an_unmapped_receive_fails)
{
	struct end *a = &self->a, *b = &self->b;

	post_recv(b, 0, 0, 100);
	ASSERT_EQ(0, mprotect(b->buf, SIZE, PROT_READ));
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_WC(b->recv_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_RECV_UNMAPPED);
	EXPECT_EQ(0, b->buf[0]);
}

TEST_F(kinds, an_unmapped_send_fails)
{
	post_recv(&self->b, 0, 0, 100);
	ASSERT_EQ(0, mprotect(self->a.buf, SIZE, PROT_NONE));
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_WC(self->a.send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNMAPPED);
}

FIXTURE(odp) { struct end a, b; };
FIXTURE_VARIANT(odp) { bool implicit; };
FIXTURE_VARIANT_ADD(odp, explicit) { false };
FIXTURE_VARIANT_ADD(odp, implicit) { true };

FIXTURE_SETUP(odp)
{
	ends_open(&self->a, &self->b, (struct end_options){ .size = SIZE });
	use_memory(&self->b, map(NULL, SIZE, PRIVATE), SIZE, variant->implicit);
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(odp)
{
	end_close(&self->a);
	end_close(&self->b);
}

TEST_F(odp, every_operation_faults_at_both_ends)
{
	struct end *a = &self->a, *b = &self->b;

	use_memory(a, map(NULL, SIZE, PRIVATE), SIZE, variant->implicit);
	transfer(a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	EXPECT_TRUE(is_mirrored(a, b));
	for (enum ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE; opcode <= IBV_WR_RDMA_READ; opcode++) {
		struct end *to = opcode == IBV_WR_RDMA_READ ? a : b, *from = to == a ? b : a;

		fill_random(from->buf, SIZE);
		ASSERT_EQ(0, mprotect(from->buf, SIZE, PROT_NONE) | mprotect(from->buf, SIZE, READ_WRITE));
		ASSERT_EQ(0, madvise(to->buf, SIZE, MADV_DONTNEED));
		post_recv(b, 0, 0, SIZE);
		transfer(a, b, opcode, SIZE);
		EXPECT_EQ(0, memcmp(a->buf, b->buf, SIZE));
	}
}

TEST_F(odp, follows_mmap_mremap_and_madvise)
{
	struct end *a = &self->a, *b = &self->b;
	uint8_t *other = map(NULL, SIZE, PRIVATE), *old = map(NULL, SIZE, PRIVATE);

	ASSERT_TRUE(is_mirrored(a, b));
	ASSERT_EQ(0, madvise(b->buf + 16 * KIB, 64 * KIB, MADV_DONTNEED));
	ASSERT_TRUE(is_mirrored(a, b));
	map(b->buf + 64 * KIB, 64 * KIB, MAP_SHARED | MAP_ANONYMOUS);
	ASSERT_TRUE(is_mirrored(a, b));
	map(b->buf, SIZE, PRIVATE);
	ASSERT_TRUE(is_mirrored(a, b));

	/* Pages that have moved away are written no more. */
	memset(b->buf, 7, SIZE);
	fill_random(other, SIZE);
	ASSERT_EQ(old, mremap(b->buf, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, old));
	ASSERT_EQ(b->buf, mremap(other, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, b->buf));
	ASSERT_TRUE(is_mirrored(a, b));
	EXPECT_TRUE(all_equal(old, SIZE, 7));
}

TEST_F(odp, a_hole_fails_the_request_until_it_is_mapped)
{
	struct end *a = &self->a, *b = &self->b;

	ASSERT_TRUE(is_mirrored(a, b));
	/* Nothing else can be mapped there meanwhile. */
	ASSERT_NE(MAP_FAILED, mmap(b->buf + 64 * KIB, 64 * KIB, PROT_NONE, PRIVATE | MAP_FIXED, -1, 0));
	for (int read = 0; read < 2; read++) {
		post_simple(a, b, read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, SIZE);
		EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_UNMAPPED);
		ends_reconnect(a, b);
	}
	map(b->buf + 64 * KIB, 64 * KIB, PRIVATE);
	ASSERT_TRUE(is_mirrored(a, b));

	ASSERT_EQ(0, munmap(b->buf, 64 * KIB));
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_UNMAPPED);
}

TEST_F(odp, a_child_keeps_its_own_copy)
{
	int go[2], status;
	pid_t child;

	ASSERT_TRUE(is_mirrored(&self->a, &self->b));
	memset(self->b.buf, 7, SIZE);
	ASSERT_EQ(0, pipe(go));
	child = fork();
	if (!child)
		_exit(read(go[0], &status, 1) != 1 || !all_equal(self->b.buf, SIZE, 7));

	EXPECT_TRUE(is_mirrored(&self->a, &self->b));
	ASSERT_EQ(1, write(go[1], "", 1));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

static uint64_t page_entry(const void *address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	REQUIRE(pread(fd, &entry, 8, (off_t)((uintptr_t)address / getpagesize() * 8)) == 8);
	close(fd);
	return entry;
}

#define PAGE_SWAPPED	(1ULL << 62)

/* Only the device has written these pages, so the CPU's dirty bits say nothing of them. */
TEST_F(odp, pages_go_to_swap_and_come_back)
{
	struct end *a = &self->a, *b = &self->b;
	static uint8_t sent[SIZE];

	ASSERT_EQ(0, shell("modprobe brd && mkswap /dev/ram3 >/dev/null && swapon /dev/ram3"));
	for (int round = 0; round < 3; round++) {
		fill_random(a->buf, SIZE);
		memcpy(sent, a->buf, SIZE);
		transfer(a, b, IBV_WR_RDMA_WRITE, SIZE);
		/* This also takes the pages from other CPUs' batches, where reclaim misses them. */
		ASSERT_EQ(0, shell("echo 1 >/proc/sys/vm/compact_memory"));
		AWAIT(!madvise(b->buf, SIZE, MADV_PAGEOUT) && page_entry(b->buf) & PAGE_SWAPPED);

		memset(a->buf, 0, SIZE);
		transfer(a, b, IBV_WR_RDMA_READ, SIZE);
		EXPECT_EQ(0, memcmp(a->buf, sent, SIZE));
	}
	EXPECT_EQ(0, shell("swapoff /dev/ram3"));
	EXPECT_TRUE(is_mirrored(a, b));
}

TEST_F(odp, a_file_keeps_what_the_device_wrote)
{
	int fd = memfd_create("odp", 0);
	static uint8_t stored[SIZE];

	ASSERT_EQ(0, ftruncate(fd, SIZE));
	ASSERT_NE(MAP_FAILED, mmap(self->b.buf, SIZE, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0));
	ASSERT_TRUE(is_mirrored(&self->a, &self->b));
	ASSERT_EQ(SIZE, pread(fd, stored, SIZE, 0));
	EXPECT_EQ(0, memcmp(stored, self->a.buf, SIZE));

	ASSERT_EQ(0, ftruncate(fd, 0));
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_WC(self->a.send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_UNMAPPED);
}

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* Collapsing small pages into a huge one migrates them. */
TEST_F(odp, follows_migration_and_huge_pages)
{
	size_t huge = read_number("/proc/meminfo", "Hugepagesize:") * KIB;
	uint8_t *memory = map(NULL, 2 * huge, PRIVATE);
	struct end *a = &self->a, *b = &self->b;
	/* A real-time kernel has no transparent huge pages. */
	bool has_thp = !access("/sys/kernel/mm/transparent_hugepage", F_OK);

	memory += -(uintptr_t)memory % huge;
	ASSERT_TRUE(!has_thp || !madvise(memory, huge, MADV_NOHUGEPAGE));
	use_memory(b, memory, huge, variant->implicit);
	ASSERT_TRUE(is_mirrored(a, b));
	if (has_thp) {
		uint64_t before = page_entry(memory);

		ASSERT_EQ(0, madvise(memory, huge, MADV_HUGEPAGE));
		AWAIT(!madvise(memory, huge, MADV_COLLAPSE));
		ASSERT_NE(before, page_entry(memory));
		ASSERT_TRUE(is_mirrored(a, b));
	} else {
		TH_LOG("This kernel has no transparent huge pages, so none is collapsed.");
	}
	/* This splits the huge page again. */
	ASSERT_EQ(0, madvise(memory + 64 * KIB, 64 * KIB, MADV_DONTNEED));
	ASSERT_TRUE(is_mirrored(a, b));

	ASSERT_EQ(0, shell("echo 1 >/proc/sys/vm/nr_hugepages"));
	map(memory, huge, PRIVATE | MAP_HUGETLB);
	EXPECT_TRUE(is_mirrored(a, b));
	map(memory, huge, PRIVATE);
	EXPECT_EQ(0, shell("echo 0 >/proc/sys/vm/nr_hugepages"));
}

TEST_F(odp, a_silent_userfaultfd_holds_nothing_up)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct end *a = &self->a, *b = &self->b;
	struct uffdio_register range = {
		.range = { (uintptr_t)b->buf, SIZE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};

	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &range));
	post_simple(a, b, IBV_WR_RDMA_WRITE, SIZE);
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_UNMAPPED);

	ASSERT_EQ(0, ioctl(fd, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ .range = range.range }));
	ends_reconnect(a, b);
	EXPECT_TRUE(is_mirrored(a, b));
}

static int advise(struct end *end, enum ibv_advise_mr_advice advice, uint32_t flags, size_t length)
{
	struct ibv_sge sge = sge_of(end, 0, length);

	return ibv_advise_mr(end->pd, advice, flags, &sge, 1);
}

TEST_F(odp, faults_and_prefetches_are_counted)
{
	struct end *a = &self->a, *b = &self->b;
	long long pages = (long long)SIZE / getpagesize();

	ASSERT_EQ(0, advise(b, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, IBV_ADVISE_MR_FLAG_FLUSH, SIZE));
	EXPECT_EQ(0, statistic(b, "page_prefetch"));
	ASSERT_EQ(0, advise(b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, SIZE));
	AWAIT(statistic(b, "page_prefetch") == pages);
	ASSERT_TRUE(is_mirrored(a, b));
	EXPECT_EQ(0, statistic(b, "page_faults"));

	ASSERT_EQ(0, madvise(b->buf, SIZE, MADV_DONTNEED));
	EXPECT_EQ(pages, statistic(b, "page_invalidations"));
	transfer(a, b, IBV_WR_RDMA_WRITE, SIZE);
	EXPECT_EQ(pages, statistic(b, "page_faults"));

	ASSERT_EQ(0, mprotect(b->buf, SIZE, PROT_READ));
	EXPECT_EQ(EFAULT, advise(b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH, SIZE));
	EXPECT_EQ(0, advise(b, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH, SIZE));
}

ENDS_FIXTURE(limits, .size = SIZE)

TEST_F(limits, nothing_is_pinned_or_locked)
{
	struct end *a = &self->a, *b = &self->b;
	long long pinned;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}) | seteuid(65534));
	EXPECT_REFUSED(EPERM, ibv_reg_mr(b->pd, b->buf, SIZE, ALL_ACCESS));
	use_memory(b, map(NULL, 1024 * MIB, PRIVATE | MAP_NORESERVE), 1024 * MIB, false);
	pinned = read_number("/proc/self/status", "VmPin:");
	ends_connect(a, b);
	EXPECT_TRUE(is_mirrored(a, b));
	EXPECT_EQ(pinned, read_number("/proc/self/status", "VmPin:"));
}

TEST_F(limits, reregistration_changes_the_kind)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int round = 0; round < 4; round++) {
		ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
					  round % 2 ? ALL_ACCESS : ON_DEMAND));
		EXPECT_TRUE(is_mirrored(a, b));
		EXPECT_EQ(round % 2 ? EINVAL : 0, advise(b, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, 8));
	}
}

TEST_F(limits, no_key_reaches_the_kernel)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	EXPECT_REFUSED(EFAULT, ibv_reg_mr(b->pd, (void *)-(2 * MIB), MIB, ON_DEMAND));
	use_memory(b, map(NULL, SIZE, PRIVATE), SIZE, true);
	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_RDMA_READ, 8);
	request.wr.wr.rdma.remote_addr = -(2 * MIB);
	post(a, &request);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, next_wc(a->send_cq).status);
}

static bool enough;

/* Takes pages from the device in ways that keep their contents and their rights. */
static void *invalidate(void *ends)
{
	random_stream(1);
	for (int turn = 0; !__atomic_load_n(&enough, __ATOMIC_RELAXED); turn++) {
		struct end *end = (struct end *)ends + random_below(2);
		size_t at = random_below(SIZE / (16 * KIB)) * 16 * KIB;
		pid_t child;

		REQUIRE(!mprotect(end->buf + at, SIZE - at, READ_WRITE | (turn % 2 ? PROT_EXEC : 0)));
		if (turn % 64)
			continue;
		child = fork();
		if (!child)
			_exit(0);
		REQUIRE(waitpid(child, NULL, 0) == child);
	}
	return NULL;
}

TEST_F_TIMEOUT(odp, invalidation_races_traffic, 600)
{
	struct end *a = &self->a, *b = &self->b;
	static uint8_t sent[SIZE];
	pthread_t thread;

	use_memory(a, map(NULL, SIZE, PRIVATE), SIZE, variant->implicit);
	ASSERT_EQ(0, pthread_create(&thread, NULL, invalidate, a));
	for (uint32_t round = 0; round < 60 + repeats(3000); round++) {
		static const enum ibv_wr_opcode opcodes[] = {
			IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
		};
		enum ibv_wr_opcode opcode = opcodes[round % 3];
		uint32_t length = 1 + random_below(SIZE >> random_below(14));

		fill_random(sent, length);
		memcpy(opcode == IBV_WR_RDMA_READ ? b->buf : a->buf, sent, length);
		if (opcode == IBV_WR_SEND)
			post_recv(b, 0, 0, SIZE);
		post_simple(a, b, opcode, length);
		if (opcode == IBV_WR_SEND)
			next_success(b->recv_cq);
		next_success(a->send_cq);
		ASSERT_EQ(0, memcmp(a->buf, sent, length));
		ASSERT_EQ(0, memcmp(b->buf, sent, length));
	}
	__atomic_store_n(&enough, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	EXPECT_LT(0, statistic(b, "page_invalidations"));
}

TEST_F(odp, objects_can_go_during_a_fault)
{
	struct end *a = &self->a, *b = &self->b;

	for (int round = 0; round < 20; round++) {
		post_simple(a, b, IBV_WR_RDMA_WRITE, SIZE);
		if (round % 2)
			use_memory(b, map(NULL, SIZE, PRIVATE), SIZE, variant->implicit);
		ends_reconnect(a, b);
		ASSERT_EQ(0, madvise(b->buf, SIZE, MADV_DONTNEED));
	}
	while (!is_empty(a->send_cq))
		;
	EXPECT_TRUE(is_mirrored(a, b));
}

TEST_HARNESS_MAIN
