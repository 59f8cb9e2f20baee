/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Parses numbers on the command line. A bad one exits with a message that calls it @what. */
#ifndef MUCTL_PARSE_H
#define MUCTL_PARSE_H

#include "units.h"

uint32_t parse_number(const char *what, const char *word, uint32_t min, uint32_t max);
uint32_t parse_quantity(const char *what, const char *word, const struct mu_quantity *quantity);
/* Exits if @next, the word after @word, is its unit. @next may be NULL. */
void refuse_detached_unit(const char *what, const char *word, const char *next,
			  enum mu_quantity_kind kind);
/* Returns milliseconds, from 10 ms to one hour. A number with no unit is in seconds. */
uint32_t parse_seconds(const char *what, const char *word);

#endif /* MUCTL_PARSE_H */
