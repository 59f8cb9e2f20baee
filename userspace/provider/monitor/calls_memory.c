// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The verbs for domains, MRs, MWs and AHs, with their checks and the sentences for refusals. */
#include "buffer.h"
#include "calls.h"
#include "feed.h"
#include "hooks.h"
#include "object.h"
#include "queue.h"
#include "refuse.h"
#include "shadow.h"
#include "stack.h"
#include "tools.h"
#include "trap.h"

#define MU_REMOTE_FILLS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)

static struct ibv_pd *mu_watch_alloc_pd(struct ibv_context *context)
{
	return mu_created(context, mu_alloc_pd(context), "a PD", "ibv_alloc_pd()", NULL);
}

static struct ibv_pd *mu_watch_alloc_parent_domain(struct ibv_context *context,
						   struct ibv_parent_domain_init_attr *attr)
{
	return mu_created(context, mu_alloc_parent_domain(context, attr), "a parent domain",
			  "ibv_alloc_parent_domain()",
			  "a plain PD of this context, a known comp_mask, and both allocators or neither");
}

static int mu_watch_dealloc_pd(struct ibv_pd *pd)
{
	struct ibv_context *context = pd->context;
	struct mu_object *object = mu_object_detach(context, pd);
	int err = mu_dealloc_pd(pd);

	if (err)
		mu_refuse_destroy(context, "ibv_dealloc_pd()", err,
				  "its QPs, SRQs, MRs, MWs, address handles and parent domains");
	return mu_object_settle(object, err);
}

static struct ibv_td *mu_watch_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	return mu_created(context, mu_alloc_td(context, attr), "a thread domain", "ibv_alloc_td()",
			  "a comp_mask of 0");
}

static int mu_watch_dealloc_td(struct ibv_td *td)
{
	struct ibv_context *context = td->context;
	struct mu_object *object = mu_object_detach(context, td);
	int err = mu_dealloc_td(td);

	if (err)
		mu_refuse_destroy(context, "ibv_dealloc_td()", err, "its parent domains");
	return mu_object_settle(object, err);
}

static struct ibv_mw *mu_watch_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	return mu_created(pd->context, mu_alloc_mw(pd, type), "an MW", "ibv_alloc_mw()",
			  "the type IBV_MW_TYPE_1 or IBV_MW_TYPE_2");
}

static int mu_watch_dealloc_mw(struct ibv_mw *mw)
{
	struct ibv_context *context = mw->context;
	struct mu_object *object = mu_object_detach(context, mw);
	int err;

	mu_monitor_catch_up(context);
	err = mu_dealloc_mw(mw);
	if (err)
		mu_refuse_call(context, "ibv_dealloc_mw()", err, NULL);
	return mu_object_settle(object, err);
}

/* mu_create_ah() explains its own refusals, because a terminal gets those unasked. */
static struct ibv_ah *mu_watch_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return mu_object_add(pd->context, mu_create_ah(pd, attr), "an address handle");
}

static int mu_watch_destroy_ah(struct ibv_ah *ah)
{
	struct mu_object *object = mu_object_detach(ah->context, ah);

	return mu_object_settle(object, mu_destroy_ah(ah));
}

/* Protected pages cannot be pinned. The lock keeps new traps away until they are. */
static struct ibv_mr *mu_check_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				      int access)
{
	struct ibv_mr *mr;

	MU_MONITOR_GUARD();
	mu_traps_clear_range(addr, length);
	if (access & IBV_ACCESS_ON_DEMAND)
		mu_traps_end();
	mr = mu_reg_mr(pd, addr, length, iova, access);
	guard.saved_errno = errno;
	return mr;
}

static struct ibv_mr *mu_watch_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				      int access)
{
	struct ibv_mr *mr = mu_checker_of(pd->context) ?
			    mu_check_reg_mr(pd, addr, length, iova, access) :
			    mu_reg_mr(pd, addr, length, iova, access);

	/* A peer's WRITE leaves no completion here, so its data cannot be marked any later. */
	if (mr && access & MU_REMOTE_FILLS && length != SIZE_MAX)
		mu_tool_mark_written(addr, length);
	else if (!mr)
		mu_refuse_mr(pd->context, addr, length, access, errno);
	return mu_object_add(pd->context, mr, "an MR");
}

/* Reports a send that the device has yet to finish, if it uses @lkey. */
static void mu_check_sends_done(const struct mu_log *log, uint32_t lkey)
{
	struct mu_qp_status status = { .qpn = mu_log_qpn(log) };
	uint32_t index = log->feed.next;

	if (log->retired == log->posted || mu_queue_state(log->queue) == IBV_QPS_ERR)
		return;
	if (log->retired != index && !ioctl(log->qp->doorbell, MU_DOORBELL_STATUS, &status) &&
	    status.oldest != log->feed.fifo.head)
		index = mu_feed_origin(log, status.oldest);

	for (; index != log->posted; index++)
		if (mu_buffers_use(mu_request_at(log, index), lkey))
			MU_REPORT(MU_BUG_DEREGISTERED, mu_request_at(log, index), NULL,
				  "the MR with lkey %#x is deregistered while a request that uses it is in flight",
				  lkey);
}

/*
 * Lets the device refuse the receives that @lkey no longer serves. @stack is that of the MR's
 * deregistration, or NULL. Such receives are usual, and do harm only if a message comes for one.
 */
static void mu_orphan_receives(const struct mu_monitor *monitor, uint32_t lkey,
			       struct mu_stack *stack)
{
	const struct mu_log *log;

	LIST_FOREACH(log, &mu_monitors.logs, link) {
		if (log->monitor != monitor || mu_log_sends(log))
			continue;
		for (uint32_t slot = 0; slot < log->queue->depth; slot++) {
			struct mu_request *req = &log->requests[slot];

			if (!req->serial || !mu_buffers_use(req, lkey))
				continue;
			req->deregistration = stack;
			req->hashed = false;
			mu_shadow_undivert(req);
			mu_buffers_unclaim(req);
		}
	}
}

/* What the checker has held back must not fail for that. The caller holds the lock. */
static void mu_before_key_changes(const struct mu_mr *mr)
{
	mu_feed_every_queue(MU_FEED_ALL);
	mu_shadow_sweep(true);
	mu_traps_clear_range(mr->address, mr->key.length);
}

/* The lock keeps the checker out of the MR's alias while that is unmapped. */
static int mu_check_dereg_mr(struct mu_monitor *monitor, struct verbs_mr *mr)
{
	uint32_t lkey = mr->mr.lkey;
	const struct mu_log *log;
	int err;

	MU_MONITOR_GUARD();
	LIST_FOREACH(log, &mu_monitors.logs, link)
		if (log->monitor == monitor && mu_log_sends(log))
			mu_check_sends_done(log, lkey);
	mu_before_key_changes(to_mu_mr(&mr->mr));

	err = mu_dereg_mr(mr);
	guard.saved_errno = errno;
	if (!err)
		mu_orphan_receives(monitor, lkey, mu_stack_here());
	return err;
}

static int mu_watch_dereg_mr(struct verbs_mr *mr)
{
	struct ibv_context *context = mr->mr.context;
	struct mu_monitor *monitor = mu_checker_of(context);
	struct mu_object *object = mu_object_detach(context, &mr->mr);
	int err = monitor ? mu_check_dereg_mr(monitor, mr) : mu_dereg_mr(mr);

	if (err)
		mu_refuse_destroy(context, "ibv_dereg_mr()", err, "the MWs that are bound to it");
	return mu_object_settle(object, err);
}

static int mu_watch_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			     size_t length, int access)
{
	struct ibv_context *context = mr->mr.context;
	const struct mu_mr *ours = to_mu_mr(&mr->mr);
	int err;

	if (mu_checker_of(context)) {
		MU_MONITOR_GUARD();
		mu_before_key_changes(ours);
		mu_traps_clear_range(addr, length);
		if (flags & IBV_REREG_MR_CHANGE_ACCESS && access & IBV_ACCESS_ON_DEMAND)
			mu_traps_end();
		err = mu_rereg_mr(mr, flags, pd, addr, length, access);
		guard.saved_errno = errno;
		if (!err)
			mu_orphan_receives(mu_checker_of(context), ours->key.lkey, NULL);
	} else {
		err = mu_rereg_mr(mr, flags, pd, addr, length, access);
	}

	if (!err && ours->key.writable && ours->key.length != SIZE_MAX)
		mu_tool_mark_written(ours->address, ours->key.length);
	else if (err == EBUSY)
		mu_refuse_destroy(context, "ibv_rereg_mr()", err, "the MWs that are bound to it");
	else if (err)
		mu_refuse_mr(context, addr, length, access, err);
	return err;
}

const struct verbs_ops mu_monitor_memory_ops = {
	.alloc_mw = mu_watch_alloc_mw,
	.alloc_parent_domain = mu_watch_alloc_parent_domain,
	.alloc_pd = mu_watch_alloc_pd,
	.alloc_td = mu_watch_alloc_td,
	.create_ah = mu_watch_create_ah,
	.dealloc_mw = mu_watch_dealloc_mw,
	.dealloc_pd = mu_watch_dealloc_pd,
	.dealloc_td = mu_watch_dealloc_td,
	.dereg_mr = mu_watch_dereg_mr,
	.destroy_ah = mu_watch_destroy_ah,
	.reg_mr = mu_watch_reg_mr,
	.rereg_mr = mu_watch_rereg_mr,
};
