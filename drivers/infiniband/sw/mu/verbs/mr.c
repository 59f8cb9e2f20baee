// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions. */
#include <rdma/ib_umem.h>

#include "verbs/verbs.h"

/* Hints, such as relaxed ordering, may be ignored. */
#define MU_MR_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |		\
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |		\
			 IB_ACCESS_MW_BIND | IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

struct mu_mr {
	struct ib_mr ibmr;
	struct mu_bat_entry bat;
	struct ib_umem *umem;
};

static struct mu_mr *mu_mr_alloc(struct ib_pd *pd, u64 iova, u64 length, int access)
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
	mr->bat.region = (struct mu_region){
		.pd = pd,
		.iova = iova,
		.length = length,
		.access = access,
	};
	return mr;
}

static void mu_mr_free(struct mu_mr *mr)
{
	mu_quota_return(mr->ibmr.device, MU_OBJECT_MR);
	kvfree(mr->bat.region.pages);
	ib_umem_release(mr->umem);
	kfree(mr);
}

static int mu_mr_pin(struct mu_mr *mr, u64 start)
{
	struct mu_region *region = &mr->bat.region;
	struct sg_page_iter iter;
	struct ib_umem *umem;
	void **page;

	umem = ib_umem_get(mr->ibmr.device, start, region->length, region->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;

	page = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*page),
			      GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!page)
		return -ENOMEM;
	region->pages = page;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		*page++ = page_address(sg_page_iter_page(&iter));
		if (PAGE_ALIGNED(page))
			cond_resched();
	}
	return 0;
}

/* Frees @mr if it fails. */
static struct ib_mr *mu_mr_publish(struct mu_mr *mr)
{
	int err = mu_bat_insert(&to_mu_dev(mr->ibmr.device)->bat, &mr->bat);

	if (err) {
		mu_mr_free(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->bat.key;
	mr->ibmr.rkey = mr->bat.key;
	return &mr->ibmr;
}

struct ib_mr *mu_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			     struct ib_udata *udata)
{
	struct mu_mr *mr;
	int err;

	err = mu_udata_none(udata);
	if (err)
		return ERR_PTR(err);
	if (access & ~MU_MR_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || length > MU_MAX_MR_SIZE || iova + length < iova ||
	    offset_in_page(iova) != offset_in_page(start))
		return ERR_PTR(-EINVAL);

	mr = mu_mr_alloc(pd, iova, length, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	err = mu_mr_pin(mr, start);
	if (err) {
		mu_mr_free(mr);
		return ERR_PTR(err);
	}
	return mu_mr_publish(mr);
}

/* Its addresses are kernel pointers. Only a kernel QP can share its PD. */
struct ib_mr *mu_get_dma_mr(struct ib_pd *pd, int access)
{
	struct mu_mr *mr;

	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);

	mr = mu_mr_alloc(pd, 0, U64_MAX, access);
	return mr ? mu_mr_publish(mr) : ERR_PTR(-ENOMEM);
}

int mu_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mu_mr *mr = container_of(ibmr, struct mu_mr, ibmr);

	/* No byte moves through the key after this. */
	mu_table_remove(&to_mu_dev(ibmr->device)->bat, &mr->bat.entry);
	mu_mr_free(mr);
	return 0;
}
