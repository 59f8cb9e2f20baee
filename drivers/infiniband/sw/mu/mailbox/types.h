/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A QP's mailbox state. tx.lock guards struct mu_tx_mbox, and rx.lock struct mu_rx_mbox. */
#ifndef MU_MAILBOX_TYPES_H
#define MU_MAILBOX_TYPES_H

#include <linux/types.h>

struct mu_tx_mbox {
	struct mu_mailbox *outbox;	/* changes under mu_mailbox_lock too */
	bool awaits_commit;		/* the receiver is still copying the oldest request */
	u32 acknowledged;		/* WQEs before this index may run: see mailbox/control.c */
};

struct mu_rx_mbox {
	struct mu_mailbox *inbox;	/* changes under mu_mailbox_lock too */
	u8 copying;			/* the PSNs of a message that was claimed at the close */
	u8 request;			/* MU_CQE_MBOX_REQUEST for the next CQE, or 0 */
	u64 requested_at;		/* in jiffies */
};

#endif /* MU_MAILBOX_TYPES_H */
