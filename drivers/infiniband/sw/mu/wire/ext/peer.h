/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The peers of all devices. */
#ifndef MU_WIRE_EXT_PEER_H
#define MU_WIRE_EXT_PEER_H

#include "wire/ext/path.h"

struct mu_peer *mu_peer_get(struct mu_dev *dev, const struct mu_av *av);
void mu_peer_put(struct mu_peer *peer);

int mu_peers_create(struct mu_dev *dev);
void mu_peers_destroy(struct mu_dev *dev);
void mu_peers_update(struct mu_dev *dev);
int mu_peers_walk(struct mu_dev *dev, unsigned long *cursor,
		  int (*visit)(const struct mu_peer *peer, void *arg), void *arg);

/* Under the guard. */
struct mu_peer *mu_peer_by_token(__be64 token);
struct mu_peer *mu_peer_by_gid(const struct mu_gid *own, const struct in6_addr *gid);

#endif /* MU_WIRE_EXT_PEER_H */
