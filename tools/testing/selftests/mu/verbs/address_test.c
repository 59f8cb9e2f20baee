// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP survives the removal of its source address, as it would a burst of packet loss. */
#include <kselftest_harness.h>

#include "ends.h"

#define DEVICE		"mu_address"
#define ADDRESS		" 198.51.100.1/24 dev fickle"

FIXTURE(address) { int unused; };

FIXTURE_SETUP(address)
{
	const char *wire = getenv("MU_TEST_WIRE");

	ASSERT_EQ(0, shell("ip link add fickle up type dummy && ip address add" ADDRESS
			   "&& rdma link add " DEVICE " type mu netdev fickle"));
	if (wire)
		ASSERT_EQ(0, shell("muctl set " DEVICE " local off extended %s",
				   strcmp(wire, "extended") != 0 ? "off" : "on"));
	setenv("MU_TEST_DEV", DEVICE, 1);
}

FIXTURE_TEARDOWN(address)
{
	EXPECT_EQ(0, shell("rdma link del " DEVICE " && ip link del fickle"));
}

/* The RDMA core changes its GID table in the background. */
static void change_address(const char *how, bool present)
{
	REQUIRE(!shell("ip address %s" ADDRESS "&& %s grep -qrs c633:6401 /sys/class/infiniband/"
		       DEVICE "/ports/1/gids/; do :; done", how, present ? "until" : "while"));
}

TEST_F(address, rc_goes_on_when_it_comes_back)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){});
	a.attr.timeout = 19;
	ends_connect(&a, &b);
	for (int round = 0; round < 2; round++) {
		uint64_t drops = counter(a.context, "sgid_gone");

		change_address("del", false);
		fill_random(a.buf, a.size);
		post_simple(&a, &b, IBV_WR_RDMA_WRITE, a.size);
		AWAIT(counter(a.context, "sgid_gone") != drops);
		EXPECT_TRUE(is_empty(a.send_cq));
		change_address("add", true);
		next_success(a.send_cq);
		EXPECT_EQ(0, memcmp(a.buf, b.buf, a.size));
	}
}

TEST_F(address, rc_runs_out_of_retries_if_it_does_not)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){});
	a.attr.retry_cnt = 1;
	ends_connect(&a, &b);
	change_address("del", false);
	post_simple(&a, &b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(a.send_cq).status);
	AWAIT(counter(a.context, "sgid_gone"));
}

TEST_F(address, ud_and_uc_lose_only_what_they_send_meanwhile)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UD, IBV_QPT_UC };
	struct end a[2], b[2];

	for (int i = 0; i < 2; i++) {
		ends_open(&a[i], &b[i], (struct end_options){ .type = types[i] });
		ends_connect(&a[i], &b[i]);
		post_recv(&b[i], 0, 0, 100);
	}
	change_address("del", false);
	for (int i = 0; i < 2; i++) {
		post_simple(&a[i], &b[i], IBV_WR_SEND, 1);
		next_success(a[i].send_cq);
	}
	AWAIT(counter(a->context, "sgid_gone"));
	change_address("add", true);
	for (int i = 0; i < 2; i++) {
		post_simple(&a[i], &b[i], IBV_WR_SEND, 2);
		EXPECT_EQ(2 + (i ? 0 : GRH_SIZE), next_success(b[i].recv_cq).byte_len);
	}
}

TEST_HARNESS_MAIN
