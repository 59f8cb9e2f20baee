/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The connection state of an RC or UC QP that uses the wire, and the wire's transports. */
#ifndef MU_WIRE_CONN_H
#define MU_WIRE_CONN_H

#include "engine/transport.h"
#include "wire/dest.h"
#include "wire/pacer.h"
#include "wire/rc/requester.h"
#include "wire/rc/responder.h"

/* A receive softirq that has done this many bytes of work defers requests to a worker. */
#define MU_RX_BUDGET	SZ_1M

/* The receive side of a UC QP. Guarded by rx.lock. */
struct mu_uc_rx {
	struct mu_carry carry;
	/* If @counted is set, @counted_psn began the latest WRITE that hit a byte counter. */
	bool counted;
	u32 counted_psn;
};

struct mu_conn {
	struct mu_qp *qp;
	const struct mu_xmit_ops *standard;	/* RoCEv2, which every peer supports */
	/* The next three fields change only under both of the QP's locks. */
	struct mu_destination *dest;			/* NULL for UC */
	const struct mu_recovery_ops *recovery;
	struct mu_ext_conn *ext;		/* private to the extended wire, or NULL */
	struct mu_requester requester;
	struct mu_responder responder ____cacheline_aligned_in_smp;
	struct mu_uc_rx uc;
	struct mu_pacer pacer;	/* under tx.lock on UC, and under rx.lock for READ responses */
	ktime_t cnp_at;		/* when the latest CNP was sent; under rx.lock */
};

struct mu_conn_state {
	u64 srtt_ns;
	u32 cwnd;	/* in packets */
	u32 paths;	/* 0 on the standard wire */
	bool extended;	/* either end sent its latest requests on the extended wire */
};

extern const struct mu_transport mu_rc_transport;
extern const struct mu_transport mu_uc_transport;
extern const struct mu_transport mu_ud_transport;

/* Opens @xmit for a response on its request's format and path, falling back to RoCEv2. */
static inline void mu_conn_open_reply(struct mu_conn *conn, struct mu_via via, struct mu_xmit *xmit)
{
	if (!via.ops->open(xmit, conn->qp, via))
		conn->standard->open(xmit, conn->qp, via);
}

struct mu_conn *mu_conn_create(struct mu_qp *qp, u64 net_cookie, const struct mu_av *av);
void mu_conn_redirect(struct mu_qp *qp, struct mu_conn *new);
void mu_conn_update(struct mu_qp *qp);
void mu_conn_start(struct mu_qp *qp);
bool mu_conn_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool from_peer, u32 *spent);
struct mu_conn_state mu_conn_state(const struct mu_conn *conn);
void mu_conn_close(struct mu_qp *qp);
void mu_conn_destroy(struct mu_conn *conn);
void mu_uc_receive(struct mu_qp *qp, struct mu_rx_packet *rxp);

#endif /* MU_WIRE_CONN_H */
