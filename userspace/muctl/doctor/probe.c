// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The probe asks to connect to port 0, on which nothing can listen, and the peer's CM
 * rejects the request. The REQ and the REJ are RoCEv2 datagrams between the two hosts' QP
 * 1. The probe uses the kernel's rdma_cm ABI directly, so that it needs no library.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "base/util.h"
#include "doctor/probe.h"

/* Values of enum rdma_cm_event_type, which is part of the ABI but not of its header. */
#define EVENT_ADDR_RESOLVED	0
#define EVENT_ROUTE_RESOLVED	2
#define EVENT_REJECTED		8

/* The request must name a QP, though nothing will ever be sent to it. */
#define UNUSED_QPN	0xfffffe

/* The next three functions return 0 or an errno. */
static int command(int fd, uint32_t code, const void *body, uint16_t size, uint16_t reply_size)
{
	struct rdma_ucm_cmd_hdr header = { .cmd = code, .in = size, .out = reply_size };
	char message[sizeof(header) + size];

	memcpy(mempcpy(message, &header, sizeof(header)), body, size);
	return write(fd, message, sizeof(message)) < 0 ? errno : 0;
}

static int await(int fd, uint32_t wanted, unsigned int timeout_ms)
{
	struct rdma_ucm_event_resp event = {};
	struct rdma_ucm_get_event get = { .response = (uintptr_t)&event };
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	int error;

	if (poll(&ready, 1, (int)timeout_ms) <= 0)
		return ETIMEDOUT;
	error = command(fd, RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get), sizeof(event));
	if (error || event.event == wanted)
		return error;
	return (int)event.status < 0 ? -(int)event.status : EPROTO;
}

static int resolve(int fd, const struct sockaddr_in6 *from, const struct sockaddr_in6 *peer,
		   unsigned int timeout_ms, uint32_t *id)
{
	struct rdma_ucm_create_id_resp made = {};
	/* With a uid of 0, the kernel would hold back all events. */
	struct rdma_ucm_create_id create = {
		.uid = 1, .response = (uintptr_t)&made, .ps = RDMA_PS_TCP
	};
	struct rdma_ucm_resolve_ip address = { *from, *peer, .timeout_ms = timeout_ms };
	struct rdma_ucm_resolve_route route = { .timeout_ms = timeout_ms };
	int error = command(fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create), sizeof(made));

	*id = address.id = route.id = made.id;
	address.dst_addr.sin6_port = 0;
	return error ?: command(fd, RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof(address), 0) ?:
	       await(fd, EVENT_ADDR_RESOLVED, timeout_ms) ?:
	       command(fd, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0) ?:
	       await(fd, EVENT_ROUTE_RESOLVED, timeout_ms);
}

enum probe_result probe(const struct sockaddr_in6 *from, const struct sockaddr_in6 *peer,
			unsigned int timeout_ms, double *seconds)
{
	struct rdma_ucm_connect request = { .conn_param = { .qp_num = UNUSED_QPN, .valid = 1 } };
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_CLOEXEC), error;
	enum probe_result on_timeout = PROBE_NO_ARP;

	if (fd < 0)
		return PROBE_FAILED;

	error = resolve(fd, from, peer, timeout_ms, &request.id);
	if (!error) {
		double start = clock_seconds(CLOCK_MONOTONIC);

		on_timeout = PROBE_NO_ANSWER;
		error = command(fd, RDMA_USER_CM_CMD_CONNECT, &request, sizeof(request), 0) ?:
			await(fd, EVENT_REJECTED, timeout_ms);
		*seconds = clock_seconds(CLOCK_MONOTONIC) - start;
	}
	close(fd);

	errno = error;
	return !error ? PROBE_ANSWERED : error == ETIMEDOUT ? on_timeout : PROBE_FAILED;
}
