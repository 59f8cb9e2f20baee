/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A memcpy() for inline data and mailbox messages, which are mostly too short to be worth a
 * call.
 */
#ifndef MU_COPY_H
#define MU_COPY_H

#include <stdint.h>
#include <string.h>

/* Copies @size bytes, from @piece to twice that, as two pieces that overlap if need be. */
static inline __attribute__((always_inline)) void mu_copy_ends(void *to, const void *from,
							       size_t size, size_t piece)
{
	memcpy(to, from, piece);
	memcpy((char *)to + size - piece, (const char *)from + size - piece, piece);
}

static inline __attribute__((always_inline)) void mu_copy(void *to, const void *from, size_t size)
{
	if (size - 8 <= 8)
		mu_copy_ends(to, from, size, 8);
	else if (size - 16 <= 16)
		mu_copy_ends(to, from, size, 16);
	else if (size - 4 <= 4)
		mu_copy_ends(to, from, size, 4);
	else
		memcpy(to, from, size);
}

#endif /* MU_COPY_H */
