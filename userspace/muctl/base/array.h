/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Arrays, fixed and growing. */
#ifndef MUCTL_ARRAY_H
#define MUCTL_ARRAY_H

#include <stddef.h>

#define COUNT(array)	(sizeof(array) / sizeof((array)[0]))

/* What a table of names calls @value. A newer kernel may know more of them. */
#define NAME_IN(names, value) \
	((size_t)(value) < COUNT(names) && (names)[value] ? (names)[value] : "unknown")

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

#endif /* MUCTL_ARRAY_H */
