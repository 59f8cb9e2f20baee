/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Escapes text for a terminal or for JSON. Users choose the names of processes and devices,
 * which may contain any bytes, so muctl prints all names through these functions.
 */
#ifndef MUCTL_TEXT_H
#define MUCTL_TEXT_H

#include <stdarg.h>
#include <stdio.h>

/* A longer line is truncated. */
#define TEXT_LINE_SIZE	2048

/* Escapes whatever a terminal would act on or hide. Returns the number of characters printed. */
int text_print(FILE *file, const char *string);
/* Returns the number of characters that text_print() would print. */
int text_width(const char *string);
void text_print_json(FILE *file, const char *string);

/* Prints one line, escaped. */
void text_vline(FILE *file, const char *format, va_list args);

#endif /* MUCTL_TEXT_H */
