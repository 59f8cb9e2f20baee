// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One device serves many pods on macvlans, and keeps apart those that the network keeps apart. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <kselftest_harness.h>

#include "ends.h"
#include "provider.h"

#define PODS	100
#define TABLE	1024

static struct ibv_gid_entry table[TABLE];

static ssize_t read_table(void)
{
	struct ibv_context *context = device_open(test_device());
	ssize_t count = ibv_query_gid_table(context, table, TABLE, 0);

	REQUIRE(count > 0 && !ibv_close_device(context));
	return count;
}

/* Returns the index of the last GID that is 10.3.0.@host, or -1. */
static int gid_index(int host)
{
	for (ssize_t i = read_table(); i--;)
		if (table[i].gid.global.interface_id == htobe64(0xffff0a030000 + host))
			return (int)table[i].gid_index;
	return -1;
}

static void pod_add(int pod, int host)
{
	REQUIRE(!shell("ip netns add pod%d &&"
		       "ip link add net1 link eth0 netns pod%d type macvlan mode bridge &&"
		       "printf 'address add 10.3.0.%d/24 dev net1\\nlink set net1 up\\nlink set lo up\\n' |"
		       "ip -n pod%d -batch -", pod, pod, host, pod));
	AWAIT(gid_index(host) >= 0);
}

static void enter(int fd)
{
	REQUIRE(fd >= 0 && !setns(fd, CLONE_NEWNET) && !close(fd));
}

/* A context belongs to the namespace in which it is opened. */
static void pod_open(struct end *end, int pod, int host, enum ibv_qp_type type)
{
	int home = open("/proc/self/ns/net", O_RDONLY);
	char text[32];

	snprintf(text, sizeof(text), "%d", gid_index(host));
	REQUIRE(!setenv("MU_TEST_GID", text, 1));
	snprintf(text, sizeof(text), "/run/netns/pod%d", pod);
	enter(open(text, O_RDONLY));
	end_open(end, test_device(), (struct end_options){ .type = type, .size = 64 * KIB });
	enter(home);
}

static void join(struct end *a, struct end *b)
{
	end_aim(a, b);
	end_aim(b, a);
	ends_connect(a, b);
}

static void moves_data(struct end *a, struct end *b)
{
	fill_random(a->buf, a->size);
	post_simple(a, b, IBV_WR_RDMA_WRITE, a->size);
	next_success(a->send_cq);
	REQUIRE(!memcmp(a->buf, b->buf, a->size));
}

FIXTURE(pods) { ssize_t gids; };

FIXTURE_SETUP(pods)
{
	self->gids = read_table();
	pod_add(1, 1);
	pod_add(2, 2);
}

FIXTURE_TEARDOWN(pods)
{
	EXPECT_EQ(0, shell("ip -all netns del"));
	AWAIT(read_table() == self->gids);
	AWAIT(shell("muctl --json rail show | grep -q 10.3.0"));
}

TEST_F_TIMEOUT(pods, all_talk_and_come_and_go_under_traffic, 3000)
{
	static struct end to[PODS + 1], from[PODS + 1];
	int count = (int)repeats(PODS) + 3;

	count = count > PODS ? PODS : count;
	for (int pod = 3; pod <= count; pod++)
		pod_add(pod, pod);
	for (int pod = 1; pod <= count; pod++) {
		int next = pod % count + 1;

		pod_open(&from[pod], pod, pod, IBV_QPT_RC);
		pod_open(&to[pod], next, next, IBV_QPT_RC);
		join(&from[pod], &to[pod]);
	}
	for (int pod = 1; pod <= count; pod++)
		moves_data(&from[pod], &to[pod]);

	/* Each pod goes while it and its neighbour are sending, and another takes its address. */
	for (int pod = 4; pod < count; pod += 3) {
		for (int i = 0; i < 32; i++) {
			post_simple(&from[pod], &to[pod], IBV_WR_RDMA_WRITE, 64 * KIB);
			post_simple(&from[pod - 1], &to[pod - 1], IBV_WR_RDMA_READ, 64 * KIB);
		}
		ASSERT_EQ(0, shell("ip netns del pod%d", pod));
		while (gid_index(pod) >= 0)
			moves_data(&from[1], &to[1]);
		end_close(&from[pod]);
		end_close(&to[pod]);

		pod_add(pod, pod);
		pod_open(&from[pod], pod, pod, IBV_QPT_RC);
		pod_open(&to[pod], 1, 1, IBV_QPT_RC);
		join(&from[pod], &to[pod]);
		moves_data(&from[pod], &to[pod]);
	}
	for (int pod = 1; pod <= count; pod++) {
		end_close(&from[pod]);
		end_close(&to[pod]);
	}
}

static void wall_in(int pod)
{
	REQUIRE(!shell("ip netns exec pod%d nft 'add table inet t; add chain inet t in { type filter hook input priority 0; }; add rule inet t in iifname net1 drop'",
		       pod));
}

static void expect_no_answer(struct __test_metadata *_metadata, struct end *a, struct end *b)
{
	a->attr.timeout = 10;
	a->attr.retry_cnt = 1;
	join(a, b);
	memset(a->buf, 1, 8);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(a->send_cq).status);
	EXPECT_EQ(0, b->buf[0]);
	end_close(a);
	end_close(b);
}

TEST_F(pods, a_firewall_holds)
{
	struct end a, b;

	wall_in(2);
	pod_open(&a, 1, 1, IBV_QPT_RC);
	pod_open(&b, 2, 2, IBV_QPT_RC);
	expect_no_answer(_metadata, &a, &b);
}

TEST_F(pods, the_lack_of_a_route_holds)
{
	struct end a, b;

	pod_open(&a, 1, 1, IBV_QPT_RC);
	pod_open(&b, 2, 2, IBV_QPT_RC);
	a.attr.timeout = 10;
	a.attr.retry_cnt = 1;
	join(&a, &b);
	moves_data(&a, &b);
	ASSERT_EQ(0, shell("ip -n pod1 route replace unreachable 10.3.0.0/24"));
	post_simple(&a, &b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(a.send_cq).status);
	end_close(&a);
	end_close(&b);
}

/* Each takes the other for itself, and so chooses the local data path. */
TEST_F(pods, one_address_in_two_pods_is_no_way_through)
{
	struct end a, b;

	wall_in(2);
	pod_open(&a, 1, 1, IBV_QPT_RC);
	ASSERT_EQ(0, shell("ip -n pod2 address add 10.3.0.1/32 dev net1"));
	AWAIT(gid_index(1) != a.gid_index);
	pod_open(&b, 2, 1, IBV_QPT_RC);
	expect_no_answer(_metadata, &a, &b);
}

TEST_F(pods, only_a_pods_own_gids_serve_it)
{
	const int others[] = { 1, gid_index(2) };
	struct end a, b;

	pod_open(&a, 1, 1, IBV_QPT_UD);
	pod_open(&b, 2, 2, IBV_QPT_UD);
	join(&a, &b);
	post_recv(&b, 0, 0, 100);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		a.attr.ah_attr.grh.sgid_index = others[i];
		EXPECT_REFUSED(EINVAL, ibv_create_ah(a.pd, &a.attr.ah_attr));
	}

	/* A process writes its own WQEs. */
	to_mu_ah(a.ah)->av.sgid_index = b.gid_index;
	post_simple(&a, &b, IBV_WR_SEND, 8);
	EXPECT_NE(IBV_WC_SUCCESS, next_wc(a.send_cq).status);
	EXPECT_TRUE(is_empty(b.recv_cq));
	end_close(&a);
	end_close(&b);
}

/* Index 1 is the host's, and a process writes its own WQEs. */
TEST_F(pods, a_pod_that_loses_its_gids_does_not_get_the_hosts)
{
	struct end a, b;

	pod_open(&a, 1, 1, IBV_QPT_UD);
	pod_open(&b, 2, 2, IBV_QPT_UD);
	join(&a, &b);
	ASSERT_EQ(0, shell("ip -n pod1 link del net1"));
	AWAIT(gid_index(1) < 0);
	to_mu_ah(a.ah)->av.sgid_index = 1;
	post_simple(&a, &b, IBV_WR_SEND, 8);
	EXPECT_NE(IBV_WC_SUCCESS, next_wc(a.send_cq).status);
	end_close(&a);
	end_close(&b);
}

TEST_F(pods, a_datagram_to_ones_own_address_reaches_no_other_pod)
{
	struct end a, b;

	pod_open(&a, 1, 1, IBV_QPT_UD);
	pod_open(&b, 2, 2, IBV_QPT_UD);
	b.gid = a.gid;
	join(&a, &b);
	post_recv(&b, 0, 0, 100);
	for (int on_wire = 0; on_wire < 2; on_wire++) {
		uint64_t before = counter(a.context, "no_qp");

		ASSERT_EQ(0, shell("muctl set %s local %s", test_device(), on_wire ? "off" : "on"));
		post_simple(&a, &b, IBV_WR_SEND, 8);
		AWAIT(counter(a.context, "no_qp") > before);
		EXPECT_TRUE(is_empty(b.recv_cq));
	}
	EXPECT_EQ(0, shell("muctl set %s local on", test_device()));
	end_close(&a);
	end_close(&b);
}

TEST_F(pods, a_multicast_goes_once_to_each_pod_that_lets_it_in)
{
	union ibv_gid group;
	struct request request;
	struct end ends[3];

	inet_pton(AF_INET6, "::ffff:239.1.2.3", &group);
	pod_add(3, 3);
	wall_in(3);
	for (int i = 0; i < 3; i++) {
		pod_open(&ends[i], i + 1, i + 1, IBV_QPT_UD);
		end_aim(&ends[i], &(struct end){ .qp = ends[i].qp, .gid = group });
		end_connect(&ends[i]);
		ASSERT_EQ(0, ibv_attach_mcast(ends[i].qp, &group, 0));
		post_recv(&ends[i], 0, 0, 100);
		post_recv(&ends[i], 1, 100, 100);
	}

	request_init(&request, &ends[0], &ends[1], IBV_WR_SEND, 8);
	request.wr.wr.ud.remote_qpn = 0xffffff;
	post(&ends[0], &request);
	next_success(ends[0].recv_cq);
	next_success(ends[1].recv_cq);
	REQUIRE(!unsetenv("MU_TEST_GID"));
	for (int i = 0; i < 3; i++) {
		EXPECT_TRUE(stays_empty(ends[i].recv_cq));
		EXPECT_EQ(0, ibv_detach_mcast(ends[i].qp, &group, 0));
		end_close(&ends[i]);
	}
	EXPECT_NE(0, shell("ip -n pod2 maddress | grep -q 239.1.2.3"));
}

TEST_HARNESS_MAIN
