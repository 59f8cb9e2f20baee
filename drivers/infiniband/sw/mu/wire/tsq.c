// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Limits what waits in this host's qdiscs and NICs to a few milliseconds of data. A qdisc such as
 * fq_codel drops from a longer queue and still reports success, so only a limit prevents the loss.
 * As in BQL, the limit follows the rate at which the queue drains.
 */
#include <net/sock.h>

#include "wire/tsq.h"

#define MU_TSQ_MIN		SZ_4K
#define MU_TSQ_INIT		SZ_16K
#define MU_TSQ_MAX		SZ_8M
/* The queueing delay at the limit, which is below CoDel's target. */
#define MU_TSQ_TARGET_NS	(4 * NSEC_PER_MSEC)
/* A queue that is found empty within this time could have taken more. */
#define MU_TSQ_STARVED_NS	(25 * NSEC_PER_MSEC)
/* If none leaves in this time, the packets are stuck, as behind an unanswered ARP request. */
#define MU_TSQ_STUCK_NS		(100 * NSEC_PER_MSEC)

/* Return: the new limit, or NULL if memory is short. */
struct mu_tsq *mu_tsq_create(void)
{
	struct mu_tsq *tsq = kzalloc(sizeof(*tsq), GFP_KERNEL_ACCOUNT);

	/* The socket routes nothing, and in init_net it outlives any sender's namespace. */
	if (!tsq || sock_create_kern(&init_net, AF_INET, SOCK_DGRAM, 0, &tsq->owner)) {
		kfree(tsq);
		return NULL;
	}
	spin_lock_init(&tsq->lock);
	tsq->limit = MU_TSQ_INIT;
	return tsq;
}

/* @tsq may be NULL. The network stack frees the socket when its last skb has gone. */
void mu_tsq_destroy(struct mu_tsq *tsq)
{
	if (!tsq)
		return;
	sock_release(tsq->owner);
	kfree(tsq);
}

/* Return: the limit that suits a queue that has fallen to @queued bytes in @elapsed ns. */
static u64 mu_tsq_adapt(const struct mu_tsq *tsq, u32 queued, u64 elapsed)
{
	if (!queued)
		return elapsed < MU_TSQ_STARVED_NS ? 2ULL * tsq->limit : tsq->limit;
	return clamp_t(u64, (u64)(tsq->full_bytes - queued) * MU_TSQ_TARGET_NS / max(elapsed, 1ULL),
		       tsq->limit / 4, 2ULL * tsq->limit);
}

/* Return: the bytes in the queue, apart from those that are stuck. */
static u32 mu_tsq_queued(struct mu_tsq *tsq)
{
	u32 bytes = sk_wmem_alloc_get(tsq->owner->sk);

	if (bytes < tsq->stuck)
		WRITE_ONCE(tsq->stuck, bytes);
	return bytes - tsq->stuck;
}

/* Return: false while a queue that has reached the limit is draining. */
static bool mu_tsq_update(struct mu_tsq *tsq)
{
	u32 queued = mu_tsq_queued(tsq);
	ktime_t now = ktime_get();
	u64 limit;

	lockdep_assert_held(&tsq->lock);
	if (!tsq->full_at) {
		if (queued < tsq->limit)
			return true;
		WRITE_ONCE(tsq->full_at, now);
		tsq->full_bytes = queued;
		tsq->least = queued;
		tsq->fell_at = now;
		return false;
	}

	if (queued < tsq->least) {
		tsq->least = queued;
		tsq->fell_at = now;
	}
	if (queued <= tsq->limit / 2) {
		limit = mu_tsq_adapt(tsq, queued, ktime_sub(now, tsq->full_at));
	} else if (ktime_sub(now, tsq->fell_at) >= MU_TSQ_STUCK_NS) {
		/* More packets may go to the same place, so the next wait must come later. */
		WRITE_ONCE(tsq->stuck, tsq->stuck + queued);
		limit = 2ULL * tsq->limit;
	} else {
		return false;
	}

	WRITE_ONCE(tsq->limit, clamp_t(u64, limit, MU_TSQ_MIN, MU_TSQ_MAX));
	WRITE_ONCE(tsq->full_at, 0);
	return true;
}

/* Return: whether a packet or a GSO batch may be sent now. */
bool mu_tsq_has_room(struct mu_tsq *tsq)
{
	bool room;

	if (likely(sk_wmem_alloc_get(tsq->owner->sk) < READ_ONCE(tsq->limit) &&
		   !READ_ONCE(tsq->full_at) && !READ_ONCE(tsq->stuck)))
		return true;

	spin_lock(&tsq->lock);
	room = mu_tsq_update(tsq);
	spin_unlock(&tsq->lock);
	return room;
}
