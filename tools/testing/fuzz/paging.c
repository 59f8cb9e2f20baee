// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Stands in for core/odp.c and core/page_fault.c. Page faults take time on the virtual clock. */
#include "paging.h"

static struct space *to_space(struct mu_odp *odp)
{
	return container_of(odp, struct space, odp);
}

static struct area *area_of(struct mu_odp *odp, unsigned long page)
{
	require(page < AREAS * AREA_PAGES);
	return &to_space(odp)->areas[page / AREA_PAGES];
}

void space_open(struct space *space)
{
	INIT_LIST_HEAD(&space->faults);
}

/* Puts @memory at @offset of @area, with every page absent. Return: its address. */
u64 space_map(struct space *space, unsigned int area, void *memory, u32 size, u32 offset)
{
	require(area < AREAS && offset < PAGE_SIZE && offset + size <= AREA_SIZE);
	space->areas[area] = (struct area){
		.first_page = memory - offset,
		.mapped = BIT(DIV_ROUND_UP(offset + size, PAGE_SIZE)) - 1,
	};
	return area * AREA_SIZE + offset;
}

/* Does what reclaim would: the next fault brings the pages back. */
void space_invalidate(struct space *space, unsigned int area, u32 pages)
{
	space->areas[area].present &= ~pages;
	space->areas[area].writable &= ~pages;
}

void space_unmap(struct space *space, unsigned int area, u32 pages)
{
	space_invalidate(space, area, pages);
	space->areas[area].mapped &= ~pages;
}

u32 mu_odp_lookup(struct mu_odp *odp, u64 pos, u32 len, bool write, void **pages)
{
	u32 done = 0;

	require(len && preempt_count());
	while (done < len) {
		unsigned long page = (pos + done) / PAGE_SIZE;
		const struct area *area = area_of(odp, page);

		if (!((write ? area->writable : area->present) & BIT(page % AREA_PAGES)))
			return done;
		*pages++ = area->first_page + page % AREA_PAGES * PAGE_SIZE;
		done += PAGE_SIZE - offset_in_page(pos + done);
	}
	return len;
}

static bool enter_page(struct mu_odp *odp, unsigned long page, bool write)
{
	struct area *area = area_of(odp, page);
	u32 bit = area->mapped & BIT(page % AREA_PAGES);

	area->present |= bit;
	area->writable |= write ? bit : 0;
	return bit;
}

static int serve_fault(struct mu_page_fault *fault)
{
	const struct mu_odp_span *span = &fault->span;
	unsigned long done = 0, count = to_space(fault->odp)->one_page ? 1 : span->count;

	while (done < count &&
	       enter_page(fault->odp, span->first + done, span->gup_flags & FOLL_WRITE))
		done++;
	return done ? 0 : -EFAULT;
}

static void end_fault(void *object)
{
	struct mu_page_fault *fault = object;

	list_del(&fault->running);
	fault->done(fault, fault->cancelled ? -ECANCELED : serve_fault(fault));
}

void mu_page_fault_queue(struct mu_page_fault *fault)
{
	struct space *space = to_space(fault->odp);

	require(fault->span.count);
	list_add_tail(&fault->running, &space->faults);
	clock_add(fault, end_fault, ktime_get() + space->fault_ns);
}

/* Every QP is gone, and must have cancelled its faults. */
void space_close(struct space *space)
{
	struct mu_page_fault *fault, *next;

	list_for_each_entry_safe(fault, next, &space->faults, running) {
		require(fault->cancelled && clock_cancel(fault));
		end_fault(fault);
	}
}
