// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Collects a table's cells, and prints them in aligned columns. */
#include <string.h>

#include "base/output.h"
#include "base/table.h"

#define GAP	2

void table_add(struct table *table, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(APPEND(table), format, args);
	va_end(args);
	if (length < 0)
		die(EXIT_FAILURE, "out of memory");
}

void table_add_words(struct table *table, const char *words)
{
	do {
		int length = (int)strcspn(words, " ");

		table_add(table, "%.*s", length, words);
		words += length;
	} while (*words++);
}

void table_print(struct table *table)
{
	size_t columns = strlen(table->columns);
	int widths[columns], owed = 0;

	memset(widths, 0, sizeof(widths));
	for (size_t i = 0; i < table->count; i++)
		widths[i % columns] = MAX(widths[i % columns], text_width(table->items[i]));

	/* Spaces are owed until text follows them, so that no line ends with one. */
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % columns;
		int spare = widths[column] - text_width(table->items[i]);
		int before = table->columns[column] == 'r' ? spare : 0;

		owed += before;
		if (*table->items[i]) {
			printf("%*s", owed, "");
			text_print(stdout, table->items[i]);
			owed = 0;
		}
		owed += spare - before + GAP;
		if (column == columns - 1) {
			putchar('\n');
			owed = 0;
		}
		free(table->items[i]);
	}
	free(table->items);
	*table = (struct table){ .columns = table->columns };
}
