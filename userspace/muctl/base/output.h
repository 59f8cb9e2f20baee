/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Records of named values, as JSON or as text for a terminal. */
#ifndef MUCTL_OUTPUT_H
#define MUCTL_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/util.h"

#define EXIT_USAGE	2

extern bool output_json;

/* In text, a list has a record on each line; a lone record has a value on each. */
void list_begin(void);
void list_end(void);
void record_begin(void);
void record_end(void);

void put_string(const char *key, const char *value);
void put_number(const char *key, uint64_t value);
void put_switch(const char *key, bool value);

/* These are for JSON alone, where a NULL string and a negative number give null. */
void put_optional(const char *key, int64_t value);
void put_real(const char *key, double value, int decimals);
/* Begins a list within a record. */
void put_list(const char *key);

/* A line for people, which JSON leaves out. */
PRINTF(1) void output_note(const char *format, ...);
/* Ends the program if what was printed could not be written. */
void output_flush(void);

PRINTF(1) void complain(const char *format, ...);
PRINTF(2) _Noreturn void die(int status, const char *format, ...);
/* Unlike a function given to atexit(), @cleanup may itself die. */
void at_die(void (*cleanup)(void));

#endif /* MUCTL_OUTPUT_H */
