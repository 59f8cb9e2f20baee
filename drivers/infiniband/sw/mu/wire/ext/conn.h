/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An RC QP on the extended wire: its subflows, its transmitter and its SACK recovery. */
#ifndef MU_WIRE_EXT_CONN_H
#define MU_WIRE_EXT_CONN_H

#include "wire/conn.h"
#include "wire/ext/rtx_queue.h"

/* QPs take turns at this many source ports, so that RSS, ECMP and bonds spread them. */
#define MU_FIRST_SPORT	IB_ROCE_UDP_ENCAP_VALID_PORT_MIN
#define MU_SPORTS	64

/* The state that an RC QP adds to its connection when the peer may speak the extended wire. */
struct mu_ext_conn {
	struct mu_peer *peer;		/* constant, and held by mu_peer_get() */
	u16 sport;			/* constant */
	/* The remainders of requests [0], under rx.lock, and of responses [1], under tx.lock. */
	struct hlist_head remainders[2];

	/* tx.lock guards the remaining fields. */
	unsigned long detour_until;	/* until then, in jiffies, the QP uses the hellos' port */
	ktime_t suspected_at;		/* the first RTO of the latest silence */
	bool active;			/* the requester sends frames, and @rtxq tracks them */
	struct mu_ooo_queue ooo;	/* responses and NAKs that overtook a response */
	bool nak_queued;		/* @ooo may hold a NAK */
	u32 changes;			/* peer->changes at the last mu_sched_sync() */
	bool stale;			/* forces the next mu_sched_sync() */
	unsigned long usable;		/* a bit for each path that this QP can use */
	u8 quickest;			/* a copy of peer->quickest */
	struct mu_rtx_queue rtxq;
};

/* What the path scheduler needs to know about the next GSO batch. */
struct mu_sched_req {
	enum mu_policy policy;
	u32 index;	/* the FIFO index of the first WQE */
	u32 backlog;	/* an estimate of the bytes that wait to be sent */
	bool urgent;	/* ignore cwnd: the data in flight may be waiting for this batch */
	bool small;	/* the batch will be one small request */
	u32 quota[MU_MAX_PATHS];	/* set for the chosen path: the bytes that may be sent */
};

/* The extended wire's transmitter, which is open on one path. */
struct mu_ext_tx {
	struct mu_xmit xmit;
	struct mu_gso gso;
	struct mu_packet_frame frame;	/* the header of each frame */
	struct mu_path *path;
	u32 before;			/* the batch's size before the latest packet */
	void *last_bth;			/* of the latest fragment, or NULL */
};

/* Consecutive fragments of a received packet. */
struct mu_packet_part {
	u32 from;	/* the offsets of their payload in the packet's */
	u32 to;
	u32 mtu;	/* the sender's path MTU */
	bool last;	/* @to is the end of the packet */
	struct mu_remainder *remainder;
};

/* Return: whether @path is up, and its frames hold a whole PSN of @qp. */
static inline bool mu_path_suits(const struct mu_path *path, const struct mu_qp *qp)
{
	return path->frame_size >= MU_FRAME_HEADERS + mu_qp_mtu(qp);
}

/* sack_tx.c and sack_rx.c: the requester's loss recovery. */
bool mu_sack_run(struct mu_qp *qp);
void mu_sack_receive(struct mu_qp *qp, struct mu_rx_packet *rxp);
bool mu_sack_piggybacked(struct mu_qp *qp, u32 psn);
void mu_sack_resume(struct mu_qp *qp);
void mu_sack_update(struct mu_qp *qp, struct mu_ack_info *ack);

/* sched.c: the path scheduler. */
void mu_sched_sync(struct mu_ext_conn *ext, const struct mu_qp *qp);
int mu_sched_choose(struct mu_ext_conn *ext, const struct mu_qp *qp, struct mu_sched_req *sreq,
		    ktime_t now);

/* tx.c: frames out. */
extern const struct mu_xmit_ops mu_ext_xmit;
bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, struct mu_via via,
		    enum mu_tsq_kind kind);
int mu_ext_tx_room(const struct mu_ext_tx *tx);
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload);
enum mu_reason mu_ext_tx_flush(struct mu_ext_tx *tx);

/* reassembly.c */
bool mu_reassemble(struct hlist_head *list, struct mu_rx_packet *rxp, struct mu_packet_part *part);
void mu_remainders_free(struct hlist_head *list);

/* A pod's slow qdisc must not hold up the rest of the rail, so a guest has its own limits. */
static inline struct mu_tsq *mu_ext_tsq(const struct mu_qp *qp, unsigned int rail,
					enum mu_tsq_kind kind)
{
	return qp->conn->ext->peer->guest ? qp->conn->dest->tsq[kind] :
					    mu_rail_tsq(qp->dev, rail, kind);
}

#endif /* MU_WIRE_EXT_CONN_H */
