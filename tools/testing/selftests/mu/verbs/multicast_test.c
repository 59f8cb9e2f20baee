// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD multicast, by IPv4 and IPv6. */
#include <arpa/inet.h>

#include <kselftest_harness.h>

#include "ends.h"

#define MULTICAST_QPN 0xffffff

FIXTURE(group) { struct end a, b; union ibv_gid gid; };
FIXTURE_VARIANT(group) { const char *gid_index, *address; };
FIXTURE_VARIANT_ADD(group, ipv4) { "1", "::ffff:239.1.2.3" };
FIXTURE_VARIANT_ADD(group, ipv6) { "0", "ff0e::4d55" };

FIXTURE_SETUP(group)
{
	struct ibv_qp everyone = { .qp_num = MULTICAST_QPN };
	struct end group = { .qp = &everyone };

	setenv("MU_TEST_GID", variant->gid_index, 1);
	ASSERT_EQ(1, inet_pton(AF_INET6, variant->address, &self->gid));
	ends_open(&self->a, &self->b, (struct end_options){ .type = IBV_QPT_UD });
	group.gid = self->gid;
	end_aim(&self->a, &group);
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(group)
{
	end_close(&self->a);
	end_close(&self->b);
}

static void send_to_group(struct end *end)
{
	fill_random(end->buf, 1000);
	post_simple(end, NULL, IBV_WR_SEND, 1000);
	next_success(end->send_cq);
}

TEST_F(group, each_member_gets_one_copy)
{
	struct end *a = &self->a, *b = &self->b, *members[] = { a, b };

	/* A second attachment changes nothing. */
	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &self->gid, 0));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, ibv_attach_mcast(members[i]->qp, &self->gid, 0));
		post_recv(members[i], 0, 4096, 2048);
		post_recv(members[i], 1, 8192, 2048);
	}

	send_to_group(a);
	for (int i = 0; i < 2; i++) {
		uint8_t *grh = members[i]->buf + 4096;

		EXPECT_EQ(a->qp->qp_num, next_success(members[i]->recv_cq).src_qp);
		EXPECT_EQ(0, memcmp(grh + GRH_SIZE - 4, self->gid.raw + 12, 4));
		EXPECT_EQ(0, memcmp(grh + GRH_SIZE, a->buf, 1000));
		EXPECT_TRUE(stays_empty(members[i]->recv_cq));
	}

	EXPECT_EQ(EBUSY, ibv_destroy_qp(b->qp));
	ASSERT_EQ(0, ibv_detach_mcast(b->qp, &self->gid, 0));
	EXPECT_EQ(EINVAL, ibv_detach_mcast(b->qp, &self->gid, 0));
	send_to_group(a);
	next_success(a->recv_cq);
	EXPECT_TRUE(stays_empty(b->recv_cq));
	ASSERT_EQ(0, ibv_detach_mcast(a->qp, &self->gid, 0));
}

TEST_F(group, another_group_or_qp_number_gets_nothing)
{
	struct end *a = &self->a, *b = &self->b;
	union ibv_gid other = self->gid;

	other.raw[15]++;
	post_recv(b, 0, 0, 2048);
	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &other, 0));
	send_to_group(a);
	EXPECT_TRUE(stays_empty(b->recv_cq));

	ASSERT_EQ(0, ibv_attach_mcast(b->qp, &self->gid, 0));
	a->attr.dest_qp_num = b->qp->qp_num;
	send_to_group(a);
	EXPECT_TRUE(stays_empty(b->recv_cq));
	ASSERT_EQ(0, ibv_detach_mcast(b->qp, &other, 0) || ibv_detach_mcast(b->qp, &self->gid, 0));
}

/* When a process ends, its QPs leave their groups, and so does the netdev. */
TEST_F(group, takes_as_many_as_it_says)
{
	const char *listed = "ip maddress | grep -q 'inet.*%s$'";
	const char *address = strrchr(variant->address, ':') + 1;
	int status;

	if (!fork()) {
		struct ibv_device_attr device;
		struct end owner, member;

		end_open(&owner, test_device(), (struct end_options){ .type = IBV_QPT_UD });
		REQUIRE(!ibv_query_device(owner.context, &device));
		REQUIRE(ibv_attach_mcast(owner.qp, &owner.gid, 0) == EINVAL);
		for (int i = 0; i < device.max_mcast_qp_attach; i++) {
			end_clone(&member, &owner);
			REQUIRE(!ibv_attach_mcast(member.qp, &self->gid, 0));
		}
		REQUIRE(ibv_attach_mcast(owner.qp, &self->gid, 0) == ENOMEM);
		_exit(!!shell(listed, address));
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_NE(0, shell(listed, address));
}

TEST_HARNESS_MAIN
