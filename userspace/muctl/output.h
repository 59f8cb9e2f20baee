/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Records of named values, as JSON or as text for a terminal. */
#ifndef MUCTL_OUTPUT_H
#define MUCTL_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>

#define EXIT_USAGE	2
#define COUNT(array)	(sizeof(array) / sizeof((array)[0]))

extern bool output_json;

/* In text, a list has a record on each line; a lone record has a value on each. */
void list_begin(void);
void list_end(void);
void record_begin(void);
void record_end(void);

void put_string(const char *key, const char *value);
void put_number(const char *key, uint64_t value);
void put_switch(const char *key, bool value);

#endif /* MUCTL_OUTPUT_H */
