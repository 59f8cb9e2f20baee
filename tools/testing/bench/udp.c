// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: udp [SERVER]
 *
 * Measures the latency and bandwidth of plain UDP sockets between two hosts. Both sides
 * busy-poll, as perftest does. See sample.sh for the output.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/socket.h>

#include "../lib/clock.h"
#include "turns.h"

#define PORT		18700
#define PINGS		2000
#define DATAGRAM	4096
#define DATAGRAMS	15360
/* The server answers each BATCH, so that the sender cannot overrun it. */
#define BATCH		32
#define BATCHES_AHEAD	4
/* With GSO each call sends up to GSO_BYTES, as datagrams that fill the MTU. */
#define GSO_BYTES	65000
#define GSO_CALLS	6000
#define GSO_PER_ANSWER	4

/* The last byte of a datagram. An ANSWER datagram is short, so it always ends a GRO batch. */
enum kind { QUIET, ANSWER, STOP };

static char buffer[1 << 16];

static enum kind await(int fd, struct sockaddr_in *from)
{
	double deadline = 0;
	socklen_t size = sizeof(*from);
	ssize_t length;

	for (unsigned int spins = 1;
	     (length = recvfrom(fd, buffer, sizeof(buffer), MSG_DONTWAIT, from, &size)) <= 0;
	     spins++) {
		if (spins % 4096)
			continue;
		if (deadline == 0)
			deadline = seconds() + 30;
		if (seconds() > deadline)
			errx(1, "a datagram was lost");
	}
	return buffer[length - 1];
}

static void transmit(int fd, const struct sockaddr_in *to, enum kind kind, size_t size)
{
	static char data[sizeof(buffer)];

	data[size - 1] = (char)kind;
	if (sendto(fd, data, size, 0, to, sizeof(*to)) < 0)
		err(1, "sendto");
	data[size - 1] = QUIET;
}

static void serve(int fd, struct sockaddr_in *address)
{
	int room = 8 << 20, on = 1;
	enum kind kind;

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    setsockopt(fd, SOL_UDP, UDP_GRO, &on, sizeof(on)) ||
	    bind(fd, address, sizeof(*address)))
		err(1, "cannot listen");
	while ((kind = await(fd, address)) != STOP)
		if (kind == ANSWER)
			transmit(fd, address, ANSWER, 8);
}

static double ping_pong_us(int fd, struct sockaddr_in *server)
{
	static double samples[PINGS];

	for (int i = 0; i < PINGS; i++) {
		double start = seconds();

		transmit(fd, server, ANSWER, 8);
		await(fd, server);
		samples[i] = (seconds() - start) * 1e6 / 2;
	}
	return median(samples, PINGS);
}

static double stream_mib_per_second(int fd, struct sockaddr_in *server, int size, int count,
				    int batch)
{
	double start = seconds();
	int unanswered = 0;

	for (int i = 1; i <= count; i++) {
		transmit(fd, server, QUIET, size);
		if (i % batch)
			continue;
		transmit(fd, server, ANSWER, 8);
		unanswered++;
		for (; unanswered >= (i == count ? 1 : BATCHES_AHEAD); unanswered--)
			await(fd, server);
	}
	return (double)count * size / (1 << 20) / (seconds() - start);
}

static double gso_mib_per_second(int fd, struct sockaddr_in *server)
{
	socklen_t length = sizeof(int);
	int segment;

	if (connect(fd, server, sizeof(*server)) ||
	    getsockopt(fd, SOL_IP, IP_MTU, &segment, &length))
		err(1, "cannot learn the MTU");
	segment -= 20 + sizeof(struct udphdr);
	if (setsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment, sizeof(segment)))
		err(1, "UDP_SEGMENT");
	return stream_mib_per_second(fd, server, GSO_BYTES / segment * segment,
				     segment < DATAGRAM ? GSO_CALLS / 5 : GSO_CALLS,
				     GSO_PER_ANSWER);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (argc == 1) {
		serve(fd, &address);
		return 0;
	}

	if (inet_pton(AF_INET, argv[1], &address.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", argv[1]);
	printf("machine udp_ping_pong %.1f\n", ping_pong_us(fd, &address));
	printf("machine udp_stream %.1f\n",
	       stream_mib_per_second(fd, &address, DATAGRAM, DATAGRAMS, BATCH));
	printf("machine udp_gso %.1f\n", gso_mib_per_second(fd, &address));
	transmit(fd, &address, STOP, 8);
	return 0;
}
