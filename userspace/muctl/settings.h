/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Prints a device's settings, for "muctl show". */
#ifndef MUCTL_SETTINGS_H
#define MUCTL_SETTINGS_H

#include "system/request.h"

void settings_print(struct nlattr **attrs, struct nlmsghdr *header);

#endif /* MUCTL_SETTINGS_H */
