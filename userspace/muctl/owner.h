/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The owner of a QP or an error: the process that created the QP. */
#ifndef MUCTL_OWNER_H
#define MUCTL_OWNER_H

#include "system/request.h"

/* Room for a command, a PID and their brackets. */
#define OWNER_LABEL_SIZE	48

struct owner {
	int64_t pid;	/* negative for the kernel, or outside our PID namespace */
	int64_t uid;	/* negative for the kernel */
	char command[16];
};

/* A NULL @attr means that the kernel is the owner. */
void owner_parse(struct owner *owner, struct nlattr *attr);
/* Two owners compare equal if they are the same process. */
int owner_compare(const struct owner *a, const struct owner *b);
const char *owner_label(const struct owner *owner, char label[OWNER_LABEL_SIZE]);
/* Adds the owner's members to a JSON record. */
void owner_put(const struct owner *owner);

#endif /* MUCTL_OWNER_H */
