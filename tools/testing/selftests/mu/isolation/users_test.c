// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What one user of a host can do to another's connections. The test's own process is the
 * victim, on a near host and a far one, and a child of it is the other user.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>

#include <kselftest_harness.h>

#include "cm.h"

#define NOBODY		65534
#define AS_NOBODY	"setpriv --reuid 65534 --regid 65534 --clear-groups "
#define ROCE_PORT	4791
#define EXTENDED_PORT	855

/* Return: 0 in a child that runs as another user, and its id in the caller. */
static pid_t fork_other_user(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child)
		REQUIRE(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
	return child;
}

static bool succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

FIXTURE(hosts) { struct end a, b; };
FIXTURE_VARIANT(hosts) { bool extended, ipv6; };
FIXTURE_VARIANT_ADD(hosts, standard) { false, false };
FIXTURE_VARIANT_ADD(hosts, standard_ipv6) { false, true };
FIXTURE_VARIANT_ADD(hosts, extended) { true, false };

static void make_host(const char *name, int number, bool extended)
{
	REQUIRE(!shell("n=%s; printf '%%s\\n' \"address add 198.51.100.%d/24 dev $n\" "
		       "\"link set $n up\" | ip -batch - && rdma link add mu_$n type mu netdev $n &&"
		       "muctl set mu_$n extended %s", name, number, extended ? "on" : "off"));
}

static int enter_new_namespace(void)
{
	int fd;

	REQUIRE(!unshare(CLONE_NEWNET));
	fd = open("/proc/sys/net/ipv6/conf/default/accept_dad", O_WRONLY);
	REQUIRE(write(fd, "0", 1) == 1 && !close(fd));
	return open("/proc/self/ns/net", O_RDONLY);
}

/* The process stays on the near host. */
FIXTURE_SETUP(hosts)
{
	int near = enter_new_namespace(), far = enter_new_namespace();

	ASSERT_EQ(0, shell("ip link add far type veth peer near netns /proc/%d/fd/%d", getpid(),
			   near));
	make_host("far", 2, variant->extended);
	ASSERT_EQ(0, setns(near, CLONE_NEWNET));
	make_host("near", 1, variant->extended);
	/* Each end has its link-local address only once it has seen the carrier. */
	ASSERT_EQ(0, shell("until ip -6 address show dev near | grep -q fe80 && nsenter "
			   "--net=/proc/%d/fd/%d ip -6 address show dev far | grep -q fe80; do :; done",
			   getpid(), far));

	setenv("MU_TEST_DEV", "mu_near", 1);
	setenv("MU_TEST_PEER", "mu_far", 1);
	setenv("MU_TEST_GID", variant->ipv6 ? "0" : "1", 1);
	ends_open(&self->a, &self->b, (struct end_options){});
}

FIXTURE_TEARDOWN(hosts)
{
	end_close(&self->a);
	end_close(&self->b);
	EXPECT_EQ(0, shell("rdma link del mu_near && rdma link del mu_far"));
}

/* Return: 0, or the errno of sending @size bytes to @port of the far host. */
static int send_udp(const struct end *to, uint16_t port, size_t size)
{
	struct sockaddr_in6 address = { AF_INET6, htons(port), .sin6_scope_id = if_nametoindex("near") };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), err;

	memcpy(&address.sin6_addr, &to->gid, sizeof(to->gid));
	err = sendto(fd, to->buf, size, 0, (struct sockaddr *)&address, sizeof(address)) < 0 ?
	      errno : 0;
	close(fd);
	return err;
}

static void await_count(struct end *end, const char *name, uint64_t least)
{
	for (double deadline = seconds() + TIMEOUT_S; counter(end->context, name) < least;)
		REQUIRE(seconds() < deadline);
}

TEST_F(hosts, socket_needs_privilege_for_the_wires_ports)
{
	pid_t child = fork_other_user();
	struct end *b = &self->b;

	if (!child) {
		/* The second size is sent in fragments. */
		for (size_t size = 64; size < 5000; size *= 64)
			REQUIRE(send_udp(b, ROCE_PORT, size) == EPERM &&
				send_udp(b, EXTENDED_PORT, size) == EPERM);
		REQUIRE(!send_udp(b, ROCE_PORT + 1, 64));
		/*
		 * Capabilities in a new user namespace give no power over this network namespace.
		 */
		_exit(unshare(CLONE_NEWUSER) || send_udp(b, ROCE_PORT, 64) != EPERM);
	}
	EXPECT_TRUE(succeeds(child));
	EXPECT_EQ(0, counter(b->context, "received_packets"));

	EXPECT_EQ(0, send_udp(b, ROCE_PORT, 64));
	await_count(b, "received_packets", 1);
}

/* Sends an empty WRITE to @b, with the PSN that it expects next. */
static void speak_for(const struct end *b, uint32_t psn, bool extended)
{
	struct end own, far;

	/* A connection of the other user's own brings the extended wire up. */
	ends_open(&own, &far, (struct end_options){});
	ends_connect(&own, &far);
	for (double deadline = seconds() + TIMEOUT_S;
	     extended && !counter(own.context, "extended_packets");) {
		REQUIRE(seconds() < deadline);
		post_simple(&own, &far, IBV_WR_RDMA_WRITE, 0);
		next_success(own.send_cq);
	}

	end_remake_qp(&own, b->qp->qp_type);
	end_aim(&own, b);
	own.attr.sq_psn = psn;
	own.attr.timeout = 1;
	own.attr.retry_cnt = 0;
	end_connect(&own);
	post_simple(&own, &far, IBV_WR_RDMA_WRITE, 0);
	REQUIRE(next_wc(own.send_cq).status ==
		(b->qp->qp_type == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS));
	_exit(0);
}

static void write_lands(struct end *a, struct end *b)
{
	fill_random(a->buf, 64);
	post_recv(b, 0, 0, 0);
	post_simple(a, b, IBV_WR_RDMA_WRITE_WITH_IMM, 64);
	next_success(a->send_cq);
	next_success(b->recv_cq);
	REQUIRE(!memcmp(a->buf, b->buf, 64));
}

/* The first round comes before the connection's first packet. */
static void withstand(struct end *a, struct end *b, bool extended)
{
	ends_connect(a, b);
	for (uint32_t round = 0; round < 2; round++) {
		uint64_t dropped = counter(b->context, "wrong_peer");
		pid_t child = fork_other_user();

		if (!child)
			speak_for(b, (a->attr.sq_psn + round) & 0xffffff, extended);
		REQUIRE(succeeds(child));
		write_lands(a, b);
		await_count(b, "wrong_peer", dropped + 1);
	}
}

TEST_F(hosts, qp_cannot_speak_on_the_connection_of_another)
{
	struct end a, b;

	withstand(&self->a, &self->b, variant->extended);
	ends_open(&a, &b, (struct end_options){ .type = IBV_QPT_UC });
	withstand(&a, &b, variant->extended);
}

/* Root in a container could otherwise send from the host's address, through NAT. */
TEST(translated_packets_do_not_reach_the_wires_ports)
{
	struct sockaddr_in address = { AF_INET, htons(ROCE_PORT), {}, {} };
	struct end far = { .buf = calloc(1, 64) };
	int near = enter_new_namespace(), lure;

	enter_new_namespace();
	ASSERT_EQ(0, shell("ip link add far type veth peer near netns /proc/%d/fd/%d", getpid(),
			   near));
	make_host("far", 2, true);
	far.context = device_open("mu_far");
	ASSERT_EQ(1, inet_pton(AF_INET6, "::ffff:198.51.100.2", &far.gid));
	ASSERT_EQ(0, setns(near, CLONE_NEWNET));
	make_host("near", 1, true);

	enter_new_namespace();
	lure = socket(AF_INET, SOCK_DGRAM, 0);
	ASSERT_EQ(0, shell("ip link add pod up type veth peer host netns /proc/%d/fd/%d &&"
			   "ip address add 10.0.0.2/24 dev pod && ip route add default via 10.0.0.1",
			   getpid(), near));
	ASSERT_EQ(0, shell("nsenter --net=/proc/%d/fd/%d sh -ec 'ip address add 10.0.0.1/24 dev host;"
			   "ip link set host up; echo 1 >/proc/sys/net/ipv4/ip_forward;"
			   "nft \"table ip nat { chain out { type nat hook postrouting priority srcnat;"
			   "ip saddr 10.0.0.2 masquerade; }; }\"'", getpid(), near));

	/*
	 * If NAT let a packet out from that port, this socket would get the far host's as
	 * replies.
	 */
	ASSERT_EQ(0, bind(lure, (struct sockaddr *)&address, sizeof(address)));
	address = (struct sockaddr_in){ AF_INET, htons(0xc000), { inet_addr("198.51.100.2") }, {} };
	ASSERT_EQ(0, connect(lure, (struct sockaddr *)&address, sizeof(address)));
	ASSERT_EQ(1, write(lure, "", 1));

	/*
	 * The far host has no route to the pod, so its refusal shows that other ports are
	 * translated.
	 */
	EXPECT_EQ(0, send_udp(&far, ROCE_PORT, 64));
	EXPECT_EQ(0, send_udp(&far, EXTENDED_PORT, 64));
	EXPECT_EQ(0, shell("bash -c ': >/dev/tcp/198.51.100.2/9' 2>&1 | grep -q refused"));
	EXPECT_EQ(0, counter(far.context, "received_packets"));
	EXPECT_TRUE(recv(lure, far.buf, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
	EXPECT_EQ(0, shell("rdma link del mu_near && rdma link del mu_far"));
	free(far.buf);
}

FIXTURE(cm) {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *active, *passive;
	struct sockaddr_in address;
};

static struct rdma_cm_id *listen_at(struct rdma_event_channel *channel, struct sockaddr_in *address)
{
	struct rdma_cm_id *id;

	*address = (struct sockaddr_in){ AF_INET, 0, { inet_addr("192.0.2.1") }, {} };
	REQUIRE(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	REQUIRE(!rdma_bind_addr(id, (struct sockaddr *)address) && !rdma_listen(id, 8));
	address->sin_port = rdma_get_src_port(id);
	return id;
}

FIXTURE_SETUP(cm)
{
	struct rdma_conn_param param = { .retry_count = 7 };

	self->channel = rdma_create_event_channel();
	self->listener = listen_at(self->channel, &self->address);
	self->active = cm_resolve(self->channel, &self->address);
	ASSERT_EQ(0, rdma_connect(self->active, &param));
	self->passive = cm_await(self->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	ASSERT_TRUE(cm_add_qp(self->passive));
	ASSERT_EQ(0, rdma_accept(self->passive, &param));
	cm_await(self->channel, RDMA_CM_EVENT_ESTABLISHED);
	cm_await(self->channel, RDMA_CM_EVENT_ESTABLISHED);
}

FIXTURE_TEARDOWN(cm)
{
}

/* Return: an identifier that has a route, and leaves the choice of a QP to its caller. */
static struct rdma_cm_id *resolve(struct rdma_cm_id *id, struct sockaddr_in *address)
{
	REQUIRE(!rdma_resolve_addr(id, NULL, (struct sockaddr *)address, 5000));
	cm_await(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	REQUIRE(!rdma_resolve_route(id, 5000));
	cm_await(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

/* Only this call lets a program choose the type. */
static struct rdma_cm_id *make_id(struct rdma_event_channel *channel, enum ibv_qp_type type,
				  bool passive)
{
	struct sockaddr_in own = { AF_INET, 0, { inet_addr("192.0.2.1") }, {} };
	struct rdma_addrinfo info = {
		.ai_flags = RAI_PASSIVE,
		.ai_port_space = RDMA_PS_IB,
		.ai_qp_type = type,
		.ai_src_addr = (struct sockaddr *)&own,
		.ai_src_len = sizeof(own),
	};
	struct rdma_cm_id *id;

	REQUIRE(!rdma_create_ep(&id, &info, NULL, NULL) && !rdma_migrate_id(id, channel));
	REQUIRE(!passive || !rdma_listen(id, 8));
	return id;
}

/* Claims @qpn as the caller's own QP, in a REQ and then in a REP. */
static void name_qp(uint32_t qpn, enum ibv_qp_type active, enum ibv_qp_type passive)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_conn_param param = { .qp_num = qpn }, made_up = { .qp_num = 1000 };
	struct sockaddr_in *address = &make_id(channel, passive, true)->route.addr.src_sin;
	struct rdma_cm_id *id = resolve(make_id(channel, active, false), address);

	REQUIRE(rdma_connect(id, &param) && errno == EPERM);

	made_up.qp_num += random_below(10000);
	REQUIRE(!rdma_connect(resolve(make_id(channel, active, false), address), &made_up));
	REQUIRE(rdma_accept(cm_await(channel, RDMA_CM_EVENT_CONNECT_REQUEST), &param) &&
		errno == EPERM);
}

/* A CM that is told of a QP twice takes the first connection for stale, and ends it. */
TEST_F(cm, message_cannot_name_the_qp_of_another)
{
	struct pollfd event = { .fd = self->channel->fd, .events = POLLIN };
	uint64_t before = counter(self->active->verbs, "cm_refusals");
	pid_t child = fork_other_user();

	if (!child) {
		name_qp(self->active->qp->qp_num, IBV_QPT_RC, IBV_QPT_RC);
		name_qp(self->active->qp->qp_num, IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV);
		/* This will be the number of the next QP, whoever makes it. */
		name_qp(self->passive->qp->qp_num + 1, IBV_QPT_RC, IBV_QPT_RC);
		_exit(0);
	}
	EXPECT_TRUE(succeeds(child));
	EXPECT_EQ(0, poll(&event, 1, 100));
	EXPECT_EQ(before + 6, counter(self->active->verbs, "cm_refusals"));
}

ENDS_FIXTURE(host)

TEST_F(host, key_tells_nothing_of_the_next)
{
	uint32_t last = self->b.mr->rkey, near = 0, ones = 0, zeros = 0;

	for (int i = 0; i < 64; i++) {
		struct ibv_mw *mw = ibv_alloc_mw(self->b.pd, IBV_MW_TYPE_1);
		struct ibv_mr *mr = ibv_reg_mr(self->b.pd, self->b.buf, 8, ALL_ACCESS);
		uint32_t key = i % 2 ? mw->rkey : mr->rkey;

		near += abs((int)(key >> 8) - (int)(last >> 8)) < 256;
		ones |= key;
		zeros |= ~key;
		last = key;
		ASSERT_EQ(0, ibv_dereg_mr(mr) || ibv_dealloc_mw(mw));
	}
	EXPECT_LT(near, 3);
	EXPECT_EQ(UINT32_MAX, ones & zeros);
}

static void try_key(struct end *victim)
{
	struct request request;
	struct end a, b;

	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	post_simple(&a, victim, IBV_WR_RDMA_READ, 8);
	REQUIRE(next_wc(a.send_cq).vendor_err == MU_REASON_RKEY_UNKNOWN);

	ends_reconnect(&a, &b);
	request_init(&request, &a, &b, IBV_WR_RDMA_WRITE, 8);
	*request.sge = sge_of(victim, 0, 8);
	post(&a, &request);
	REQUIRE(next_wc(a.send_cq).vendor_err == MU_REASON_LKEY_UNKNOWN);

	ends_reconnect(&a, &b);
	request_init(&request, &a, &b, IBV_WR_LOCAL_INV, 0);
	request.wr.invalidate_rkey = victim->mr->rkey;
	post(&a, &request);
	_exit(next_wc(a.send_cq).vendor_err != MU_REASON_KEY_UNKNOWN);
}

TEST_F(host, right_guess_at_a_key_looks_like_a_wrong_one)
{
	pid_t child = fork_other_user();

	if (!child)
		try_key(&self->b);
	EXPECT_TRUE(succeeds(child));
}

TEST_F(host, listings_have_no_psn_or_key_of_another)
{
	const char *qp = "%s rdma resource show qp lqpn %u | grep -q 'rq-psn %u sq-psn %u '";
	const char *mr = "%s rdma -dd resource show mr | grep -q 'rkey 0x%x'";
	const struct end *a = &self->a;

	ends_connect(&self->a, &self->b);
	EXPECT_EQ(0, shell(qp, "", a->qp->qp_num, a->attr.rq_psn, a->attr.sq_psn));
	EXPECT_EQ(0, shell(qp, AS_NOBODY, a->qp->qp_num, 0, 0));
	EXPECT_EQ(0, shell(mr, "", a->mr->rkey));
	EXPECT_NE(0, shell(mr, AS_NOBODY, a->mr->rkey));
}

TEST_HARNESS_MAIN
