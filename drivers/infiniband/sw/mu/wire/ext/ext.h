/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The extended wire's control interface. Only netlink/rails.c may include its other headers. */
#ifndef MU_WIRE_EXT_EXT_H
#define MU_WIRE_EXT_EXT_H

#include <rdma/mu-netlink.h>

#include "wire/conn.h"

/* The first rule whose @size is at least a request's length gives that request's @policy. */
struct mu_rule {
	u32 size;
	enum mu_policy policy;
};

#ifdef CONFIG_RDMA_MU_EXTENDED
int mu_ext_init(void);
void mu_ext_exit(void);
int mu_ext_dev_init(struct mu_dev *dev);
void mu_ext_dev_cleanup(struct mu_dev *dev);
int mu_ext_attach(struct mu_conn *conn, const struct mu_av *av);
void mu_peers_update(struct mu_dev *dev);
void mu_peers_prune(struct mu_dev *dev);
bool mu_rails_notify(const struct net_device *ndev, unsigned long event);
bool mu_rails_are_up(struct mu_dev *dev);
void mu_rails_set_rules(struct mu_dev *dev, const struct mu_rule *rules);
struct mu_ext_sockets *mu_ext_sockets_open(struct net *net, int vrf);
void mu_ext_sockets_close(struct mu_ext_sockets *sockets);
#else
static inline int mu_ext_init(void) { return 0; }
static inline void mu_ext_exit(void) {}
static inline int mu_ext_dev_init(struct mu_dev *dev) { return 0; }
static inline void mu_ext_dev_cleanup(struct mu_dev *dev) {}
static inline int mu_ext_attach(struct mu_conn *conn, const struct mu_av *av) { return 0; }
static inline void mu_peers_update(struct mu_dev *dev) {}
static inline void mu_peers_prune(struct mu_dev *dev) {}
static inline bool mu_rails_notify(const void *ndev, unsigned long event) { return false; }
static inline bool mu_rails_are_up(struct mu_dev *dev) { return false; }
static inline void mu_rails_set_rules(struct mu_dev *dev, const struct mu_rule *rules) {}
static inline struct mu_ext_sockets *mu_ext_sockets_open(struct net *net, int vrf) { return NULL; }
static inline void mu_ext_sockets_close(struct mu_ext_sockets *sockets) {}
#endif

#endif /* MU_WIRE_EXT_EXT_H */
