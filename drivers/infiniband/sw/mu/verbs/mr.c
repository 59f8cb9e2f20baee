// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* MRs and MWs. Binding, fast registration and invalidation are requests: see engine/keys.c. */
#include "core/guard.h"
#include "core/odp.h"
#include "verbs/verbs.h"

/* Hints, such as relaxed ordering, may be ignored. */
#define MU_MR_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |		\
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |		\
			 IB_ACCESS_MW_BIND | IB_ACCESS_FLUSH_GLOBAL | IB_ZERO_BASED |	\
			 IB_ACCESS_ON_DEMAND | IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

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

static void mu_backing_release(const struct mu_backing *backing)
{
	mu_pinned_put(backing->pinned);
	mu_odp_destroy(backing->odp);
	mu_dmabuf_destroy(backing->dmabuf);
}

static void mu_mr_free(struct mu_mr *mr)
{
	mu_quota_return(mr->ibmr.device, MU_OBJECT_MR);
	if (mr->mkey.kind == MU_MKEY_FRMR)
		kvfree(mr->mkey.range.pages);
	mu_backing_release(&mr->backing);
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

/* Checks the @range of an MR whose first byte is at @address, and makes it zero-based if asked. */
static int mu_mr_check(struct mu_range *range, u64 address)
{
	/* An implicit MR is the whole address space. */
	bool implicit = range->access & IB_ACCESS_ON_DEMAND && range->length == U64_MAX && !address;

	if (range->access & ~MU_MR_ACCESS)
		return -EOPNOTSUPP;
	if (range->access & IB_ZERO_BASED)
		range->iova = 0;
	else if (offset_in_page(range->iova) != offset_in_page(address))
		return -EINVAL;
	if ((range->length > MU_MAX_MR_SIZE && !implicit) ||
	    range->iova + range->length < range->iova)
		return -EINVAL;
	return 0;
}

/* Backs @range with the process's memory at @address. A failure changes neither argument. */
static int mu_mr_back(struct ib_ucontext *ucontext, struct mu_range *range, u64 address,
		      struct mu_backing *backing)
{
	const struct mu_mapping *epoch = to_mu_ucontext(ucontext)->epoch;
	struct mu_pinned *pinned;
	struct mu_odp *odp;

	if (range->access & IB_ACCESS_ON_DEMAND) {
		odp = mu_odp_create(address, range->length, epoch ? epoch->base : NULL);
		if (IS_ERR(odp))
			return PTR_ERR(odp);
		backing->odp = odp;
		range->odp = odp;
	} else {
		pinned = mu_pinned_create(ucontext->device, address, range->length, range->access);
		if (IS_ERR(pinned))
			return PTR_ERR(pinned);
		backing->pinned = pinned;
		range->pages = pinned->pages;
	}
	range->start = offset_in_page(address);
	return 0;
}

/* Return: an MR for @range with no memory yet, or an ERR_PTR(). */
static struct mu_mr *mu_mr_create(struct ib_pd *pd, struct mu_range range, u64 address)
{
	int err = mu_mr_check(&range, address);
	struct mu_mr *mr;

	if (err)
		return ERR_PTR(err);
	mr = mu_mr_alloc(pd);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mkey.range = range;
	mr->mkey.range.pd = pd;
	mr->address = address;
	return mr;
}

struct ib_mr *mu_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			     MU_DMAH_AND(struct ib_udata *udata))
{
	struct mu_range range = { .iova = iova, .length = length, .access = access };
	struct ib_ucontext *ucontext = mu_udata_context(udata);
	int err = ucontext ? mu_udata_none(udata) : -EOPNOTSUPP;
	struct mu_mr *mr = err ? ERR_PTR(err) : mu_mr_create(pd, range, start);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->owner = ucontext;
	return mu_mr_publish(mr, mu_mr_back(ucontext, &mr->mkey.range, start, &mr->backing));
}

struct ib_mr *mu_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
			       int access, MU_DMAH_AND(struct mu_reg_dmabuf_args *args))
{
	struct mu_range range = { .iova = iova, .length = length, .access = access };
	struct mu_dmabuf *dmabuf;
	struct mu_mr *mr;

	/* NCCL takes any other error to mean that the device can reach a GPU's memory. */
	if (!READ_ONCE(to_mu_dev(pd->device)->use_dmabuf) || access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EOPNOTSUPP);
	mr = mu_mr_create(pd, range, offset);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	dmabuf = mu_dmabuf_create(fd, offset, length, ib_access_writable(access));
	if (!IS_ERR(dmabuf)) {
		mr->backing.dmabuf = dmabuf;
		mr->mkey.range.start = (uintptr_t)dmabuf->map.vaddr + offset;
		mr->ibmr.iova = mr->mkey.range.iova;
		mr->ibmr.length = length;
	}
	return mu_mr_publish(mr, PTR_ERR_OR_ZERO(dmabuf));
}

/* The RDMA core has checked the range, and keeps @dm for as long as the MR exists. */
struct ib_mr *mu_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
			   struct uverbs_attr_bundle *attrs)
{
	struct mu_range range = {
		.start = (uintptr_t)to_mu_dm(dm)->mapping->base + attr->offset,
		.length = attr->length,
		.access = attr->access_flags,
	};
	struct mu_mr *mr;

	if (range.access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EINVAL);
	mr = mu_mr_create(pd, range, 0);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->ibmr.length = attr->length;
	return mu_mr_publish(mr, 0);
}

/* Stops MWs from binding to the MR. Return: -EBUSY if an MW is bound already. */
static int mu_mr_seal(struct mu_mr *mr)
{
	/* Pairs with the release in mu_mkey_invalidate(). */
	return mr->mkey.kind == MU_MKEY_MR && atomic_cmpxchg(&mr->mkey.bound_mws, 0, -1) ?
	       -EBUSY : 0;
}

/* Whether the memory that @mr has will do for @access. */
static bool mu_mr_backing_suits(const struct mu_mr *mr, u32 access)
{
	if (access & IB_ACCESS_ON_DEMAND)
		return mr->backing.odp;
	/* Pages that were pinned read-only may be shared, so write access must pin them again. */
	return mr->backing.pinned &&
	       (!ib_access_writable(access) || mr->backing.pinned->umem->writable);
}

/* Reregistration keeps the MR's keys. On failure, the MR is unchanged. */
struct ib_mr *mu_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
			       int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct mu_mr *mr = to_mu_mr(ibmr);
	struct mu_range range = mr->mkey.range;
	struct mu_backing backing = {};
	bool replaces;
	int err;

	if (mr->backing.dmabuf)
		return ERR_PTR(-EOPNOTSUPP);

	range.pd = pd;
	if (flags & IB_MR_REREG_ACCESS)
		range.access = access;
	if (flags & IB_MR_REREG_TRANS) {
		range.iova = iova;
		range.length = length;
	} else {
		range.iova = ibmr->iova;
		start = mr->address;
	}

	err = mu_udata_none(udata) ?: mu_mr_check(&range, start) ?: mu_mr_seal(mr);
	if (err)
		return ERR_PTR(err);

	replaces = flags & IB_MR_REREG_TRANS || !mu_mr_backing_suits(mr, range.access);
	if (replaces)
		err = mu_mr_back(mu_udata_context(udata), &range, start, &backing);
	if (!err) {
		mu_mkey_set_key(&mr->mkey, 0);
		mu_guard_sync();
		mr->mkey.range = range;
		mr->address = start;
		if (replaces)
			swap(mr->backing, backing);
		mu_mkey_set_key(&mr->mkey, ibmr->lkey);
	}

	atomic_set(&mr->mkey.bound_mws, 0);
	mu_backing_release(&backing);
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
