/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Parses numbers, percentages, durations and sizes as people type them. The provider uses
 * these functions too, so they neither print nor exit.
 */
#ifndef MU_COMMON_UNITS_H
#define MU_COMMON_UNITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each kind of quantity has a base unit: a part per million, a microsecond or a byte. */
enum mu_quantity_kind { MU_PERCENTAGE, MU_DURATION, MU_SIZE };

#define MU_PERCENT	10000
#define MU_MILLISECOND	1000
#define MU_SECOND	1000000

struct mu_quantity {
	enum mu_quantity_kind kind;
	uint32_t bare;		/* the base units in a number with no unit; 0 refuses one */
	uint32_t step;		/* the base units in a step, in which the result is counted */
	uint32_t min, max;	/* in steps */
	const char *range;	/* for messages, which read "NAME is RANGE, not ..." */
};

/* Takes decimal, or hexadecimal after 0x, which is how verbs programs print QP numbers. */
bool mu_parse_number(const char *word, uint32_t min, uint32_t max, uint32_t *value);

/*
 * Parses a word such as 1.5ms, 64KiB or 10%, whose unit may be in any case. On failure,
 * @error has a sentence that calls the quantity @name.
 */
bool mu_parse_quantity(const struct mu_quantity *quantity, const char *name, const char *word,
		       uint32_t *value, char *error, size_t size);

/*
 * Catches the mistake of "1.5 ms", where a space has made the unit a word of its own. @next
 * follows @word, or is NULL. If the result is true, @error has a sentence.
 */
bool mu_unit_is_detached(enum mu_quantity_kind kind, const char *name, const char *word,
			 const char *next, char *error, size_t size);

#endif /* MU_COMMON_UNITS_H */
