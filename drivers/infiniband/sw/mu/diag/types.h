/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state that the diagnostics and fault injection keep in a device and in a QP. */
#ifndef MU_DIAG_TYPES_H
#define MU_DIAG_TYPES_H

#include <linux/atomic.h>
#include <linux/ktime.h>

#include "core/reason.h"

enum mu_fi_kind {
	MU_FI_DROP,
	MU_FI_RNR,
	MU_FI_ERROR,
	MU_FI_DROP_ACK,
	MU_FI_KINDS,
};

/* The faults to inject. They change under the RTNL; a reader may see a mix of old and new. */
struct mu_fault_attr {
	u32 epoch;		/* 0 while injection is off; new at each change */
	u32 first_serial;	/* the serial of the first QP created after that change */
	u32 seed;
	u32 probability[MU_FI_KINDS];	/* in millionths */
	u32 delay_us;
	u32 qpn;		/* the only QP that gets faults, or 0 for all */
};

/* The faults that a context has asked for, which are fixed. */
struct mu_context_faults {
	struct mu_fault_attr attr;
	atomic_t qp_serial;
};

/* A QP's PRNG stream for one kind of fault. */
struct mu_fi_state {
	u32 epoch;
	u32 draws;
};

struct mu_qp_fi {
	/* These three are fixed. A serial is the QP's place in the order of creation. */
	const struct mu_fault_attr *own;	/* its context's faults, or NULL */
	u32 own_serial;
	u32 serial;
	/* tx.lock guards the stream of MU_FI_DROP_ACK, and rx.lock the others. */
	struct mu_fi_state prng[MU_FI_KINDS];
	/* A delay hides the WQEs before @delayed until @delayed_until. Guarded by tx.lock. */
	u32 delayed;
	ktime_t delayed_until;
};

/* The QP's latest error is only a hint, so no lock guards it. */
struct mu_qp_diag {
	enum mu_reason last_error;
	unsigned long last_error_at;	/* in jiffies */
};

#endif /* MU_DIAG_TYPES_H */
