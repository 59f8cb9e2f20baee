/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The median of a subject's turns. Subjects are timed in alternation, because the machine's
 * speed drifts by more than the subjects differ.
 */
#ifndef MU_BENCH_TURNS_H
#define MU_BENCH_TURNS_H

#include <stdlib.h>

static inline int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static inline double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

#endif /* MU_BENCH_TURNS_H */
