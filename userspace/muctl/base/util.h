/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Small helpers: arrays, the text of addresses, time, and the files of sysfs and procfs. */
#ifndef MUCTL_UTIL_H
#define MUCTL_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>
#include <sys/param.h>

#include "address.h"

#define PRINTF(index)	__attribute__((format(printf, index, (index) + 1)))

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* Looks @value up in a table of names. A newer kernel may send values that the table lacks. */
#define NAME_IN(names, value) \
	((size_t)(value) < ARRAY_SIZE(names) && (names)[value] ? (names)[value] : "unknown")

/* Appends a zeroed item to a list, which is a structure with "items" and "count". Returns it. */
#define APPEND(list) \
	((list)->items = array_grow((list)->items, (list)->count, sizeof(*(list)->items)), \
	 &(list)->items[(list)->count++])

#define SORT(list, compare) \
	((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare) : \
			 (void)0)

/* A three-way comparison, for the functions that SORT() takes. */
#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))

void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* The string is valid until the end of the enclosing block. */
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

/*
 * Reads the file at the path that @format gives into @text, without its final newline. On
 * failure, returns false and leaves @text empty.
 */
PRINTF(3) bool file_read(char *text, size_t size, const char *format, ...);

#endif /* MUCTL_UTIL_H */
