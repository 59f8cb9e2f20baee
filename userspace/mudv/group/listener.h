/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Opens the sockets over which a group forms, and authenticates their peers. */
#ifndef MUDV_LISTENER_H
#define MUDV_LISTENER_H

#include "ctrl.h"

/* The functions that return an int return 0 or an errno. */

/* Within a host: a Unix socket from each member to the leader. */
int mu_local_open(const struct mu_join_ctx *ctx, int *socket, bool *leads);
bool mu_local_is_ours(int socket);

/* Between hosts: a TCP connection from each leader to the root. */
int mu_remote_listen(const struct mu_join_ctx *ctx, int *socket);
int mu_remote_connect(const struct mu_join_ctx *ctx, int *socket);
int mu_remote_challenge(const struct mu_join_ctx *ctx, int socket, uint64_t *nonce);
int mu_remote_verify(const struct mu_join_ctx *ctx, int socket, uint64_t nonce);

#endif /* MUDV_LISTENER_H */
