/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What all commands share: finding the device, and replying or dumping. */
#ifndef MU_NETLINK_MESSAGE_H
#define MU_NETLINK_MESSAGE_H

#include <net/genetlink.h>
#include <rdma/mu-netlink.h>

#include "core/device.h"

extern struct genl_family mu_family;

/* Return: whether @skb is full. A netdev is named only to its own @net. */
typedef bool (*mu_fill_fn)(struct sk_buff *skb, struct mu_dev *dev, const struct net *net);

/* How far a dump has come in one device. It is zero at first. */
struct mu_place {
	unsigned long cursor;
	bool begun;
};

/* One batch of a dump, for one device. */
struct mu_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct mu_dev *dev;
	const struct net *net;
	struct mu_place *place;
	bool admin;		/* the caller has CAP_NET_ADMIN, if that was asked */
};

int mu_netlink_reply(struct genl_info *info, mu_fill_fn fill);
int mu_netlink_change(struct genl_info *info,
		      int (*change)(struct mu_dev *dev, struct genl_info *info));

int mu_dump_start(struct netlink_callback *cb);
int mu_dump_start_private(struct netlink_callback *cb);
int mu_dump_devices(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*visit)(struct mu_dump *dump));
void *mu_dump_begin(struct mu_dump *dump);
int mu_dump_end(struct mu_dump *dump, void *header, bool full);
int mu_dump_one(struct mu_dump *dump, mu_fill_fn fill);

#endif /* MU_NETLINK_MESSAGE_H */
