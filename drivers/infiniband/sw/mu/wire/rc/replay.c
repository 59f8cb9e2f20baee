// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The responder's history of recent READs and atomics. A duplicate is served only if it matches an
 * entry. Otherwise a forged READ would need no valid PSN, and could try rkeys freely.
 */
#include "wire/conn.h"

/* An entry stops merging READ segments at this length, which exceeds what can be in flight. */
#define MU_REPLAY_MAX_LEN	(2 * MU_OOO_BYTES)

static struct mu_replay *mu_replay_at(const struct mu_responder *resp, u32 age)
{
	return &resp->replay[(resp->last_replay + MU_REPLAY_ENTRIES - age) % MU_REPLAY_ENTRIES];
}

static struct mu_replay *mu_replay_add(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_replay *replay;

	lockdep_assert_held(&qp->rx.lock);
	resp->last_replay = (resp->last_replay + 1) % MU_REPLAY_ENTRIES;
	replay = mu_replay_at(resp, 0);
	*replay = (struct mu_replay){ .psn = packet->psn, .opcode = packet->opcode };
	return replay;
}

/* Return: the byte offset within the READ @replay that the PSN of @packet stands for. */
static u64 mu_replay_offset(const struct mu_qp *qp, const struct mu_replay *replay,
			    const struct mu_packet *packet)
{
	return (u64)((packet->psn - replay->psn) & MU_PSN_MASK) << mu_qp_mtu_shift(qp);
}

/* Return: true if the READ in @packet has the rkey and address that @replay has at that PSN. */
static bool mu_replay_matches(const struct mu_qp *qp, const struct mu_replay *replay,
			      const struct mu_packet *packet)
{
	return replay->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST &&
	       replay->rkey == packet->request.rkey &&
	       replay->addr + mu_replay_offset(qp, replay, packet) == packet->request.addr;
}

void mu_replay_add_read(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_replay *replay = mu_replay_at(&qp->conn->responder, 0);

	if (!mu_replay_matches(qp, replay, packet) || replay->length >= MU_REPLAY_MAX_LEN ||
	    replay->length != mu_replay_offset(qp, replay, packet)) {
		replay = mu_replay_add(qp, packet);
		replay->addr = packet->request.addr;
		replay->rkey = packet->request.rkey;
	}
	replay->length += packet->request.length;
}

const struct mu_replay *mu_replay_add_atomic(struct mu_qp *qp, const struct mu_packet *packet,
					     u64 original)
{
	struct mu_replay *replay = mu_replay_add(qp, packet);

	replay->original = original;
	return replay;
}

static bool mu_replay_covers(const struct mu_qp *qp, const struct mu_replay *replay,
			     const struct mu_packet *packet)
{
	if (packet->opcode != IB_OPCODE_RC_RDMA_READ_REQUEST)
		return replay->opcode == packet->opcode && replay->psn == packet->psn;

	return mu_replay_matches(qp, replay, packet) &&
	       mu_replay_offset(qp, replay, packet) + packet->request.length <= replay->length;
}

/* Return: the entry that the duplicate @packet repeats in whole or in part, or NULL. */
const struct mu_replay *mu_replay_find(struct mu_qp *qp, const struct mu_packet *packet)
{
	u32 age;

	/* Search newest first: an older entry may have the same PSN from before a wrap. */
	for (age = 0; age < MU_REPLAY_ENTRIES; age++) {
		const struct mu_replay *replay = mu_replay_at(&qp->conn->responder, age);

		if (mu_replay_covers(qp, replay, packet))
			return replay;
	}
	return NULL;
}
