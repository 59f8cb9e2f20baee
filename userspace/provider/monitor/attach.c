// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Attaches the monitor to contexts, CQs and queues, and detaches it. */
#include <sys/param.h>

#include "buffer.h"
#include "calls.h"
#include "cq.h"
#include "feed.h"
#include "hooks.h"
#include "object.h"
#include "request.h"
#include "shadow.h"
#include "stack.h"
#include "timer.h"
#include "tools.h"
#include "trace.h"
#include "trap.h"

static void mu_monitors_lock(void)
{
	pthread_mutex_lock(&mu_monitors.lock);
}

static void mu_monitors_unlock(void)
{
	pthread_mutex_unlock(&mu_monitors.lock);
}

static void mu_monitors_reset(void)
{
	mu_traps_clear_range(NULL, SIZE_MAX);
	mu_monitors_init();
	mu_timer_forget();
}

/* A process may exit as soon as it has posted, and an adapter would most likely have sent that. */
static void mu_monitors_exit(void)
{
	/* A signal handler that has interrupted the monitor may call exit(). */
	if (mu_guard_depth)
		return;

	MU_MONITOR_GUARD();
	mu_feed_every_queue(MU_FEED_ALL);
}

static void mu_monitors_start(void)
{
	mu_monitors_reset();
	pthread_atfork(mu_monitors_lock, mu_monitors_unlock, mu_monitors_reset);
	atexit(mu_monitors_exit);
}

static int mu_monitor_configure(struct mu_monitor *monitor, const struct mu_settings *settings)
{
	struct ibv_device_attr limits = {};
	int err = settings->trace ? mu_trace_open(settings->trace) : 0;

	if (err || !settings->check)
		return err;
	err = mu_report_parse_kinds(settings->ignore, &monitor->ignored) ?:
	      ibv_query_device(&monitor->context->verbs.context, &limits);
	monitor->max_wr = limits.max_qp_wr;
	return err;
}

int mu_monitor_open(struct mu_context *context, const struct mu_settings *settings)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool follows = settings->check || settings->trace || mu_tool_watches();
	struct mu_monitor *monitor;

	if (!follows && !context->explains)
		return 0;
	monitor = malloc(sizeof(*monitor));
	if (!monitor)
		return ENOMEM;
	*monitor = (struct mu_monitor){
		.context = context,
		.check = settings->check,
		.traces = settings->trace,
		.follows = follows,
		.random = settings->seed,
	};

	pthread_once(&once, mu_monitors_start);
	MU_MONITOR_GUARD();
	mu_monitors.count++;
	context->monitor = monitor;
	context->checks = settings->check;
	/* A mailbox would take a send at once. */
	if (context->checks)
		context->mbox.mode = MU_MAILBOXES_OFF;
	verbs_set_ops(&context->verbs, &mu_monitor_memory_ops);
	verbs_set_ops(&context->verbs, &mu_monitor_queue_ops);
	verbs_set_ops(&context->verbs, &mu_monitor_shared_ops);
	return mu_monitor_configure(monitor, settings);
}

static void mu_monitor_free(struct mu_monitor *monitor)
{
	struct mu_cq_log *cq, *next_cq;
	struct mu_log *log, *next;

	MU_MONITOR_GUARD();
	mu_feed_every_queue(MU_FEED_ALL);
	mu_shadow_sweep(true);
	mu_objects_close(monitor);
	mu_view_free(monitor);
	for (log = LIST_FIRST(&mu_monitors.logs); log; log = next) {
		next = LIST_NEXT(log, link);
		if (log->monitor == monitor)
			mu_monitor_remove_queue(log->queue);
	}
	for (cq = LIST_FIRST(&mu_monitors.cqs); cq; cq = next_cq) {
		next_cq = LIST_NEXT(cq, link);
		if (cq->cq->verbs.cq.context == &monitor->context->verbs.context)
			mu_monitor_remove_cq(cq->cq);
	}
	mu_monitors.count--;
	free(monitor);
}

void mu_monitor_close(struct mu_context *context)
{
	if (!mu_monitor_of(&context->verbs.context))
		return;
	mu_monitor_free(context->monitor);
	mu_timer_stop_if_unused();
}

int mu_monitor_add_cq(struct mu_cq *cq)
{
	const struct mu_monitor *monitor = mu_monitor_of(cq->verbs.cq.context);

	cq->followed = monitor && monitor->follows;
	if (!monitor || !monitor->check)
		return 0;
	/* An empty poll has work to do. */
	cq->needs_lock = true;

	MU_MONITOR_GUARD();
	cq->log = malloc(sizeof(*cq->log));
	if (!cq->log)
		return ENOMEM;
	*cq->log = (struct mu_cq_log){ .cq = cq, .stack = mu_stack_here() };
	LIST_INSERT_HEAD(&mu_monitors.cqs, cq->log, link);
	return 0;
}

void mu_monitor_remove_cq(struct mu_cq *cq)
{
	if (!cq->log)
		return;

	MU_MONITOR_GUARD();
	mu_check_overrun(cq->log);
	LIST_REMOVE(cq->log, link);
	free(cq->log);
}

/* @leaving is a QP whose CQEs are about to be discarded, or NULL. */
void mu_monitor_pause(struct mu_cq *cq, const struct mu_qp *leaving)
{
	if (!cq->log)
		return;
	mu_monitors_lock();
	if (mu_cqe_qp(&cq->log->stash) == leaving)
		cq->log->stash.cookie = 0;
}

void mu_monitor_resume(struct mu_cq *cq)
{
	if (cq->log)
		mu_monitors_unlock();
}

void mu_monitor_pause_srq(const struct mu_queue *queue)
{
	if (queue->log)
		mu_monitors_lock();
}

void mu_monitor_resume_srq(const struct mu_queue *queue)
{
	if (queue->log)
		mu_monitors_unlock();
}

void mu_monitor_receives_counted(struct mu_queue *queue)
{
	if (!queue->log)
		return;
	MU_MONITOR_GUARD();
	queue->log->counted = true;
	for (uint32_t slot = 0; slot < queue->depth; slot++) {
		queue->log->requests[slot].hashed = false;
		mu_buffers_unclaim(&queue->log->requests[slot]);
	}
}

/* What has been counted must be in its buffer, and the program may be waiting for more. */
void mu_monitor_counter_read(struct ibv_context *context)
{
	if (!mu_checker_of(context))
		return;
	MU_MONITOR_GUARD();
	mu_shadow_sweep(true);
	mu_feed_every_queue(MU_FEED_STEP);
}

/* The checker may inject a request as two WQEs, of which only one is signalled. */
void mu_monitor_shape_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	const struct mu_monitor *monitor = mu_checker_of(context);

	if (!monitor)
		return;
	attr->sq_sig_all = false;
	if (attr->cap.max_send_wr <= monitor->max_wr / 2)
		attr->cap.max_send_wr *= 2;
}

static int mu_log_create(struct mu_monitor *monitor, struct mu_queue *queue, struct mu_qp *qp,
			 struct ibv_cq *cq)
{
	struct mu_log *log = malloc(sizeof(*log));

	if (!log)
		return ENOMEM;
	*log = (struct mu_log){ .monitor = monitor, .queue = queue, .qp = qp };
	log->cq = cq ? to_mu_cq(cq) : NULL;
	queue->log = log;
	queue->followed = monitor->follows;
	if (!monitor->follows)
		return 0;

	if (monitor->check && mu_log_sends(log) && mu_feed_init(log))
		return ENOMEM;
	/* An SRQ may grow, and its requests cannot move. Pages that stay untouched cost nothing. */
	log->slots = queue->tags ? MU_MAX_TAGS : queue->depth;
	log->requests = calloc(log->slots, sizeof(*log->requests));
	log->buffers = calloc(log->slots, MAX(queue->max_sge, 1) * sizeof(*log->buffers));
	return log->requests && log->buffers ? 0 : ENOMEM;
}

static void mu_log_free(struct mu_log *log)
{
	if (log->feed.fifo.slots)
		mu_feed_free(log);
	log->queue->log = NULL;
	free(log->buffers);
	free(log->requests);
	free(log);
}

static int mu_log_add(struct mu_monitor *monitor, struct mu_queue *queue, struct mu_qp *qp,
		      struct ibv_cq *cq)
{
	int err = mu_log_create(monitor, queue, qp, cq);

	if (!err)
		LIST_INSERT_HEAD(&mu_monitors.logs, queue->log, link);
	else if (queue->log)
		mu_log_free(queue->log);
	return err;
}

int mu_monitor_add_qp(struct mu_qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.qp;
	struct mu_monitor *monitor = mu_monitor_of(ibv->context);

	if (!monitor)
		return 0;

	MU_MONITOR_GUARD();
	return (monitor->check || monitor->context->explains ? mu_timer_start() : 0) ?:
	       mu_log_add(monitor, &qp->sq, qp, ibv->send_cq) ?:
	       ibv->srq || !ibv->recv_cq || !monitor->follows ? 0 : mu_log_add(monitor, &qp->rq, qp, ibv->recv_cq);
}

int mu_monitor_add_srq(struct mu_queue *queue)
{
	struct mu_monitor *monitor = mu_monitor_of(queue->pd->context);

	if (!monitor || !monitor->follows)
		return 0;

	MU_MONITOR_GUARD();
	return mu_log_add(monitor, queue, NULL, NULL);
}

/* Forgets every request of a queue that has been reset or destroyed. */
static void mu_log_clear(struct mu_log *log)
{
	if (!log || !log->requests)
		return;
	if (log->feed.origins)
		mu_feed_reset(log);
	for (uint32_t slot = 0; slot < log->queue->depth; slot++)
		if (log->requests[slot].serial)
			mu_request_retire(&log->requests[slot], NULL);
	log->retired = log->posted;
	log->refreshed = false;
}

void mu_monitor_remove_queue(struct mu_queue *queue)
{
	if (!queue->log)
		return;

	MU_MONITOR_GUARD();
	mu_log_clear(queue->log);
	mu_shadow_free(queue->log);
	LIST_REMOVE(queue->log, link);
	mu_log_free(queue->log);
}

/* The QP at the other end may be in this process too, so every context catches up. */
void mu_monitor_catch_up(struct ibv_context *context)
{
	if (!mu_checker_of(context))
		return;

	MU_MONITOR_GUARD();
	mu_feed_every_queue(MU_FEED_ALL);
}

void mu_monitor_modified(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct mu_log *log = qp->sq.log;

	if (!log)
		return;

	MU_MONITOR_GUARD();
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		log->max_rd_atomic = attr->max_rd_atomic;
	if (!(mask & IBV_QP_STATE))
		return;
	mu_trace_state(log, attr->qp_state);
	if (attr->qp_state != IBV_QPS_RESET)
		return;

	mu_log_clear(log);
	mu_log_clear(qp->rq.log);
	/* The FIFO's indices are not the send queue's. */
	if (log->monitor->check)
		__atomic_store_n(&qp->sq.tail, log->posted, __ATOMIC_RELAXED);
}
