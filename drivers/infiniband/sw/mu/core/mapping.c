// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Allocation, layout and mmap() of the memory of FIFOs. */
#include <linux/vmalloc.h>

#include "compat.h"
#include "core/alloc.h"
#include "core/limits.h"
#include "core/mapping.h"

#define MU_RECV_ALIGN	32

static void mu_mapping_free(struct mu_mapping *mapping)
{
	if (mapping->size == PAGE_SIZE)
		free_page((unsigned long)mapping->base);
	else
		vfree(mapping->base);
	kfree(mapping);
}

/* @ucontext is NULL for a kernel object. Return: NULL if memory is short. */
struct mu_mapping *mu_mapping_create(struct ib_ucontext *ucontext, size_t size)
{
	struct mu_mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);

	if (!mapping)
		return NULL;

	/* vmalloc_user() would not charge the memory cgroup. */
	mapping->size = PAGE_ALIGN(size);
	if (mapping->size == PAGE_SIZE)
		mapping->base = (void *)__get_free_page(MU_GFP_USER | __GFP_ZERO);
	else
		mapping->base = mu_vmalloc(mapping->size, __GFP_ZERO);
	if (!mapping->base)
		goto err_free;

	if (ucontext && rdma_user_mmap_entry_insert(ucontext, &mapping->entry, mapping->size))
		goto err_free;
	return mapping;

err_free:
	mu_mapping_free(mapping);
	return NULL;
}

void mu_mapping_destroy(struct mu_mapping *mapping)
{
	if (!mapping)
		return;

	/* An mmap() in progress holds the entry. The last put calls mu_mmap_free(). */
	if (mapping->entry.ucontext)
		rdma_user_mmap_entry_remove(&mapping->entry);
	else
		mu_mapping_free(mapping);
}

struct mu_map_info mu_mapping_info(const struct mu_mapping *mapping)
{
	return (struct mu_map_info){
		.offset = rdma_user_mmap_get_offset(&mapping->entry),
		.size = mapping->size,
	};
}

/* Sets @fifo's depth and stride. Return: the bytes that a slot has for its SGL or inline data. */
u32 mu_fifo_shape(struct mu_fifo *fifo, u32 depth, u32 header, u32 room, u32 align)
{
	fifo->depth = roundup_pow_of_two(depth ?: 1);
	fifo->stride = ALIGN(header + max_t(u32, room, sizeof(struct mu_sge)), align);
	return fifo->stride - header;
}

/* Sets the depth and stride of a reception FIFO. Return: the most SGEs that a WQE may have. */
u32 mu_fifo_shape_recv(struct mu_fifo *fifo, u32 depth, u32 sges)
{
	u32 room = mu_fifo_shape(fifo, depth, sizeof(struct mu_recv_desc),
				 sges * sizeof(struct mu_sge), MU_RECV_ALIGN);

	return min_t(u32, room / sizeof(struct mu_sge), MU_MAX_SGE);
}

struct mu_fifo_info mu_fifo_info(const struct mu_mapping *mapping, const struct mu_fifo *fifo)
{
	return (struct mu_fifo_info){
		.ctrl_offset = (void *)fifo->ctrl - mapping->base,
		.slots_offset = fifo->slots - mapping->base,
		.depth = fifo->depth,
		.stride = fifo->stride,
	};
}

/* The VMA holds each page, so a program that polls after "rdma link del" finds its flush CQEs. */
int mu_mmap(struct ib_ucontext *ucontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	struct mu_mapping *mapping;
	size_t offset;
	int err = 0;

	/* The lookup also checks that the VMA is shared and has the right size. */
	entry = rdma_user_mmap_entry_get(ucontext, vma);
	if (!entry)
		return -EINVAL;
	mapping = container_of(entry, struct mu_mapping, entry);

	vm_flags_set(vma, VM_DONTEXPAND | (mapping->inherited ? 0 : VM_DONTCOPY));
	for (offset = 0; offset < mapping->size && !err; offset += PAGE_SIZE) {
		void *part = mapping->base + offset;
		struct page *page;

		page = is_vmalloc_addr(part) ? vmalloc_to_page(part) : virt_to_page(part);
		err = vm_insert_page(vma, vma->vm_start + offset, page);
		cond_resched();
	}

	rdma_user_mmap_entry_put(entry);
	return err;
}

void mu_mmap_free(struct rdma_user_mmap_entry *entry)
{
	mu_mapping_free(container_of(entry, struct mu_mapping, entry));
}
