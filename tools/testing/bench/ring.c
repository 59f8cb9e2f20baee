// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The provider's mailbox ring with no kernel under it, beside one cache line.
 * It runs on the host, and prints in the form of "measure".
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
	struct mu_mailbox_msg *letter = mu_ring_slot(ring, ring->next);

	if (!letter)
		errx(1, "the ring is full");
	memcpy(letter->data, &number, sizeof(number));
	letter->length = sizeof(number);
	letter->opcode = MU_OP_SEND;
	mu_ring_send(ring);
}

static void receive_number(const struct mu_ring *ring, uint64_t want)
{
	struct mu_mailbox_msg letter;
	uint64_t number = 0;

	while (!mu_ring_read(ring, &letter))
		;
	if (letter.length == sizeof(number) && mu_ring_claim(ring, &letter))
		mu_msg_place(&letter, (char *)&number);
	if (!mu_ring_commit(ring, &letter) || number != want)
		errx(1, "a letter went astray");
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

	/* A line's time depends on its address, and a ring uses many. */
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
