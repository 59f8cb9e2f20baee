/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What members say to each other over sockets, while their group forms. */
#ifndef MUDV_CTRL_H
#define MUDV_CTRL_H

#include <poll.h>

#include "links.h"
#include "wait_params.h"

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

/* In the host's byte order, as all else is. It changes with the protocol or the segment. */
#define MU_NOTE_MAGIC 0x4d554701

enum mu_note_kind {
	MU_NOTE_FAILURE,
	MU_NOTE_PROOF,
	MU_NOTE_MEMBER,
	MU_NOTE_PLACE,
	MU_NOTE_CONTACT,
	MU_NOTE_READY,
};

struct mu_note {
	uint32_t magic;
	uint32_t kind;
	union {
		/* First, so that an initialiser clears all. */
		struct mu_contact contact;
		int32_t err;
		struct {
			uint64_t nonce;
			uint64_t hash;
		} proof;
		struct {
			uint32_t rank;
			uint32_t size;
		} member;
		/* Of a leader among the hosts, or of a member on its own. */
		struct {
			uint32_t number;
			uint32_t count;
			uint32_t hosts;
		} place;
	};
};

static inline struct mu_note mu_note(enum mu_note_kind kind)
{
	return (struct mu_note){ .magic = MU_NOTE_MAGIC, .kind = kind };
}

/* These return 0 or an errno; EPIPE if the other end has closed. Sockets do not block. */
int mu_note_send(const struct mu_meeting *meeting, int socket, struct mu_note note, int fd);
int mu_note_receive(const struct mu_meeting *meeting, int socket, enum mu_note_kind kind,
		    struct mu_note *note, int *fd);

void mu_note_send_failure(int socket, int err);

#endif /* MUDV_CTRL_H */
