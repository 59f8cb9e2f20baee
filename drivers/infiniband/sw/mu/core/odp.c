// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The page table of an on-demand MR: looking pages up, entering them, and invalidating them. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/userfaultfd_k.h>

#include "compat.h"
#include "core/copy.h"
#include "core/guard.h"
#include "core/odp.h"

#define MU_ODP_WRITABLE	1
/* The most pages that one walk gets. */
#define MU_ODP_BATCH	64

/*
 * A walk of the process's page table. The notifier's own sequence count would also fail a walk for
 * an invalidation of other pages, so a thread that keeps unmapping could starve an implicit MR.
 */
struct mu_odp_walk {
	struct list_head node;
	unsigned long first;
	unsigned long count;
	bool stale;
};

static atomic64_t mu_odp_versions;

/* Removes the pages from @first to @last. No byte moves through them once this returns. */
static void mu_odp_zap(struct mu_odp *odp, unsigned long first, unsigned long last)
{
	unsigned long index, count = 0;
	struct mu_odp_walk *walk;
	void *entry;

	lockdep_assert_held(&odp->lock);
	list_for_each_entry(walk, &odp->walks, node)
		walk->stale |= walk->first <= last && first < walk->first + walk->count;

	xa_for_each_range(&odp->pages, index, entry, first, last) {
		xa_erase(&odp->pages, index);
		/* The device's stores set no dirty bit. The page stays mapped until we return. */
		if (xa_pointer_tag(entry) == MU_ODP_WRITABLE)
			set_page_dirty(virt_to_page(xa_untag_pointer(entry)));
		if (++count % MU_ODP_BATCH == 0)
			cond_resched();
	}
	if (!count)
		return;

	/* Pairs with the acquire in __mu_page_in(). */
	smp_store_release(&odp->version, atomic64_inc_return(&mu_odp_versions));
	atomic64_add(count, &odp->stats[MU_ODP_INVALIDATIONS]);
	if (odp->epoch)
		atomic64_inc(odp->epoch);
	mu_guard_sync();
}

static bool mu_odp_invalidate(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range, unsigned long seq)
{
	struct mu_odp *odp = container_of(notifier, struct mu_odp, notifier);
	unsigned long first = (max(range->start, odp->start) - odp->start) >> PAGE_SHIFT;
	unsigned long last = (range->end - 1 - odp->start) >> PAGE_SHIFT;

	/* Only the OOM reaper cannot wait. It can still have the ranges with no page here. */
	if (mmu_notifier_range_blockable(range)) {
		mutex_lock(&odp->lock);
	} else if (!mutex_trylock(&odp->lock)) {
		return false;
	} else if (xa_find(&odp->pages, &first, last, XA_PRESENT)) {
		mutex_unlock(&odp->lock);
		return false;
	}

	mmu_interval_set_seq(notifier, seq);
	mu_odp_zap(odp, first, last);
	mutex_unlock(&odp->lock);
	return true;
}

static const struct mmu_interval_notifier_ops mu_odp_ops = {
	.invalidate = mu_odp_invalidate,
};

/* Mirrors a range of the calling process, or with a @length of U64_MAX all of it. */
struct mu_odp *mu_odp_create(u64 start, u64 length, atomic64_t *epoch)
{
	struct mu_odp *odp;
	int err;

	start = untagged_addr(start);
	if (length == U64_MAX)
		length = TASK_SIZE;
	if (!mu_in_bounds(0, TASK_SIZE, start, length))
		return ERR_PTR(-EFAULT);

	odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	if (!odp)
		return ERR_PTR(-ENOMEM);

	xa_init_flags(&odp->pages, XA_FLAGS_ACCOUNT);
	mutex_init(&odp->lock);
	INIT_LIST_HEAD(&odp->walks);
	refcount_set(&odp->users, 1);
	odp->start = start & PAGE_MASK;
	odp->count = DIV_ROUND_UP(offset_in_page(start) + length, PAGE_SIZE) ?: 1;
	odp->user = mu_current_user();
	odp->tenant = mu_current_tenant();
	odp->epoch = epoch;
	odp->version = atomic64_inc_return(&mu_odp_versions);

	err = mmu_interval_notifier_insert(&odp->notifier, current->mm, odp->start,
					   odp->count << PAGE_SHIFT, &mu_odp_ops);
	if (!err)
		return odp;
	kfree(odp);
	return ERR_PTR(err);
}

/* May sleep. */
void mu_odp_put(struct mu_odp *odp)
{
	if (!refcount_dec_and_test(&odp->users))
		return;
	mmu_interval_notifier_remove(&odp->notifier);
	xa_destroy(&odp->pages);
	kfree(odp);
}

/* No key leads to @odp any more. This does not wait for page faults, which may take any time. */
void mu_odp_destroy(struct mu_odp *odp)
{
	if (!odp)
		return;

	mutex_lock(&odp->lock);
	odp->dead = true;
	mu_odp_zap(odp, 0, ULONG_MAX);
	mutex_unlock(&odp->lock);
	mu_odp_put(odp);
}

/**
 * mu_odp_lookup() - list the pages of a range, which stay valid until the guard section ends
 * @odp: the MR's page table
 * @pos: the range's offset from odp->start
 * @len: its length, which is not 0
 * @write: the pages are to be written to
 * @pages: receives a kernel address for each MU_PAGE_SIZE
 *
 * Return: @len, or else the number of bytes before the first page that is absent.
 */
u32 mu_odp_lookup(struct mu_odp *odp, u64 pos, u32 len, bool write, void **pages)
{
	XA_STATE(xas, &odp->pages, pos >> PAGE_SHIFT);
	u32 done = 0;
	void *entry;

	lockdep_assert(mu_guard_held());
	rcu_read_lock();
	for (entry = xas_load(&xas); ; ) {
		if (unlikely(xas_retry(&xas, entry))) {
			entry = xas_load(&xas);
			continue;
		}
		if (unlikely(!entry || xa_is_zero(entry) || (write && !xa_pointer_tag(entry))))
			break;

		*pages++ = xa_untag_pointer(entry) + (offset_in_page(pos + done) & -MU_PAGE_SIZE);
		done += MU_PAGE_SIZE - (pos + done) % MU_PAGE_SIZE;
		if (done >= len)
			break;
		if (!offset_in_page(pos + done))
			entry = xas_next(&xas);
	}
	rcu_read_unlock();
	return min(done, len);
}

/* Enters the pages that @walk has found. Return: how many, or an errno. */
static long mu_odp_enter(struct mu_odp *odp, const struct mu_odp_walk *walk, struct page **pages,
			 long count, const struct mu_odp_span *span)
{
	unsigned long tag = span->gup_flags & FOLL_WRITE ? MU_ODP_WRITABLE : 0;
	XA_STATE(xas, &odp->pages, walk->first);
	long done = 0, added = 0;

	do {
		mutex_lock(&odp->lock);
		xas_lock(&xas);
		for (; done < count && !walk->stale && !odp->dead; done++) {
			void *entry = xa_tag_pointer(page_address(pages[done]), tag), *old;

			xas_set(&xas, walk->first + done);
			old = xas_load(&xas);
			if (old && xa_pointer_tag(old) >= tag)
				continue;
			xas_store(&xas, entry);
			if (xas_error(&xas))
				break;
			added++;
		}
		xas_unlock(&xas);
		mutex_unlock(&odp->lock);
	} while (xas_nomem(&xas, GFP_KERNEL));

	atomic64_add(added, &odp->stats[span->stat]);
	return done ?: xas_error(&xas);
}

/*
 * Gets pages without waiting for a file or a userfaultfd, which user space could hold up for ever.
 * Unlike hmm_range_fault(), GUP refuses pages that the kernel has no mapping of.
 *
 * Return: how many pages it got, -EAGAIN if the first is on its way, or another errno.
 */
static long mu_odp_get_pages(struct mm_struct *mm, unsigned long address, unsigned long count,
			     unsigned int flags, struct page **pages)
{
	struct vm_area_struct *vma;
	long got;

	if (!mmap_read_trylock(mm))
		return -EAGAIN;

	got = get_user_pages_remote(mm, address, count, flags | FOLL_NOWAIT, pages, NULL);
	vma = got ? NULL : vma_lookup(mm, address);
	/* This waits only for swap. A userfaultfd fails the fault, as it does an adapter's. */
	if (vma && (vma_is_anonymous(vma) || userfaultfd_armed(vma)))
		got = get_user_pages_remote(mm, address, 1, flags, pages, NULL);
	mmap_read_unlock(mm);
	return got ?: -EAGAIN;
}

/* Return: as for mu_odp_enter(); 0 if an invalidation has overtaken the walk. */
static long mu_odp_walk(struct mu_odp *odp, const struct mu_odp_span *span)
{
	struct mu_odp_walk walk = {
		.first = span->first,
		.count = min3(span->count, odp->count - span->first, (unsigned long)MU_ODP_BATCH),
	};
	struct page *pages[MU_ODP_BATCH];
	long got, entered;

	mutex_lock(&odp->lock);
	if (odp->dead) {
		mutex_unlock(&odp->lock);
		return -ENOENT;
	}
	list_add(&walk.node, &odp->walks);
	mutex_unlock(&odp->lock);
	/* This waits for the invalidations that began before they could see @walk. */
	mmu_interval_read_begin(&odp->notifier);

	got = mu_odp_get_pages(odp->notifier.mm, odp->start + (walk.first << PAGE_SHIFT),
			       walk.count, span->gup_flags, pages);
	entered = got > 0 ? mu_odp_enter(odp, &walk, pages, got, span) : got;
	while (got > 0)
		put_page(pages[--got]);

	mutex_lock(&odp->lock);
	list_del(&walk.node);
	if (odp->dead)
		entered = -ENOENT;
	mutex_unlock(&odp->lock);
	return entered;
}

/**
 * mu_odp_populate() - make the first few pages of @span present, and remove them from it
 * @odp: the MR's page table
 * @span: the pages, of which there is at least one
 *
 * The walk may collide with an invalidation, such as that of its own copy on write. It then
 * succeeds and leaves @span as it is.
 *
 * Return: 0; -EAGAIN to try again later; -ENOENT if the MR is gone; or -EFAULT.
 */
int mu_odp_populate(struct mu_odp *odp, struct mu_odp_span *span)
{
	struct mm_struct *mm = odp->notifier.mm;
	struct mem_cgroup *memcg, *old;
	long done;

	if (span->first >= odp->count || !mmget_not_zero(mm))
		return -EFAULT;

	/* The process pays for the page tables, although a worker allocates them. */
	memcg = get_mem_cgroup_from_mm(mm);
	old = set_active_memcg(memcg);
	done = mu_odp_walk(odp, span);
	set_active_memcg(old);
	mem_cgroup_put(memcg);
	mmput(mm);

	/* A prefetch that may not fault passes over the pages that are absent. */
	if (done == -EFAULT && span->gup_flags & FOLL_NOFAULT)
		done = 1;
	if (done == -EAGAIN || done == -ENOMEM || done == -EINTR)
		return -EAGAIN;
	if (done < 0)
		return done == -ENOENT ? -ENOENT : -EFAULT;
	span->first += done;
	span->count -= done;
	return 0;
}
