/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/* Soft-MU's generic netlink family, which muctl speaks. */
#ifndef MU_NETLINK_USER_H
#define MU_NETLINK_USER_H

#define MU_GENL_NAME	"rdma_mu"
#define MU_GENL_VERSION	1

enum mu_genl_command {
	MU_CMD_UNSPEC,
	/* Given MU_ATTR_NAME, or as a dump: all attributes but counters. */
	MU_CMD_DEVICE_GET,
	/* Given MU_ATTR_NAME and any settings. It needs CAP_NET_ADMIN. */
	MU_CMD_DEVICE_SET,
	/* Given MU_ATTR_NAME: that, and an MU_ATTR_COUNTER for each counter. */
	MU_CMD_STATS_GET,
};

enum mu_genl_attr {
	MU_ATTR_UNSPEC,
	MU_ATTR_NAME,		/* string */
	MU_ATTR_NETDEV,		/* string; absent if in another namespace */
	MU_ATTR_PORT_UP,	/* u8 */
	MU_ATTR_MTU,		/* u32: the port's active MTU, in bytes */
	MU_ATTR_QPS,		/* u32 */
	MU_ATTR_LOCAL,		/* u8, a setting: use the local engine */
	MU_ATTR_COUNTER,	/* nested: enum mu_genl_counter_attr */
	MU_ATTR_MAILBOX,	/* u8, a setting: open mailboxes */
	MU_ATTR_PROGRESS,	/* u8, a setting: enum mu_progress_mode */
	MU_ATTR_CPU,		/* u32, a setting: the engine thread's, or MU_ANY_CPU */

	__MU_ATTR_COUNT,
	MU_ATTR_MAX = __MU_ATTR_COUNT - 1
};

enum mu_progress_mode {
	MU_PROGRESS_MANUAL,
	MU_PROGRESS_AUTO,
};

#define MU_ANY_CPU	0xffffffffU

enum mu_genl_counter_attr {
	MU_COUNTER_ATTR_UNSPEC,
	MU_COUNTER_ATTR_PAD,
	MU_COUNTER_ATTR_NAME,	/* string */
	MU_COUNTER_ATTR_VALUE,	/* u64 */

	__MU_COUNTER_ATTR_COUNT,
	MU_COUNTER_ATTR_MAX = __MU_COUNTER_ATTR_COUNT - 1
};

#endif /* MU_NETLINK_USER_H */
