// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parses quantities exactly, without floating point, whose syntax would depend on the locale. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "units.h"

#define DIGITS		"0123456789"
/* A number of this many digits fits 64 bits. */
#define MAX_DIGITS	19

static const struct {
	enum mu_quantity_kind kind;
	uint32_t scale;
	const char *names[5];
} units[] = {
	{ MU_PERCENTAGE, MU_PERCENT, { "%" } },
	{ MU_DURATION, 1, { "us", "µs", "usec" } },
	{ MU_DURATION, MU_MILLISECOND, { "ms", "msec" } },
	{ MU_DURATION, MU_SECOND, { "s", "sec", "second", "seconds" } },
	{ MU_DURATION, 60 * MU_SECOND, { "m", "min" } },
	{ MU_DURATION, 3600U * MU_SECOND, { "h" } },
	{ MU_SIZE, 1, { "B" } },
	{ MU_SIZE, 1U << 10, { "K", "KB", "KiB" } },
	{ MU_SIZE, 1U << 20, { "M", "MB", "MiB" } },
	{ MU_SIZE, 1U << 30, { "G", "GB", "GiB" } },
};

static const char *const unit_lists[] = {
	[MU_PERCENTAGE] = "%",
	[MU_DURATION] = "us, ms, s, min or h",
	[MU_SIZE] = "K, M or G",
};

/* Returns the base units in the unit @name, or 0 if there is no such unit. */
static uint32_t find_unit(enum mu_quantity_kind kind, const char *name)
{
	for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++)
		for (const char *const *known = units[i].names; *known; known++)
			if (units[i].kind == kind && !strcasecmp(name, *known))
				return units[i].scale;
	return 0;
}

bool mu_parse_number(const char *word, uint32_t min, uint32_t max, uint32_t *value)
{
	char *end;
	unsigned long long number = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);

	if (!strspn(word, DIGITS) || *end || number < min || number > max)
		return false;
	*value = (uint32_t)number;
	return true;
}

/* The number is digits / divisor. */
struct decimal {
	uint64_t digits, divisor;
};

/* Returns what follows the number at the start of @word, or NULL if there is no number. */
static const char *parse_decimal(const char *word, struct decimal *number)
{
	bool has_point = false;
	uint32_t whole;
	int count = 0;

	*number = (struct decimal){ .divisor = 1 };
	if (mu_parse_number(word, 0, UINT32_MAX, &whole)) {
		number->digits = whole;
		return word + strlen(word);
	}
	for (; (*word >= '0' && *word <= '9') || (*word == '.' && !has_point); word++) {
		if (*word == '.') {
			has_point = true;
			continue;
		}
		if (++count > MAX_DIGITS)
			return NULL;
		number->digits = number->digits * 10 + (*word - '0');
		number->divisor *= has_point ? 10 : 1;
	}
	return count ? word : NULL;
}

/* Counts the steps in @number times @scale. Fails unless they are whole, and are in range. */
static bool count_steps(const struct mu_quantity *quantity, struct decimal number, uint32_t scale,
			uint32_t *value)
{
	uint64_t product, divisor, steps;

	if (__builtin_mul_overflow(number.digits, scale, &product) ||
	    __builtin_mul_overflow(number.divisor, quantity->step, &divisor) || product % divisor)
		return false;
	steps = product / divisor;
	if (steps < quantity->min || steps > quantity->max)
		return false;
	*value = (uint32_t)steps;
	return true;
}

bool mu_unit_is_detached(enum mu_quantity_kind kind, const char *name, const char *word,
			 const char *next, char *error, size_t size)
{
	struct decimal number;
	const char *rest = parse_decimal(word, &number);

	if (!next || !rest || *rest || !find_unit(kind, next))
		return false;
	snprintf(error, size, "%s has a space before its unit; write %s%s", name, word, next);
	return true;
}

bool mu_parse_quantity(const struct mu_quantity *quantity, const char *name, const char *word,
		       uint32_t *value, char *error, size_t size)
{
	struct decimal number;
	const char *unit = parse_decimal(word, &number);
	uint32_t scale = !unit ? 0 : *unit ? find_unit(quantity->kind, unit) : quantity->bare;

	if (scale && count_steps(quantity, number, scale, value))
		return true;

	if (!unit || !*unit || scale || *unit == '.')
		snprintf(error, size, "%s is %s, not \"%s\"", name, quantity->range, word);
	else if (*unit == ',')
		snprintf(error, size, "%s has a comma in \"%s\"; write decimals after a point",
			 name, word);
	else if (*unit == ' ')
		snprintf(error, size, "%s has a space in \"%s\"; write the number and unit together",
			 name, word);
	else
		snprintf(error, size, "%s has the unknown unit \"%s\"; use %s", name, unit,
			 unit_lists[quantity->kind]);
	return false;
}
