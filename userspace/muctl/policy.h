/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The setting "policy", such as 16384:quickest,striping. */
#ifndef MUCTL_POLICY_H
#define MUCTL_POLICY_H

#include "system/request.h"

struct policy {
	size_t count;
	struct {
		uint32_t size;
		uint8_t kind;
	} rules[MU_MAX_RULES];
};

/* Wrong words end the program. */
void policy_parse(struct policy *policy, const char *words);
void policy_put(struct nl_msg *request, const struct policy *policy);
void policy_print(struct nlmsghdr *header);

#endif /* MUCTL_POLICY_H */
