// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What is done for every request, send or receive, when it is posted and when it is retired. */
#include <sys/param.h>

#include "buffer.h"
#include "queue.h"
#include "request.h"
#include "stack.h"
#include "tools.h"
#include "trace.h"
#include "trap.h"

/* So many requests from each place get the checks that are slow. */
#define MU_FRESH_POSTS 4

static struct mu_cq_log *mu_request_creditor(const struct mu_request *req)
{
	return req->signalled && req->log->cq ? req->log->cq->log : NULL;
}

static void mu_request_check_room(const struct mu_request *req)
{
	struct mu_cq_log *cq = mu_request_creditor(req);

	if (cq && ++cq->owed == (uint32_t)cq->cq->verbs.cq.cqe + 1)
		mu_report(req->log->monitor,
			  &(struct mu_finding){ MU_BUG_CQ_TOO_SMALL, req, NULL, "The CQ was created",
						cq->stack, true },
			  "%u requests in flight complete to a CQ of %d entries", cq->owed,
			  cq->cq->verbs.cq.cqe);
}

/* The caller has cleared @req, and set what its WQE says but for the SGEs. */
void mu_request_open(struct mu_request *req, const struct mu_sge *sges)
{
	struct mu_log *log = req->log;

	req->serial = ++mu_monitors.serial;
	req->wr_id = mu_queue_wr_id(log->queue, req - log->requests);
	req->buffers = log->buffers + (req - log->requests) * log->queue->max_sge;
	mu_for_each_buffer(buffer, req) {
		*buffer = (struct mu_buffer){ .sge = *sges++ };
		req->length += buffer->sge.length;
	}
	mu_buffers_locate(req);
	mu_trace_post(req);
	if (!log->monitor->check)
		return;

	req->fresh = req->stack->posts < MU_FRESH_POSTS;
	req->stack->posts += req->fresh;
	log->reads += mu_request_fetches(req);
	mu_request_check_room(req);
	if (mu_request_fills(req) && !(req->opcode == MU_OP_RECV && log->counted))
		mu_buffers_claim(req);
}

/* The device has put @length bytes in the buffers of @req. */
static void mu_request_filled(const struct mu_request *req, uint64_t length)
{
	if (req->log->monitor->check)
		mu_buffers_check_mapped(req, length);
	mu_for_each_buffer(buffer, req) {
		size_t part = MIN(length, buffer->sge.length);

		if (buffer->address)
			mu_tool_mark_written(buffer->address, part);
		length -= part;
	}
}

static void mu_request_succeeded(struct mu_request *req, const struct mu_cqe *cqe)
{
	if (mu_request_fetches(req))
		mu_request_filled(req, req->length);
	else if (req->opcode == MU_OP_RECV && cqe->opcode == IBV_WC_RECV)
		mu_request_filled(req, cqe->byte_len);
	/* A peer's answer shows that a send has been read, and a program may go by that. */
	else if (req->opcode != MU_OP_RECV && req->signalled && req->landings == mu_monitors.landings)
		mu_buffers_check_unchanged(req);
}

/* @cqe is the request's own, or a later one that stands for it, or NULL if it is dropped. */
void mu_request_retire(struct mu_request *req, const struct mu_cqe *cqe)
{
	struct mu_cq_log *cq = mu_request_creditor(req);
	bool own = cqe && mu_request_at(req->log, cqe->index) == req;

	if (!req->serial)
		return;

	mu_trace_retire(req, own ? cqe : NULL);
	if (req->fresh)
		mu_trap_clear(req);
	if (cqe && !(own && cqe->status))
		mu_request_succeeded(req, cqe);

	if (cq)
		cq->owed--;
	if (req->log->monitor->check)
		req->log->reads -= mu_request_fetches(req);
	mu_buffers_unclaim(req);
	req->serial = 0;
	req->shadowed = false;
}
