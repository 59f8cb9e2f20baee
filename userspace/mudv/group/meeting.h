/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a member goes by while its group forms: the name, the key and the deadline. */
#ifndef MUDV_MEETING_H
#define MUDV_MEETING_H

#include <poll.h>

#include "patience.h"
#include "port.h"

/* One call of mudv_group_join(). */
struct mu_meeting {
	struct mudv_group_attr attr;
	struct mu_patience patience;
	uint64_t deadline;
	union mu_address address;	/* of the host that calls the roll, if attr has one */
};

enum mu_purpose {
	MU_FOR_SOCKET,
	MU_FOR_PORT,
	MU_FOR_CALLER,
	MU_FOR_ANSWERER,
};

uint64_t mu_meeting_hash(const struct mu_meeting *meeting, enum mu_purpose purpose, uint64_t salt);

/* These return 0 or an errno; ETIMEDOUT at the deadline. */
int mu_meeting_poll(const struct mu_meeting *meeting, struct pollfd *fds, size_t count);
int mu_meeting_pause(const struct mu_meeting *meeting);

#endif /* MUDV_MEETING_H */
