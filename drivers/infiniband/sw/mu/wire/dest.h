/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A destination is what the RC QPs from one GID to another share on the standard wire. */
#ifndef MU_WIRE_DEST_H
#define MU_WIRE_DEST_H

#include "wire/macroflow.h"

struct mu_destination {
	struct mu_macroflow mf;
	struct mu_tsq *tsq[MU_TSQ_KINDS];

	/* The remaining fields are private to dest.c. */
	struct hlist_node node;
	unsigned int users;
	u8 dgid[16] __aligned(8);
	u64 net_cookie;
	u8 sgid_index;
};

struct mu_destination *mu_dest_get(struct mu_dev *dev, u64 net_cookie, const struct mu_av *av);
void mu_dest_put(struct mu_destination *dest);

#endif /* MU_WIRE_DEST_H */
