/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An RC QP on the extended wire: its subflows, its transmitter and its SACK recovery. */
#ifndef MU_WIRE_EXT_CONN_H
#define MU_WIRE_EXT_CONN_H

#include "wire/conn.h"
#include "wire/ext/rtx_queue.h"

/* The state that an RC QP adds to its connection when the peer may speak the extended wire. */
struct mu_ext_conn {
	struct mu_peer *peer;		/* constant, and held by mu_peer_get() */
	/* tx.lock guards the remaining fields. */
	bool active;			/* the requester sends frames, and @rtxq tracks them */
	struct mu_ooo_queue ooo;	/* responses and NAKs that overtook a response */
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
};

/* The extended wire's transmitter, which is open on one path. */
struct mu_ext_tx {
	struct mu_xmit xmit;
	struct mu_gso gso;
	struct mu_frame_header header;
	struct mu_path *path;
	bool no_memory;		/* the latest reserve() has failed */
};

/* Return: the most payload that @qp can put in a frame on @path, or 0 if the path is unusable. */
static inline u32 mu_path_payload(const struct mu_path *path, const struct mu_qp *qp)
{
	if (path->frame_size < MU_FRAME_HEADERS)
		return 0;
	return round_down(path->frame_size - MU_FRAME_HEADERS, mu_qp_mtu(qp));
}

static inline u32 mu_frame_size(const struct mu_packet *packet)
{
	return mu_frame_header_size(packet->opcode) + packet->len;
}

/* sack_tx.c and sack_rx.c: the requester's loss recovery. */
bool mu_sack_run(struct mu_qp *qp);
void mu_sack_receive(struct mu_qp *qp, struct mu_rx_packet *rxp);
bool mu_sack_piggybacked(struct mu_qp *qp, u32 psn);
void mu_sack_resume(struct mu_qp *qp);
void mu_sack_update(struct mu_qp *qp, const unsigned long *sack_map, ktime_t now);

/* sched.c: the path scheduler. */
void mu_sched_sync(struct mu_ext_conn *ext, const struct mu_qp *qp);
int mu_sched_choose(const struct mu_ext_conn *ext, const struct mu_dev *dev,
		    const struct mu_sched_req *sreq, ktime_t now);

/* tx.c and rx.c: frames out and in. */
extern const struct mu_xmit_ops mu_ext_xmit;
bool mu_ext_tx_open(struct mu_ext_tx *tx, struct mu_qp *qp, unsigned int index, bool or_other);
bool mu_ext_tx_copy(struct mu_ext_tx *tx, struct mu_packet *packet, struct mu_seg *payload);
enum mu_reason mu_ext_tx_flush(struct mu_ext_tx *tx);
bool mu_ext_rx_poll(struct sock *sk);

#endif /* MU_WIRE_EXT_CONN_H */
