/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A queue pair (QP), with a send side (tx) and a receive side (rx).
 *
 * Lock order, all with softirqs off:  tx.lock -> rx.lock -> the lock of an SRQ, mkey or CQ
 *
 * The rx.lock may be another QP's, and only one is held at a time. Its holder never takes a
 * tx.lock, but schedules a worker. So QPs that target each other, or themselves, cannot deadlock.
 */
#ifndef MU_CORE_QP_H
#define MU_CORE_QP_H

#include "core/counter.h"
#include "core/cq.h"
#include "core/gid.h"
#include "core/op.h"
#include "core/srq.h"
#include "core/user.h"
#include "core/waiter.h"
#include "core/work.h"
#include "engine/types.h"
#include "mailbox/types.h"

#define MU_PSN_MASK	GENMASK(23, 0)
#define MU_QPN_MASK	GENMASK(23, 0)
#define MU_GSI_QPN	1
/* Lower QP numbers are left to programs that make numbers up for rdma_cm, as cmtime does. */
#define MU_QPN_FIRST	0x20000
/* A QP number must fit the spare bits of a packet; see wire/roce/source.c. */
#define MU_QPN_BITS	23

struct mu_traffic {
	u64 requests;
	u64 bytes;
};

/* The send side. */
struct mu_tx {
	/* Guards the other fields, except @timer and the work items. */
	spinlock_t lock;
	struct mu_fifo fifo;
	u32 psn;

	/* If @active, @op is the WQE at fifo.consumer. RC on the wire keeps its own WQEs. */
	bool active;
	struct mu_op op;
	struct mu_seg *segs;		/* the latest translation of an SGL */
	enum mu_reason response_error;	/* why the response to @op cannot be placed */
	struct mu_traffic sent;

	struct mu_retry retry;
	u32 after_failure;	/* the index of the WQE after the latest that failed */

	/* Set in SQD until every WQE that the FIFO was known to hold has completed. */
	bool draining;
	bool notify_drained;

	bool deferred;		/* @work will continue, so a doorbell need not run the queue */
	bool stands_in;		/* @work runs the queue only until a thread polls it again */
	struct mu_tx_poll poll;
	struct mu_tx_mbox mbox;
	struct mu_pager pager;

	u8 datagram_path;	/* the enum mu_qp_path of the latest datagram */
	struct mu_tsq *tsq;	/* limits what a UC or UD QP queues in this host; fixed */
	struct mu_route route;
	struct hrtimer timer;
	struct work_struct wake_work;	/* runs one section, soon */
	struct work_struct work;	/* runs the rest, in turn with other QPs */
};

/* The receive side, which is the target of a peer's operations. */
struct mu_rx {
	/* Guards the other fields, and changes to the QP's state. */
	spinlock_t lock;
	struct mu_fifo fifo;	/* stays empty if the QP has an SRQ */
	/* Where receives come from and complete. An XRC target takes them from its latest SRQ. */
	struct mu_srq *srq;
	const struct ib_pd *pd;
	struct mu_cq *cq;
	u64 cookie;
	u32 max_sge;
	u32 psn;
	bool established;
	bool last_wqe_reached;
	struct mu_rx_mbox mbox;
	bool starved;		/* the FIFO asks for a doorbell on behalf of an RNR waiter */

	/* If @active, the message that has begun to arrive and has not finished. */
	bool active;
	struct mu_request request;
	u32 offset;
	struct mu_traffic served;
	struct mu_crew *crew;	/* shares the chunk that is being copied, or NULL */

	struct mu_counter_batch batch;

	/* If @claimed, the receive WQE taken for that message. On UC it may outlive the message. */
	bool claimed;
	u32 index;
	u32 capacity;
	struct mu_recv_desc *desc;	/* the kernel's private copy of the WQE */
	struct mu_seg *segs;

	struct mu_pager pager;
	bool paging;		/* a page was absent, and mu_target_resume() has yet to run */
	u32 parked_count;
	struct list_head parked;	/* datagrams that wait for that */
};

/* Written under both of the QP's locks, so a reader may hold either. */
struct mu_qp_attrs {
	struct mu_av av;
	union ib_gid sgid;
	struct mu_scope scope;	/* of @sgid */
	const struct mu_transport *transport;
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	enum ib_mtu path_mtu;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u8 min_rnr_timer;
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
};

struct mu_qp {
	struct ib_qp ibqp;

	/* Fixed at creation. */
	struct mu_table_entry entry;
	struct mu_dev *dev;
	const struct ib_ucontext *owner;	/* NULL for a kernel QP or an XRC target */
	struct mu_helpers *helpers;		/* the owner's, or NULL */
	struct mu_kernel_queues *kernel;
	struct mu_mapping *mapping;
	struct ib_qp_cap cap;
	struct mu_xrcd *xrcd;			/* NULL but for an XRC target */
	enum ib_qp_type peer_type;
	u32 opcodes;				/* a bit for each opcode that the QP may send */
	u64 home;				/* see mu_gid_serves() */
	u64 cookie;
	u64 features;				/* an import may clear bits, under both locks */
	bool is_user;
	bool signal_all;
	bool has_own_faults;			/* fi.own is set, whose cache line is cold */

	/* Changes need rx.lock, and tx.lock too unless to ERR. The send side uses READ_ONCE(). */
	enum ib_qp_state state;
	struct mu_qp_attrs attrs;
	struct mu_conn *conn;	/* NULL unless connected over the wire; locked like @attrs */
	struct mu_counter *counters[MU_COUNTED_KINDS];	/* locked like @attrs */

	/* Written under the peer's tx.lock. Kept out of @rx, whose cache lines the peer dirties. */
	bool peer_outbox_open;

	struct mu_tx tx ____cacheline_aligned_in_smp;
	struct mu_rx rx ____cacheline_aligned_in_smp;

	struct mu_waiter waiter;
	struct list_head xrcd_node;	/* in xrcd->targets */

	/* @creator and @maker are fixed at creation, and seldom read. */
	struct mu_creator creator;
	struct pid *maker;	/* the task that created a kernel QP, or NULL */
	u32 cm_id;		/* the QP's CM connection, or 0; lockless, see kverbs/cm.c */
	struct mu_qp_fi fi;
	struct mu_qp_diag diag;

	struct work_struct event_work;
	unsigned long events;	/* a bit for each enum ib_event_type to raise */
};

static inline struct mu_qp *to_mu_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mu_qp, ibqp);
}

/* The QP is valid only until the caller's guard section ends. */
static __always_inline struct mu_qp *mu_qp_find(struct mu_dev *dev, u32 qpn)
{
	struct mu_table_entry *entry = mu_table_find(&dev->qps, qpn);

	return entry ? container_of(entry, struct mu_qp, entry) : NULL;
}

static inline bool mu_qp_is_datagram(const struct mu_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_UD || qp->ibqp.qp_type == IB_QPT_GSI;
}

static inline bool mu_qp_is_xrc(const struct mu_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_XRC_INI || qp->ibqp.qp_type == IB_QPT_XRC_TGT;
}

static inline bool mu_qp_is_reliable(const struct mu_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC || mu_qp_is_xrc(qp);
}

/* Return: the SRQ @srqn if it is in the domain of the XRC target @qp, or else NULL. */
static inline struct mu_srq *mu_qp_find_srq(const struct mu_qp *qp, u32 srqn)
{
	struct mu_table_entry *entry = mu_table_find(&qp->dev->srqs, srqn);
	struct mu_srq *srq = entry ? container_of(entry, struct mu_srq, entry) : NULL;

	return srq && srq->ibsrq.srq_type == IB_SRQT_XRC &&
	       srq->ibsrq.ext.xrc.xrcd == &qp->xrcd->ibxrcd ? srq : NULL;
}

/* Return: the PD of the keys that @request may use at @qp, or NULL if its SRQ does not exist. */
static __always_inline const struct ib_pd *mu_qp_target_pd(const struct mu_qp *qp,
							   const struct mu_request *request)
{
	const struct mu_srq *srq;

	if (likely(!qp->xrcd))
		return qp->ibqp.pd;
	srq = mu_qp_find_srq(qp, request->srqn);
	return srq ? srq->ibsrq.pd : NULL;
}

/* Whether requests can be in flight. */
static inline bool mu_qp_is_sending(const struct mu_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->state);

	lockdep_assert_held(&qp->tx.lock);
	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

static inline struct workqueue_struct *mu_qp_workqueue(const struct mu_qp *qp)
{
	return qp->is_user ? mu_user_wq : mu_wq;
}

static inline unsigned int mu_qp_mtu_shift(const struct mu_qp *qp)
{
	return qp->attrs.path_mtu - IB_MTU_256 + ilog2(256);
}

static inline u32 mu_qp_mtu(const struct mu_qp *qp)
{
	return 1U << mu_qp_mtu_shift(qp);
}

/* Return: the number of packets, and so of PSNs, that @len bytes take on a connection. */
static inline u32 mu_qp_packets(const struct mu_qp *qp, u32 len)
{
	return len ? ((len - 1) >> mu_qp_mtu_shift(qp)) + 1 : 1;
}

static __always_inline u64 mu_qp_max_length(const struct mu_qp *qp)
{
	if (mu_qp_is_datagram(qp))
		return ib_mtu_enum_to_int(READ_ONCE(qp->dev->active_mtu));
	return MU_MAX_MSG_SIZE;
}

/* Return: the ACK timeout in ns, or 0 for none. min_timeout applies only on the wire. */
static inline u64 mu_qp_timeout(const struct mu_qp *qp)
{
	u8 floor = qp->conn ? READ_ONCE(qp->dev->min_timeout) : 0;

	return qp->attrs.timeout ? 4096ULL << max(qp->attrs.timeout, floor) : 0;
}

/* Return: the counter for the QP's own requests with @opcode, or NULL. */
static __always_inline struct mu_counter *mu_qp_counter(const struct mu_qp *qp, u8 opcode)
{
	if (mu_op_in(opcode, MU_OPS_PUT))
		return qp->counters[MU_COUNTED_PUTS];
	if (mu_op_in(opcode, MU_OPS_SEND))
		return qp->counters[MU_COUNTED_SENDS];
	return opcode == MU_OP_READ ? qp->counters[MU_COUNTED_GETS] : NULL;
}

static __always_inline void mu_qp_account_sent(struct mu_qp *qp, u32 requests, u32 bytes,
					       bool read)
{
	lockdep_assert_held(&qp->tx.lock);
	qp->tx.sent.requests += requests;
	qp->tx.sent.bytes += bytes;
	mu_stat_add(qp->dev, MU_STAT_SENT_REQUESTS, requests);
	mu_stat_add(qp->dev, MU_STAT_SENT_BYTES, bytes);
	mu_stat_add(qp->dev, read ? MU_STAT_INBOUND_BYTES : MU_STAT_OUTBOUND_BYTES, bytes);
}

static __always_inline void mu_qp_account_served(struct mu_qp *qp, u32 requests, u32 bytes,
						 bool read)
{
	lockdep_assert_held(&qp->rx.lock);
	qp->rx.served.requests += requests;
	qp->rx.served.bytes += bytes;
	mu_stat_add(qp->dev, MU_STAT_SERVED_REQUESTS, requests);
	mu_stat_add(qp->dev, MU_STAT_SERVED_BYTES, bytes);
	mu_stat_add(qp->dev, read ? MU_STAT_OUTBOUND_BYTES : MU_STAT_INBOUND_BYTES, bytes);
}

static inline void mu_qp_lock(struct mu_qp *qp)
{
	spin_lock_bh(&qp->tx.lock);
	spin_lock(&qp->rx.lock);
}

static inline void mu_qp_unlock(struct mu_qp *qp)
{
	spin_unlock(&qp->rx.lock);
	spin_unlock_bh(&qp->tx.lock);
}

void mu_qp_init(struct mu_qp *qp);
void mu_qp_schedule(struct mu_qp *qp);
void mu_qp_defer(struct mu_qp *qp);
void mu_qp_wake_at(struct mu_qp *qp, ktime_t time);
void mu_qp_watch(struct mu_qp *qp);
void mu_qp_unwatch(struct mu_qp *qp);
void mu_qp_bind_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter);
int mu_qp_attach_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter);
void mu_qp_use_srq(struct mu_qp *qp, struct mu_srq *srq);
void mu_qp_raise(struct mu_qp *qp, enum ib_event_type event);

#endif /* MU_CORE_QP_H */
