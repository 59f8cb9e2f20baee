// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns the failures of the shared parsers into usage errors. */
#include "base/output.h"
#include "base/parse.h"

uint32_t parse_number(const char *what, const char *word, uint32_t min, uint32_t max)
{
	uint32_t value;

	if (!mu_parse_number(word, min, max, &value))
		die(EXIT_USAGE, "%s is a whole number from %u to %u, not \"%s\"", what, min, max,
		    word);
	return value;
}

uint32_t parse_quantity(const char *what, const char *word, const struct mu_quantity *quantity)
{
	char error[TEXT_LINE_SIZE];
	uint32_t value;

	if (!mu_parse_quantity(quantity, what, word, &value, error, sizeof(error)))
		die(EXIT_USAGE, "%s", error);
	return value;
}

void refuse_detached_unit(const char *what, const char *word, const char *next,
			  enum mu_quantity_kind kind)
{
	char error[TEXT_LINE_SIZE];

	if (mu_unit_is_detached(kind, what, word, next, error, sizeof(error)))
		die(EXIT_USAGE, "%s", error);
}

uint32_t parse_seconds(const char *what, const char *word)
{
	static const struct mu_quantity seconds = {
		MU_DURATION, .bare = MU_SECOND, .step = MU_MILLISECOND, .min = 10, .max = 3600000,
		.range = "from 10ms to 1h in whole milliseconds, such as 500ms, or 2 for seconds",
	};

	return parse_quantity(what, word, &seconds);
}
