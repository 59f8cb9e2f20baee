// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parses the keys and values of injected faults. Like units.c, it neither prints nor exits. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "faults.h"

static const struct mu_quantity chance = {
	MU_PERCENTAGE, .bare = MU_PERCENT, .step = 1, .max = MU_CHANCE_CERTAIN,
	.range = "a percentage from 0 to 100, with up to 4 decimals",
};

static const struct mu_quantity delay = {
	MU_DURATION, .bare = 1, .step = 1, .max = MU_MAX_DELAY_US,
	.range = "a whole number of microseconds up to 10s, such as 250, 250us or 1.5ms",
};

const struct mu_fault_key mu_fault_keys[MU_FAULT_ATTR_MAX + 1] = {
	[MU_FAULT_ATTR_SEED] = { "seed", .max = UINT32_MAX },
	[MU_FAULT_ATTR_DROP] = { "drop", .quantity = &chance },
	[MU_FAULT_ATTR_RNR] = { "rnr", .quantity = &chance },
	[MU_FAULT_ATTR_ERROR] = { "error", .quantity = &chance },
	[MU_FAULT_ATTR_DELAY] = { "delay", .quantity = &delay },
	[MU_FAULT_ATTR_QPN] = { "qp", .min = 1, .max = MU_FAULT_MAX_QPN },
};

int mu_fault_find(const char *word)
{
	int attr;

	mu_for_each_fault(attr)
		if (!strcasecmp(word, mu_fault_keys[attr].name))
			return attr;
	return MU_FAULT_ATTR_UNSPEC;
}

/* @words are those after the key. */
static bool parse_value(const struct mu_fault_key *key, char *const *words, uint32_t *value,
			char *error, size_t size)
{
	const struct mu_quantity *quantity = key->quantity;

	if (!words[0]) {
		snprintf(error, size, "%s needs a value", key->name);
		return false;
	}
	if (quantity)
		return !mu_unit_is_detached(quantity->kind, key->name, words[0], words[1], error,
					    size) &&
		       mu_parse_quantity(quantity, key->name, words[0], value, error, size);
	if (mu_parse_number(words[0], key->min, key->max, value))
		return true;
	snprintf(error, size, "%s is a whole number from %u to %u, not \"%s\"", key->name, key->min,
		 key->max, words[0]);
	return false;
}

bool mu_faults_parse(char *const *words, uint32_t values[MU_FAULT_ATTR_MAX + 1], char *error,
		     size_t size)
{
	uint32_t given = 0;

	memset(values, 0, (MU_FAULT_ATTR_MAX + 1) * sizeof(*values));
	for (; *words; words += 2) {
		int attr = mu_fault_find(*words);

		if (!attr) {
			snprintf(error, size, "there is no fault \"%s\"; the keys are drop, rnr, error, delay, seed and qp",
				 *words);
			return false;
		}
		if (given & 1U << attr) {
			snprintf(error, size, "%s is given twice", mu_fault_keys[attr].name);
			return false;
		}
		if (!parse_value(&mu_fault_keys[attr], words + 1, &values[attr], error, size))
			return false;
		given |= 1U << attr;
	}

	/* Alone, seed or qp would clear the faults that are set, which would surprise. */
	if (given & ~(1U << MU_FAULT_ATTR_SEED | 1U << MU_FAULT_ATTR_QPN))
		return true;
	snprintf(error, size, "%s drop, rnr, error or delay",
		 given ? "seed and qp go with" : "a fault needs");
	return false;
}
