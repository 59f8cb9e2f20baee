// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The verbs for CQs, QPs and SRQs, with their checks and the sentences for refusals. */
#include <sys/param.h>

#include "calls.h"
#include "feed.h"
#include "hooks.h"
#include "object.h"
#include "queue.h"
#include "refuse.h"
#include "tools.h"
#include "trace.h"

static struct ibv_cq_ex *mu_watch_create_cq_ex(struct ibv_context *context,
					       struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq = mu_create_cq_ex(context, attr);

	if (!cq)
		mu_refuse_cq(context, "ibv_create_cq_ex()", (int)attr->cqe, errno);
	return mu_object_add(context, cq, "a CQ");
}

static struct ibv_cq *mu_watch_create_cq(struct ibv_context *context, int cqe,
					 struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *cq = mu_create_cq(context, cqe, channel, vector);

	if (!cq)
		mu_refuse_cq(context, "ibv_create_cq()", cqe, errno);
	return mu_object_add(context, cq, "a CQ");
}

static int mu_watch_resize_cq(struct ibv_cq *cq, int cqe)
{
	int err;

	mu_monitor_catch_up(cq->context);
	err = mu_resize_cq(cq, cqe);
	if (err)
		mu_refuse_cq(cq->context, "ibv_resize_cq()", cqe, err);
	return err;
}

static int mu_watch_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	int err = mu_modify_cq(cq, attr);

	if (err)
		mu_refuse_call(cq->context, "ibv_modify_cq()", err,
			       "the mask IBV_CQ_ATTR_MODERATE, and values within cq_mod_caps");
	return err;
}

static int mu_watch_destroy_cq(struct ibv_cq *cq)
{
	struct ibv_context *context = cq->context;
	struct mu_object *object;
	int err;

	mu_check_acked(context, cq, &cq->async_events_completed, &cq->comp_events_completed);
	object = mu_object_detach(context, cq);
	err = mu_destroy_cq(cq);
	if (err)
		mu_refuse_destroy(context, "ibv_destroy_cq()", err, "the QPs that complete to it");
	return mu_object_settle(object, err);
}

static int mu_watch_poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	int polled = mu_poll_cq(cq, entries, wc);

	if (polled > 0)
		mu_tool_mark_written(wc, polled * sizeof(*wc));
	return polled;
}

/* The program may be about to sleep until a request completes. */
static int mu_watch_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	int err = mu_req_notify_cq(cq, solicited_only);

	if (mu_checker_of(cq->context)) {
		MU_MONITOR_GUARD();
		mu_feed_every_queue(MU_FEED_STEP);
	}
	return err;
}

static void *mu_qp_created(struct ibv_context *context, struct ibv_qp *qp,
			   const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;

	if (qp && qp->qp_type != IBV_QPT_XRC_RECV)
		mu_check_portable(context, MAX(cap->max_send_sge, cap->max_recv_sge),
				  cap->max_inline_data);
	else if (!qp)
		mu_refuse_qp(context, attr, errno);
	return mu_object_add(context, qp, "a QP");
}

static struct ibv_qp *mu_watch_create_qp_ex(struct ibv_context *context,
					    struct ibv_qp_init_attr_ex *attr)
{
	return mu_qp_created(context, mu_create_qp_ex(context, attr), attr);
}

static struct ibv_qp *mu_watch_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp *qp = mu_create_qp(pd, attr);

	return mu_qp_created(pd->context, qp,
			     &(struct ibv_qp_init_attr_ex){ .cap = attr->cap, .qp_type = attr->qp_type });
}

static struct ibv_qp *mu_watch_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	return mu_created(context, mu_open_qp(context, attr), "a QP", "ibv_open_qp()",
			  "a domain of this context, and the number and type of an XRC_RECV QP in it");
}

static int mu_watch_destroy_qp(struct ibv_qp *qp)
{
	struct ibv_context *context = qp->context;
	struct mu_object *object;
	int err;

	mu_check_acked(context, qp, &qp->events_completed, NULL);
	object = mu_object_detach(context, qp);
	err = mu_destroy_qp(qp);
	if (err)
		mu_refuse_destroy(context, "ibv_destroy_qp()", err, "its multicast attachments");
	return mu_object_settle(object, err);
}

static int mu_watch_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	int err = mu_attach_mcast(qp, gid, lid);

	if (err)
		mu_refuse_call(qp->context, "ibv_attach_mcast()", err, "a UD QP and a multicast GID");
	return err;
}

static int mu_watch_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	int err = mu_detach_mcast(qp, gid, lid);

	if (err)
		mu_refuse_call(qp->context, "ibv_detach_mcast()", err,
			       "the GID and LID with which the QP was attached");
	return err;
}

static void *mu_srq_created(struct ibv_context *context, struct ibv_srq *srq,
			    const struct ibv_srq_attr *attr)
{
	if (srq)
		mu_check_portable(context, attr->max_sge, 0);
	else
		mu_refuse_srq(context, attr, errno);
	return mu_object_add(context, srq, "an SRQ");
}

static struct ibv_srq *mu_watch_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	return mu_srq_created(pd->context, mu_create_srq(pd, attr), &attr->attr);
}

static struct ibv_srq *mu_watch_create_srq_ex(struct ibv_context *context,
					      struct ibv_srq_init_attr_ex *attr)
{
	return mu_srq_created(context, mu_create_srq_ex(context, attr), &attr->attr);
}

static int mu_watch_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	int err = mu_modify_srq(srq, attr, mask);

	if (err)
		mu_refuse_call(srq->context, "ibv_modify_srq()", err,
			       "a max_wr from the number of posted receives to max_srq_wr, and a limit of at most max_wr");
	return err;
}

static int mu_watch_destroy_srq(struct ibv_srq *srq)
{
	struct ibv_context *context = srq->context;
	struct mu_object *object;
	int err;

	mu_check_acked(context, srq, &srq->events_completed, NULL);
	object = mu_object_detach(context, srq);
	err = mu_destroy_srq(srq);
	if (err)
		mu_refuse_destroy(context, "ibv_destroy_srq()", err, "the QPs that receive from it");
	return mu_object_settle(object, err);
}

static void mu_watch_cq_event(struct ibv_cq *cq)
{
	struct mu_monitor *monitor = mu_monitor_of(cq->context);

	if (!monitor)
		return;

	MU_MONITOR_GUARD();
	mu_object_count_event(cq->context, cq);
	mu_trace_event(monitor, 0, "completion");
}

static void mu_watch_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct mu_monitor *monitor = mu_monitor_of(context);
	struct mu_log *log = NULL;

	mu_tool_mark_written(event, sizeof(*event));
	if (!monitor)
		return;

	MU_MONITOR_GUARD();
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		if (to_mu_cq(event->element.cq)->log)
			mu_check_overrun(to_mu_cq(event->element.cq)->log);
		mu_object_count_event(context, event->element.cq);
		break;
	case IBV_EVENT_QP_FATAL ... IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		log = to_mu_qp(event->element.qp)->sq.log;
		mu_object_count_event(context, event->element.qp);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		mu_object_count_event(context, event->element.srq);
		break;
	default:
		break;
	}
	mu_trace_event(monitor, log ? mu_log_qpn(log) : 0, ibv_event_type_str(event->event_type));
	if (log)
		mu_trace_state(log, mu_queue_state(log->queue));
}

const struct verbs_ops mu_monitor_queue_ops = {
	.async_event = mu_watch_async_event,
	.attach_mcast = mu_watch_attach_mcast,
	.cq_event = mu_watch_cq_event,
	.create_cq = mu_watch_create_cq,
	.create_cq_ex = mu_watch_create_cq_ex,
	.create_qp = mu_watch_create_qp,
	.create_qp_ex = mu_watch_create_qp_ex,
	.create_srq = mu_watch_create_srq,
	.create_srq_ex = mu_watch_create_srq_ex,
	.destroy_cq = mu_watch_destroy_cq,
	.destroy_qp = mu_watch_destroy_qp,
	.destroy_srq = mu_watch_destroy_srq,
	.detach_mcast = mu_watch_detach_mcast,
	.modify_cq = mu_watch_modify_cq,
	.modify_srq = mu_watch_modify_srq,
	.open_qp = mu_watch_open_qp,
	.poll_cq = mu_watch_poll_cq,
	.req_notify_cq = mu_watch_req_notify_cq,
	.resize_cq = mu_watch_resize_cq,
};
