// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times the provider's mailbox ring between two processes, with no kernel part, against the
 * transfer of one cache line. This program runs on the host. See sample.sh for the output.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <rdma/mu-fifo.h>

#include "mailbox_ring.h"
#include "pingpong.h"

#define ROUNDS	500000
#define LINES	16

static struct mu_ring ring_new(void)
{
	struct mu_ring ring = {
		.msgs = shared(MU_MAILBOX_RING_SIZE),
		.receiver = shared(sizeof(struct mu_mailbox_end)),
	};

	ring.receiver->word = MU_MAILBOX_OPEN;
	mu_ring_begin(&ring, ring.receiver->word);
	return ring;
}

static void send_number(struct mu_ring *ring, uint64_t number)
{
	struct mu_mailbox_msg *msg = mu_ring_slot(ring, ring->next);

	if (!msg)
		errx(1, "the ring is full");
	memcpy(msg->data, &number, sizeof(number));
	msg->length = sizeof(number);
	msg->opcode = MU_OP_SEND;
	mu_ring_send(ring);
}

static void receive_number(const struct mu_ring *ring, uint64_t want)
{
	struct mu_mailbox_msg msg;
	uint64_t number = 0;

	while (!mu_ring_read(ring, &msg))
		;
	if (msg.length == sizeof(number) && mu_ring_claim(ring, &msg))
		mu_msg_place(&msg, (char *)&number);
	if (!mu_ring_commit(ring, &msg) || number != want)
		errx(1, "a message was lost or damaged");
}

int main(void)
{
	struct mu_ring there = ring_new(), back = ring_new();
	unsigned int (*lines)[32] = shared(LINES * sizeof(*lines));
	double start, line_us = 0;
	int status;

	if (!fork_pinned()) {
		for (int i = 0; i < LINES; i++)
			line_pong(lines[i], ROUNDS / LINES);
		for (uint64_t i = 1; i <= ROUNDS; i++) {
			receive_number(&there, i);
			send_number(&back, i);
		}
		return 0;
	}

	/* A cache line's latency depends on its address, and a ring uses many lines. */
	for (int i = 0; i < LINES; i++)
		line_us += line_ping(lines[i], ROUNDS / LINES) / LINES;
	printf("machine host_line %.4f\n", line_us);

	start = seconds();
	for (uint64_t i = 1; i <= ROUNDS; i++) {
		send_number(&there, i);
		receive_number(&back, i);
	}
	printf("mu host_ring %.4f\n", (seconds() - start) * 1e6 / ROUNDS / 2);
	return wait(&status) < 0 || status;
}
