// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The members of a host meet at an abstract socket, which belongs to their network
 * namespace and goes with its process. The first to bind it leads.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#include "door.h"

bool mu_local_is_ours(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

/* Returns EAGAIN if the leader does not listen yet, or does no more. */
static int mu_local_try(const struct mu_meeting *meeting, int socket, bool *leads)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1;

	size += snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			 "mudv/%u/%016" PRIx64 "%016" PRIx64, geteuid(),
			 mu_meeting_hash(meeting, MU_FOR_SOCKET, 0),
			 mu_meeting_hash(meeting, MU_FOR_SOCKET, 1));

	*leads = !bind(socket, (struct sockaddr *)&address, size);
	if (*leads)
		return listen(socket, SOMAXCONN) ? errno : 0;
	if (errno != EADDRINUSE)
		return errno;

	if (connect(socket, (struct sockaddr *)&address, size))
		return errno == ECONNREFUSED ? EAGAIN : errno;
	return mu_local_is_ours(socket) ? 0 : EACCES;
}

/* Gives a socket that listens if the member @leads, or else one to its leader. */
int mu_local_meet(const struct mu_meeting *meeting, int *fd, bool *leads)
{
	int err;

	do {
		*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (*fd < 0)
			return errno;
		err = mu_local_try(meeting, *fd, leads);
		if (!err)
			break;
		close(*fd);
		if (err == EAGAIN)
			err = mu_meeting_pause(meeting);
	} while (!err);
	return err;
}
