/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Users choose names, which may hold anything: all that muctl prints passes here. */
#ifndef MUCTL_TEXT_H
#define MUCTL_TEXT_H

#include <stdarg.h>
#include <stdio.h>

/* A longer line is cut. */
#define TEXT_LINE_SIZE	2048

/* Escapes all that a terminal would act on or hide. Returns the characters printed. */
int text_print(FILE *file, const char *string);
void text_print_json(FILE *file, const char *string);

/* Prints one line, escaped. */
void text_vline(FILE *file, const char *format, va_list args);

#endif /* MUCTL_TEXT_H */
