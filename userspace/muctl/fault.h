/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Prints a device's injected faults, for "muctl show". */
#ifndef MUCTL_FAULT_H
#define MUCTL_FAULT_H

#include "system/request.h"

/* Adds the members "fault" and "flap" to a record, each only while it is in force. */
void fault_put_active(struct nlattr **attrs);

#endif /* MUCTL_FAULT_H */
