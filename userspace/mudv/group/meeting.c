// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "meeting.h"
#include "siphash.h"

/* Between two tries to reach someone who is not there yet. */
#define MU_PAUSE_NS	(10 * MU_NS_PER_MS)

/* Only one who has the group's name and key can work this out. */
uint64_t mu_meeting_hash(const struct mu_meeting *meeting, enum mu_purpose purpose, uint64_t salt)
{
	struct {
		uint64_t words[2];
		char name[MUDV_GROUP_MAX_NAME + 1];
	} text = { .words = { purpose, salt } };

	strncpy(text.name, meeting->attr.name, MUDV_GROUP_MAX_NAME);
	return mu_siphash(meeting->attr.key, &text, sizeof(text));
}

/* Waits until one of @fds is ready. */
int mu_meeting_poll(const struct mu_meeting *meeting, struct pollfd *fds, size_t count)
{
	uint64_t longest = meeting->patience.progress ? MU_NS_PER_MS : 500 * MU_NS_PER_MS, now;

	while ((now = mu_now()) < meeting->deadline) {
		uint64_t left = meeting->deadline - now;
		struct timespec time = { .tv_nsec = (long)(left < longest ? left : longest) };
		int ready = ppoll(fds, count, &time, NULL);

		if (ready > 0)
			return 0;
		if (ready && errno != EINTR)
			return errno;
		mu_progress(&meeting->patience);
	}
	return ETIMEDOUT;
}

int mu_meeting_pause(const struct mu_meeting *meeting)
{
	struct mu_meeting brief = *meeting;

	brief.deadline = mu_now() + MU_PAUSE_NS;
	if (brief.deadline > meeting->deadline)
		return mu_meeting_poll(meeting, NULL, 0);
	mu_meeting_poll(&brief, NULL, 0);
	return 0;
}
