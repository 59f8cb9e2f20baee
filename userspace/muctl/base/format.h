/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Formats quantities with their units. Each string is valid until the end of the enclosing block. */
#ifndef MUCTL_FORMAT_H
#define MUCTL_FORMAT_H

#include <stdint.h>

#define FORMAT_SIZE	32

/* These round to three digits, as in "57.5 MiB", "509 us" and "12.3k". */
#define BYTES_TEXT(bytes)	format_bytes((double)(bytes), (char[FORMAT_SIZE]){})
#define TIME_TEXT(ns)		format_time((double)(ns), (char[FORMAT_SIZE]){})
#define COUNT_TEXT(count)	format_count(count, (char[FORMAT_SIZE]){})

/* These are exact, and are words that the command line takes, as in "16KiB" and "1.5ms". */
#define SIZE_WORD(bytes)	format_size_word(bytes, (char[FORMAT_SIZE]){})
#define DURATION_WORD(us)	format_duration_word(us, (char[FORMAT_SIZE]){})

const char *format_bytes(double bytes, char text[FORMAT_SIZE]);
const char *format_time(double ns, char text[FORMAT_SIZE]);
const char *format_count(double count, char text[FORMAT_SIZE]);
const char *format_size_word(uint32_t bytes, char text[FORMAT_SIZE]);
const char *format_duration_word(uint64_t us, char text[FORMAT_SIZE]);

#endif /* MUCTL_FORMAT_H */
