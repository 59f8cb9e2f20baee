// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sends and receives control messages, within the deadline of the join. */
#include <sys/socket.h>
#include <unistd.h>

#include "ctrl.h"
#include "siphash.h"

/* The interval between attempts to reach a listener that does not exist yet. */
#define MU_RETRY_NS	(10 * MU_NS_PER_MS)

/* A keyed hash, which only a process with the group's name and key can compute. */
uint64_t mu_ctrl_hash(const struct mu_join_ctx *ctx, enum mu_hash_domain domain, uint64_t salt)
{
	struct {
		uint64_t words[2];
		char name[MUDV_GROUP_MAX_NAME + 1];
	} text = { .words = { domain, salt } };

	strncpy(text.name, ctx->attr.name, MUDV_GROUP_MAX_NAME);
	return mu_siphash(ctx->attr.key, &text, sizeof(text));
}

/* Waits until one of @fds is ready, and calls the program's progress function meanwhile. */
int mu_ctrl_poll(const struct mu_join_ctx *ctx, struct pollfd *fds, size_t count)
{
	uint64_t longest = ctx->wait.progress ? MU_NS_PER_MS : 500 * MU_NS_PER_MS, now;

	while ((now = mu_now_ns()) < ctx->deadline) {
		uint64_t left = ctx->deadline - now;
		struct timespec time = { .tv_nsec = (long)(left < longest ? left : longest) };
		int ready = ppoll(fds, count, &time, NULL);

		if (ready > 0)
			return 0;
		if (ready && errno != EINTR)
			return errno;
		mu_progress(&ctx->wait);
	}
	return ETIMEDOUT;
}

int mu_ctrl_pause(const struct mu_join_ctx *ctx)
{
	struct mu_join_ctx brief = *ctx;

	brief.deadline = mu_now_ns() + MU_RETRY_NS;
	if (brief.deadline > ctx->deadline)
		return mu_ctrl_poll(ctx, NULL, 0);
	mu_ctrl_poll(&brief, NULL, 0);
	return 0;
}

#define MU_MAX_ERRNO	4095

union mu_cmsg {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* Sends or receives one whole message. Ancillary data in @hdr travels with the first byte. */
static int mu_ctrl_transfer(const struct mu_join_ctx *ctx, struct pollfd socket,
			    struct mu_ctrl_msg *msg, struct msghdr *hdr)
{
	struct iovec rest = { msg, sizeof(*msg) };
	struct msghdr plain = {};
	int err = 0;

	while (rest.iov_len && !err) {
		ssize_t moved;

		hdr->msg_iov = &rest;
		hdr->msg_iovlen = 1;
		moved = socket.events == POLLIN ? recvmsg(socket.fd, hdr, MSG_CMSG_CLOEXEC) :
						  sendmsg(socket.fd, hdr, MSG_NOSIGNAL);
		hdr->msg_iov = NULL;
		if (moved > 0) {
			rest.iov_base = (char *)rest.iov_base + moved;
			rest.iov_len -= moved;
			hdr = &plain;
		} else if (!moved || errno == ECONNRESET) {
			err = EPIPE;
		} else {
			err = errno == EAGAIN ? mu_ctrl_poll(ctx, &socket, 1) : errno;
		}
	}
	return err;
}

/* Passes @fd along with the message, unless @fd is negative. */
int mu_ctrl_send(const struct mu_join_ctx *ctx, int socket, struct mu_ctrl_msg msg, int fd)
{
	union mu_cmsg control = { .room = {} };
	struct msghdr hdr = {};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		hdr.msg_control = &control;
		hdr.msg_controllen = sizeof(control);
	}
	return mu_ctrl_transfer(ctx, (struct pollfd){ socket, POLLOUT, 0 }, &msg, &hdr);
}

/*
 * Receives a message of @kind. If MU_CTRL_FAILURE arrives instead, returns the errno in it.
 * If @fd is not NULL, the message must carry a file descriptor.
 */
int mu_ctrl_recv(const struct mu_join_ctx *ctx, int socket, enum mu_ctrl_kind kind,
		 struct mu_ctrl_msg *msg, int *fd)
{
	union mu_cmsg control = { .room = {} };
	struct msghdr hdr = {};
	int err;

	if (fd) {
		hdr.msg_control = &control;
		hdr.msg_controllen = CMSG_LEN(sizeof(*fd));
	}
	err = mu_ctrl_transfer(ctx, (struct pollfd){ socket, POLLIN, 0 }, msg, &hdr);
	if (fd && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if (err)
		return err;

	if (msg->magic != MU_CTRL_MAGIC)
		return EPROTO;
	if (msg->kind == MU_CTRL_FAILURE && msg->err > 0 && msg->err <= MU_MAX_ERRNO)
		return msg->err;
	if (msg->kind != kind)
		return EPROTO;
	return fd && control.header.cmsg_type != SCM_RIGHTS ? EMFILE : 0;
}

/* Best effort: a peer that misses this message finds the socket closed. */
void mu_ctrl_send_failure(int socket, int err)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_FAILURE);

	msg.err = err;
	send(socket, &msg, sizeof(msg), MSG_NOSIGNAL);
}
