// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What one unprivileged user can do to the host and to others, under cgroup limits. */
#include <grp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"
#include "provider.h"

#define NOBODY		65534
#define CGROUP		"/run/mu_cgroup/test"
#define MEMORY_MAX	(48 * MIB)
#define OBJECTS_MAX	2000

/* The test's own process is the other user, and has this connection. */
ENDS_FIXTURE(user)

static void confine_to(size_t memory, rlim_t locked)
{
	struct rlimit limit = { locked, locked };

	/* Linux keeps a dangling pointer to a cgroup that is removed with rdma limits set. */
	REQUIRE(!shell("! test -d " CGROUP " || { echo %s hca_handle=max hca_object=max >"
		       CGROUP "/rdma.max && rmdir " CGROUP "; }", test_device()));
	REQUIRE(!shell("mkdir -p /run/mu_cgroup && cd /run/mu_cgroup &&"
		       "{ mountpoint -q . || mount -t cgroup2 none .; } && cd \"$PWD\" &&"
		       "echo +memory +rdma >cgroup.subtree_control &&"
		       "mkdir test && cd test && echo %lu >memory.max &&"
		       "echo %s hca_handle=4 hca_object=%d >rdma.max && echo %d >cgroup.procs",
		       memory, test_device(), OBJECTS_MAX, getpid()));
	REQUIRE(!setrlimit(RLIMIT_MEMLOCK, &limit));
	REQUIRE(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

static void confine(void)
{
	confine_to(MEMORY_MAX, 4 * MIB);
}

/* Returns once a confined child has run @deed, and has stopped with all that it made. */
static pid_t as_nobody(void (*deed)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		confine();
		deed();
		raise(SIGSTOP);
		_exit(1);
	}
	REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	return child;
}

static void write_all(struct end *a, struct end *b)
{
	fill_random(a->buf, a->size);
	post_simple(a, b, IBV_WR_RDMA_WRITE, a->size);
	next_success(a->send_cq);
	REQUIRE(!memcmp(a->buf, b->buf, a->size));
}

/* The other user can still connect and move data, and the child can be got rid of. */
static void carry_on(FIXTURE_DATA(user) *self, pid_t child)
{
	ends_reconnect(&self->a, &self->b);
	write_all(&self->a, &self->b);
	REQUIRE(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

TEST(memlock_counts_mrs_and_not_queues)
{
	void *more = malloc(4 * MIB);
	struct end a, b;

	confine();
	ends_open(&a, &b, (struct end_options){ .cq_depth = 262144, .one_cq = true });
	ends_connect(&a, &b);
	write_all(&a, &b);

	EXPECT_REFUSED(ENOMEM, ibv_reg_mr(a.pd, more, 4 * MIB, ALL_ACCESS));
	EXPECT_NE(0, shell("rdma link del %s 2>/dev/null", test_device()));
	free(more);
}

TEST(queues_cost_their_size_and_are_charged)
{
	struct ibv_qp_init_attr init = { .cap = { 16, 16, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	long long start, with_cq, with_qps;
	struct end end;

	confine();
	end_open(&end, test_device(), (struct end_options){});

	start = read_number(CGROUP "/memory.current", "");
	init.send_cq = init.recv_cq = ibv_create_cq(end.context, 262144, NULL, NULL, 0);
	ASSERT_NE(NULL, init.send_cq);
	with_cq = read_number(CGROUP "/memory.current", "");
	EXPECT_TRUE(with_cq - start > 7 * (long long)MIB && with_cq - start < 9 * (long long)MIB);

	for (int i = 0; i < 1000; i++)
		ASSERT_NE(NULL, ibv_create_qp(end.pd, &init));
	with_qps = read_number(CGROUP "/memory.current", "");
	EXPECT_GT(with_qps - with_cq, 1000 * 4096LL);
	EXPECT_LT(with_qps - with_cq, 1000 * 8192LL);
}

/* What is over the device's limit is refused before any memory is asked for. */
TEST(queue_that_does_not_fit_is_refused_and_nobody_killed)
{
	struct ibv_device_attr device;
	struct end end;

	confine();
	end_open(&end, test_device(), (struct end_options){});
	ASSERT_EQ(0, ibv_query_device(end.context, &device));
	EXPECT_REFUSED(EINVAL, ibv_create_cq(end.context, device.max_cqe + 1, NULL, NULL, 0));
	EXPECT_REFUSED(ENOMEM, ibv_create_cq(end.context, device.max_cqe, NULL, NULL, 0));
	EXPECT_EQ(ENOMEM, ibv_resize_cq(end.send_cq, device.max_cqe));
	EXPECT_EQ(0, read_number(CGROUP "/memory.events", "oom_kill"));
	EXPECT_NE(NULL, ibv_create_cq(end.context, 1000, NULL, NULL, 0));
}

/* The MR maps the same few pages over and over, so that only its page list takes memory. */
TEST(page_list_that_does_not_fit_is_refused_and_nobody_killed)
{
	char *area = mmap(NULL, 1024 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("pages", 0);
	struct end end;

	ASSERT_TRUE(area != MAP_FAILED && !ftruncate(file, MIB));
	for (size_t at = 0; at < 1024 * MIB; at += MIB)
		ASSERT_NE(MAP_FAILED, mmap(area + at, MIB, PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0));
	end_open(&end, test_device(), (struct end_options){});
	confine_to(1536 * KIB, RLIM_INFINITY);

	EXPECT_REFUSED(ENOMEM, ibv_reg_mr(end.pd, area, 1024 * MIB, 0));
	EXPECT_EQ(0, read_number(CGROUP "/memory.events", "oom_kill"));
	EXPECT_NE(NULL, ibv_reg_mr(end.pd, area, 16 * MIB, 0));
}

/* Uses up the quota. Connected QPs come first, since they hold the most memory. */
static void take_all(void)
{
	struct end end, clone;
	int made = 0;

	end_open(&end, test_device(), (struct end_options){ .depth = 1 });
	for (; made < OBJECTS_MAX / 4; made++) {
		end_clone(&clone, &end);
		end_aim(&clone, &clone);
		end_connect(&clone);
	}
	while (ibv_alloc_mw(end.pd, IBV_MW_TYPE_2) && mudv_create_counter(end.context) &&
	       ibv_create_ah(end.pd, &clone.attr.ah_attr) && ibv_alloc_pd(end.context))
		made += 4;
	REQUIRE(errno == EAGAIN && made < OBJECTS_MAX && made > OBJECTS_MAX - 16);

	while (ibv_resize_cq(end.send_cq, 2 * end.send_cq->cqe) != ENOMEM)
		REQUIRE(end.send_cq->cqe * sizeof(struct mu_cqe) < MEMORY_MAX);
}

/* Returns the memory that cannot be reclaimed. The caller subtracts what the cgroup pays for. */
static long long uncharged(void)
{
	REQUIRE(!shell("echo 1 >/proc/sys/vm/stat_refresh"));
	return (read_number("/proc/meminfo", "SUnreclaim:") +
		read_number("/proc/meminfo", "VmallocUsed:")) * (long long)KIB;
}

TEST_F_TIMEOUT(user, cannot_exhaust_the_host, 300)
{
	long long before = uncharged();
	pid_t child = as_nobody(take_all);
	long long charged = read_number(CGROUP "/memory.stat", "slab_unreclaimable ") +
			    read_number(CGROUP "/memory.stat", "vmalloc ");

	/* The core's own records take up to a few KiB an object, with slab debugging. */
	EXPECT_LT(uncharged() - before - charged, OBJECTS_MAX * 8LL * (long long)KIB);
	carry_on(self, child);
}

/* Posts 32 GiB of copying, and SENDs that are retried for ever with the shortest RNR timer. */
static void keep_the_kernel_busy(void)
{
	struct end end, clone;
	struct request request;

	end_open(&end, test_device(), (struct end_options){ .size = 2 * MIB });
	end.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	end.attr.min_rnr_timer = 1;
	end.attr.timeout = 0;
	for (int i = 0; i < 200; i++) {
		end.cap.max_send_wr = i < 192 ? 1 : 4096;
		end_clone(&clone, &end);
		end_aim(&clone, &clone);
		end_connect(&clone);
		request_init(&request, &clone, &clone, i < 192 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
			     end.size);
		request.wr.send_flags = 0;
		request.sge->length /= 2;
		request.sge->addr += request.sge->length;
		/* A circular list fills the queue, with one doorbell. */
		request.wr.next = &request.wr;
		REQUIRE(try_post(&clone, &request) == ENOMEM);
	}
}

static double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns the percentage of its CPU that the caller gets, while it spins for 0.2 s. */
static int cpu_share(void)
{
	double began = seconds(), had = cpu_seconds();

	while (seconds() < began + 0.2)
		;
	return (int)(100 * (cpu_seconds() - had) / (seconds() - began));
}

TEST_F_TIMEOUT(user, cannot_hog_a_cpu, 300)
{
	pid_t child = as_nobody(keep_the_kernel_busy);
	/*
	 * The hog keeps the bulk worker busy, so a fair share is 50%. On the wire the timers'
	 * worker and ksoftirqd make it 25%, and the debug kernels fall further short of that.
	 */
	int least_on_wire = slowness >= 8 ? 15 : 20;
	int least = on_the_wire() ? least_on_wire : 30;
	uint64_t served;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int fair = 0;

		/* The median of five shares is proof against a host that pauses the guest. */
		pin(cpu);
		for (int i = 0; i < 5; i++)
			fair += cpu_share() > least;
		EXPECT_GE(fair, 3);
	}

	/* The hog was busy throughout, and its own requests still finish. */
	served = counter(self->a.context, "served_requests");
	AWAIT(counter(self->a.context, "served_requests") != served);

	/* The wire's tests have turned min_timeout off. This is its default. */
	if (on_the_wire())
		self->a.attr.timeout = 16;
	carry_on(self, child);
}

static uint32_t kernel_lkey;
static struct end *victim;

static void require_refused(struct end *a, struct end *b, struct request *request)
{
	ends_reconnect(a, b);
	post(a, request);
	REQUIRE(next_wc(a->send_cq).status != IBV_WC_SUCCESS);
}

/* The other user has been told every address, key and QP number. */
static void pry(void)
{
	const struct mu_qp *qp;
	struct request request;
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .cq_depth = 65536 });
	qp = to_mu_qp(a.qp);
	REQUIRE(all_equal(qp->sq.slots, qp->map.size - (qp->sq.slots - (char *)qp->map.base), 0));
	REQUIRE(all_equal((char *)to_mu_cq(a.send_cq)->map.base + sizeof(struct mu_cq_ctrl),
			  to_mu_cq(a.send_cq)->map.size - sizeof(struct mu_cq_ctrl), 0));
	a.attr.timeout = 8;

	request_init(&request, &a, &b, IBV_WR_RDMA_WRITE, 8);
	*request.sge = sge_of(victim, 0, 8);
	require_refused(&a, &b, &request);
	*request.sge = (struct ibv_sge){ 0xffffffff81000000, 8, kernel_lkey };
	require_refused(&a, &b, &request);

	request_init(&request, &a, victim, IBV_WR_RDMA_READ, 8);
	require_refused(&a, &b, &request);

	REQUIRE(!end_step(&a, IBV_QPS_RESET));
	end_aim(&a, victim);
	a.attr.sq_psn = victim->attr.rq_psn;
	end_connect(&a);
	post(&a, &request);
	REQUIRE(next_wc(a.send_cq).status == IBV_WC_RETRY_EXC_ERR);
	REQUIRE(all_equal(a.buf, a.size, 0) && all_equal(b.buf, b.size, 0));
}

TEST_F(user, cannot_see_the_memory_of_another)
{
	struct ibv_cq *freed = ibv_create_cq(self->a.context, 262144, NULL, NULL, 0);

	/* These pages are the next to be handed out. */
	ASSERT_NE(NULL, freed);
	memset(to_mu_cq(freed)->map.base, 0x55, to_mu_cq(freed)->map.size);
	ASSERT_EQ(0, ibv_destroy_cq(freed));

	ASSERT_EQ(0, shell("rdma resource show pd dev %s |"
			   "grep -m 1 -o 'local_dma_lkey .*ib_core' >/tmp/key", test_device()));
	kernel_lkey = read_number("/tmp/key", "local_dma_lkey");
	ASSERT_NE(0, kernel_lkey);
	memset(self->b.buf, 0x55, self->b.size);
	ends_connect(&self->a, &self->b);
	victim = &self->b;
	carry_on(self, as_nobody(pry));
}

TEST_HARNESS_MAIN
