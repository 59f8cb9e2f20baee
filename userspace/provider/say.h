/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The provider's sentences on standard error, and the names that they use. */
#ifndef MU_SAY_H
#define MU_SAY_H

#include <inttypes.h>

#include "provider.h"

#define MU_ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define MU_PRINTF(nth)		__attribute__((format(printf, nth, (nth) + 1)))

/* The opcode that stands for a receive. */
#define MU_OP_RECV 0xff

MU_PRINTF(3) void mu_say_failure(struct ibv_context *context, uint32_t qpn, const char *format, ...);
MU_PRINTF(3) void mu_say_refusal(struct ibv_context *context, uint32_t qpn, const char *format, ...);

const char *mu_opcode_name(uint32_t opcode);
const char *mu_state_name(uint32_t state);
const char *mu_cure(uint32_t reason);
bool mu_is_probing_library(const void *pc);

#endif /* MU_SAY_H */
