/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A table of text, whose columns are as wide as their widest cells. */
#ifndef MUCTL_TABLE_H
#define MUCTL_TABLE_H

#include "base/util.h"

struct table {
	const char *columns;	/* an 'l' or an 'r' for each, to align it left or right */
	char **items;		/* the cells, row after row */
	size_t count;
};

/* Adds the next cell. */
PRINTF(2) void table_add(struct table *table, const char *format, ...);
/* Adds a cell for each word of @words, which single spaces separate. */
void table_add_words(struct table *table, const char *words);
/* Prints the table, escaped, and leaves it empty. */
void table_print(struct table *table);

#endif /* MUCTL_TABLE_H */
