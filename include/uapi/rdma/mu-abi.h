/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * Soft-MU's control ABI: the driver data of uverbs commands, the driver's own
 * uverbs methods, and the doorbell. The mapped memory is in mu-fifo.h.
 *
 * Structures grow at the end. The kernel refuses a command whose reserved
 * fields or unknown tail are not zero, and zeroes the same in a response.
 */
#ifndef MU_ABI_USER_H
#define MU_ABI_USER_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#define MU_UVERBS_ABI_VERSION	1
#define MU_DRIVER_ID		0x4d55

/*
 * Features are offered in a command, and those that the kernel also knows come
 * back in its response. A context has none yet.
 */
struct mu_alloc_ucontext_cmd {
	__aligned_u64 features;
};

struct mu_alloc_ucontext_resp {
	__aligned_u64 features;
};

/* What to mmap() from the uverbs file: shared, and all of it. */
struct mu_map_info {
	__aligned_u64 offset;
	__aligned_u64 size;
};

/* Where a FIFO lies in its mapping. */
struct mu_fifo_info {
	__u32 ctrl_offset;
	__u32 slots_offset;
	__u32 depth;		/* a power of two */
	__u32 stride;
};

enum mu_create_cq_flags {
	/* It will never be armed, so completions can skip a barrier. */
	MU_CREATE_CQ_POLL_ONLY	= 1 << 0,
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
 * A CQ is resized in two commands, so that a failure loses nothing. The first
 * gives new slots, which the process maps and marks as empty. The second has
 * the kernel write there; the process then moves its unpolled entries over.
 * The indices run on, and the control block stays in the CQ's first mapping.
 */
enum mu_resize_cq_step {
	MU_RESIZE_CQ_PREPARE,
	MU_RESIZE_CQ_COMMIT,
};

struct mu_resize_cq_cmd {
	__u32 step;
	__u32 reserved;
};

struct mu_resize_cq_resp {
	struct mu_map_info map;
	struct mu_fifo_info fifo;
};

/* A provider that leaves room for @id has to ring when the FIFO asks for it. */
struct mu_create_srq_resp {
	struct mu_map_info map;
	struct mu_fifo_info fifo;
	__u32 id;		/* for MU_DOORBELL_SRQ */
	__u32 reserved;
};

enum mu_qp_features {
	/* Bit 0 is retired, and never granted. */
	MU_QP_FEATURE_MAILBOX	= 1 << 1,	/* see mu-mailbox.h; for RC alone */
};

struct mu_create_qp_cmd {
	__aligned_u64 cookie;	/* comes back in each of the QP's completions */
	__aligned_u64 features;
};

struct mu_create_qp_resp {
	struct mu_map_info map;
	struct mu_fifo_info sq;
	struct mu_fifo_info rq;
	__aligned_u64 features;
};

/*
 * The RDMA core looks up a peer's MAC address before it calls the driver, and
 * that fails for many peers on the same host. It looks up nothing for a
 * multicast GID. So for a peer on MU_DEST_LOCAL the core is given this GID,
 * and the true one travels in mu_modify_qp_cmd or in the UD descriptor.
 */
#define MU_PLACEHOLDER_GID { 0xff, 0x01, [14] = 0x4d, 0x55 }

struct mu_modify_qp_cmd {
	__u8 dgid[16];		/* zero unless the core has the placeholder */
	__u8 hop_limit;		/* unless zero; the core puts the route's in its own */
	__u8 reserved[7];
};

/* On any path but the local one, the core is given the true GID. */
enum mu_dest {
	MU_DEST_LOCAL		= 1,	/* a device of the same namespace has it */
	MU_DEST_REMOTE,
};

/* The mapping begins with a struct mu_counts. */
struct mu_create_counter_resp {
	struct mu_map_info map;
	__u32 id;		/* for MU_DOORBELL_WAIT */
	__u32 reserved;
};

/* What a byte counter can be bound to. A region has only the first. */
enum mu_counted {
	MU_COUNTED_ARRIVALS,	/* the puts of peers */
	MU_COUNTED_PUTS,
	MU_COUNTED_GETS,
};

enum mu_ib_objects {
	MU_IB_OBJECT_DOORBELL = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_OBJECT_PATH,
	MU_IB_OBJECT_COUNTER,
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

enum mu_ib_path_query_attrs {
	MU_IB_ATTR_PATH_QUERY_SGID_INDEX = (1U << UVERBS_ID_NS_SHIFT),	/* __u32 */
	MU_IB_ATTR_PATH_QUERY_DGID,	/* 16 bytes */
	MU_IB_ATTR_PATH_QUERY_PATH,	/* out: __u32, enum mu_dest */
};

enum mu_ib_counter_methods {
	MU_IB_METHOD_COUNTER_CREATE = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_METHOD_COUNTER_DESTROY,	/* fails with EBUSY while it is bound */
	MU_IB_METHOD_COUNTER_BIND_MR,
	MU_IB_METHOD_COUNTER_BIND_QP,
};

/* A binding ends the one before it. With no counter's handle, that is all it does. */
enum mu_ib_counter_attrs {
	MU_IB_ATTR_COUNTER_HANDLE = (1U << UVERBS_ID_NS_SHIFT),
	MU_IB_ATTR_COUNTER_RESP,	/* out: struct mu_create_counter_resp */
	MU_IB_ATTR_COUNTER_TARGET,	/* the handle of the region or QP */
	MU_IB_ATTR_COUNTER_COUNTED,	/* __u32: a bit for each enum mu_counted */
};

/*
 * ioctls of the doorbell file. The argument is the number of a QP of the same
 * context, by value. They fail with ENOENT for any other number, and with EIO
 * once the device is gone. The first closes the QP's outbox, the second its inbox.
 */
#define MU_DOORBELL_SEND	_IO(RDMA_IOCTL_MAGIC, 0xd0)
#define MU_DOORBELL_RECV	_IO(RDMA_IOCTL_MAGIC, 0xd1)

/*
 * Opens the QP's outbox, at the producer index. It fails with ENXIO if that is
 * to be mapped first; with EAGAIN if it may open later, and then invites a
 * receiver that is not listening; with EOPNOTSUPP if this connection cannot.
 */
#define MU_DOORBELL_MAILBOX	_IO(RDMA_IOCTL_MAGIC, 0xd2)

/* The letter that was claimed when the QP's inbox closed has now landed. */
#define MU_DOORBELL_COMMIT	_IO(RDMA_IOCTL_MAGIC, 0xd5)

/* The argument is the id of an SRQ of the same context, which has been posted to. */
#define MU_DOORBELL_SRQ		_IO(RDMA_IOCTL_MAGIC, 0xd6)

/*
 * Set by the kernel when it is interrupted, as it turns the time-out into a time of
 * its own monotonic clock. So a call that is restarted ends when the first would have.
 */
#define MU_WAIT_DEADLINE	(1U << 31)

struct mu_counter_wait {
	__u32 id;
	__u32 flags;
	__aligned_u64 bytes;
	__aligned_u64 failures;
	__aligned_u64 timeout_ns;	/* for ever, from 2^63 on */
};

/*
 * Sleeps until a byte counter of the same context has reached @bytes. It fails
 * with ECOMM once that has more than @failures, and with ETIMEDOUT; or
 * with EINTR if a signal handler runs. A process that is stopped goes on waiting.
 */
#define MU_DOORBELL_WAIT	_IOW(RDMA_IOCTL_MAGIC, 0xd3, struct mu_counter_wait)

/* With its terminating zero. */
#define MU_ERROR_TEXT_SIZE	256

enum mu_queue_kind {
	MU_QUEUE_SEND,
	MU_QUEUE_RECV,
	MU_QUEUE_MODIFY,
};

struct mu_explanation {
	__u32 qpn;
	__u32 subject;		/* enum mu_queue_kind */
	__u32 index;		/* from the completion; 0 for MU_QUEUE_MODIFY */
	__u32 reserved;
	char text[MU_ERROR_TEXT_SIZE];
};

/*
 * Puts in @text why a request of a QP of the same context has failed. It fails
 * with ENODATA if that is forgotten, or the request was only flushed.
 *
 * The library and the RDMA core refuse some changes to a QP before the driver
 * sees them. So after any refusal the caller gives MU_QUEUE_MODIFY and its
 * own sentence, in printable ASCII, which is recorded if the driver has none.
 */
#define MU_DOORBELL_EXPLAIN	_IOWR(RDMA_IOCTL_MAGIC, 0xd4, struct mu_explanation)

#endif /* MU_ABI_USER_H */
