/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ledger: the steps that "muctl up" has taken and "muctl down" has yet to undo. */
#ifndef MUCTL_LEDGER_H
#define MUCTL_LEDGER_H

#include <stddef.h>

enum step_kind {
	STEP_MODULE,	/* loaded the module; shared by all namespaces */
	STEP_DUMMY,	/* created a dummy netdev */
	STEP_LINK_UP,	/* brought a netdev up */
	STEP_DEVICE,	/* added a device */
	STEP_KINDS
};

/* A step holds an index, because a name can pass to another device and an index is not reused. */
struct step {
	enum step_kind kind;
	unsigned int index;	/* of the netdev or device */
	int family;		/* identifies the load of the module: see request_family() */
};

/* The oldest step comes first. */
struct ledger {
	struct step *items;
	size_t count;
};

/* Reads this network namespace's ledger, and locks out other muctls until the program exits. */
const struct ledger *ledger_open(void);
/* Both write the ledger out at once, in case the program is killed. */
void ledger_add(enum step_kind kind, unsigned int index);
void ledger_remove(size_t position);

#endif /* MUCTL_LEDGER_H */
