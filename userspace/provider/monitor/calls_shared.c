// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The verbs for memory that the device does not pin, and for objects that processes share. */
#include "calls.h"
#include "monitor.h"
#include "object.h"
#include "refuse.h"

static int mu_watch_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
			      struct ibv_sge *list, uint32_t count)
{
	int err = ibv_cmd_advise_mr(pd, advice, flags, list, count);

	if (err)
		mu_refuse_advice(pd->context, err);
	return err;
}

static struct ibv_mr *mu_watch_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					     uint64_t iova, int fd, int access)
{
	struct ibv_mr *mr = mu_reg_dmabuf_mr(pd, offset, length, iova, fd, access);

	if (!mr)
		mu_refuse_dmabuf(pd->context, errno);
	return mu_object_add(pd->context, mr, "an MR");
}

static struct ibv_mr *mu_watch_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
					 size_t length, unsigned int access)
{
	return mu_created(pd->context, mu_reg_dm_mr(pd, dm, offset, length, access), "an MR",
			  "ibv_reg_dm_mr()",
			  "IBV_ACCESS_ZERO_BASED, and a range inside device memory of this context");
}

static struct ibv_dm *mu_watch_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	return mu_created(context, mu_alloc_dm(context, attr), "device memory", "ibv_alloc_dm()",
			  "a length from 1 to max_dm_size, an alignment of at most a page, and a comp_mask of 0");
}

static int mu_watch_free_dm(struct ibv_dm *dm)
{
	struct ibv_context *context = dm->context;
	struct mu_object *object = mu_object_detach(context, dm);
	int err = mu_free_dm(dm);

	if (err)
		mu_refuse_destroy(context, "ibv_free_dm()", err, "its MRs");
	return mu_object_settle(object, err);
}

static struct ibv_xrcd *mu_watch_open_xrcd(struct ibv_context *context,
					   struct ibv_xrcd_init_attr *attr)
{
	struct ibv_xrcd *xrcd = mu_open_xrcd(context, attr);

	if (!xrcd)
		mu_refuse_call(context, "ibv_open_xrcd()", errno == EAGAIN ? EINVAL : errno,
			       "an fd and oflags in comp_mask, O_CREAT for a new domain, and no O_EXCL for one that exists");
	return mu_object_add(context, xrcd, "an XRC domain");
}

static int mu_watch_close_xrcd(struct ibv_xrcd *xrcd)
{
	struct ibv_context *context = xrcd->context;
	struct mu_object *object = mu_object_detach(context, xrcd);
	int err = mu_close_xrcd(xrcd);

	if (err)
		mu_refuse_destroy(context, "ibv_close_xrcd()", err, "its QPs and SRQs");
	return mu_object_settle(object, err);
}

/* An imported object is another process's to destroy, so it gets no record. */
static struct ibv_mr *mu_watch_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct ibv_mr *mr = mu_import_mr(pd, handle);

	if (!mr)
		mu_refuse_call(pd->context, "ibv_import_mr()", errno == ENOENT ? EINVAL : errno,
			       "the handle of an MR of this context");
	return mr;
}

static struct ibv_dm *mu_watch_import_dm(struct ibv_context *context, uint32_t handle)
{
	struct ibv_dm *dm = mu_import_dm(context, handle);

	if (!dm)
		mu_refuse_call(context, "ibv_import_dm()", errno == ENOENT ? EINVAL : errno,
			       "the handle of device memory of this context");
	return dm;
}

static void mu_watch_unimport_mr(struct ibv_mr *mr)
{
	mu_object_settle(mu_object_detach(mr->context, mr), 0);
	MU_MONITOR_GUARD();
	mu_unimport_mr(mr);
}

static void mu_watch_unimport_pd(struct ibv_pd *pd)
{
	mu_object_settle(mu_object_detach(pd->context, pd), 0);
	mu_unimport_pd(pd);
}

static void mu_watch_unimport_dm(struct ibv_dm *dm)
{
	mu_object_settle(mu_object_detach(dm->context, dm), 0);
	mu_unimport_dm(dm);
}

const struct verbs_ops mu_monitor_shared_ops = {
	.advise_mr = mu_watch_advise_mr,
	.alloc_dm = mu_watch_alloc_dm,
	.close_xrcd = mu_watch_close_xrcd,
	.free_dm = mu_watch_free_dm,
	.import_dm = mu_watch_import_dm,
	.import_mr = mu_watch_import_mr,
	.open_xrcd = mu_watch_open_xrcd,
	.reg_dm_mr = mu_watch_reg_dm_mr,
	.reg_dmabuf_mr = mu_watch_reg_dmabuf_mr,
	.unimport_dm = mu_watch_unimport_dm,
	.unimport_mr = mu_watch_unimport_mr,
	.unimport_pd = mu_watch_unimport_pd,
};
