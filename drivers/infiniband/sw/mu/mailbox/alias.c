// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An alias is a second mapping of an MR's pinned pages. The provider copies mailbox messages
 * through the alias, since the program may unmap, remap or protect its own mapping.
 *
 * An alias keeps the pages, rather than being zapped at deregistration, because the device may be
 * removed at any moment and a poll that is copying then must not get SIGBUS.
 */
#include <linux/mm.h>

#include "compat.h"
#include "core/doorbell.h"
#include "core/guard.h"
#include "core/mr.h"
#include "mailbox/mailbox.h"

/* The pages that one fault maps. Each is a power of two. */
#define MU_ALIAS_WINDOW_MIN	4UL
#define MU_ALIAS_WINDOW_MAX	4096UL
#define MU_ALIAS_GROWTH		8

/* Unpinning the pages uses the ib_device, so keep its memory even after it is unregistered. */
static void mu_alias_hold(struct mu_pinned *pinned)
{
	refcount_inc(&pinned->users);
	get_device(&pinned->umem->ibdev->dev);
}

static void mu_alias_put(struct mu_pinned *pinned)
{
	struct device *device = &pinned->umem->ibdev->dev;

	mu_pinned_put(pinned);
	put_device(device);
}

static void mu_alias_vm_open(struct vm_area_struct *vma)
{
	mu_alias_hold(vma->vm_private_data);
}

static void mu_alias_vm_close(struct vm_area_struct *vma)
{
	mu_alias_put(vma->vm_private_data);
}

/* Anonymous pages can be mapped a second time only by PFN. */
static vm_fault_t mu_alias_insert(struct vm_fault *vmf, pgoff_t faulted, pgoff_t index)
{
	const struct mu_pinned *pinned = vmf->vma->vm_private_data;
	unsigned long address = (vmf->address & PAGE_MASK) + (index - faulted) * PAGE_SIZE;

	/* The program may have split the mapping. */
	if (address < vmf->vma->vm_start || address >= vmf->vma->vm_end)
		return VM_FAULT_NOPAGE;
	return vmf_insert_pfn(vmf->vma, address,
			      page_to_pfn(virt_to_page(pinned->pages[index * MU_PAGE_SPLIT])));
}

/*
 * A pool of receive buffers would cost a fault for each message of its first round. So a fault maps
 * a window of pages, which grows as readahead does while the faults stay near each other.
 */
static vm_fault_t mu_alias_vm_fault(struct vm_fault *vmf)
{
	struct mu_pinned *pinned = vmf->vma->vm_private_data;
	pgoff_t faulted = vmf->pgoff - (MU_ALIAS_OFFSET(READ_ONCE(pinned->lkey)) >> PAGE_SHIFT);
	unsigned long count = ib_umem_num_pages(pinned->umem), window = READ_ONCE(pinned->window);
	pgoff_t index;
	vm_fault_t ret;

	if (faulted >= count)
		return VM_FAULT_SIGBUS;
	ret = mu_alias_insert(vmf, faulted, faulted);
	if (ret & VM_FAULT_ERROR)
		return ret;

	if (abs((long)(faulted - READ_ONCE(pinned->faulted))) < 2 * window)
		window = min(window * MU_ALIAS_GROWTH, MU_ALIAS_WINDOW_MAX);
	else
		window = MU_ALIAS_WINDOW_MIN;
	WRITE_ONCE(pinned->window, window);
	WRITE_ONCE(pinned->faulted, faulted);

	index = round_down(faulted, window);
	for (count = min(count, index + window); index < count; index++) {
		if (mu_alias_insert(vmf, faulted, index) & VM_FAULT_ERROR)
			break;
		cond_resched();
	}
	return ret;
}

static const struct vm_operations_struct mu_alias_vm_ops = {
	.open = mu_alias_vm_open,
	.close = mu_alias_vm_close,
	.fault = mu_alias_vm_fault,
};

/* Return: the pages of this context's MR with @lkey, for mu_alias_put(); or NULL. */
static struct mu_pinned *mu_alias_get(const struct file *file, u32 lkey)
{
	const struct mu_doorbell *doorbell = to_mu_doorbell(file->private_data);
	struct mu_pinned *pinned = NULL;
	struct mu_mkey *mkey;
	struct mu_dev *dev;
	struct mu_mr *mr;

	mu_guard_enter();
	dev = READ_ONCE(doorbell->dev);
	mkey = dev ? mu_bat_find_lkey(&dev->bat, lkey) : NULL;
	mr = mkey ? container_of(mkey, struct mu_mr, mkey) : NULL;
	if (mr && mr->owner == doorbell->owner && mr->backing.pinned) {
		pinned = mr->backing.pinned;
		WRITE_ONCE(pinned->lkey, lkey);
		mu_alias_hold(pinned);
	}
	mu_guard_exit();
	return pinned;
}

int mu_alias_mmap(struct file *file, struct vm_area_struct *vma)
{
	u32 lkey = vma->vm_pgoff << PAGE_SHIFT >> MU_ALIAS_KEY_SHIFT;
	struct mu_pinned *pinned;
	int err = 0;

	if (vma->vm_pgoff != MU_ALIAS_OFFSET(lkey) >> PAGE_SHIFT || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	pinned = mu_alias_get(file, lkey);
	if (!pinned)
		return -ENOENT;

	/* Pages that were pinned read-only may belong to a file, or be the zero page. */
	if (vma_pages(vma) != ib_umem_num_pages(pinned->umem))
		err = -EINVAL;
	else if (vma->vm_flags & VM_WRITE && !pinned->umem->writable)
		err = -EACCES;
	if (err) {
		mu_alias_put(pinned);
		return err;
	}

	/* The pages may belong to a noexec file, so refuse execution under any personality. */
	vm_flags_clear(vma, VM_EXEC | VM_MAYEXEC | (pinned->umem->writable ? 0 : VM_MAYWRITE));
	vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_private_data = pinned;
	vma->vm_ops = &mu_alias_vm_ops;
	return 0;
}
