/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The environment variables with which a process tunes, checks, traces and disturbs itself. */
#ifndef MU_SETTINGS_H
#define MU_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <rdma/mu-abi.h>

enum mu_check_mode { MU_CHECK_OFF, MU_CHECK_ON, MU_CHECK_ABORT };

enum mu_helper_mode { MU_HELPERS_DEFAULT, MU_HELPERS_OFF, MU_HELPERS_ON };

enum mu_mailbox_mode { MU_MAILBOXES_ON, MU_MAILBOXES_OFF, MU_MAILBOXES_ALWAYS };

/* How much the provider explains on standard error. */
enum mu_verbosity { MU_SAY_NOTHING, MU_SAY_FIRST, MU_SAY_ALL };

struct mu_settings {
	enum mu_check_mode check;
	const char *ignore;	/* the kinds of report to leave out; valid only while opening */
	const char *trace;	/* a file's name, or NULL; likewise */
	uint32_t seed;
	bool infiniband;
	enum mu_helper_mode helpers;
	enum mu_mailbox_mode mailbox;
	struct mu_faults faults;
};

int mu_settings_read(struct mu_settings *settings);
enum mu_verbosity mu_verbosity(void);

#endif /* MU_SETTINGS_H */
