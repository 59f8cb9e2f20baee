// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Pinning a process's memory for an MR, and building its page list. */
#include "core/alloc.h"
#include "core/mr.h"

/* Pins a range of the calling process's memory. Return: the pages, or an ERR_PTR(). */
struct mu_pinned *mu_pinned_create(struct ib_device *ibdev, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, length, access);
	struct mu_pinned *pinned;
	struct sg_page_iter iter;
	void **page;

	if (IS_ERR(umem))
		return ERR_CAST(umem);

	pinned = mu_kvmalloc(struct_size(pinned, pages, ib_umem_num_pages(umem) * MU_PAGE_SPLIT),
			     0);
	if (!pinned) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}

	refcount_set(&pinned->users, 1);
	pinned->faulted = 0;
	pinned->window = 0;
	pinned->umem = umem;
	page = pinned->pages;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		unsigned int i;

		for (i = 0; i < MU_PAGE_SPLIT; i++)
			*page++ = page_address(sg_page_iter_page(&iter)) + i * MU_PAGE_SIZE;
		if (IS_ALIGNED(page - pinned->pages, SZ_512))
			cond_resched();
	}
	return pinned;
}

void mu_pinned_put(struct mu_pinned *pinned)
{
	if (!pinned || !refcount_dec_and_test(&pinned->users))
		return;

	ib_umem_release(pinned->umem);
	kvfree(pinned);
}
