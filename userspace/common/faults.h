/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The words that describe injected faults, such as "drop 0.5 delay 1ms". */
#ifndef MU_COMMON_FAULTS_H
#define MU_COMMON_FAULTS_H

#include <rdma/mu-netlink.h>

#include "units.h"

#define MU_FAULT_MAX_QPN	0xffffff

#define mu_for_each_fault(attr) \
	for ((attr) = MU_FAULT_ATTR_SEED; (attr) <= MU_FAULT_ATTR_QPN; (attr)++)

struct mu_fault_key {
	const char *name;
	const struct mu_quantity *quantity;	/* NULL for a whole number from min to max */
	uint32_t min, max;
};

/* The index is an MU_FAULT_ATTR_*. */
extern const struct mu_fault_key mu_fault_keys[MU_FAULT_ATTR_MAX + 1];

/* Returns the MU_FAULT_ATTR_* of the key @word, or MU_FAULT_ATTR_UNSPEC. */
int mu_fault_find(const char *word);

/*
 * Parses the NULL-terminated @words into @values, whose index is an MU_FAULT_ATTR_*. A key
 * that is not given gets 0. On failure, @error has a sentence that quotes the bad word as it is.
 */
bool mu_faults_parse(char *const *words, uint32_t values[MU_FAULT_ATTR_MAX + 1], char *error,
		     size_t size);

#endif /* MU_COMMON_FAULTS_H */
