/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The request and byte rates of each QP and process, from two samples of the counters. */
#ifndef MUCTL_RATES_H
#define MUCTL_RATES_H

#include "owner.h"

enum meter { SENT_REQUESTS, SENT_BYTES, SERVED_REQUESTS, SERVED_BYTES, METERS };

struct qp {
	char device[DEVICE_NAME_SIZE];
	uint32_t number;
	const char *type, *state, *path;
	struct owner owner;
	uint64_t totals[METERS];
	double rates[METERS];
};

struct sample {
	struct qp *items;
	size_t count;
	double time;
};

struct process {
	struct owner owner;
	unsigned int qps;
	double rates[METERS];
};

struct processes {
	struct process *items;
	size_t count;
};

/* Samples the QPs of @device, or of all devices if @device is NULL. */
struct sample rates_sample(const char *device);
/* Fills in the rates of @now, and returns their sums by process. Sorts both, busiest first. */
struct processes rates_between(struct sample *before, struct sample *now);

#endif /* MUCTL_RATES_H */
