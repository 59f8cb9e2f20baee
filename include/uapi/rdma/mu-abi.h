/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * Soft-MU's control ABI: the driver data of uverbs commands, the driver's own uverbs
 * methods, and the doorbell. mu-fifo.h describes the mapped memory.
 *
 * Structures grow at the end. The kernel refuses a command whose reserved fields or unknown
 * tail are not zero, and zeroes those parts of a response.
 */
#ifndef MU_ABI_USER_H
#define MU_ABI_USER_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#define MU_UVERBS_ABI_VERSION	1
#define MU_DRIVER_ID		0x4d55

/* Faults to inject. The members are as in enum mu_genl_fault_attr of mu-netlink.h. */
struct mu_faults {
	__u32 seed;
	__u32 drop;
	__u32 rnr;
	__u32 error;
	__u32 delay_us;
	__u32 qpn;
};

/* A range of the uverbs file. It must be mapped whole, with MAP_SHARED. */
struct mu_map_info {
	__aligned_u64 offset;
	__aligned_u64 size;
};

/* The provider offers features in a command, and the response has those that the kernel grants. */
enum mu_context_features {
	MU_CONTEXT_FEATURE_EPOCH	= 1 << 0,
	MU_CONTEXT_FEATURE_HELPERS	= 1 << 1,	/* see MU_DOORBELL_HELP */
	MU_CONTEXT_FEATURE_SECCOMP	= 1 << 2,	/* see MU_WANTS_HELPER */
};

struct mu_alloc_ucontext_cmd {
	__aligned_u64 features;
	struct mu_faults faults;	/* for the context's own QPs, unless the device has some */
};

/*
 * @epoch is there only with MU_CONTEXT_FEATURE_EPOCH. Its mapping begins with a __u64, which rises
 * before any page of the context's on-demand MRs goes away. While it stands still, a page that
 * ibv_advise_mr() has made present can be accessed without a signal.
 */
struct mu_alloc_ucontext_resp {
	__aligned_u64 features;
	struct mu_map_info epoch;
};

/* Where a FIFO lies in its mapping. */
struct mu_fifo_info {
	__u32 ctrl_offset;
	__u32 slots_offset;
	__u32 depth;		/* a power of two */
	__u32 stride;
};

enum mu_create_cq_flags {
	/* The CQ will never be armed, so the kernel can skip a barrier for each CQE. */
	MU_CREATE_CQ_POLL_ONLY	= 1 << 0,
	/* The CQ holds as many CQEs as were asked for, although it may have more slots. */
	MU_CREATE_CQ_EXACT	= 1 << 1,
};

struct mu_create_cq_cmd {
	__u32 flags;
	__u32 reserved;
};

struct mu_create_cq_resp {
	struct mu_map_info map;
	struct mu_fifo_info fifo;
};

/*
 * A CQ is resized in two commands, so that a failure loses nothing. PREPARE returns new
 * slots, which the process maps and marks as empty. COMMIT has the kernel write to them,
 * and the process then moves its unpolled CQEs over. The indices continue, and the control
 * block stays in the CQ's first mapping.
 *
 * An SRQ grows in the same way, but the process copies its WQEs between the two commands.
 */
enum mu_resize_step {
	MU_RESIZE_PREPARE,
	MU_RESIZE_COMMIT,
};

struct mu_resize_cmd {
	__u32 step;
	__u32 reserved;
};

struct mu_resize_resp {
	struct mu_map_info map;
	struct mu_fifo_info fifo;
};

/* The RDMA core's command has no response, so this one points to a struct mu_resize_resp. */
struct mu_modify_srq_cmd {
	struct mu_resize_cmd resize;
	__aligned_u64 response;
};

struct mu_create_srq_cmd {
	__aligned_u64 cookie;	/* returned in the CQEs of an XRC SRQ */
};

/* A provider whose response has room for @id must ring MU_DOORBELL_SRQ when the FIFO asks. */
struct mu_create_srq_resp {
	struct mu_map_info map;
	struct mu_fifo_info fifo;
	__u32 id;		/* for MU_DOORBELL_SRQ; also an XRC SRQ's number */
	__u32 reserved;
};

enum mu_qp_features {
	/* Bit 0 is reserved, and never granted. */
	MU_QP_FEATURE_MAILBOX	= 1 << 1,	/* RC only; see mu-mailbox.h */
	MU_QP_FEATURE_SOURCE	= 1 << 2,	/* UD only; see MU_CQE_SOURCE */
};

struct mu_create_qp_cmd {
	__aligned_u64 cookie;	/* returned in each of the QP's CQEs */
	__aligned_u64 features;
};

struct mu_create_qp_resp {
	struct mu_map_info map;
	struct mu_fifo_info sq;
	struct mu_fifo_info rq;
	__aligned_u64 features;
};

/*
 * The RDMA core resolves a peer's MAC address before it calls the driver, and that fails
 * for many peers on the same host. The core resolves nothing for a multicast GID. So for an
 * MU_DEST_LOCAL peer the provider gives the core this GID, and the real one travels in
 * mu_modify_qp_cmd or in the UD WQE.
 */
#define MU_PLACEHOLDER_GID { 0xff, 0x01, [14] = 0x4d, 0x55 }

struct mu_modify_qp_cmd {
	__u8 dgid[16];		/* zero unless the core has the placeholder */
	__u8 hop_limit;		/* if not 0; the core replaces its own with the route's */
	__u8 sgid_index;	/* if not 0, for MU_DEST_ALIASED */
	__u8 reserved[6];
};

/* Where a DGID is. The core is given the real GID only if that is remote. */
enum mu_dest {
	MU_DEST_LOCAL		= 1,	/* on a device of the same namespace */
	MU_DEST_REMOTE,
	/* The source GID's index is over 255, so the core is given index 0 too. */
	MU_DEST_ALIASED,
};

/* The mapping begins with a struct mu_counts. */
struct mu_create_counter_resp {
	struct mu_map_info map;
	__u32 id;		/* for MU_DOORBELL_WAIT */
	__u32 reserved;
};

enum mu_counter_flags {
	MU_COUNTER_REQUESTS	= 1 << 0,	/* it counts requests, and not bytes */
};

/* What a counter can count. An MR has only the first, and the last three need an attachment. */
enum mu_counted {
	MU_COUNTED_ARRIVALS,	/* RDMA WRITEs from peers */
	MU_COUNTED_PUTS,
	MU_COUNTED_GETS,
	MU_COUNTED_SENDS,
	MU_COUNTED_RECEIVES,
	MU_COUNTED_DEPARTURES,	/* RDMA READs from peers */
};

enum mu_ib_objects {
	MU_IB_OBJECT_DOORBELL = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_OBJECT_PATH,
	MU_IB_OBJECT_COUNTER,
	MU_IB_OBJECT_DM_INFO,
};

enum mu_ib_doorbell_methods {
	MU_IB_METHOD_DOORBELL_OPEN = (1U << UVERBS_ID_NS_SHIFT),
};

enum mu_ib_doorbell_open_attrs {
	MU_IB_ATTR_DOORBELL_OPEN_FD = (1U << UVERBS_ID_NS_SHIFT),
};

enum mu_ib_path_methods {
	MU_IB_METHOD_PATH_QUERY = (1U << UVERBS_ID_NS_SHIFT),
};

/* An index above 255 is refused unless its low 8 bits lead the caller to that GID. */
enum mu_ib_path_query_attrs {
	MU_IB_ATTR_PATH_QUERY_SGID_INDEX = (1U << UVERBS_ID_NS_SHIFT),	/* __u32 */
	MU_IB_ATTR_PATH_QUERY_DGID,	/* 16 bytes */
	MU_IB_ATTR_PATH_QUERY_PATH,	/* out: __u32, enum mu_dest */
};

enum mu_ib_counter_methods {
	MU_IB_METHOD_COUNTER_CREATE = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_METHOD_COUNTER_DESTROY,	/* fails with EBUSY while the counter is bound */
	MU_IB_METHOD_COUNTER_BIND_MR,
	MU_IB_METHOD_COUNTER_BIND_QP,
	MU_IB_METHOD_COUNTER_ATTACH,	/* binds to a QP in RESET or INIT, but replaces nothing */
};

/* A binding replaces the previous one. Without a counter's handle, it only unbinds. */
enum mu_ib_counter_attrs {
	MU_IB_ATTR_COUNTER_HANDLE = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_ATTR_COUNTER_RESP,	/* out: struct mu_create_counter_resp */
	MU_IB_ATTR_COUNTER_TARGET,	/* the handle of the MR or QP */
	MU_IB_ATTR_COUNTER_COUNTED,	/* __u32: a bit for each enum mu_counted */
	MU_IB_ATTR_COUNTER_FLAGS,	/* __u32: enum mu_counter_flags */
};

enum mu_ib_dm_info_methods {
	MU_IB_METHOD_DM_QUERY = (1U << UVERBS_ID_NS_SHIFT),
};

enum mu_ib_dm_query_attrs {
	MU_IB_ATTR_DM_QUERY_HANDLE = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_ATTR_DM_QUERY_RESP,	/* out: struct mu_dm_info */
};

struct mu_dm_info {
	struct mu_map_info map;
	__aligned_u64 length;
};

/*
 * The ioctls of the doorbell file. The argument is the number of a QP of the same context,
 * passed by value. They fail with ENOENT for any other number, and with EIO once the device
 * is gone. MU_DOORBELL_SEND also closes the QP's outbox, and MU_DOORBELL_RECV its inbox.
 */
#define MU_DOORBELL_SEND	_IO(RDMA_IOCTL_MAGIC, 0xd0)
#define MU_DOORBELL_RECV	_IO(RDMA_IOCTL_MAGIC, 0xd1)

/*
 * Opens the QP's outbox, at the producer index. It fails with ENXIO if the outbox must be
 * mapped first, and with EOPNOTSUPP if this connection cannot have a mailbox. It fails with
 * EAGAIN if the outbox may open later; a receiver that is not listening is then sent
 * MU_CQE_MBOX_REQUEST.
 */
#define MU_DOORBELL_MAILBOX	_IO(RDMA_IOCTL_MAGIC, 0xd2)

/* Like MU_DOORBELL_SEND, but then opens the outbox again if it can. */
#define MU_DOORBELL_REOPEN	_IO(RDMA_IOCTL_MAGIC, 0xda)

/* Reports that the message which was claimed when the QP's inbox closed has been placed. */
#define MU_DOORBELL_COMMIT	_IO(RDMA_IOCTL_MAGIC, 0xd5)
/* Reports that it got no receive from the SRQ, and so is the kernel's to deliver. */
#define MU_DOORBELL_RELEASE	_IO(RDMA_IOCTL_MAGIC, 0xdb)

/* Reports new receives in an SRQ of the same context. The argument is the SRQ's id. */
#define MU_DOORBELL_SRQ		_IO(RDMA_IOCTL_MAGIC, 0xd6)

/*
 * With MU_CONTEXT_FEATURE_HELPERS, a send doorbell may succeed with this result. The process should
 * then start a thread that calls MU_DOORBELL_HELP. No request ever waits for that thread. A caller
 * that has a seccomp filter is asked only with MU_CONTEXT_FEATURE_SECCOMP.
 */
#define MU_WANTS_HELPER		1

/*
 * These three take no argument, and fail with EOPNOTSUPP in a context without the feature.
 *
 * MU_DOORBELL_HELP has the caller poll the context's send queues, or share its long copies,
 * whenever a CPU is idle and that is faster. It returns when it has had nothing to do for a while,
 * or after MU_DOORBELL_DISMISS, which is final. It fails with EPERM in a real-time thread.
 *
 * MU_DOORBELL_LEND shares the context's long copies for about 100 us, or fails with EAGAIN if there
 * are none. It is for a thread that spins on a CQ whose backlog is set.
 */
#define MU_DOORBELL_HELP	_IO(RDMA_IOCTL_MAGIC, 0xdc)
#define MU_DOORBELL_DISMISS	_IO(RDMA_IOCTL_MAGIC, 0xdd)
#define MU_DOORBELL_LEND	_IO(RDMA_IOCTL_MAGIC, 0xde)

/*
 * The kernel sets this flag when a wait is interrupted, and turns @timeout_ns into a
 * deadline on its monotonic clock. A restarted call therefore ends when the first call
 * would have.
 */
#define MU_WAIT_DEADLINE	(1U << 31)

struct mu_counter_wait {
	__u32 id;
	__u32 flags;
	__aligned_u64 bytes;
	__aligned_u64 failures;
	__aligned_u64 timeout_ns;	/* 2^63 or more means no timeout */
};

/*
 * Sleeps until a byte counter of the same context has reached @bytes. It fails with ECOMM
 * once the counter has more than @failures failures, with ETIMEDOUT after the timeout, and
 * with EINTR if a signal handler runs. A process that is stopped and continued goes on
 * waiting.
 */
#define MU_DOORBELL_WAIT	_IOW(RDMA_IOCTL_MAGIC, 0xd3, struct mu_counter_wait)

/* One of the ioctls above that take a number. */
struct mu_ring_cmd {
	__u32 cmd;
	__u32 number;
};

/* The same as that ioctl, for valgrind, which warns about one that has no structure. */
#define MU_DOORBELL_RING	_IOW(RDMA_IOCTL_MAGIC, 0xd9, struct mu_ring_cmd)

/* This includes the terminating NUL. */
#define MU_ERROR_TEXT_SIZE	256

enum mu_queue_kind {
	MU_QUEUE_SEND,
	MU_QUEUE_RECV,
	MU_QUEUE_MODIFY,
};

struct mu_explanation {
	__u32 qpn;
	__u32 subject;		/* enum mu_queue_kind */
	__u32 index;		/* from the CQE; 0 for MU_QUEUE_MODIFY */
	__u32 reserved;
	char text[MU_ERROR_TEXT_SIZE];
};

/*
 * Fills @text with the reason why a WR failed, on a QP of the same context. It fails with
 * ENODATA if the error log no longer has the reason, or if the WR was only flushed.
 *
 * libibverbs and the RDMA core refuse some calls of ibv_modify_qp() before the driver sees
 * them. So after any refusal the provider passes MU_QUEUE_MODIFY and its own text, in
 * printable ASCII. The kernel logs that text if the driver has none.
 */
#define MU_DOORBELL_EXPLAIN	_IOWR(RDMA_IOCTL_MAGIC, 0xd4, struct mu_explanation)

struct mu_wr_name {
	__u32 qpn;
	__u32 queue;		/* MU_QUEUE_SEND or MU_QUEUE_RECV */
	__u32 index;
	__u32 failed;		/* 1 if the WR has failed, and 0 if it waits */
	__aligned_u64 wr_id;
};

/* Adds a WR's wr_id to its entry in the error log. It fails with ENODATA if there is none. */
#define MU_DOORBELL_NAME	_IOW(RDMA_IOCTL_MAGIC, 0xd7, struct mu_wr_name)

struct mu_qp_status {
	__u32 qpn;
	/* The kernel fills in the rest. */
	__u32 oldest;		/* the index of the oldest send that has not completed */
	__u32 peer_rd_atomic;	/* max_dest_rd_atomic of a peer in this namespace, or 0 */
	__u32 counted;		/* 1 if the QP's own requests have a counter */
	__u32 reason;		/* what has held up @oldest, or 0 */
	char text[MU_ERROR_TEXT_SIZE];	/* the message for @reason */
};

/* Describes the send queue of a QP of the same context. */
#define MU_DOORBELL_STATUS	_IOWR(RDMA_IOCTL_MAGIC, 0xd8, struct mu_qp_status)

#endif /* MU_ABI_USER_H */
