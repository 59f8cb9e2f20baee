// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An on-demand MR has no alias, so mailboxes and the checker use the program's own mapping. A bad
 * address must still fail its request, and not raise a signal. So they use only pages that the
 * kernel has, and remember those for as long as the context's epoch stands.
 */
#include "provider.h"

#define MU_PRESENCE_SHIFT	12
#define MU_PRESENCE_SLOTS	4096
/* An entry has a page's number, above the epoch's low bits, above whether the page is writable. */
#define MU_PRESENCE_EPOCH_BITS	19

static uint64_t mu_presence_entry(uintptr_t page, uint64_t epoch)
{
	return ((uint64_t)page << MU_PRESENCE_EPOCH_BITS |
		epoch % (1 << MU_PRESENCE_EPOCH_BITS)) << 1;
}

static bool mu_presence_has(const uint64_t *pages, uintptr_t page, uintptr_t last, uint64_t epoch,
			    bool write)
{
	for (; page <= last; page++) {
		uint64_t entry = __atomic_load_n(&pages[page % MU_PRESENCE_SLOTS], __ATOMIC_RELAXED);

		if ((entry | !write) != (mu_presence_entry(page, epoch) | 1))
			return false;
	}
	return true;
}

/* Whether the first @length bytes of @sge, which are at @address, can be accessed. */
bool mu_odp_is_present(struct ibv_pd *pd, const struct mu_sge *sge, const char *address,
		       uint32_t length, bool write)
{
	const struct mu_presence *presence = &to_mu_context(pd->context)->presence;
	uint64_t *pages = __atomic_load_n(&presence->pages, __ATOMIC_ACQUIRE), epoch = 0;
	uintptr_t page = (uintptr_t)address >> MU_PRESENCE_SHIFT;
	uintptr_t last = ((uintptr_t)address + length - 1) >> MU_PRESENCE_SHIFT;
	int saved, err;

	/* A zeroed entry is page 0's, and so high an address would not fit in an entry. */
	if (!page || last < page || (uint64_t)last >> (63 - MU_PRESENCE_EPOCH_BITS))
		return false;
	if (pages) {
		epoch = __atomic_load_n((uint64_t *)presence->epoch.base, __ATOMIC_ACQUIRE);
		if (mu_presence_has(pages, page, last, epoch, write))
			return true;
	}

	saved = errno;
	err = ibv_cmd_advise_mr(pd, write ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE :
					    IBV_ADVISE_MR_ADVICE_PREFETCH,
				IBV_ADVISE_MR_FLAG_FLUSH,
				&(struct ibv_sge){ sge->addr, length, sge->lkey }, 1);
	errno = saved;
	for (; !err && pages && page <= last; page++)
		__atomic_store_n(&pages[page % MU_PRESENCE_SLOTS],
				 mu_presence_entry(page, epoch) | write, __ATOMIC_RELAXED);
	return !err;
}

/* Called for each new on-demand MR. Without the table, every use of a page takes a system call. */
void mu_odp_prepare(struct mu_context *context)
{
	struct mu_presence *presence = &context->presence;
	uint64_t *pages, *none = NULL;

	if (!presence->epoch.base || __atomic_load_n(&presence->pages, __ATOMIC_RELAXED))
		return;
	pages = calloc(MU_PRESENCE_SLOTS, sizeof(*pages));
	/* Pairs with the acquire in mu_odp_is_present(). */
	if (!__atomic_compare_exchange_n(&presence->pages, &none, pages, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		free(pages);
}
