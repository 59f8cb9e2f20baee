// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Filters outgoing CM messages. rdma_cm lets a program put any QP number in a REQ or REP, and a
 * peer that is already connected to that QP then ends the connection as stale. So a QP records the
 * CM ID that has named it, and only the QP's owner can change that record.
 */
#include <rdma/ib_cm.h>
#include <rdma/ibta_vol1_c12.h>

#include "core/guard.h"
#include "kverbs/kverbs.h"

/* The start of a REQ or REP, which holds the sender's CM ID and QP number. */
union mu_cm_head {
	struct ib_mad_hdr hdr;
	u8 bytes[sizeof(struct ib_mad_hdr) + 36];
};

/* Copies @head out of the SGL, which holds kernel pointers. Return: false if it is too short. */
static bool mu_cm_gather(const struct mu_desc *desc, union mu_cm_head *head)
{
	size_t size = 0;
	int i;

	for (i = 0; i < desc->num_sge && size < sizeof(head->bytes); i++) {
		size_t part = min_t(size_t, desc->sge[i].length, sizeof(head->bytes) - size);

		memcpy(head->bytes + size, (void *)(uintptr_t)desc->sge[i].addr, part);
		size += part;
	}
	return size == sizeof(head->bytes);
}

/* Return: the sender's QP number in a REQ or REP, or 0 for any other message. */
static u32 mu_cm_named_qpn(const union mu_cm_head *head, u32 *cm_id)
{
	const struct cm_req_msg *req = (const void *)head;
	const struct cm_rep_msg *rep = (const void *)head;

	if (head->hdr.mgmt_class != IB_MGMT_CLASS_CM)
		return 0;

	if (head->hdr.attr_id == CM_REQ_ATTR_ID) {
		*cm_id = IBA_GET(CM_REQ_LOCAL_COMM_ID, req);
		return IBA_GET(CM_REQ_LOCAL_QPN, req);
	}
	*cm_id = IBA_GET(CM_REP_LOCAL_COMM_ID, rep);
	if (head->hdr.attr_id != CM_REP_ATTR_ID)
		return 0;
	/* XRC puts the number in the EE context field, and rdma_cm offers XRC on any device. */
	return IBA_GET(CM_REP_LOCAL_QPN, rep) ?: IBA_GET(CM_REP_LOCAL_EE_CONTEXT_NUMBER, rep);
}

/* Workers send retried and delayed messages. They have no owner, so there the first CM ID wins. */
static bool mu_cm_may_name(struct mu_qp *qp, u32 cm_id, bool by_process)
{
	u32 before;

	if (by_process) {
		/* A kernel consumer may connect in a user's task, such as one that mounts NFS. */
		if (qp->maker != task_pid(current) && !mu_current_may_act_for(&qp->creator))
			return false;
		WRITE_ONCE(qp->cm_id, cm_id);
		return true;
	}

	before = cmpxchg(&qp->cm_id, 0, cm_id);
	return !before || before == cm_id;
}

/*
 * Checks a message that is being posted to QP 1, in any context. The MAD layer logs each post that
 * fails in a worker, with no rate limit. A worker's forbidden message is therefore redirected to QP
 * 0, which no RoCE device has. Return: 0, or -EPERM to a process that posts such a message.
 */
int mu_cm_filter(struct mu_dev *dev, struct mu_desc *desc)
{
	bool by_process = in_task() && !(current->flags & PF_KTHREAD), allowed, nested;
	union mu_cm_head head;
	unsigned long flags;
	struct mu_qp *qp;
	u32 qpn, cm_id;

	qpn = mu_cm_gather(desc, &head) ? mu_cm_named_qpn(&head, &cm_id) : 0;
	if (qpn <= MU_GSI_QPN)
		return 0;

	nested = mu_guard_enter_any(&flags);
	qp = mu_qp_find(dev, qpn);
	/* Refuse an unused number in the driver's range, since a later QP may get it. */
	allowed = qp ? mu_cm_may_name(qp, cm_id, by_process) :
		       qpn < MU_QPN_FIRST || qpn >= BIT(MU_QPN_BITS);
	mu_guard_exit_any(nested, &flags);

	if (allowed)
		return 0;
	mu_stat_add(dev, MU_STAT_CM_REFUSALS, 1);
	desc->ud.remote_qpn = 0;
	return by_process ? -EPERM : 0;
}
