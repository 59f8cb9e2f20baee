// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/socket.h>
#include <unistd.h>

#include "ctrl.h"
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

#define MU_MAX_ERRNO	4095

union mu_control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* Moves a whole note. What is in @message besides goes with its first byte. */
static int mu_note_move(const struct mu_meeting *meeting, struct pollfd socket,
			struct mu_note *note, struct msghdr *message)
{
	struct iovec rest = { note, sizeof(*note) };
	struct msghdr plain = {};
	int err = 0;

	while (rest.iov_len && !err) {
		ssize_t moved;

		message->msg_iov = &rest;
		message->msg_iovlen = 1;
		moved = socket.events == POLLIN ? recvmsg(socket.fd, message, MSG_CMSG_CLOEXEC) :
						  sendmsg(socket.fd, message, MSG_NOSIGNAL);
		message->msg_iov = NULL;
		if (moved > 0) {
			rest.iov_base = (char *)rest.iov_base + moved;
			rest.iov_len -= moved;
			message = &plain;
		} else if (!moved || errno == ECONNRESET) {
			err = EPIPE;
		} else {
			err = errno == EAGAIN ? mu_meeting_poll(meeting, &socket, 1) : errno;
		}
	}
	return err;
}

/* @fd goes with it, unless that is negative. */
int mu_note_send(const struct mu_meeting *meeting, int socket, struct mu_note note, int fd)
{
	union mu_control control = { .room = {} };
	struct msghdr message = {};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return mu_note_move(meeting, (struct pollfd){ socket, POLLOUT, 0 }, &note, &message);
}

/* If it is the note of a failure, returns that. With @fd, a file must come too. */
int mu_note_receive(const struct mu_meeting *meeting, int socket, enum mu_note_kind kind,
		    struct mu_note *note, int *fd)
{
	union mu_control control = { .room = {} };
	struct msghdr message = {};
	int err;

	if (fd) {
		message.msg_control = &control;
		message.msg_controllen = CMSG_LEN(sizeof(*fd));
	}
	err = mu_note_move(meeting, (struct pollfd){ socket, POLLIN, 0 }, note, &message);
	if (fd && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if (err)
		return err;

	if (note->magic != MU_NOTE_MAGIC)
		return EPROTO;
	if (note->kind == MU_NOTE_FAILURE && note->err > 0 && note->err <= MU_MAX_ERRNO)
		return note->err;
	if (note->kind != kind)
		return EPROTO;
	return fd && control.header.cmsg_type != SCM_RIGHTS ? EMFILE : 0;
}

/* It does not wait: one who misses it finds the socket closed. */
void mu_note_send_failure(int socket, int err)
{
	struct mu_note note = mu_note(MU_NOTE_FAILURE);

	note.err = err;
	send(socket, &note, sizeof(note), MSG_NOSIGNAL);
}
