/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The process that made a QP. */
#ifndef MUCTL_OWNER_H
#define MUCTL_OWNER_H

#include "system/request.h"

/* Room for a command, a PID and their brackets. */
#define OWNER_LABEL_SIZE	48

struct owner {
	int64_t pid;	/* negative if it is outside our PID namespace, or the kernel */
	int64_t uid;	/* negative for the kernel */
	char command[16];
};

/* With no @attr, it is the kernel. */
void owner_parse(struct owner *owner, struct nlattr *attr);
/* Two of one process are equal. */
int owner_compare(const struct owner *a, const struct owner *b);
const char *owner_label(const struct owner *owner, char label[OWNER_LABEL_SIZE]);
/* In JSON. */
void owner_put(const struct owner *owner);

#endif /* MUCTL_OWNER_H */
