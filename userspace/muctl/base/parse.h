/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Numbers on the command line. A wrong one ends the program, and is called @what. */
#ifndef MUCTL_PARSE_H
#define MUCTL_PARSE_H

#include <stdint.h>

/* In decimal, or in hexadecimal after 0x, as verbs programs print QP numbers. */
uint32_t parse_number(const char *what, const char *word, uint32_t min, uint32_t max);
/* Returns parts in a million. The sign % may follow. */
uint32_t parse_percent(const char *what, const char *word);
/* Returns milliseconds: from 10 to an hour's. */
uint32_t parse_seconds(const char *what, const char *word);

#endif /* MUCTL_PARSE_H */
