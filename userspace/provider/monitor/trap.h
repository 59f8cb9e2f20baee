/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Traps for a program that uses data before it has come. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_TRAP_H
#define MU_MONITOR_TRAP_H

#include "report.h"

bool mu_trap_set(const struct mu_request *req, enum mu_bug bug, char *start, size_t length);
void mu_trap_clear(const struct mu_request *req);
void mu_traps_clear_injected(void);
void mu_traps_end(void);
void mu_traps_clear_range(const char *start, size_t length);
bool mu_traps_cover(const char *start, size_t length);
bool mu_is_readable(const void *address);

#endif /* MU_MONITOR_TRAP_H */
