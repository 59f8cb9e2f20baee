// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* MRs and MWs. Binding, fast registration and invalidation are requests: see engine/keys.c. */
#include "core/guard.h"
#include "verbs/verbs.h"

/* Hints, such as relaxed ordering, may be ignored. */
#define MU_MR_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |		\
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |		\
			 IB_ACCESS_MW_BIND | IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

static struct mu_mr *mu_mr_alloc(struct ib_pd *pd)
{
	struct mu_mr *mr;

	if (mu_quota_take(pd->device, MU_OBJECT_MR))
		return NULL;

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr) {
		mu_quota_return(pd->device, MU_OBJECT_MR);
		return NULL;
	}

	mr->ibmr.device = pd->device;
	mr->mkey.range.pd = pd;
	return mr;
}

static void mu_mr_free(struct mu_mr *mr)
{
	mu_quota_return(mr->ibmr.device, MU_OBJECT_MR);
	if (mr->mkey.kind == MU_MKEY_FRMR)
		kvfree(mr->mkey.range.pages);
	mu_pinned_put(mr->pinned);
	kfree(mr);
}

/* Gives @mr its keys. Frees @mr on failure, or if @err reports an earlier failure. */
static struct ib_mr *mu_mr_publish(struct mu_mr *mr, int err)
{
	err = err ?: mu_bat_insert(&to_mu_dev(mr->ibmr.device)->bat, &mr->mkey, &mr->ibmr.lkey);
	if (err) {
		mu_mr_free(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.rkey = mr->ibmr.lkey;
	return &mr->ibmr;
}

static int mu_mr_check(const struct mu_range *range, u64 start)
{
	if (range->access & ~MU_MR_ACCESS)
		return -EOPNOTSUPP;
	if (range->length > MU_MAX_MR_SIZE || range->iova + range->length < range->iova ||
	    offset_in_page(range->iova) != offset_in_page(start))
		return -EINVAL;
	return 0;
}

/* Pins the pages at @start for @range. On failure, @range and @result are unchanged. */
static int mu_mr_pin(struct ib_device *ibdev, struct mu_range *range, u64 start,
		     struct mu_pinned **result)
{
	struct mu_pinned *pinned = mu_pinned_create(ibdev, start, range->length, range->access);

	if (IS_ERR(pinned))
		return PTR_ERR(pinned);

	*result = pinned;
	range->pages = pinned->pages;
	range->start = offset_in_page(start);
	return 0;
}

struct ib_mr *mu_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			     MU_DMAH_AND(struct ib_udata *udata))
{
	struct mu_range range = { .pd = pd, .iova = iova, .length = length, .access = access };
	int err = mu_udata_none(udata) ?: mu_mr_check(&range, start);
	struct mu_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = mu_mr_alloc(pd);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mkey.range = range;
	mr->owner = mu_udata_context(udata);
	return mu_mr_publish(mr, mu_mr_pin(pd->device, &mr->mkey.range, start, &mr->pinned));
}

/* Stops MWs from binding to the MR. Return: -EBUSY if an MW is bound already. */
static int mu_mr_seal(struct mu_mr *mr)
{
	/* Pairs with the release in mu_mkey_invalidate(). */
	return mr->mkey.kind == MU_MKEY_MR && atomic_cmpxchg(&mr->mkey.bound_mws, 0, -1) ?
	       -EBUSY : 0;
}

/* Reregistration keeps the MR's keys. On failure, the MR is unchanged. */
struct ib_mr *mu_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
			       int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct mu_mr *mr = to_mu_mr(ibmr);
	struct mu_range range = mr->mkey.range;
	struct mu_pinned *pinned = NULL;
	int err;

	range.pd = pd;
	if (flags & IB_MR_REREG_ACCESS)
		range.access = access;
	if (flags & IB_MR_REREG_TRANS) {
		range.iova = iova;
		range.length = length;
	} else {
		start = mr->pinned->umem->address;
	}

	err = mu_udata_none(udata) ?: mu_mr_check(&range, start) ?: mu_mr_seal(mr);
	if (err)
		return ERR_PTR(err);

	/* Pages that were pinned read-only may be shared, so write access must pin them again. */
	if (flags & IB_MR_REREG_TRANS ||
	    (ib_access_writable(range.access) && !mr->pinned->umem->writable))
		err = mu_mr_pin(ibmr->device, &range, start, &pinned);
	if (!err) {
		mu_mkey_set_key(&mr->mkey, 0);
		mu_guard_sync();
		mr->mkey.range = range;
		if (pinned)
			swap(mr->pinned, pinned);
		mu_mkey_set_key(&mr->mkey, ibmr->lkey);
	}
	atomic_set(&mr->mkey.bound_mws, 0);

	mu_pinned_put(pinned);
	return err ? ERR_PTR(err) : NULL;
}

/* A DMA MR's addresses are kernel pointers. Only a kernel QP can share its PD. */
struct ib_mr *mu_get_dma_mr(struct ib_pd *pd, int access)
{
	struct mu_mr *mr;

	/* Remote access would expose all of the kernel's memory to a peer. */
	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);

	mr = mu_mr_alloc(pd);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mkey.range.length = U64_MAX;
	mr->mkey.range.access = access;
	return mu_mr_publish(mr, 0);
}

struct ib_mr *mu_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	struct mu_mr *mr;
	void **lists;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_num_sg || max_num_sg > MU_MAX_FRMR_PAGES)
		return ERR_PTR(-EINVAL);

	mr = mu_mr_alloc(pd);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mkey.kind = MU_MKEY_FRMR;
	mr->max_pages = max_num_sg * MU_PAGE_SPLIT;
	lists = kvcalloc(2 * mr->max_pages, sizeof(*lists), GFP_KERNEL);
	if (lists) {
		mr->mkey.range.pages = lists;
		mr->mkey.staged = lists + mr->max_pages;
	}
	return mu_mr_publish(mr, lists ? 0 : -ENOMEM);
}

/* Stages one page of an FRMR. The device uses no DMA, so @addr is a kernel pointer. */
static int mu_mr_stage(struct ib_mr *ibmr, u64 addr)
{
	struct mu_mr *mr = to_mu_mr(ibmr);
	u64 end = addr + ibmr->page_size;
	u32 count = mr->mkey.staged_count;

	/* The page list starts at the MU_PAGE_SIZE page that holds the first byte. */
	if (!count)
		addr = ALIGN_DOWN(ibmr->iova, MU_PAGE_SIZE);
	if (count + ((end - addr) >> MU_PAGE_SHIFT) > mr->max_pages)
		return -ENOMEM;

	for (; addr != end; addr += MU_PAGE_SIZE)
		mr->mkey.staged[count++] = (void *)(uintptr_t)addr;
	WRITE_ONCE(mr->mkey.staged_count, count);
	return 0;
}

int mu_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct mu_mr *mr = to_mu_mr(ibmr);

	if (mr->mkey.kind != MU_MKEY_FRMR || !is_power_of_2(ibmr->page_size) ||
	    ibmr->page_size < MU_PAGE_SIZE || ibmr->page_size > PAGE_SIZE)
		return -EINVAL;

	WRITE_ONCE(mr->mkey.staged_count, 0);
	return ib_sg_to_pages(ibmr, sg, count, offset, mu_mr_stage);
}

int mu_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mu_mr *mr = to_mu_mr(ibmr);
	int err = mu_mr_seal(mr);

	if (err)
		return err;

	/* No byte moves through the key once mu_bat_remove() returns. */
	mu_bat_remove(&to_mu_dev(ibmr->device)->bat, &mr->mkey);
	mu_counter_unbound(mr->mkey.counter);
	mu_mr_free(mr);
	return 0;
}

int mu_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mu_mkey *mw = &container_of(ibmw, struct mu_mw, ibmw)->mkey;
	int err = mu_udata_none(udata) ?: mu_quota_take(ibmw->device, MU_OBJECT_MW);

	if (err)
		return err;

	mw->kind = ibmw->type == IB_MW_TYPE_1 ? MU_MKEY_MW_1 : MU_MKEY_MW_2;
	mw->range.pd = ibmw->pd;
	err = mu_bat_insert(&to_mu_dev(ibmw->device)->bat, mw, &ibmw->rkey);
	if (err)
		mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return err;
}

int mu_dealloc_mw(struct ib_mw *ibmw)
{
	struct mu_mkey *mw = &container_of(ibmw, struct mu_mw, ibmw)->mkey;

	mu_bat_remove(&to_mu_dev(ibmw->device)->bat, mw);
	mu_mkey_invalidate(mw);
	mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return 0;
}
