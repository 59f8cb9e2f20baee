/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A copy of a device's error log, for "muctl errors". */
#ifndef MUCTL_LOG_H
#define MUCTL_LOG_H

#include "owner.h"
#include "reasons.h"

#define NS_PER_SECOND	1000000000

struct error {
	uint64_t time, times;
	struct owner owner;
	int64_t qpn;		/* negative if the packet reached no QP */
	int64_t status;		/* negative if no CQE reported the error */
	bool has_wr_id;
	uint64_t wr_id;
	enum mu_reason reason;
	char name[64];		/* of the reason, which may be of a later release */
	char text[1024];

	/* errors_condense() sets these. */
	bool routine;
	struct error *target, *sender;	/* the other end's record of the same fault */

	/* These pace --follow. */
	bool printed;
	uint64_t due;		/* the round from which it may be printed, or in which it was */
};

struct errors {
	struct error *items;
	size_t count;
};

/* The oldest record comes first. The caller frees the items. */
struct errors errors_read(const char *device);
/* Marks the routine records, and links the two records of each fault that both ends logged. */
void errors_condense(struct errors *errors, const char *device);

/* Prints one record as JSON. */
void error_put(const struct error *error, const char *device);
/* Prints as text one record of @errors, whose other records set the widths of the columns. */
void error_print(const struct error *error, const struct errors *errors);

#endif /* MUCTL_LOG_H */
