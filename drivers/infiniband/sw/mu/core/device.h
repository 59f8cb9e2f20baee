/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of one Soft-MU device, which has one port. */
#ifndef MU_CORE_DEVICE_H
#define MU_CORE_DEVICE_H

#include <linux/hashtable.h>
#include <rdma/ib_verbs.h>

#include "core/bat.h"
#include "core/limits.h"
#include "core/stats.h"
#include "core/table.h"
#include "diag/types.h"

enum mu_object {
	MU_OBJECT_PD,
	MU_OBJECT_MR,
	MU_OBJECT_MW,
	MU_OBJECT_AH,
	MU_OBJECT_CQ,
	MU_OBJECT_QP,
	MU_OBJECT_SRQ,
	MU_OBJECT_XRCD,
	MU_OBJECT_DM_PAGE,
	MU_OBJECT_PARKED_DATAGRAM,
	MU_OBJECT_COUNTER,
	MU_OBJECT_MCAST_GROUP,
	MU_OBJECT_KINDS,
};

/* The latest GID in a slot of the GID table, kept after its removal. Guarded by mu_gids_lock. */
struct mu_former_gid {
	union ib_gid gid;
	u64 net_cookie;
	int vrf;
	int ifindex;	/* 0 if the slot was never used; also read without the lock */
};

struct mu_dev {
	struct ib_device ibdev;

	/* The data path reads these tables under the guard. */
	struct mu_bat bat;
	struct mu_table qps;
	struct mu_table srqs;
	struct mu_table counters;
	struct mu_gid *gids[MU_MAX_GIDS];
	DECLARE_HASHTABLE(mcast_groups, 8);	/* changed under the RTNL */

	struct mu_former_gid former_gids[MU_MAX_GIDS];
	struct mu_stats __percpu *stats;
	struct mu_fault_attr faults;
	struct mu_errlog *errlog;
	struct net_device *ndev;	/* the RDMA core holds it while we are registered */
	bool ndev_gone;			/* written under the RTNL */
	u64 net_cookie;			/* of @ndev's namespace; written under the RTNL */
	u64 order;			/* rises with each device that the RDMA core enables */
	unsigned long rescan;		/* atomic; see address.c */
	struct mu_binding *binding;
	struct nf_hook_ops *vlan_hook;	/* guarded by the RTNL */
	struct mu_rails *rails;
	struct mu_peers *peers;
	struct mu_thread *thread;

	bool use_local;		/* reach peers in the same namespace without the wire */
	bool use_mailbox;
	u8 progress;		/* enum mu_progress_mode */
	bool use_dmabuf;
	bool use_extended;
	bool has_extended;	/* the namespace has the extended port; fixed */
	u8 min_timeout;

	/* The port's state follows the netdevs, and is written under the RTNL. */
	bool port_up;
	enum ib_mtu active_mtu;

	/* An injected flap keeps the port down until this time, in jiffies. Set under the RTNL. */
	u64 flap_until;
	struct delayed_work flap_work;

	bool dying;		/* the RDMA core has begun to remove the device's clients */
	atomic_t qp_serial;	/* the number of QPs created so far */
	atomic_t ooo_bytes;	/* bytes in the reorder queues of all QPs */
	atomic_t objects_left[MU_OBJECT_KINDS];
};

static inline struct mu_dev *to_mu_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mu_dev, ibdev);
}

/* Return: -ENOMEM if the device has reached its limit for objects of @kind. */
static inline int mu_quota_take(struct ib_device *ibdev, enum mu_object kind)
{
	return atomic_dec_if_positive(&to_mu_dev(ibdev)->objects_left[kind]) < 0 ? -ENOMEM : 0;
}

static inline void mu_quota_return(struct ib_device *ibdev, enum mu_object kind)
{
	atomic_inc(&to_mu_dev(ibdev)->objects_left[kind]);
}

/* NETDEV_UNREGISTER also announces a move to another namespace. */
static inline bool mu_netdev_moves(const struct net_device *ndev)
{
	return ndev->reg_state == NETREG_REGISTERED;
}

static inline bool mu_netdev_is_up(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

#endif /* MU_CORE_DEVICE_H */
