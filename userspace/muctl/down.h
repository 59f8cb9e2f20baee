/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Undoing what "muctl up" did. */
#ifndef MUCTL_DOWN_H
#define MUCTL_DOWN_H

#include "ledger.h"

/* Undoes all but the oldest @kept steps. One that others now rely on stays in the ledger. */
void down_undo(const struct ledger *ledger, size_t kept);

#endif /* MUCTL_DOWN_H */
