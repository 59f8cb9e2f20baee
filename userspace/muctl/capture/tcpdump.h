/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Runs tcpdump on Soft-MU's UDP ports, for "muctl capture". */
#ifndef MUCTL_TCPDUMP_H
#define MUCTL_TCPDUMP_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct tcpdump {
	pid_t pid;
	const char *path;
	int file;
	FILE *messages;		/* its standard error */
};

/* These two exit the program on failure. The second returns once packets are being written. */
void tcpdump_open(struct tcpdump *tcpdump, const char *path);
void tcpdump_start(struct tcpdump *tcpdump);
/* Lets it write what it has caught, and ends it. Returns false if it failed. */
bool tcpdump_stop(struct tcpdump *tcpdump);

#endif /* MUCTL_TCPDUMP_H */
