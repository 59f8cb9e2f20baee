// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bystander SUBJECT
 *
 * Computes for two seconds with no RDMA, and reports its speed. See sample.sh for the output.
 */
#include <err.h>
#include <stdio.h>

#include "../lib/clock.h"

#define STEPS	100000

int main(int argc, char **argv)
{
	volatile unsigned int state = 1;
	double start = seconds(), steps = 0;

	if (argc != 2)
		errx(2, "usage: bystander SUBJECT");
	while (seconds() - start < 2) {
		for (int i = 0; i < STEPS; i++)
			state = state * 1103515245 + 12345;
		steps += STEPS;
	}
	printf("%s bystander %.2f\n", argv[1], steps / (seconds() - start) / 1e6);
	return 0;
}
