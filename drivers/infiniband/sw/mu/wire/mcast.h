/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's multicast groups, and the QPs that are attached to each. */
#ifndef MU_WIRE_MCAST_H
#define MU_WIRE_MCAST_H

#include "core/qp.h"

/* Readers hold the guard or the RTNL, and writers hold the RTNL. */
struct mu_mcast_group {
	struct hlist_node node;
	union ib_gid gid;
	u64 net_cookie;		/* of the netdev that has joined it */
	int ifindex;
	unsigned int count;
	struct mu_qp *qps[MU_MAX_MCAST_QPS];	/* a free slot is NULL */
};

struct mu_mcast_group *mu_mcast_find(struct mu_dev *dev, u64 net_cookie, const union ib_gid *gid);
int mu_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int mu_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

#endif /* MU_WIRE_MCAST_H */
