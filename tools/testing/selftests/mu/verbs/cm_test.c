// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting and disconnecting with rdma_cm, whose messages go through QP 1. */
#include <arpa/inet.h>

#include <kselftest_harness.h>

#include "cm.h"

FIXTURE(cm) {
	struct rdma_event_channel *server, *client;
	struct rdma_cm_id *listener;
	struct sockaddr_in address;
};

FIXTURE_SETUP(cm)
{
	self->address.sin_family = AF_INET;
	ASSERT_EQ(1, inet_pton(AF_INET, getenv("MU_TEST_ADDRESS") ?: "192.0.2.1",
			       &self->address.sin_addr));
	self->server = rdma_create_event_channel();
	self->client = rdma_create_event_channel();
	ASSERT_TRUE(self->server && self->client);
	ASSERT_EQ(0, rdma_create_id(self->server, &self->listener, NULL, RDMA_PS_TCP));
	ASSERT_EQ(0, rdma_bind_addr(self->listener, (struct sockaddr *)&self->address));
	ASSERT_EQ(0, rdma_listen(self->listener, 8));
	self->address.sin_port = rdma_get_src_port(self->listener);
}

FIXTURE_TEARDOWN(cm)
{
	EXPECT_EQ(0, rdma_destroy_id(self->listener));
}

static void connect_and_send(FIXTURE_DATA(cm) *self, uint32_t number)
{
	struct ibv_send_wr *bad_send, send = { .opcode = IBV_WR_SEND_WITH_IMM, .imm_data = number };
	struct rdma_conn_param param = { .retry_count = 7, .rnr_retry_count = 7 };
	struct rdma_cm_id *accepted, *id = cm_resolve(self->client, &self->address);
	struct ibv_recv_wr *bad_recv, recv = {};

	REQUIRE(!rdma_connect(id, &param));
	accepted = cm_await(self->server, RDMA_CM_EVENT_CONNECT_REQUEST);
	REQUIRE(cm_add_qp(accepted));
	REQUIRE(!ibv_post_recv(accepted->qp, &recv, &bad_recv));
	REQUIRE(!rdma_accept(accepted, &param));
	cm_await(self->client, RDMA_CM_EVENT_ESTABLISHED);
	cm_await(self->server, RDMA_CM_EVENT_ESTABLISHED);

	REQUIRE(!ibv_post_send(id->qp, &send, &bad_send));
	REQUIRE(next_success(accepted->recv_cq).imm_data == number);

	REQUIRE(!rdma_disconnect(id));
	cm_await(self->server, RDMA_CM_EVENT_DISCONNECTED);
	REQUIRE(!rdma_disconnect(accepted));
	cm_await(self->client, RDMA_CM_EVENT_DISCONNECTED);
	cm_destroy(accepted);
	cm_destroy(id);
}

TEST_F(cm, connect_once)
{
	connect_and_send(self, 1);
}

TEST_F_TIMEOUT(cm, a_thousand_connections_and_none_stale, 400)
{
	for (uint32_t i = 0; i < repeats(1000); i++)
		connect_and_send(self, i);
}

TEST_F(cm, nobody_listening)
{
	struct rdma_conn_param param = {};
	struct rdma_cm_id *id;

	self->address.sin_port ^= 1;
	id = cm_resolve(self->client, &self->address);
	ASSERT_EQ(0, rdma_connect(id, &param));
	cm_await(self->client, RDMA_CM_EVENT_REJECTED);
	cm_destroy(id);
}

TEST_HARNESS_MAIN
