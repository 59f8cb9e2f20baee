// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Seeded nonsense through the doorbell, the driver's uverbs data and methods, and
 * netlink. Each call must return, and a connection in another context must not notice.
 */
#include <linux/genetlink.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <kselftest_harness.h>
#include <rdma/mu-netlink.h>

#include "ends.h"
#include "method.h"
#include "provider.h"

FIXTURE(fuzz) { struct end a, b, wild, tame; unsigned int taken, refused; };

FIXTURE_SETUP(fuzz)
{
	ends_open(&self->a, &self->b, (struct end_options){});
	ends_connect(&self->a, &self->b);
	ends_open(&self->wild, &self->tame, (struct end_options){});
	ends_connect(&self->wild, &self->tame);
}

FIXTURE_TEARDOWN(fuzz)
{
	/* Nonsense that never gets past the first check would prove little. */
	EXPECT_GT(self->taken, self->refused / 20);
	EXPECT_GT(self->refused, 0);

	EXPECT_TRUE(all_equal(self->b.buf, self->b.size, 0));
	fill_random(self->a.buf, self->a.size);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, self->a.size);
	next_success(self->a.send_cq);
	EXPECT_EQ(0, memcmp(self->a.buf, self->b.buf, self->a.size));
}

static void note(FIXTURE_DATA(fuzz) *self, int err)
{
	/* The kernel's internal error codes must not reach user space. */
	REQUIRE(err >= 0 && err < 512);
	*(err ? &self->refused : &self->taken) += 1;
}

/* Returns mostly values at the boundaries of checks. */
static uint64_t odd_number(void)
{
	switch (random_below(5)) {
	case 0:
		return random64();
	case 1:
		return (1ULL << random_below(64)) - random_below(2);
	case 2:
		return -random_below(3);
	default:
		return random_below(random_below(2) ? 3 : 12);
	}
}

/* Fills @buf with zeroes and a few boundary values. */
static void fill_oddly(void *buf, size_t size)
{
	memset(buf, 0, size);
	for (uint64_t left = random_below(3); left && size >= sizeof(uint32_t); left--)
		((uint32_t *)buf)[random_below(size / sizeof(uint32_t))] = odd_number();
}

TEST_F_TIMEOUT(fuzz, doorbell, 300)
{
	static const unsigned long commands[] = {
		MU_DOORBELL_SEND, MU_DOORBELL_RECV, MU_DOORBELL_MAILBOX, MU_DOORBELL_WAIT,
		MU_DOORBELL_REOPEN, MU_DOORBELL_RELEASE, MU_DOORBELL_LEND,
		MU_DOORBELL_EXPLAIN, MU_DOORBELL_COMMIT, MU_DOORBELL_SRQ, MU_DOORBELL_NAME,
		MU_DOORBELL_STATUS, MU_DOORBELL_RING,
	};
	const uint64_t qpns[] = { self->wild.qp->qp_num, self->a.qp->qp_num, self->b.qp->qp_num };
	int fd = to_mu_context(self->wild.context)->doorbell;

	for (uint32_t round = 0; round < repeats(100000); round++) {
		unsigned long command = commands[random_below(ARRAY_SIZE(commands))];
		uint64_t qpn = random_below(4) ? qpns[random_below(3)] : odd_number();
		size_t size = 4096 * (1 + random_below(3));
		struct mu_explanation asked = { qpn, random_below(4), random_below(2), 0, "?" };
		struct mu_ring_cmd ring = { commands[random_below(ARRAY_SIZE(commands))], qpn };
		struct mu_wr_name name = { qpn, random_below(4), random_below(2), random_below(3), round };
		struct mu_qp_status status = { .qpn = qpn };
		struct mu_counter_wait until;
		uintptr_t arg = qpn;
		void *map;

		fill_oddly(&until, sizeof(until));
		until.timeout_ns %= 1000;
		((uint8_t *)&asked)[random_below(sizeof(asked))] = odd_number();
		if (!random_below(8))
			command ^= 1UL << random_below(32);
		if (command == MU_DOORBELL_WAIT && random_below(8))
			arg = (uintptr_t)&until;
		if (command == MU_DOORBELL_EXPLAIN && random_below(8))
			arg = (uintptr_t)&asked;
		if (command == MU_DOORBELL_NAME && random_below(8))
			arg = (uintptr_t)&name;
		if (command == MU_DOORBELL_STATUS && random_below(8))
			arg = (uintptr_t)&status;
		if (command == MU_DOORBELL_RING && random_below(8))
			arg = (uintptr_t)&ring;
		note(self, ioctl(fd, command, arg) ? errno : 0);

		map = mmap(NULL, size, (int)random_below(4),
			   random_below(8) ? MAP_SHARED : MAP_PRIVATE, fd,
			   (off_t)(qpn << MU_MAILBOX_QPN_SHIFT |
				   random_below(4) << MU_MAILBOX_PART_SHIFT));
		ASSERT_TRUE(map == MAP_FAILED || (qpn != qpns[1] && qpn != qpns[2]));
		if (map != MAP_FAILED)
			munmap(map, size);
	}
}

/* The core's part of a command comes from libibverbs, and the driver's from here. */
#define ODD_COMMAND(kind, name)								\
	struct { VERBS_##kind(name); char driver[64]; } cmd;				\
	size_t cmd_size = sizeof(cmd) - 8 * random_below(9);				\
											\
	fill_oddly(cmd.driver, sizeof(cmd.driver))

#define ODD_RESPONSE(kind, name)							\
	struct { VERBS_##kind(name); char driver[80]; } resp;				\
	size_t resp_size = sizeof(resp) - 8 * random_below(random_below(4) ? 3 : 11)

static int odd_cq(struct end *end)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = odd_number(), .comp_vector = random_below(2) };
	union verbs_cq cq = {};
	int err;

	ODD_RESPONSE(EX_RESP, create_cq);
	ODD_COMMAND(EX_CMD, create_cq);
	attr.cqe = attr.cqe < 16 * MIB ? attr.cqe % 70000 : attr.cqe;
	err = ibv_cmd_create_cq_ex(end->context, &attr, &cq, &cmd, cmd_size, &resp, resp_size, 0);
	cq.cq.context = end->context;
	return err ?: ibv_cmd_destroy_cq(&cq.cq);
}

static int odd_resize(struct end *end)
{
	ODD_RESPONSE(RESP, resize_cq);
	ODD_COMMAND(CMD, resize_cq);
	return ibv_cmd_resize_cq(end->recv_cq, (int)odd_number() % 70000, &cmd, cmd_size, &resp,
				 resp_size);
}

static int odd_qp(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = end->send_cq, .recv_cq = end->recv_cq, .pd = end->pd,
		.qp_type = IBV_QPT_RC + random_below(3), .comp_mask = IBV_QP_INIT_ATTR_PD,
	};
	struct verbs_qp qp = {};

	ODD_RESPONSE(EX_RESP, create_qp);
	ODD_COMMAND(EX_CMD, create_qp);
	fill_oddly(&attr.cap, sizeof(attr.cap));
	return ibv_cmd_create_qp_ex2(end->context, &qp, &attr, &cmd, cmd_size, &resp, resp_size) ?:
	       ibv_cmd_destroy_qp(&qp.qp);
}

/* The address stays, so that nothing is ever sent elsewhere. */
static int odd_modify(struct end *end)
{
	struct ib_uverbs_ex_modify_qp_resp resp;
	struct ibv_qp_attr attr = end->attr;
	int mask = IBV_QP_STATE;

	ODD_COMMAND(EX_CMD, modify_qp);
	if (!random_below(8))
		return end_step(end, IBV_QPS_RESET) ?: end_step(end, IBV_QPS_INIT) ?:
		       end_step(end, IBV_QPS_RTR) ?: end_step(end, IBV_QPS_RTS);

	attr.qp_state = random_below(8);
	attr.path_mtu = odd_number();
	attr.qp_access_flags = odd_number();
	attr.timeout = attr.retry_cnt = attr.rnr_retry = attr.min_rnr_timer = odd_number();
	attr.max_rd_atomic = attr.max_dest_rd_atomic = odd_number();
	for (uint64_t left = random_below(3); left; left--)
		mask |= 1 << random_below(21);
	return ibv_cmd_modify_qp_ex(end->qp, &attr, mask, &cmd, cmd_size, &resp, sizeof(resp));
}

static int odd_srq(struct end *end)
{
	struct ibv_srq_init_attr_ex attr = { .comp_mask = IBV_SRQ_INIT_ATTR_PD, .pd = end->pd };
	struct verbs_srq srq = {};

	ODD_RESPONSE(RESP, create_srq);
	ODD_COMMAND(CMD, create_xsrq);
	fill_oddly(&attr.attr, sizeof(attr.attr));
	return ibv_cmd_create_srq_ex(end->context, &srq, &attr, &cmd, cmd_size, &resp, resp_size) ?:
	       ibv_cmd_destroy_srq(&srq.srq);
}

static int odd_mr(struct end *end)
{
	uint64_t offset = odd_number() % end->size;
	struct verbs_mr mr = {};

	ODD_RESPONSE(RESP, reg_mr);
	ODD_COMMAND(CMD, reg_mr);
	return ibv_cmd_reg_mr(end->pd, end->buf + offset, odd_number(),
			      random_below(2) ? offset : odd_number(), (int)odd_number(), &mr, &cmd,
			      cmd_size, &resp, resp_size) ?: ibv_cmd_dereg_mr(&mr);
}

TEST_F_TIMEOUT(fuzz, driver_data, 600)
{
	static int (*const verbs[])(struct end *end) = {
		odd_cq, odd_resize, odd_qp, odd_modify, odd_srq, odd_mr,
	};

	for (uint32_t round = 0; round < repeats(40000); round++)
		note(self, verbs[random_below(ARRAY_SIZE(verbs))](&self->wild));
}

#define FIRST_ID	(1U << UVERBS_ID_NS_SHIFT)
#define HANDLE(name)	{ MU_IB_ATTR_##name, 0, false }
#define IN(name, len)	{ MU_IB_ATTR_##name, len, false }
#define OUT(name, len)	{ MU_IB_ATTR_##name, len, true }

static const struct method {
	uint16_t object, id, count;
	struct { uint16_t id, len; bool out; } attrs[MU_MAX_ATTRS];
} methods[] = {
	{ MU_IB_OBJECT_DOORBELL, MU_IB_METHOD_DOORBELL_OPEN, 1, { HANDLE(DOORBELL_OPEN_FD) } },
	{ MU_IB_OBJECT_PATH, MU_IB_METHOD_PATH_QUERY, 3,
	  { IN(PATH_QUERY_SGID_INDEX, 4), IN(PATH_QUERY_DGID, 16), OUT(PATH_QUERY_PATH, 4) } },
	{ MU_IB_OBJECT_COUNTER, MU_IB_METHOD_COUNTER_CREATE, 2,
	  { HANDLE(COUNTER_HANDLE), OUT(COUNTER_RESP, 40) } },
	{ MU_IB_OBJECT_COUNTER, MU_IB_METHOD_COUNTER_DESTROY, 1, { HANDLE(COUNTER_HANDLE) } },
	{ MU_IB_OBJECT_COUNTER, MU_IB_METHOD_COUNTER_BIND_MR, 2,
	  { HANDLE(COUNTER_HANDLE), HANDLE(COUNTER_TARGET) } },
	{ MU_IB_OBJECT_COUNTER, MU_IB_METHOD_COUNTER_BIND_QP, 3,
	  { HANDLE(COUNTER_HANDLE), HANDLE(COUNTER_TARGET), IN(COUNTER_COUNTED, 4) } },
};

static void bend(struct method *method)
{
	uint16_t *ids[] = { &method->object, &method->id,
			    &method->attrs[random_below(MU_MAX_ATTRS)].id };

	if (random_below(2))
		*ids[random_below(ARRAY_SIZE(ids))] = FIRST_ID + random_below(5);
	else if (random_below(2))
		method->attrs[random_below(MU_MAX_ATTRS)].len = 4 * random_below(11);
	else
		method->count = random_below(MU_MAX_ATTRS + 1);
}

/* Handles are small numbers, so many of these name real objects, of any kind. */
static int odd_method(struct end *end, struct method method)
{
	const uint32_t targets[] = { end->mr->handle, end->qp->handle };
	struct ib_uverbs_attr attrs[MU_MAX_ATTRS];
	char data[MU_MAX_ATTRS][40];
	int err;

	while (!random_below(3))
		bend(&method);
	for (uint16_t i = 0; i < method.count; i++) {
		fill_oddly(data[i], sizeof(data[i]));
		attrs[i] = mu_attr(method.attrs[i].id, data[i], method.attrs[i].len);
		if (!method.attrs[i].out && attrs[i].len <= sizeof(attrs[i].data))
			attrs[i].data = random_below(2) ? random_below(12) : odd_number();
		if (!attrs[i].len && i && random_below(4))
			attrs[i].data = targets[random_below(2)];
	}

	err = mu_method(end->context, method.object, method.id, attrs, method.count);
	for (uint16_t i = 0; !err && method.object == MU_IB_OBJECT_DOORBELL && i < method.count; i++)
		if (attrs[i].attr_id == MU_IB_ATTR_DOORBELL_OPEN_FD)
			close((int)attrs[i].data_s64);
	return err;
}

TEST_F_TIMEOUT(fuzz, methods, 300)
{
	bool taken[ARRAY_SIZE(methods)] = {};

	for (uint32_t round = 0; round < repeats(100000); round++) {
		size_t kind = random_below(ARRAY_SIZE(methods));
		int err = odd_method(&self->wild, methods[kind]);

		note(self, err);
		taken[kind] |= !err;
	}
	EXPECT_TRUE(all_equal(taken, sizeof(taken), true));
}

struct message {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	char attrs[1024];
};

static struct nlattr *add_attr(struct message *message, uint16_t type, const void *data,
			       size_t size)
{
	struct nlattr *attr = (void *)((char *)message + message->header.nlmsg_len);

	*attr = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attr + 1, data, size);
	message->header.nlmsg_len += NLA_ALIGN(attr->nla_len);
	return attr;
}

/* Reads up to the acknowledgement or the end of the dump. Leaves the first answer in @reply. */
static int converse(int fd, struct message *message, struct message *reply)
{
	static char buf[64 * KIB];

	REQUIRE(send(fd, message, message->header.nlmsg_len, 0) == message->header.nlmsg_len);
	for (;;) {
		ssize_t size = recv(fd, buf, sizeof(buf), 0);

		REQUIRE(size > 0);
		for (struct nlmsghdr *one = (void *)buf; NLMSG_OK(one, size);
		     one = NLMSG_NEXT(one, size))
			if (one->nlmsg_type == NLMSG_ERROR || one->nlmsg_type == NLMSG_DONE)
				return -*(int *)NLMSG_DATA(one);
		if (reply)
			memcpy(reply, buf, sizeof(*reply));
		reply = NULL;
	}
}

static struct message begin(uint16_t family, uint8_t command, uint16_t flags)
{
	return (struct message){
		.header = { offsetof(struct message, attrs), family, NLM_F_REQUEST | flags, 0, 0 },
		.genl.cmd = command,
	};
}

static uint16_t find_family(int fd)
{
	struct message message = begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK), reply = {};
	struct nlattr *attr = (void *)reply.attrs;

	add_attr(&message, CTRL_ATTR_FAMILY_NAME, MU_GENL_NAME, sizeof(MU_GENL_NAME));
	REQUIRE(!converse(fd, &message, &reply));
	for (; attr->nla_type != CTRL_ATTR_FAMILY_ID; attr += NLA_ALIGN(attr->nla_len) / NLA_HDRLEN)
		REQUIRE(attr->nla_len);
	return *(uint16_t *)(attr + 1);
}

static void add_odd_attr(struct message *message)
{
	static const char *const netdevs[] = { "fuzz0", "fuzz1", "fuzz2", "lo", "" };
	const char *netdev = netdevs[random_below(ARRAY_SIZE(netdevs))];
	uint16_t type = random_below(MU_ATTR_MAX + 2);
	uint64_t value = odd_number(), policy = random_below(5);
	struct nlattr *nest;

	if (message->genl.cmd == MU_CMD_FAULT_SET && random_below(4)) {
		nest = add_attr(message, MU_ATTR_FAULTS | NLA_F_NESTED, "", 0);
		nest->nla_len += add_attr(message, random_below(MU_FAULT_ATTR_MAX + 2), &value,
					  4)->nla_len;
	} else if (message->genl.cmd > MU_CMD_FAULT_SET && random_below(4)) {
		add_attr(message, random_below(2) ? MU_ATTR_QPN : MU_ATTR_FLAP, &value, 4);
	} else if (type == MU_ATTR_NETDEV || (message->genl.cmd >= MU_CMD_RAIL_ADD && random_below(2))) {
		add_attr(message, MU_ATTR_NETDEV, netdev, strlen(netdev) + !!random_below(8));
	} else if (type == MU_ATTR_RULE || !random_below(4)) {
		nest = add_attr(message, MU_ATTR_RULE | NLA_F_NESTED, "", 0);
		if (random_below(8))
			nest->nla_len += add_attr(message, MU_RULE_ATTR_SIZE, &value, 4)->nla_len;
		if (random_below(8))
			nest->nla_len += add_attr(message, MU_RULE_ATTR_POLICY, &policy, 1)->nla_len;
	} else {
		add_attr(message, type, &value,
			 !random_below(8) ? random_below(9) : type == MU_ATTR_CPU ? 4 : 1);
	}
}

/* This runs as root, and so has a device of its own. */
TEST_F_TIMEOUT(fuzz, netlink, 600)
{
	uint16_t family;
	int fd;

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, shell("for i in 0 1 2; do ip link add fuzz$i up type dummy || exit; done &&"
			   "rdma link add mu_fuzz type mu netdev fuzz0"));
	fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	family = find_family(fd);

	for (uint32_t round = 0; round < repeats(40000); round++) {
		struct message message = begin(family, random_below(MU_CMD_PORT_FLAP + 2),
					       random_below(5) ? NLM_F_ACK : NLM_F_DUMP);

		if (random_below(16))
			add_attr(&message, MU_ATTR_NAME, "mu_fuzz", sizeof("mu_fuzz"));
		for (uint64_t left = random_below(random_below(4) ? 3 : 8); left; left--)
			add_odd_attr(&message);
		if (!random_below(8))
			((uint8_t *)message.attrs)[random_below(40)] ^= 1 << random_below(8);
		note(self, converse(fd, &message, NULL));
	}
	EXPECT_EQ(0, shell("muctl show mu_fuzz >/dev/null && rdma link del mu_fuzz"));
}

TEST_HARNESS_MAIN
