/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Captures what the provider prints, and looks for words in it. */
#ifndef MU_TEST_SAID_H
#define MU_TEST_SAID_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "util.h"

static char said[128 * KIB];
static int real_stderr;

/* What the provider prints between capture_stderr() and end_capture() is left in @said. */
static inline void capture_stderr(const char *debug)
{
	int fd = memfd_create("stderr", 0);

	real_stderr = dup(STDERR_FILENO);
	REQUIRE(fd >= 0 && dup2(fd, STDERR_FILENO) >= 0 && !close(fd));
	REQUIRE(!setenv("MU_DEBUG", debug, 1));
}

static inline void end_capture(void)
{
	ssize_t size = pread(STDERR_FILENO, said, sizeof(said) - 1, 0);

	REQUIRE(dup2(real_stderr, STDERR_FILENO) >= 0 && !close(real_stderr) && size >= 0);
	said[size] = 0;
	unsetenv("MU_DEBUG");
}

__attribute__((format(printf, 1, 2))) static inline bool has(const char *format, ...)
{
	char wanted[512];
	va_list args;

	va_start(args, format);
	vsnprintf(wanted, sizeof(wanted), format, args);
	va_end(args);
	if (!strstr(said, wanted))
		fprintf(stderr, "# no '%s' in:\n%.2000s", wanted, said);
	return strstr(said, wanted);
}

#define EXPECT_SAID(...) EXPECT_TRUE(has(__VA_ARGS__))

#endif /* MU_TEST_SAID_H */
