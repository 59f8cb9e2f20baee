/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The "rail" commands. Each takes its words, up to a NULL. */
#ifndef MUCTL_RAILS_H
#define MUCTL_RAILS_H

void rail_add(char **args);
void rail_del(char **args);
void rail_show(char **args);

#endif /* MUCTL_RAILS_H */
