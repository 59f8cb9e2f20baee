/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Parses numbers on the command line. A bad one exits with a message that calls it @what. */
#ifndef MUCTL_PARSE_H
#define MUCTL_PARSE_H

#include <stdint.h>

/* Takes decimal, or hexadecimal after 0x, which is how verbs programs print QP numbers. */
uint32_t parse_number(const char *what, const char *word, uint32_t min, uint32_t max);
/* Returns parts per million. A % may follow the number. */
uint32_t parse_percent(const char *what, const char *word);
/* Returns milliseconds, from 10 ms to one hour. */
uint32_t parse_seconds(const char *what, const char *word);

#endif /* MUCTL_PARSE_H */
