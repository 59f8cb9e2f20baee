// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The room doubles whenever @count is a power of two, so it need not be kept. */
void *array_grow(void *items, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		items = reallocarray(items, count ? 2 * count : 1, size);
	if (!items) {
		fputs("muctl: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}
