/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Reports the doctor's findings, and the cure for each problem. */
#ifndef MUCTL_REPORT_H
#define MUCTL_REPORT_H

#include <stdbool.h>

#include "base/output.h"

/* The output calls a failure a "fault". */
enum result { RESULT_OK, RESULT_WARNING, RESULT_FAILURE };

void report_begin(void);
/* Both return true if nothing has failed. */
bool report_is_clean(void);
bool report_end(void);

/* Reports one finding of @check. A call of report_cure() must follow a warning or a failure. */
PRINTF(3) void report(enum result result, const char *check, const char *format, ...);
#define report_ok(...)		report(RESULT_OK, __VA_ARGS__)
#define report_warning(...)	report(RESULT_WARNING, __VA_ARGS__)
#define report_failure(...)	report(RESULT_FAILURE, __VA_ARGS__)

PRINTF(1) void report_cure(const char *format, ...);

/*
 * Quotes a name for the shell, since users paste the cures. The string is valid until the
 * end of the enclosing block.
 */
#define QUOTED_SIZE	512
#define QUOTED(name)	report_quote(name, (char[QUOTED_SIZE]){})
const char *report_quote(const char *name, char word[QUOTED_SIZE]);

#endif /* MUCTL_REPORT_H */
