/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's settings, between words and netlink. */
#ifndef MUCTL_SETTINGS_H
#define MUCTL_SETTINGS_H

#include "netlink.h"

void settings_print(struct nlattr **attrs, struct nlmsghdr *header);
/* @words are keys and values in turn, up to a NULL. All are set, or none. */
void settings_change(const char *device, char **words);

#endif /* MUCTL_SETTINGS_H */
