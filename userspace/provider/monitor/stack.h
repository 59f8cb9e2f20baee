/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Call stacks, each of which is kept once and for good. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_STACK_H
#define MU_MONITOR_STACK_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MU_STACK_FRAMES 20

struct mu_stack {
	struct mu_stack *next;
	const void *anchor;	/* the frame of mu_stack_here() */
	uint64_t hash;		/* of @pcs, so it names a place in the program */
	unsigned int posts;
	unsigned int depth;
	char *pcs[MU_STACK_FRAMES];
	char *const *slots[MU_STACK_FRAMES];	/* where each of @pcs lay, or NULL */
};

struct mu_stack *mu_stack_here(void);
bool mu_stack_probes(const struct mu_stack *stack);
void mu_stack_print(FILE *out, const struct mu_stack *stack);

#endif /* MU_MONITOR_STACK_H */
