/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * Soft-MU's generic netlink family, which muctl uses. Its specification is
 * Documentation/netlink/specs/rdma_mu.yaml in Soft-MU's source. Change both files together:
 * "make lint" compares them.
 */
#ifndef MU_NETLINK_USER_H
#define MU_NETLINK_USER_H

#define MU_GENL_NAME	"rdma_mu"
#define MU_GENL_VERSION	1

enum mu_genl_command {
	MU_CMD_UNSPEC,
	/* Given MU_ATTR_NAME, or as a dump: its state, settings and faults. */
	MU_CMD_DEVICE_GET,
	/* Given MU_ATTR_NAME and any settings. It needs CAP_NET_ADMIN. */
	MU_CMD_DEVICE_SET,
	/* Given MU_ATTR_NAME: the name, and an MU_ATTR_COUNTER for each counter. */
	MU_CMD_STATS_GET,
	/* Given MU_ATTR_NAME and MU_ATTR_NETDEV. They need CAP_NET_ADMIN. */
	MU_CMD_RAIL_ADD,
	MU_CMD_RAIL_DEL,
	/*
	 * A dump, of one device if MU_ATTR_NAME is given. Each message has the name
	 * and one MU_ATTR_RAIL or more: first the rails, then each peer's paths.
	 */
	MU_CMD_RAIL_GET,
	/*
	 * Dumps, of one device if MU_ATTR_NAME is given. Each message has the name
	 * and one MU_ATTR_ERROR or MU_ATTR_QP, in no order. Without
	 * CAP_NET_ADMIN, they hold only what the caller's user owns, by
	 * dumpable processes that are in the caller's PID namespace.
	 */
	MU_CMD_ERROR_GET,
	MU_CMD_QP_GET,
	/*
	 * These three inject faults, are given MU_ATTR_NAME, and need
	 * CAP_NET_ADMIN. The first replaces all of MU_ATTR_FAULTS, or with none
	 * ends them. The second is given MU_ATTR_QPN, the third MU_ATTR_FLAP.
	 */
	MU_CMD_FAULT_SET,
	MU_CMD_QP_FAIL,
	MU_CMD_PORT_FLAP,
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
	MU_ATTR_EXTENDED,	/* u8, a setting: use the extended wire */
	MU_ATTR_RULE,		/* nested and repeated, a setting: enum mu_genl_rule_attr */
	MU_ATTR_RAIL,		/* nested and repeated: enum mu_genl_rail_attr */
	MU_ATTR_ERROR,		/* nested: enum mu_genl_error_attr */
	MU_ATTR_QP,		/* nested: enum mu_genl_qp_attr */
	MU_ATTR_FAULTS,		/* nested: enum mu_genl_fault_attr; absent if there are none */
	MU_ATTR_QPN,		/* u32 */
	MU_ATTR_FLAP,		/* u32: ms for which the port stays down; absent if none */
	MU_ATTR_OWNER,		/* nested: enum mu_genl_owner_attr; absent for the kernel */
	MU_ATTR_MIN_TIMEOUT,	/* u8, a setting: the least ACK timeout on the wire, as a QP's */
	MU_ATTR_DMABUF,		/* u8, a setting: 1 if a dma-buf may be registered */

	__MU_ATTR_COUNT,
	MU_ATTR_MAX = __MU_ATTR_COUNT - 1
};

enum mu_progress_mode {
	MU_PROGRESS_MANUAL,
	MU_PROGRESS_AUTO,
	MU_PROGRESS_ADAPTIVE,
};

#define MU_MAX_TIMEOUT	31
#define MU_ANY_CPU	0xffffffffU

enum mu_genl_counter_attr {
	MU_COUNTER_ATTR_UNSPEC,
	MU_COUNTER_ATTR_PAD,
	MU_COUNTER_ATTR_NAME,	/* string */
	MU_COUNTER_ATTR_VALUE,	/* u64 */

	__MU_COUNTER_ATTR_COUNT,
	MU_COUNTER_ATTR_MAX = __MU_COUNTER_ATTR_COUNT - 1
};

#define MU_MAX_RAILS	8
#define MU_MAX_RULES	4
#define MU_ANY_SIZE	0xffffffffU

enum mu_policy {
	MU_POLICY_FIXED,
	MU_POLICY_ROUND_ROBIN,
	MU_POLICY_STRIPING,
	MU_POLICY_QUICKEST,
};

/* Rules come by rising size, and the last has MU_ANY_SIZE. */
enum mu_genl_rule_attr {
	MU_RULE_ATTR_UNSPEC,
	MU_RULE_ATTR_SIZE,	/* u32: the longest request that it is for */
	MU_RULE_ATTR_POLICY,	/* u8: enum mu_policy */

	__MU_RULE_ATTR_COUNT,
	MU_RULE_ATTR_MAX = __MU_RULE_ATTR_COUNT - 1
};

enum mu_rail_state {
	MU_RAIL_DOWN,
	MU_RAIL_UP,
	MU_RAIL_UNANSWERED,	/* it has never been up to this peer */
};

/* Addresses are of 16 bytes, as GIDs are. */
enum mu_genl_rail_attr {
	MU_RAIL_ATTR_UNSPEC,
	MU_RAIL_ATTR_PAD,
	MU_RAIL_ATTR_NETDEV,		/* string; absent if in another namespace */
	MU_RAIL_ATTR_STATE,		/* u8: enum mu_rail_state */

	/* The rest are there only with a peer. */
	MU_RAIL_ATTR_PEER,		/* the peer's GID */
	MU_RAIL_ATTR_LOCAL,
	MU_RAIL_ATTR_REMOTE,
	MU_RAIL_ATTR_ROUND_TRIP,	/* u64, in ns */
	MU_RAIL_ATTR_SENT_BYTES,	/* u64 */
	MU_RAIL_ATTR_RECEIVED_BYTES,	/* u64 */
	MU_RAIL_ATTR_SENT_PACKETS,	/* u64 */
	MU_RAIL_ATTR_LOST_PACKETS,	/* u64 */

	__MU_RAIL_ATTR_COUNT,
	MU_RAIL_ATTR_MAX = __MU_RAIL_ATTR_COUNT - 1
};

/* The process that created the QP, beside an MU_ATTR_ERROR or MU_ATTR_QP. */
enum mu_genl_owner_attr {
	MU_OWNER_ATTR_UNSPEC,
	MU_OWNER_ATTR_PID,	/* u32; absent if outside the caller's PID namespace */
	MU_OWNER_ATTR_UID,	/* u32 */
	MU_OWNER_ATTR_COMMAND,	/* string */

	__MU_OWNER_ATTR_COUNT,
	MU_OWNER_ATTR_MAX = __MU_OWNER_ATTR_COUNT - 1
};

enum mu_genl_error_attr {
	MU_ERROR_ATTR_UNSPEC,
	MU_ERROR_ATTR_PAD,
	MU_ERROR_ATTR_TIME,	/* u64: the latest occurrence, in ns of CLOCK_REALTIME */
	MU_ERROR_ATTR_TIMES,	/* u64: how often it happened */
	MU_ERROR_ATTR_QPN,	/* u32; absent for a packet that reached no QP */
	MU_ERROR_ATTR_REASON,	/* string: the name of its counter */
	MU_ERROR_ATTR_STATUS,	/* u8: enum ibv_wc_status; absent if no completion told of it */
	MU_ERROR_ATTR_TEXT,	/* string: a message for people, whose wording may change */
	MU_ERROR_ATTR_WR_ID,	/* u64; absent until the process has polled the completion */

	__MU_ERROR_ATTR_COUNT,
	MU_ERROR_ATTR_MAX = __MU_ERROR_ATTR_COUNT - 1
};

/* A QP's data path. For a UD QP it is that of the latest datagram. */
enum mu_qp_path {
	MU_QP_PATH_NONE,
	MU_QP_PATH_LOCAL,
	MU_QP_PATH_MAILBOX,
	MU_QP_PATH_STANDARD,
	MU_QP_PATH_EXTENDED,
};

enum mu_genl_qp_attr {
	MU_QP_ATTR_UNSPEC,
	MU_QP_ATTR_PAD,
	MU_QP_ATTR_QPN,			/* u32 */
	MU_QP_ATTR_TYPE,		/* u8: enum ibv_qp_type, or 1 for the GSI QP */
	MU_QP_ATTR_STATE,		/* u8: enum ibv_qp_state */
	MU_QP_ATTR_PATH,		/* u8: enum mu_qp_path */

	/* u64, since its creation: its own requests, and those of its peers. */
	MU_QP_ATTR_SENT_REQUESTS,
	MU_QP_ATTR_SENT_BYTES,
	MU_QP_ATTR_SERVED_REQUESTS,
	MU_QP_ATTR_SERVED_BYTES,

	__MU_QP_ATTR_COUNT,
	MU_QP_ATTR_MAX = __MU_QP_ATTR_COUNT - 1
};

#define MU_CHANCE_CERTAIN	1000000
#define MU_MAX_DELAY_US		10000000
#define MU_MAX_FLAP_MS		3600000

/* All are u32, and 0 if absent. Chances are out of MU_CHANCE_CERTAIN. */
enum mu_genl_fault_attr {
	MU_FAULT_ATTR_UNSPEC,
	MU_FAULT_ATTR_SEED,
	MU_FAULT_ATTR_DROP,	/* that what arrives at a QP is lost */
	MU_FAULT_ATTR_RNR,	/* that a message finds no receive */
	MU_FAULT_ATTR_ERROR,	/* that a request fails the QP at which it arrives */
	MU_FAULT_ATTR_DELAY,	/* us for which a posted request waits */
	MU_FAULT_ATTR_QPN,	/* unless 0, other QPs are spared */

	__MU_FAULT_ATTR_COUNT,
	MU_FAULT_ATTR_MAX = __MU_FAULT_ATTR_COUNT - 1
};

#endif /* MU_NETLINK_USER_H */
