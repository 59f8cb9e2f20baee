// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The checker's liberties with sends. A request is not injected until the program finds a CQ
 * empty, or until a timer gives up on that. A WRITE goes as two, its end first, and a request that
 * lacks a fence overtakes the READ before it.
 */
#include <sys/param.h>

#include "buffer.h"
#include "feed.h"
#include "queue.h"
#include "trap.h"

/* How long the end of a fresh WRITE is alone at its target, if no trap is there. */
#define MU_GAP_FRESH	(10 * MU_MS)
/* After so many waits in a row, the program evidently does not poll, and few requests wait. */
#define MU_MAX_TIMEOUTS	16
#define MU_RETRY_ODDS	64

static bool mu_feed_can_split(const struct mu_log *log)
{
	return log->feed.fifo.depth > log->queue->depth;
}

/* Takes the FIFO from the send queue. mu_monitor_shape_qp() has asked for two slots for each WR. */
int mu_feed_init(struct mu_log *log)
{
	struct mu_queue *sq = log->queue, *fifo = &log->feed.fifo;

	*fifo = *sq;
	if (sq->depth > 1 && sq->depth / 2 >= sq->limit)
		sq->depth /= 2;
	sq->slots = calloc(sq->depth, sq->stride);
	log->feed.origins = calloc(fifo->depth, sizeof(*log->feed.origins));
	return sq->slots && log->feed.origins ? 0 : ENOMEM;
}

static void mu_feed_stop_holding(struct mu_log *log)
{
	TAILQ_REMOVE(&mu_monitors.holding, log, feed.link);
	__atomic_store_n(&mu_monitors.holds, !TAILQ_EMPTY(&mu_monitors.holding), __ATOMIC_RELAXED);
}

/* Forgets the requests that are held back. */
void mu_feed_reset(struct mu_log *log)
{
	if (log->feed.next != log->posted)
		mu_feed_stop_holding(log);
	log->feed.next = log->posted;
	log->feed.cut = 0;
}

void mu_feed_free(struct mu_log *log)
{
	free(log->queue->slots);
	free(log->feed.origins);
}

/* Copies the WQE of @req into the FIFO. A CQE for that slot will stand for request @origin. */
static struct mu_desc *mu_feed_copy(const struct mu_request *req, uint32_t origin, bool signalled)
{
	struct mu_feed *feed = &req->log->feed;
	struct mu_desc *desc = mu_queue_at(&feed->fifo, feed->fifo.head);

	memcpy(desc, mu_queue_at(req->log->queue, req->index), feed->fifo.stride);
	desc->flags = (desc->flags & ~MU_DESC_SIGNALED) | (signalled ? MU_DESC_SIGNALED : 0);
	feed->origins[feed->fifo.head++ & (feed->fifo.depth - 1)] = origin;
	return desc;
}

/* Returns the offset, within the last SGE, at which to cut a WRITE in two, or 0. */
static uint32_t mu_feed_choose_cut(const struct mu_request *req, const struct mu_desc *desc)
{
	uint32_t last, cut;

	if (req->opcode != MU_OP_WRITE || !req->count || req->length <= sizeof(uint64_t) ||
	    req->length > INT32_MAX || !mu_feed_can_split(req->log) ||
	    !(req->log->qp->opcodes & 1U << MU_OP_READ) ||
	    mu_queue_state(req->log->queue) != IBV_QPS_RTS)
		return 0;
	/* A request that is going to fail must do so before any of it lands. */
	mu_for_each_buffer(buffer, req)
		if (!buffer->address)
			return 0;

	last = desc->sge[req->count - 1].length;
	cut = req->length - 1 - (req->fresh ? 0 : mu_random(req->log->monitor, last));
	/* An aligned word still arrives in one piece. */
	cut -= (desc->rdma.remote_addr + cut) % sizeof(uint64_t);
	return cut < req->length && cut >= req->length - last ? cut : 0;
}

/* Returns the context of the QP that @log sends to, if that is in this process. */
static struct mu_context *mu_feed_local_peer(const struct mu_log *log)
{
	struct ibv_qp_attr ours, theirs;
	struct ibv_qp_init_attr init;
	const struct mu_log *other;
	struct ibv_gid_entry own;

	if (mu_query_qp(&log->qp->verbs.qp, &ours, IBV_QP_AV | IBV_QP_DEST_QPN, &init))
		return NULL;
	LIST_FOREACH(other, &mu_monitors.logs, link)
		if (mu_log_sends(other) && mu_log_qpn(other) == ours.dest_qp_num &&
		    !mu_query_qp(&other->qp->verbs.qp, &theirs, IBV_QP_AV, &init) &&
		    mu_gid_at(other->qp->verbs.qp.context, theirs.ah_attr.grh.sgid_index, &own) &&
		    !memcmp(&own.gid, &ours.ah_attr.grh.dgid, sizeof(own.gid)))
			return other->monitor->context;
	return NULL;
}

/* Sets a trap on a WRITE's target, before @cut if a page fits there. Returns whether it could. */
static bool mu_feed_trap_target(const struct mu_request *req, const struct mu_desc *desc,
				uint32_t cut)
{
	struct mu_context *peer = mu_feed_local_peer(req->log);
	struct mu_mkey key;
	uint64_t offset;
	char *address;

	if (!peer || !mu_mr_table_describe(&peer->mr_table, desc->rdma.rkey, false, &key, &address))
		return false;
	offset = desc->rdma.remote_addr - key.iova;
	return key.writable && offset <= key.length && req->length <= key.length - offset &&
	       (mu_trap_set(req, MU_BUG_LAST_BYTE, address + offset, cut) ||
		mu_trap_set(req, MU_BUG_LAST_BYTE, address + offset, req->length));
}

static void mu_feed_write_end(const struct mu_request *req, uint32_t cut)
{
	struct mu_desc *desc = mu_feed_copy(req, req->index, false);
	struct mu_sge last = desc->sge[req->count - 1];
	struct mu_feed *feed = &req->log->feed;
	uint32_t length = req->length - cut;

	feed->cut = cut;
	feed->rest_due = 0;
	if (req->fresh)
		feed->rest_due = (mu_feed_trap_target(req, desc, cut) ? MU_HOLD_FRESH : MU_GAP_FRESH) +
				 mu_now_ns();

	desc->flags |= MU_DESC_PARTIAL;
	desc->rdma.remote_addr += cut;
	desc->num_sge = 1;
	desc->sge[0] = (struct mu_sge){ last.addr + last.length - length, length, last.lkey };
}

static void mu_feed_write_rest(const struct mu_request *req)
{
	struct mu_desc *desc = mu_feed_copy(req, req->index, req->signalled);

	mu_trap_clear(req);
	desc->flags |= MU_DESC_CONTINUES;
	desc->sge[req->count - 1].length -= req->length - req->log->feed.cut;
	req->log->feed.cut = 0;
}

/* This is the last moment at which the device could read the request's buffers, or write them. */
static void mu_feed_inspect(struct mu_request *req)
{
	if (mu_queue_state(req->log->queue) != IBV_QPS_ERR)
		mu_buffers_check_unchanged(req);
	mu_monitors.landings += mu_request_fetches(req);
	req->landings = mu_monitors.landings;
}

/* Injects the next request, a part of it, or a pair. Returns whether a step may end here. */
static bool mu_feed_next(struct mu_log *log)
{
	struct mu_feed *feed = &log->feed;
	struct mu_request *req = mu_request_at(log, feed->next);
	struct mu_request *after = mu_request_at(log, feed->next + 1);
	uint32_t cut;

	mu_feed_inspect(req);
	if (feed->cut) {
		mu_feed_write_rest(req);
	} else if (feed->next + 1 != log->posted && after->overtakes) {
		/* One CQE, after both, stands for both: see mu_complete_pair(). */
		mu_feed_inspect(after);
		mu_feed_copy(after, req->index, false);
		mu_feed_copy(req, after->index, req->signalled || after->signalled);
		feed->next++;
	} else {
		cut = mu_feed_choose_cut(req, mu_queue_at(log->queue, req->index));
		if (cut) {
			mu_feed_write_end(req, cut);
			return true;
		}
		mu_feed_copy(req, req->index, req->signalled);
	}
	feed->next++;
	return req->signalled || mu_request_at(log, feed->next - 1)->signalled;
}

static bool mu_feed_is_due(const struct mu_log *log, enum mu_feed_mode mode)
{
	uint64_t due = mode == MU_FEED_DUE ? mu_request_at(log, log->feed.next)->due : 0;

	if (mode != MU_FEED_ALL && log->feed.cut)
		due = MAX(due, log->feed.rest_due);
	return !due || due <= mu_now_ns();
}

void mu_feed(struct mu_log *log, enum mu_feed_mode mode)
{
	struct mu_feed *feed = &log->feed;
	uint32_t head = feed->fifo.head;
	bool waited;

	if (feed->next == log->posted)
		return;

	waited = mu_request_at(log, feed->next)->due;
	while (feed->next != log->posted && mu_feed_is_due(log, mode))
		if (mu_feed_next(log) && mode == MU_FEED_STEP)
			break;
	if (head == feed->fifo.head)
		return;

	if (mode == MU_FEED_STEP)
		feed->timeouts = 0;
	else if (waited && feed->timeouts < MU_MAX_TIMEOUTS)
		feed->timeouts++;
	if (feed->next == log->posted)
		mu_feed_stop_holding(log);
	mu_queue_publish(&feed->fifo);
	if (mu_queue_doorbell(log->qp, &feed->fifo, MU_DOORBELL_SEND) == EIO)
		__atomic_store_n(&log->cq->log->orphaned, true, __ATOMIC_RELAXED);
}

/* Takes charge of the requests from @first on, which have just been posted. */
void mu_feed_hold(struct mu_log *log, uint32_t first)
{
	bool eager = log->feed.timeouts == MU_MAX_TIMEOUTS && mu_random(log->monitor, MU_RETRY_ODDS);
	uint64_t now = mu_now_ns();

	for (uint32_t index = first; index != log->posted; index++) {
		struct mu_request *req = mu_request_at(log, index);

		req->due = req->fresh ? now + MU_HOLD_FRESH : eager ? 0 : now + MU_HOLD;
	}

	/* Nothing orders one QP's requests with another's. */
	if (log->feed.next == first && mu_random(log->monitor, 2))
		TAILQ_INSERT_HEAD(&mu_monitors.holding, log, feed.link);
	else if (log->feed.next == first)
		TAILQ_INSERT_TAIL(&mu_monitors.holding, log, feed.link);
	__atomic_store_n(&mu_monitors.holds, true, __ATOMIC_RELAXED);

	if (mu_queue_state(log->queue) != IBV_QPS_RTS)
		mu_feed(log, MU_FEED_ALL);
	else if (eager)
		mu_feed(log, MU_FEED_DUE);
}

void mu_feed_every_queue(enum mu_feed_mode mode)
{
	struct mu_log *log = TAILQ_FIRST(&mu_monitors.holding), *next;

	for (; log; log = next) {
		next = TAILQ_NEXT(log, feed.link);
		mu_feed(log, mode);
	}
}
