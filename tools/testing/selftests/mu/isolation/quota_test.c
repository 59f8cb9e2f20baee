// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device makes as many of each object as it reports, and no more. All variants need 2 GiB. */
#include <arpa/inet.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

/* The MAD layer has a few objects of its own. */
#define KERNELS_OWN	3

static void *make_pd(struct end *end)
{
	return ibv_alloc_pd(end->context);
}

static void *make_mr(struct end *end)
{
	return ibv_reg_mr(end->pd, end->buf, 1, 0);
}

static void *make_mw(struct end *end)
{
	return ibv_alloc_mw(end->pd, IBV_MW_TYPE_2);
}

static void *make_ah(struct end *end)
{
	return ibv_create_ah(end->pd, &end->attr.ah_attr);
}

static void *make_cq(struct end *end)
{
	return ibv_create_cq(end->context, 1, NULL, NULL, 0);
}

static void *make_qp(struct end *end)
{
	struct ibv_qp_init_attr init = {
		.send_cq = end->send_cq, .recv_cq = end->send_cq, .qp_type = IBV_QPT_RC,
	};

	return ibv_create_qp(end->pd, &init);
}

static void *make_srq(struct end *end)
{
	return ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr.max_wr = 1 });
}

static void *make_counter(struct end *end)
{
	return mudv_create_counter(end->context);
}

static void *make_group(struct end *end)
{
	static uint32_t number;
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };
	uint32_t address = htonl(0xef010000 + ++number);

	memcpy(gid.raw + 12, &address, sizeof(address));
	errno = ibv_attach_mcast(end->qp, &gid, 0);
	return errno ? NULL : end;
}

#define KIND(name, limit, field)						\
	FIXTURE_VARIANT_ADD(quota, name) {					\
		make_##name, limit, offsetof(struct ibv_device_attr, field)	\
	}

FIXTURE(quota) {};
FIXTURE_VARIANT(quota) { void *(*make)(struct end *end); int limit; size_t advertised; };
KIND(pd, 1 << 20, max_pd);
KIND(mr, 1 << 20, max_mr);
KIND(mw, 1 << 20, max_mw);
KIND(ah, 1 << 20, max_ah);
KIND(cq, 1 << 17, max_cq);
KIND(qp, 1 << 17, max_qp);
KIND(srq, 1 << 17, max_srq);
/* No device attribute gives the limit on counters, which is the same as for QPs. */
KIND(counter, 1 << 17, max_qp);
KIND(group, 1 << 13, max_mcast_grp);

FIXTURE_SETUP(quota)
{
	ASSERT_EQ(0, shell("sysctl -qw vm.max_map_count=200000"));
}

FIXTURE_TEARDOWN(quota)
{
}

TEST_F_TIMEOUT(quota, is_as_stated, 1200)
{
	struct ibv_device_attr device;
	struct end end, later;
	int made = 0;

	end_open(&later, test_device(), (struct end_options){ .type = IBV_QPT_UD });
	end_aim(&later, &later);
	ASSERT_EQ(0, ibv_query_device(later.context, &device));
	EXPECT_EQ(variant->limit, *(int *)((char *)&device + variant->advertised));

	if (!fork()) {
		end_open(&end, test_device(), (struct end_options){ .type = IBV_QPT_UD });
		end_aim(&end, &end);
		while (made <= variant->limit && variant->make(&end))
			made++;
		/* Each of the two ends already has up to two of these objects. */
		REQUIRE(errno == ENOMEM && made <= variant->limit &&
			made >= variant->limit - 4 - KERNELS_OWN);
		_exit(0);
	}
	ASSERT_LT(0, wait(&made));
	EXPECT_EQ(0, made);
	EXPECT_NE(NULL, variant->make(&later));
}

TEST_HARNESS_MAIN
