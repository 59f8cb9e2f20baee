/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* muctl's output: records of named values, as JSON or as text, and error messages. */
#ifndef MUCTL_OUTPUT_H
#define MUCTL_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/util.h"

#define EXIT_USAGE	2

extern bool output_json;

/* As text, a record is a block with a key and its value on each line. */
void list_begin(void);
void list_end(void);
void record_begin(void);
void record_end(void);

void put_string(const char *key, const char *value);
void put_number(const char *key, uint64_t value);
void put_switch(const char *key, bool value);

/* The next three are only for JSON, where a NULL string or a negative number prints as null. */
void put_optional(const char *key, int64_t value);
void put_real(const char *key, double value, int decimals);
/* Begins a list within a record. */
void put_list(const char *key);

/* Prints a line of text, unless the output is JSON. */
PRINTF(1) void output_note(const char *format, ...);
/* Exits the program if standard output could not be written. */
void output_flush(void);

/* Both print a line on standard error. die() then exits with @status. */
PRINTF(1) void complain(const char *format, ...);
PRINTF(2) _Noreturn void die(int status, const char *format, ...);
/* Has die() call @cleanup. Unlike a function given to atexit(), @cleanup may itself call die(). */
void at_die(void (*cleanup)(void));

#endif /* MUCTL_OUTPUT_H */
