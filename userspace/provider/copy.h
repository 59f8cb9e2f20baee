/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A memcpy() for inline data and mailbox messages, which are mostly too short to be worth a
 * call.
 */
#ifndef MU_COPY_H
#define MU_COPY_H

#include <stdint.h>
#include <string.h>

static inline void mu_copy(void *to, const void *from, size_t size)
{
	const size_t word = sizeof(uint64_t);

	if (size < word || size > 2 * word) {
		memcpy(to, from, size);
		return;
	}

	/* Two words cover 8 to 16 bytes, overlapping if need be. */
	memcpy(to, from, word);
	memcpy((char *)to + size - word, (const char *)from + size - word, word);
}

#endif /* MU_COPY_H */
