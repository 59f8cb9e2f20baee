// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Retires requests as their completions are polled, and hides what the checker did with them. */
#include "cq.h"
#include "feed.h"
#include "hooks.h"
#include "object.h"
#include "queue.h"
#include "request.h"
#include "shadow.h"
#include "trace.h"
#include "trap.h"

static void mu_complete_recv(struct mu_cqe *cqe)
{
	struct mu_request *req = mu_request_at(mu_cqe_qp(cqe)->receives->log, cqe->index);

	if (!mu_shadow_land(cqe)) {
		cqe->status = IBV_WC_LOC_PROT_ERR;
		cqe->reason = MU_REASON_RECV_LKEY_UNKNOWN;
	}
	if (req->deregistration && cqe->status == IBV_WC_LOC_PROT_ERR)
		mu_report(req->log->monitor,
			  &(struct mu_finding){ MU_BUG_DEREGISTERED, req, NULL, "Deregistered",
						req->deregistration, false },
			  "a message has come for a receive whose MR was deregistered");
	mu_monitors.landings++;
	mu_traps_clear_injected();
	mu_request_retire(req, cqe);
}

static void mu_complete_send(const struct mu_cqe *cqe)
{
	struct mu_log *log = mu_cqe_qp(cqe)->sq.log;

	while (log->retired != cqe->index + 1)
		mu_request_retire(mu_request_at(log, log->retired++), cqe);
}

static uint8_t mu_wc_opcode(const struct mu_request *req)
{
	return req->opcode == MU_OP_WRITE || req->opcode == MU_OP_WRITE_IMM ? IBV_WC_RDMA_WRITE :
									      IBV_WC_SEND;
}

/* @cqe is that of a READ which @later has overtaken. Turns it into the CQEs that they asked for. */
static void mu_complete_pair(struct mu_cq_log *cq, const struct mu_request *later,
			     struct mu_cqe *cqe, const struct mu_cqe_times *times)
{
	struct mu_cqe second = *cqe;

	second.opcode = mu_wc_opcode(later);
	second.byte_len = later->length;
	if (!mu_request_at(later->log, later->index - 1)->signalled) {
		*cqe = second;
		return;
	}

	cqe->index--;
	if (later->signalled)
		cq->stash = second;
	if (times)
		cq->stash_times = *times;
}

/* Makes a send's CQE refer to the program's request. */
static void mu_translate(struct mu_cq *cq, struct mu_cqe *cqe, const struct mu_cqe_times *times)
{
	const struct mu_log *log = mu_cqe_qp(cqe)->sq.log;
	const struct mu_request *req;

	cqe->index = mu_feed_origin(log, cqe->index);
	req = mu_request_at(log, cqe->index);

	/* The rest of a WRITE that has failed must leave the send queue before its slot is free. */
	if (cqe->status && log->feed.cut && log->feed.next == cqe->index)
		mu_feed(req->log, MU_FEED_ALL);
	else if (req->overtakes && !cqe->status)
		mu_complete_pair(cq->log, req, cqe, times);
	else if (req->opcode == MU_OP_WRITE && cqe->byte_len)
		cqe->byte_len = req->length;
}

static void mu_complete(struct mu_cqe *cqe, uint32_t fifo_index)
{
	struct mu_qp *qp = mu_cqe_qp(cqe);

	if (cqe->status && qp->sq.log)
		mu_trace_state(qp->sq.log, mu_queue_state(&qp->sq));
	if (cqe->opcode & MU_CQE_OP_RECV)
		mu_complete_recv(cqe);
	else
		mu_complete_send(cqe);
	if (cqe->reason)
		mu_explain_completion(cqe, fifo_index);
}

static bool mu_take_stash(struct mu_cq_log *cq, struct mu_cqe *cqe, struct mu_cqe_times *times)
{
	if (!cq->stash.cookie)
		return false;
	*cqe = cq->stash;
	if (times)
		*times = cq->stash_times;
	cq->stash.cookie = 0;
	mu_complete(cqe, 0);
	return true;
}

/* Flushes a send that the checker held back until its device had gone. */
static bool mu_take_orphan(const struct mu_cq *cq, struct mu_cqe *cqe)
{
	const struct mu_log *log;

	LIST_FOREACH(log, &mu_monitors.logs, link) {
		if (log->cq != cq || !mu_log_sends(log) || log->retired == log->feed.next)
			continue;
		*cqe = (struct mu_cqe){
			.cookie = (uintptr_t)log->qp,
			.index = log->retired,
			.status = IBV_WC_WR_FLUSH_ERR,
			.reason = MU_REASON_FLUSHED,
		};
		mu_complete(cqe, 0);
		return true;
	}
	return false;
}

static bool mu_check_poll(struct mu_cq *cq, struct mu_cqe *cqe, struct mu_cqe_times *times,
			  mu_cq_next_fn *next)
{
	MU_MONITOR_GUARD();
	if (mu_take_stash(cq->log, cqe, times))
		return true;

	if (mu_cq_drained(cq))
		mu_feed_every_queue(MU_FEED_STEP);
	if (next(cq, cqe, times)) {
		uint32_t fifo_index = cqe->index;

		if (!(cqe->opcode & MU_CQE_OP_RECV))
			mu_translate(cq, cqe, times);
		mu_complete(cqe, fifo_index);
		return true;
	}
	mu_check_overrun(cq->log);
	return cq->log->orphaned && mu_take_orphan(cq, cqe);
}

bool mu_monitor_poll(struct mu_cq *cq, struct mu_cqe *copy, struct mu_cqe_times *times,
		     mu_cq_next_fn *next)
{
	/* A program that spins on an empty CQ leaves the lock to its other threads. */
	if (cq->log)
		return (!mu_cq_drained(cq) || cq->log->stash.cookie || mu_cq_overrun(cq) ||
			__atomic_load_n(&cq->log->orphaned, __ATOMIC_RELAXED) ||
			__atomic_load_n(&mu_monitors.holds, __ATOMIC_RELAXED)) &&
		       mu_check_poll(cq, copy, times, next);
	if (!next(cq, copy, times))
		return false;

	MU_MONITOR_GUARD();
	mu_complete(copy, copy->index);
	return true;
}

/* @cqe will never be polled, because its QP is being reset or destroyed. */
void mu_monitor_discard(const struct mu_cqe *cqe)
{
	struct mu_log *log = mu_cqe_qp(cqe)->receives->log;

	if (!log || !(cqe->opcode & MU_CQE_OP_RECV))
		return;

	MU_MONITOR_GUARD();
	mu_shadow_land(cqe);
	mu_request_retire(mu_request_at(log, cqe->index), NULL);
}
