/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A RoCEv2 peer that the test plays itself. It sits on the far end of a veth, in a network
 * namespace of the test's own, and builds each packet by hand.
 *
 * Packets are numbered from 0, which stands for FIRST_PSN, in both directions.
 */
#ifndef MU_TEST_ROCE_PEER_H
#define MU_TEST_ROCE_PEER_H

#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "ends.h"

#define DEVICE		"mu_packet"
#define OURS		"198.51.100.1"
#define PEERS		"198.51.100.9"
#define PEER_QPN	0x123
#define FIRST_PSN	0xfffffe

enum {
	SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 4, WRITE_FIRST = 6, WRITE_LAST = 8,
	WRITE_LAST_IMM, WRITE_ONLY, READ = 12, RESPONSE_FIRST, RESPONSE_ONLY = 16, ACK, ATOMIC_ACK,
	FETCH_ADD = 20, SEND_INVALIDATE = 23, ATOMIC_WRITE = 29, UC = 32, UD_SEND = 100,
	CNP = 0x81,
};

struct packet {
	struct iphdr ip;
	struct udphdr udp;
	uint8_t opcode;
	uint8_t flags;
	uint16_t pkey;
	uint32_t qpn;
	uint32_t psn;
	uint8_t rest[8000];
	size_t size;		/* of the rest, without the ICRC */
};

#define HEADERS		offsetof(struct packet, rest)
#define ACK_REQUEST	0x80000000
#define BECN		0x40000000

/* The QP under test, and the packet socket on which the test plays its peer. */
#define ROCE_FIXTURE(name)							\
	FIXTURE(name) { struct end end; int fd; };				\
	FIXTURE_SETUP(name) {							\
		self->fd = make_link();						\
		open_towards_peer(&self->end, IBV_QPT_RC);			\
	}									\
	FIXTURE_TEARDOWN(name) {						\
		end_close(&self->end);						\
		EXPECT_EQ(0, shell("rdma link del " DEVICE));			\
	}

/* Makes the namespace, the veth and DEVICE. Returns the peer's socket. */
int make_link(void);
void open_towards_peer(struct end *end, enum ibv_qp_type type);
void append(struct packet *packet, uint64_t value, size_t size);
void append_payload(struct packet *packet, uint8_t value, size_t size);
uint64_t field(const struct packet *packet, size_t at, size_t size);
/* Returns packet number @n of the connection, with the headers up to its RETH. */
struct packet make(struct end *end, uint8_t opcode, int n, uint32_t length);
struct packet make_ack(struct end *end, uint8_t opcode, int n, uint8_t syndrome);
struct packet make_atomic_write(struct end *end, int n, uint32_t length);
/* Sends all but the last @cut bytes of @packet, with the bits of @flip inverted in its ICRC. */
void send_spoiled(int fd, struct packet packet, size_t cut, uint32_t flip);
void transmit(int fd, struct packet packet);
bool receive_within(int fd, struct packet *packet, int ms);
int number(const struct packet *packet);
struct packet receive(int fd, uint8_t opcode, int n);
uint8_t receive_syndrome(int fd, int n);
/* Returns whether the device sends nothing, even once its deferred work has run. */
bool silent(int fd);
/* Sends as send_spoiled() does. Returns whether the counter @why then rose by exactly one. */
bool is_dropped(struct end *end, int fd, const char *why, struct packet packet, size_t cut,
		uint32_t flip);

#endif /* MU_TEST_ROCE_PEER_H */
