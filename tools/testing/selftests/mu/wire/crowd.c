// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: crowd write|read|tcp CONNECTIONS SECONDS HUB HOST...
 *
 * Keeps CONNECTIONS full from each HOST to HUB. A host is a named network namespace with the device
 * muNAME, and for "read" the hub is the requester. After a warm-up of a fifth of the time, it
 * measures for SECONDS, and prints the goodput in MB/s, Jain's fairness index of the connections,
 * and how many have failed. MU_TEST_TCLASS sets the QPs' traffic class.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ends.h"

#define MESSAGE		(32 * KIB)
#define DEPTH		128
#define POLL_US		2000

struct connection {
	struct end requester, responder;
	int sender, receiver;	/* TCP's sockets */
	uint64_t bytes;
	bool failed;
};

static struct connection *connections;
static unsigned int count, each;
static bool reads, tcp;

static void enter(const char *host)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", host);
	fd = open(path, O_RDONLY);
	REQUIRE(fd >= 0 && !setns(fd, CLONE_NEWNET) && !close(fd));
}

static void open_host(struct end *end, const char *host)
{
	struct ibv_port_attr port;
	char device[64];

	snprintf(device, sizeof(device), "mu%s", host);
	end_open(end, device,
		 (struct end_options){ .depth = DEPTH, .cq_depth = (int)count * DEPTH });
	REQUIRE(!ibv_query_port(end->context, 1, &port));
	end->cap = (struct ibv_qp_cap){ DEPTH, 1, 1, 1, 0 };
	end->attr.path_mtu = port.active_mtu;
}

static void connect_qp(struct end *end, const struct end *peer)
{
	end_aim(end, peer);
	end->attr.ah_attr.grh.traffic_class = strtoul(getenv("MU_TEST_TCLASS") ?: "0", NULL, 0);
	end_connect(end);
}

static void post_one(struct connection *connection)
{
	struct request request;

	request_init(&request, &connection->requester, &connection->responder,
		     reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, MESSAGE);
	request.wr.wr_id = connection - connections;
	post(&connection->requester, &request);
}

static void connect_tcp(struct connection *connection, const struct end *hub, char **hosts,
			const char *host)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	socklen_t size = sizeof(address);
	int listener;

	memcpy(&address.sin_addr, &hub->gid.raw[12], sizeof(address.sin_addr));
	enter(hosts[0]);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, (struct sockaddr *)&address, &size));
	enter(host);
	connection->sender = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(!connect(connection->sender, (struct sockaddr *)&address, size));
	connection->receiver = accept(listener, NULL, NULL);
	REQUIRE(connection->receiver >= 0 && !close(listener));
}

static void connect_all(char **hosts)
{
	struct end hub, host;

	open_host(&hub, hosts[0]);
	for (unsigned int i = 0; i < count; i++) {
		struct connection *connection = &connections[i];

		if (tcp) {
			connect_tcp(connection, &hub, hosts, hosts[1 + i / each]);
			continue;
		}
		if (i % each == 0)
			open_host(&host, hosts[1 + i / each]);
		end_clone(&connection->requester, reads ? &hub : &host);
		end_clone(&connection->responder, reads ? &host : &hub);
		connect_qp(&connection->responder, &connection->requester);
		connect_qp(&connection->requester, &connection->responder);
	}
}

static void serve_tcp(struct connection *connection)
{
	static char buffer[256 * KIB];
	ssize_t size;

	while ((size = recv(connection->receiver, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0)
		connection->bytes += size;
	connection->failed |= !size || errno != EAGAIN;
	send(connection->sender, buffer, sizeof(buffer), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve_cq(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (int left = DEPTH; left && ibv_poll_cq(cq, 1, &wc) == 1; left--) {
		struct connection *connection = &connections[wc.wr_id];

		connection->failed |= wc.status != IBV_WC_SUCCESS;
		if (connection->failed)
			continue;
		connection->bytes += MESSAGE;
		post_one(connection);
	}
}

/* Returns the time that has really passed. */
static double run_for(double time)
{
	double start = seconds();

	for (unsigned int i = 0; i < count; i++)
		connections[i].bytes = 0;
	while (seconds() < start + time) {
		/* Serving every socket takes long under emulation, and the buffers last. */
		usleep(tcp ? POLL_US + 200 * count : POLL_US);
		for (unsigned int i = 0; i < count; i += tcp ? 1 : each) {
			if (tcp)
				serve_tcp(&connections[i]);
			else
				serve_cq(connections[i].requester.send_cq);
		}
	}
	return seconds() - start;
}

int main(int argc, char **argv)
{
	double time, sum = 0, squares = 0;
	unsigned int failed = 0;

	REQUIRE(argc >= 6);
	reads = !strcmp(argv[1], "read");
	tcp = !strcmp(argv[1], "tcp");
	each = strtoul(argv[2], NULL, 0);
	time = strtod(argv[3], NULL);
	count = each * (argc - 5);
	connections = calloc(count, sizeof(*connections));
	REQUIRE(count && connections && !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 8192, 8192 }));

	connect_all(&argv[4]);
	for (unsigned int i = 0; !tcp && i < count * (count > 1 ? 4 : DEPTH); i++)
		post_one(&connections[i % count]);
	run_for(time / 5);
	time = run_for(time);

	for (unsigned int i = 0; i < count; i++) {
		double bytes = (double)connections[i].bytes;

		sum += bytes;
		squares += bytes * bytes;
		failed += connections[i].failed;
	}
	printf("%.3f %.3f %u\n", sum / time / 1e6, sum ? sum * sum / (count * squares) : 0, failed);
	return 0;
}
