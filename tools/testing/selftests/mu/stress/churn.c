// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: churn ROUNDS
 *
 * A client connects to a server by rdma_cm, writes, and disconnects, over and over. It
 * is killed every so often, at any point of a round, and now and then the server is too.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm.h"

#define SIZE	(8 * KIB)

static struct {
	struct sockaddr_in address;
	uint32_t rounds;
	uint32_t rkey;
	uint8_t written[SIZE];
} *shared;

static void accept_one(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = ibv_reg_mr(id->pd, shared->written, SIZE, ALL_ACCESS);

	REQUIRE(mr);
	id->context = mr;
	shared->rkey = mr->rkey;
	/* If the client has died, an event will say so. */
	if (cm_add_qp(id))
		rdma_accept(id, &(struct rdma_conn_param){});
}

static __attribute__((noreturn)) void serve(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	REQUIRE(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	REQUIRE(!rdma_bind_addr(id, (struct sockaddr *)&shared->address) && !rdma_listen(id, 8));
	__atomic_store_n(&shared->address.sin_port, rdma_get_src_port(id), __ATOMIC_RELEASE);

	for (;;) {
		enum rdma_cm_event_type type;

		REQUIRE(!rdma_get_cm_event(channel, &event));
		id = event->id;
		type = event->event;
		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST) {
			accept_one(id);
		} else if (type != RDMA_CM_EVENT_ESTABLISHED) {
			REQUIRE(!ibv_dereg_mr(id->context));
			if (id->qp)
				rdma_destroy_qp(id);
			REQUIRE(!rdma_destroy_id(id));
		}
	}
}

static void write_once(struct rdma_cm_id *id)
{
	static uint8_t data[SIZE];
	struct ibv_mr *mr = ibv_reg_mr(id->pd, data, SIZE, 0);
	struct ibv_sge sge = { (uintptr_t)data, SIZE, mr ? mr->lkey : 0 };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)shared->written, shared->rkey },
	};

	fill_random(data, SIZE);
	REQUIRE(mr && !ibv_post_send(id->qp, &wr, &bad));
	next_success(id->send_cq);
	REQUIRE(!memcmp(data, shared->written, SIZE) && !ibv_dereg_mr(mr));
}

static __attribute__((noreturn)) void connect_for_ever(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	for (REQUIRE(channel);; __atomic_add_fetch(&shared->rounds, 1, __ATOMIC_RELAXED)) {
		struct rdma_cm_id *id = cm_resolve(channel, &shared->address);

		REQUIRE(!rdma_connect(id, &(struct rdma_conn_param){ .retry_count = 7 }));
		cm_await(channel, RDMA_CM_EVENT_ESTABLISHED);
		write_once(id);
		REQUIRE(!rdma_disconnect(id));
		cm_await(channel, RDMA_CM_EVENT_DISCONNECTED);
		cm_destroy(id);
	}
}

static pid_t start(void (*function)(void))
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child)
		function();
	return child;
}

static void pause_unless_one_has_failed(void)
{
	REQUIRE(!waitpid(-1, NULL, WNOHANG));
	usleep(random_below(20000));
}

static void kill_child(pid_t child)
{
	int status;

	REQUIRE(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

int main(int argc, char **argv)
{
	uint32_t rounds, kills = 0;
	pid_t server = 0;

	REQUIRE(argc == 2);
	rounds = strtoul(argv[1], NULL, 0);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	REQUIRE(shared != MAP_FAILED);

	while (shared->rounds < rounds) {
		uint32_t until = shared->rounds + 1 + random_below(30);
		pid_t client;

		if (!server) {
			shared->address = (struct sockaddr_in){
				.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("192.0.2.1"),
			};
			server = start(serve);
		}
		while (!__atomic_load_n(&shared->address.sin_port, __ATOMIC_ACQUIRE))
			pause_unless_one_has_failed();

		client = start(connect_for_ever);
		while (__atomic_load_n(&shared->rounds, __ATOMIC_RELAXED) < until)
			pause_unless_one_has_failed();

		if (++kills % 4 == 0 || shared->rounds >= rounds) {
			REQUIRE(!kill(client, SIGSTOP) && waitpid(client, NULL, WUNTRACED) == client);
			kill_child(server);
			server = 0;
		}
		kill_child(client);
	}
	if (server)
		kill_child(server);
	printf("%u rounds, and %u clients killed\n", shared->rounds, kills);
	return 0;
}
