/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The doctor's findings. */
#ifndef MUCTL_REPORT_H
#define MUCTL_REPORT_H

#include <stdbool.h>

#include "base/output.h"

void report_begin(void);
/* Returns whether there was no fault. */
bool report_end(void);

PRINTF(2) void report_ok(const char *check, const char *format, ...);
/* A cure must follow each of these two. */
PRINTF(2) void report_warning(const char *check, const char *format, ...);
PRINTF(2) void report_failure(const char *check, const char *format, ...);
PRINTF(1) void report_cure(const char *format, ...);

/* Makes a name one word for the shell, since cures are pasted. It lasts to the end of the block. */
#define QUOTED_SIZE	512
#define QUOTED(name)	report_quote(name, (char[QUOTED_SIZE]){})
const char *report_quote(const char *name, char word[QUOTED_SIZE]);

#endif /* MUCTL_REPORT_H */
