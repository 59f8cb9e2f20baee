/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Counters: mapped words that count completed bytes or requests. A process can sleep on one. */
#ifndef MU_CORE_COUNTER_H
#define MU_CORE_COUNTER_H

#include <linux/completion.h>
#include <linux/refcount.h>
#include <linux/wait.h>

#include "core/mapping.h"
#include "core/table.h"

#define MU_COUNTED_KINDS	(MU_COUNTED_DEPARTURES + 1)

struct mu_counter {
	/* The process can write both words, so they decide only when that process wakes. */
	atomic64_t *bytes;
	atomic64_t *failures;

	atomic64_t wake_at;	/* no sleeper has a lower threshold */
	wait_queue_head_t wait;
	bool stopped;
	bool counts_requests;

	struct mu_table_entry entry;
	const struct ib_ucontext *owner;	/* compared, never dereferenced */
	struct mu_mapping *mapping;
	atomic_t bindings;	/* pointers to the counter from QPs and MRs */

	refcount_t users;	/* one for the table, and one for each sleeper */
	struct completion unused;
};

void mu_counter_init(struct mu_counter *counter);
void mu_counter_wake(struct mu_counter *counter);
void mu_counter_fail(struct mu_counter *counter);
int mu_counter_wait(struct mu_counter *counter, struct mu_counter_wait *until);
void mu_counter_put(struct mu_counter *counter);
void mu_counter_stop(struct mu_counter *counter);

/* Return: @owner's counter @id, with a reference held; or NULL. */
static inline struct mu_counter *mu_counter_get(struct mu_table *counters, u32 id,
						const struct ib_ucontext *owner)
{
	struct mu_table_entry *entry = mu_table_find(counters, id);
	struct mu_counter *counter = entry ? container_of(entry, struct mu_counter, entry) : NULL;

	if (!counter || counter->owner != owner)
		return NULL;
	refcount_inc(&counter->users);
	return counter;
}

/* Here and in mu_counter_fail(), @counter may be NULL. */
static __always_inline void mu_counter_add(struct mu_counter *counter, u32 bytes, u32 requests)
{
	u64 total;

	if (likely(!counter))
		return;

	/* (R), pairs with (S). Also pairs with the barrier in mu_counter_check(). */
	total = atomic64_add_return(counter->counts_requests ? requests : bytes, counter->bytes);
	if (unlikely(total >= (u64)atomic64_read(&counter->wake_at)))
		mu_counter_wake(counter);
}

static inline void mu_counter_bound(struct mu_counter *counter)
{
	if (counter)
		atomic_inc(&counter->bindings);
}

static inline void mu_counter_unbound(struct mu_counter *counter)
{
	/* The binding's last use comes first. Pairs with the acquire in mu_counter_destroy(). */
	if (counter)
		atomic_dec_return_release(&counter->bindings);
}

#endif /* MU_CORE_COUNTER_H */
