/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Chooses the device that a command is for, since DEV may be left out if there is only one. */
#ifndef MUCTL_CHOICE_H
#define MUCTL_CHOICE_H

#include <stdbool.h>

/* Returns @name, or if that is NULL the name of the only device. Exits unless there is one. */
const char *choose_device(const char *name);
/*
 * For a command of the form "[DEV] KEY...". Returns DEV and advances *@words past it, or
 * returns NULL if it was left out.
 */
const char *take_device(char ***words, bool (*is_key)(const char *word));

#endif /* MUCTL_CHOICE_H */
