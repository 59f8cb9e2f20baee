/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The 4-ary tree, which both the members on a host and the hosts form. */
#ifndef MUDV_TREE_H
#define MUDV_TREE_H

#include <stdbool.h>
#include <stdint.h>

/* Edge 0 leads to a node's parent, and the others to its children. */
#define MU_RADIX	4
#define MU_EDGES	(MU_RADIX + 1)

struct mu_edge_end {
	uint32_t node;
	uint32_t edge;		/* the same edge, as that node numbers it */
};

/* Sets @end to the far end of @edge. Returns whether @node, in a tree of @count, has that edge. */
static inline bool mu_tree_follow(uint32_t node, uint32_t count, uint32_t edge,
				  struct mu_edge_end *end)
{
	if (edge)
		*end = (struct mu_edge_end){ node * MU_RADIX + edge, 0 };
	else
		*end = (struct mu_edge_end){ (node - 1) / MU_RADIX, (node - 1) % MU_RADIX + 1 };
	return edge ? end->node < count : node;
}

#endif /* MUDV_TREE_H */
