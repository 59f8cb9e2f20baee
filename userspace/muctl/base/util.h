/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Arrays, fixed and growing. */
#ifndef MUCTL_UTIL_H
#define MUCTL_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "address.h"

#define PRINTF(index)	__attribute__((format(printf, index, (index) + 1)))

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* What a table of names calls @value. A newer kernel may know more of them. */
#define NAME_IN(names, value) \
	((size_t)(value) < ARRAY_SIZE(names) && (names)[value] ? (names)[value] : "unknown")

/* Adds a zeroed item to a structure of "items" and their "count", and returns it. */
#define APPEND(list) \
	((list)->items = array_grow((list)->items, (list)->count, sizeof(*(list)->items)), \
	 &(list)->items[(list)->count++])

#define SORT(list, compare) \
	((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare) : \
			 (void)0)

/* For the functions that SORT() is given. */
#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))

void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* The text lasts to the end of the block. */
#define ADDRESS_TEXT(address)	mu_gid_text(address, (char[INET6_ADDRSTRLEN]){})

static inline double clock_seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void clock_sleep(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000L };

	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
}

/* Reads the file whose path is given, without its last newline. After a failure @text is empty. */
PRINTF(3) bool file_read(char *text, size_t size, const char *format, ...);

#endif /* MUCTL_UTIL_H */
