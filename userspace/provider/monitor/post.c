// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Records each request that is posted, and reports the bugs that show by then. */
#include <sys/param.h>

#include "buffer.h"
#include "feed.h"
#include "hooks.h"
#include "queue.h"
#include "request.h"
#include "shadow.h"
#include "stack.h"
#include "timer.h"
#include "trap.h"

/* A WRITE is compared with so many of the requests before it. */
#define MU_FENCE_LOOKBACK 32

static void mu_report_no_fence(struct mu_request *req, const struct mu_request *fetch,
			       const char *what)
{
	struct mu_log *log = req->log;

	MU_REPORT_POST(MU_BUG_NO_FENCE, req, fetch, "a %s %s a %s that may not have finished",
		       mu_opcode_name(req->opcode), what, mu_opcode_name(fetch->opcode));
	req->overtakes = fetch->log == log && fetch->index + 1 == req->index &&
			 (int32_t)(fetch->index - log->feed.next) >= 0 && !fetch->overtakes &&
			 !(log->monitor->ignored & 1U << MU_BUG_NO_FENCE) &&
			 fetch->serial != log->fence;
}

static void mu_check_source(struct mu_request *req)
{
	const struct mu_request *fetch;

	mu_buffers_check_mapped(req, req->length);
	if (!mu_buffers_find_fetch(req, &fetch))
		mu_buffers_remember(req);
	else if (fetch && (fetch->log != req->log || fetch->serial >= req->log->fence))
		mu_report_no_fence(req, fetch, "sends the buffer of");
}

/* A responder may carry out a READ after the WRITEs that follow it. */
static void mu_check_target(struct mu_request *req, const struct mu_desc *desc)
{
	const struct mu_log *log = req->log;
	uint32_t before = MIN(req->index - log->retired, MU_FENCE_LOOKBACK);

	for (uint32_t back = 1; log->reads && back <= before; back++) {
		const struct mu_request *read = mu_request_at(log, req->index - back);
		const struct mu_desc *its = mu_queue_at(log->queue, read->index);

		if (read->opcode == MU_OP_READ && read->serial >= log->fence && read->length &&
		    its->rdma.rkey == desc->rdma.rkey &&
		    its->rdma.remote_addr < desc->rdma.remote_addr + req->length &&
		    desc->rdma.remote_addr < its->rdma.remote_addr + read->length) {
			mu_report_no_fence(req, read, "overwrites the source of");
			return;
		}
	}
}

/* Learns what only the kernel knows. It changes rarely, so a fresh request is enough. */
static void mu_log_refresh(struct mu_log *log)
{
	struct mu_qp_status status = { .qpn = mu_log_qpn(log) };

	ioctl(log->qp->doorbell, MU_DOORBELL_STATUS, &status);
	log->peer_rd_atomic = status.peer_rd_atomic;
	log->counted = status.counted;
	log->refreshed = true;
}

/* A byte counter can tell the program that a READ is done, which the checker does not see. */
static void mu_check_fetch(struct mu_request *req)
{
	struct mu_log *log = req->log;
	uint32_t depth = MIN(log->reads, log->max_rd_atomic);

	if (req->fresh || !log->refreshed)
		mu_log_refresh(log);
	if (!log->counted && log->peer_rd_atomic && depth > log->peer_rd_atomic)
		MU_REPORT_POST(MU_BUG_READ_DEPTH, req, NULL,
			       "%u READs and atomics are in flight, and the peer's max_dest_rd_atomic is %u",
			       depth, log->peer_rd_atomic);
	if (mu_buffers_shared(req))
		return;

	mu_buffers_remember(req);
	if (req->fresh && !log->counted && req->count && req->buffers->address)
		mu_trap_set(req, MU_BUG_EARLY_USE, req->buffers->address, req->buffers->sge.length);
}

static void mu_check_send(struct mu_request *req, const struct mu_desc *desc)
{
	if (desc->flags & MU_DESC_FENCE)
		req->log->fence = req->serial;
	/* A failed QP touches no buffer. */
	if (mu_queue_state(req->log->queue) == IBV_QPS_ERR)
		return;

	if (mu_request_fetches(req))
		mu_check_fetch(req);
	else
		mu_check_source(req);
	if ((req->opcode == MU_OP_WRITE || req->opcode == MU_OP_WRITE_IMM) && req->length)
		mu_check_target(req, desc);
}

static void mu_record_send(struct mu_log *log, struct mu_stack *stack)
{
	const struct mu_desc *desc = mu_queue_at(log->queue, log->posted);
	struct mu_request *req = mu_request_at(log, log->posted);
	bool is_inline = desc->flags & MU_DESC_INLINE;

	*req = (struct mu_request){
		.log = log,
		.stack = stack,
		.index = log->posted++,
		.opcode = desc->opcode,
		.count = is_inline ? 0 : MIN(desc->num_sge, log->queue->max_sge),
		.length = is_inline ? desc->inline_length : 0,
		.signalled = log->qp->signal_all || desc->flags & MU_DESC_SIGNALED,
	};
	mu_request_open(req, desc->sge);
	if (log->monitor->check)
		mu_check_send(req, desc);
}

/* Returns true if the checker has taken the WQEs from @first on, to inject them itself. */
bool mu_monitor_sends(struct mu_qp *qp, uint32_t first)
{
	struct mu_log *log = qp->sq.log;
	struct mu_stack *stack;

	MU_MONITOR_GUARD();
	stack = log->monitor->check ? mu_stack_here() : NULL;
	while (log->posted != qp->sq.head)
		mu_record_send(log, stack);
	if (!stack)
		return false;

	if (log->posted - log->retired == qp->sq.limit && !mu_sq_can_drain(qp))
		MU_REPORT_POST(MU_BUG_NEVER_DRAINS, mu_request_at(log, log->posted - 1), NULL,
			       "all %u slots of the send queue are unsignalled, so none will ever be free again",
			       qp->sq.limit);
	mu_feed_hold(log, first);
	mu_timer_hurry();
	return true;
}

void mu_monitor_recvs(struct mu_queue *queue, uint32_t first)
{
	struct mu_log *log = queue->log;
	struct mu_stack *stack;

	MU_MONITOR_GUARD();
	stack = log->monitor->check ? mu_stack_here() : NULL;
	for (log->posted = first; log->posted != queue->head; log->posted++) {
		struct mu_recv_desc *desc = mu_queue_at(queue, log->posted);
		struct mu_request *req = mu_request_at(log, queue->tags ? desc->tag : log->posted);

		*req = (struct mu_request){
			.log = log,
			.stack = stack,
			.index = log->posted,
			.opcode = MU_OP_RECV,
			.count = desc->num_sge,
			.signalled = true,
		};
		mu_request_open(req, desc->sge);
		if (stack && !log->counted)
			mu_shadow_divert(req, desc);
	}
}
