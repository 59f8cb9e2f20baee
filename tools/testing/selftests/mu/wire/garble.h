/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Seeded packets that are nearly right, for a hand-made peer to send to a live QP. */
#ifndef MU_TEST_GARBLE_H
#define MU_TEST_GARBLE_H

#include "ends.h"

struct garbled {
	uint8_t opcode;
	uint32_t psn;		/* with the bit that asks for an ACK */
	uint8_t headers[28];	/* those behind the BTH */
	size_t headers_size;
	size_t payload_size;
};

/* The QP has a path MTU of 1024. A packet may stand for up to @units of those. */
struct garbled garble(struct end *end, int units);

/*
 * Calls @send many times, over many connections of the QP with requests of its own in flight.
 * Each request must complete once, and no byte outside the MR may change.
 */
void run_garbled(struct end *end, void (*send)(void *arg), void *arg);

#endif /* MU_TEST_GARBLE_H */
