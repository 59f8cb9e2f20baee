/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How members find each other, and how they know a stranger. */
#ifndef MUDV_LISTENER_H
#define MUDV_LISTENER_H

#include "ctrl.h"

/* Those that return an int give 0 or an errno. */

/* Within a host. */
int mu_local_open(const struct mu_join_ctx *ctx, int *socket, bool *leads);
bool mu_local_is_ours(int socket);

/* Between the leaders. */
int mu_remote_listen(const struct mu_join_ctx *ctx, int *socket);
int mu_remote_connect(const struct mu_join_ctx *ctx, int *socket);
int mu_remote_challenge(const struct mu_join_ctx *ctx, int socket, uint64_t *nonce);
int mu_remote_verify(const struct mu_join_ctx *ctx, int socket, uint64_t nonce);

#endif /* MUDV_LISTENER_H */
