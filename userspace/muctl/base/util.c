// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Growing arrays, and reading short files. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

/* The capacity doubles whenever @count reaches a power of two, so it need not be stored. */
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

bool file_read(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	*text = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	if (length <= 0)
		return false;
	text[length - (text[length - 1] == '\n')] = '\0';
	return true;
}
