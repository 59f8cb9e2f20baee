/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How members find each other, and how they know a stranger. */
#ifndef MUDV_DOOR_H
#define MUDV_DOOR_H

#include "note.h"

/* Those that return an int give 0 or an errno. */

/* local.c: within a host. */
int mu_local_meet(const struct mu_meeting *meeting, int *socket, bool *leads);
bool mu_local_is_ours(int socket);

/* remote.c: between the leaders. */
int mu_remote_listen(const struct mu_meeting *meeting, int *socket);
int mu_remote_call(const struct mu_meeting *meeting, int *socket);
int mu_remote_challenge(const struct mu_meeting *meeting, int socket, uint64_t *nonce);
int mu_remote_verify(const struct mu_meeting *meeting, int socket, uint64_t nonce);

#endif /* MUDV_DOOR_H */
