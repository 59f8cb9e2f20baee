// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A responder's latest READs and atomics, under rx.lock. A duplicate is answered only
 * if it repeats one, or a forged READ would need no right PSN, and could try keys freely.
 */
#include "wire/conn.h"

/* A record takes no more pieces beyond this, which is more than can be outstanding. */
#define MU_SERVED_FULL	(2 * MU_REORDER_BYTES)

static struct mu_served *mu_served_at(const struct mu_responder *resp, u32 age)
{
	return &resp->served[(resp->last_served + MU_MAX_SERVED - age) % MU_MAX_SERVED];
}

static struct mu_served *mu_served_add(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct mu_served *served;

	resp->last_served = (resp->last_served + 1) % MU_MAX_SERVED;
	served = mu_served_at(resp, 0);
	*served = (struct mu_served){ .psn = packet->psn, .opcode = packet->opcode };
	return served;
}

/* Return: how many bytes into the READ @served the PSN of @packet lies. */
static u64 mu_served_offset(const struct mu_qp *qp, const struct mu_served *served,
			    const struct mu_packet *packet)
{
	return (u64)((packet->psn - served->psn) & MU_PSN_MASK) << mu_qp_mtu_shift(qp);
}

/* Whether the READ in @packet names the memory that @served has at that PSN. */
static bool mu_served_lines_up(const struct mu_qp *qp, const struct mu_served *served,
			       const struct mu_packet *packet)
{
	return served->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST &&
	       served->rkey == packet->request.rkey &&
	       served->addr + mu_served_offset(qp, served, packet) == packet->request.addr;
}

void mu_served_add_read(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_served *served = mu_served_at(&qp->attrs.wire->responder, 0);

	if (!mu_served_lines_up(qp, served, packet) || served->length >= MU_SERVED_FULL ||
	    served->length != mu_served_offset(qp, served, packet)) {
		served = mu_served_add(qp, packet);
		served->addr = packet->request.addr;
		served->rkey = packet->request.rkey;
	}
	served->length += packet->request.length;
}

const struct mu_served *mu_served_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original)
{
	struct mu_served *served = mu_served_add(qp, packet);

	served->original = original;
	return served;
}

static bool mu_served_covers(const struct mu_qp *qp, const struct mu_served *served,
			     const struct mu_packet *packet)
{
	if (packet->opcode != IB_OPCODE_RC_RDMA_READ_REQUEST)
		return served->opcode == packet->opcode && served->psn == packet->psn;

	return mu_served_lines_up(qp, served, packet) &&
	       mu_served_offset(qp, served, packet) + packet->request.length <= served->length;
}

/* Return: the record of what the duplicate @packet repeats, all or part of; or NULL. */
const struct mu_served *mu_served_find(struct mu_qp *qp, const struct mu_packet *packet)
{
	u32 age;

	/* Newest first: an old one may have had the same PSN, a wrap ago. */
	for (age = 0; age < MU_MAX_SERVED; age++) {
		const struct mu_served *served = mu_served_at(&qp->attrs.wire->responder, age);

		if (mu_served_covers(qp, served, packet))
			return served;
	}
	return NULL;
}
