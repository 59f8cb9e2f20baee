// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parses whole numbers, percentages and times, without floating point. */
#include <ctype.h>
#include <string.h>

#include "base/output.h"
#include "base/parse.h"

uint32_t parse_number(const char *what, const char *word, uint32_t min, uint32_t max)
{
	char *end;
	unsigned long long value = strtoull(word, &end, strncmp(word, "0x", 2) ? 10 : 16);

	if (!isdigit((unsigned char)*word) || *end || value < min || value > max)
		die(EXIT_USAGE, "%s is a whole number from %u to %u, not \"%s\"", what, min, max,
		    word);
	return value;
}

/* Returns the number times 10^@decimals, or UINT64_MAX if it is malformed. @unit may follow. */
static uint64_t fixed_point(const char *word, int decimals, const char *unit)
{
	const char *point = NULL;
	uint64_t value = 0;
	int digits = 0;

	for (; *word && strcmp(word, unit) != 0; word++) {
		if (*word == '.' && !point) {
			point = word;
			continue;
		}
		if (!isdigit((unsigned char)*word) || ++digits > 12 || (point && --decimals < 0))
			return UINT64_MAX;
		value = value * 10 + (*word - '0');
	}
	while (decimals--)
		value *= 10;
	return digits ? value : UINT64_MAX;
}

uint32_t parse_percent(const char *what, const char *word)
{
	uint64_t value = fixed_point(word, 4, "%");

	if (value > 1000000)
		die(EXIT_USAGE, "%s is a percentage from 0 to 100, with up to 4 decimals, not \"%s\"",
		    what, word);
	return value;
}

uint32_t parse_seconds(const char *what, const char *word)
{
	uint64_t value = fixed_point(word, 3, "s");

	if (value < 10 || value > 3600000)
		die(EXIT_USAGE, "%s is from 0.01 to 3600 seconds, with up to 3 decimals, not \"%s\"",
		    what, word);
	return value;
}
