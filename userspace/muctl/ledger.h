/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What "muctl up" has done and "muctl down" has yet to undo. */
#ifndef MUCTL_LEDGER_H
#define MUCTL_LEDGER_H

#include <stddef.h>

enum step_kind {
	STEP_MODULE,	/* loaded; all namespaces share this step */
	STEP_DUMMY,	/* made */
	STEP_LINK_UP,	/* a netdev, brought up */
	STEP_DEVICE,	/* added */
	STEP_KINDS
};

/* It names no names, which another may take later. Indices are not used again. */
struct step {
	enum step_kind kind;
	unsigned int index;	/* of the netdev or device */
	int family;		/* which load of the module: see request_family() */
};

/* The oldest step comes first. */
struct ledger {
	struct step *items;
	size_t count;
};

/* Reads this network namespace's, and keeps other muctls waiting until the program ends. */
const struct ledger *ledger_open(void);
/* Both write it at once, in case the program is killed. */
void ledger_add(enum step_kind kind, unsigned int index);
void ledger_remove(size_t position);

#endif /* MUCTL_LEDGER_H */
