// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The responder's history of recent READs and atomics. A duplicate is served only if it matches an
 * entry. Otherwise a forged READ would need no valid PSN, and could try rkeys freely.
 *
 * A READ stays uncounted in its entry until all of its bytes have been copied out, since the
 * program may then overwrite them. After a drop or a rewind, duplicates do that, in any order.
 */
#include "core/counter.h"
#include "wire/conn.h"

/* An entry stops merging READ segments at this length, which exceeds what can be in flight. */
#define MU_REPLAY_MAX_LEN	(2 * MU_OOO_BYTES)

static struct mu_replay *mu_replay_at(const struct mu_responder *resp, u32 age)
{
	return &resp->replay[(resp->last_replay + MU_REPLAY_ENTRIES - age) % MU_REPLAY_ENTRIES];
}

/* Return: how many PSNs of the oldest uncounted entry are at or after copied_psn. */
static u32 mu_replay_psns_left(const struct mu_qp *qp)
{
	const struct mu_responder *resp = &qp->conn->responder;
	const struct mu_replay *replay = mu_replay_at(resp, resp->uncounted - 1);
	u32 psns = DIV_ROUND_UP(replay->length, mu_qp_mtu(qp));

	return (replay->psn + psns - resp->copied_psn) & MU_PSN_MASK;
}

static void mu_replay_count_oldest(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_replay *replay = mu_replay_at(resp, --resp->uncounted);

	if (replay->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		mu_counter_add(qp->counters[MU_COUNTED_DEPARTURES], replay->uncounted_bytes,
			       replay->uncounted_requests);
	replay->uncounted_bytes = 0;
	replay->uncounted_requests = 0;
	if (resp->uncounted)
		resp->copied_psn = mu_replay_at(resp, resp->uncounted - 1)->psn;
}

/* Counts the READs that have been copied out, oldest first, so that a count names its buffers. */
static void mu_replay_count(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

	while (resp->uncounted) {
		u32 left;

		for (left = mu_replay_psns_left(qp); left; left--, resp->copied_psn++)
			if (!__test_and_clear_bit(resp->copied_psn % MU_OOO_PSNS, resp->copied))
				return;
		mu_replay_count_oldest(qp);
	}
}

/* Records that the @len bytes of READ responses from @psn on have been copied out. */
void mu_replay_copied(struct mu_qp *qp, u32 psn, u32 len)
{
	struct mu_responder *resp = &qp->conn->responder;
	u32 end = psn + DIV_ROUND_UP(len, mu_qp_mtu(qp));

	lockdep_assert_held(&qp->rx.lock);
	if (!resp->uncounted)
		return;

	/* Only go-back-N gets further ahead of a gap than the bitmap, and it asks for all again. */
	for (; psn != end; psn++)
		if (((psn - resp->copied_psn) & MU_PSN_MASK) < MU_OOO_PSNS)
			__set_bit(psn % MU_OOO_PSNS, resp->copied);
	mu_replay_count(qp);
}

/* No duplicate can read an entry's memory once it has left the ring, so it waits no longer. */
static void mu_replay_evict_uncounted(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	u32 left = min_t(u32, mu_replay_psns_left(qp), MU_OOO_PSNS);

	while (left--)
		__clear_bit((resp->copied_psn + left) % MU_OOO_PSNS, resp->copied);
	mu_replay_count_oldest(qp);
	mu_replay_count(qp);
}

static struct mu_replay *mu_replay_add(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_replay *replay;

	lockdep_assert_held(&qp->rx.lock);
	if (unlikely(resp->uncounted == MU_REPLAY_ENTRIES))
		mu_replay_evict_uncounted(qp);
	if (resp->uncounted)
		resp->uncounted++;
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
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_replay *replay = mu_replay_at(resp, 0);

	if (!mu_replay_matches(qp, replay, packet) || replay->length >= MU_REPLAY_MAX_LEN ||
	    replay->length != mu_replay_offset(qp, replay, packet)) {
		replay = mu_replay_add(qp, packet);
		replay->addr = packet->request.addr;
		replay->rkey = packet->request.rkey;
	}
	replay->length += packet->request.length;
	replay->uncounted_bytes += packet->request.length;
	replay->uncounted_requests += mu_request_count(&packet->request);
	if (!resp->uncounted) {
		resp->uncounted = 1;
		resp->copied_psn = packet->psn;
	}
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
