// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Steps of an rdma_cm connection. */
#include <poll.h>
#include <stdio.h>

#include "cm.h"

struct rdma_cm_id *cm_await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct pollfd fd = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	REQUIRE(poll(&fd, 1, 1000 * TIMEOUT_S) == 1 && !rdma_get_cm_event(channel, &event));
	if (event->event != type)
		fprintf(stderr, "# got %s, status %d\n", rdma_event_str(event->event), event->status);
	REQUIRE(event->event == type);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

bool cm_add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .cap = { 2, 2, 1, 1, 8 }, .qp_type = IBV_QPT_RC };

	return !rdma_create_qp(id, NULL, &init);
}

struct rdma_cm_id *cm_resolve(struct rdma_event_channel *channel, struct sockaddr_in *address)
{
	struct rdma_cm_id *id;

	REQUIRE(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	REQUIRE(!rdma_resolve_addr(id, NULL, (struct sockaddr *)address, 5000));
	cm_await(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	REQUIRE(!rdma_resolve_route(id, 5000));
	cm_await(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	REQUIRE(cm_add_qp(id));
	return id;
}

void cm_destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	REQUIRE(!rdma_destroy_id(id));
}
