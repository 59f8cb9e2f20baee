// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posts requests, and checks that each completes once and in order. Unless a packet
 * has been corrupted, every byte is checked too.
 */
#include "host.h"

#define PERIOD	127

static u8 pattern[MR_SIZE + PERIOD] __aligned(8);

void consumer_begin(struct host *host)
{
	int i;

	for (i = 0; !pattern[sizeof(pattern) - 1]; i++)
		pattern[i] = 1 + i % PERIOD;
	memcpy(host_memory(host, SOURCE), pattern, MR_SIZE);
}

/* Return: the record of the next request, with a buffer; or NULL if the queue is full. */
static struct posted *next_posted(struct host *host, struct queue *queue, u32 length,
				  struct ib_sge *sge)
{
	struct posted *posted = &queue->posted[queue->head % DEPTH];

	if (queue->head - queue->tail == DEPTH)
		return NULL;
	*posted = (struct posted){ .buffer = calloc(1, length), .length = length };
	*sge = (struct ib_sge){ (uintptr_t)posted->buffer, length, host->dma_mr.lkey };
	if (host->on_demand) {
		u32 first = queue == &host->sends ? SEND_AREAS : RECEIVE_AREAS;

		/* The buffers begin at many offsets in a page, and some just before its end. */
		sge->addr = space_map(&host->space, first + queue->head % DEPTH, posted->buffer,
				      length, offset_in_page(-8 * queue->head * queue->head));
		sge->lkey = host->implicit_mr.lkey;
	}
	queue->head++;
	return posted;
}

/* Each RC message starts elsewhere in the pattern, so that one in the wrong receive is seen. */
static u32 message_offset(const struct host *host, u32 number)
{
	return mu_qp_is_reliable(&host->qp) ? number % PERIOD : 0;
}

static u32 srq_number(const struct host *host, u32 turn)
{
	return host->srqs[turn % MAX_SRQS].srq.entry.id;
}

/* A kernel consumer has no XRC and no FLUSH, so this writes the WQE as the provider would. */
static void write_wqe(struct host *host, const struct ib_send_wr *wr, u32 srqn)
{
	struct mu_kernel_queue *sq = host->qp.kernel->sq;
	struct mu_desc *desc = mu_fifo_slot(sq->fifo, sq->head);
	const struct ib_sge *sge = wr->sg_list;

	*desc = (struct mu_desc){
		.opcode = wr->opcode,
		.flags = wr->send_flags,
		.num_sge = wr->opcode != IB_WR_FLUSH,
		.rdma = { rdma_wr(wr)->remote_addr, .rkey = rdma_wr(wr)->rkey, .srqn = srqn },
	};
	desc->sge[0] = (struct mu_sge){ sge->addr, sge->length, sge->lkey };
	if (wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
		desc->rdma.compare_add = atomic_wr(wr)->compare_add;
		desc->rdma.rkey = atomic_wr(wr)->rkey;
	} else if (wr->opcode == IB_WR_FLUSH) {
		desc->rdma.compare_add = sge->length;
		desc->flush.type = MU_FLUSH_GLOBAL;
		desc->flush.level = sge->length ? 0 : MU_FLUSH_WHOLE_MR;
	}
	sq->wr_ids[sq->head++ % sq->fifo->depth] = wr->wr_id;
}

/* A WRITE or READ moves the pattern from @offset on. Nothing is posted to a full queue. */
void consumer_send(struct host *host, enum ib_wr_opcode opcode, u32 offset, u32 length, u8 flags)
{
	bool atomic = opcode == IB_WR_ATOMIC_FETCH_AND_ADD, read = opcode == IB_WR_RDMA_READ;
	const struct mu_mkey *mrs = host->other->mrs;
	bool message = mu_op_in(opcode, MU_OPS_RECEIVE);
	const struct ib_send_wr *bad, *list = NULL;
	struct posted *posted;
	struct ib_sge sge;
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_ud_wr ud;
	} request;

	if (mu_op_in(opcode, MU_OPS_SEND))
		offset = message_offset(host, host->messages);
	if (atomic)
		length = sizeof(u64);
	request.wr = (struct ib_send_wr){
		.wr_id = host->sends.head,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags & (IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED),
	};
	if (mu_qp_is_datagram(&host->qp))
		request.ud = (struct ib_ud_wr){ request.wr, &host->ah.ibah,
						.remote_qpn = host->other->qp.ibqp.qp_num };
	else if (atomic)
		request.atomic = (struct ib_atomic_wr){ request.wr, 0, 1, .rkey = mrs[WORD].rkey };
	else
		request.rdma = (struct ib_rdma_wr){ request.wr, offset,
						    mrs[read ? SOURCE : SINK].rkey };

	posted = next_posted(host, &host->sends, length, &sge);
	if (!posted)
		return;
	posted->opcode = opcode;
	posted->offset = offset;
	posted->signalled = flags & IB_SEND_SIGNALED;
	if (!read && !atomic)
		memcpy(posted->buffer, pattern + offset, length);
	if (mu_qp_is_xrc(&host->qp) || opcode == IB_WR_FLUSH)
		write_wqe(host, &request.wr,
			  srq_number(host->other, message ? host->messages : host->sends.head));
	else
		list = &request.wr;
	host->messages += message;
	require(!mu_post_send(&host->qp.ibqp, list, &bad));
}

void consumer_receive(struct host *host, u32 length)
{
	struct ib_recv_wr wr = { .wr_id = host->receives.head, .num_sge = 1 };
	const struct ib_recv_wr *bad;
	struct ib_sge sge;

	wr.sg_list = &sge;
	if (!next_posted(host, &host->receives, length, &sge))
		return;
	if (host->srq_count)
		require(!mu_post_srq_recv(&host->srqs[wr.wr_id % host->srq_count].srq.ibsrq, &wr,
					  &bad));
	else
		require(!mu_post_recv(&host->qp.ibqp, &wr, &bad));
}

static void check_send(struct host *host, const struct posted *posted)
{
	const u8 *expected = pattern + posted->offset;

	if (corrupted || !mu_qp_is_reliable(&host->qp))
		return;
	if (posted->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		require(*(u64 *)posted->buffer == host->atomics++);
	else if (posted->opcode == IB_WR_RDMA_READ)
		require(!memcmp(posted->buffer, expected, posted->length));
	else if (mu_op_in(posted->opcode, MU_OPS_WRITE))
		require(!memcmp(host_memory(host->other, SINK) + posted->offset, expected,
				posted->length));
}

static void check_receive(const struct host *host, const struct posted *posted,
			  const struct ib_wc *wc)
{
	const u8 *expected = pattern + message_offset(host, wc->wr_id);
	u32 skip = wc->wc_flags & IB_WC_GRH ? sizeof(struct ib_grh) : 0;

	if (wc->opcode != IB_WC_RECV)
		return;
	require(wc->byte_len <= posted->length);
	require(corrupted || !memcmp(posted->buffer + skip, expected, wc->byte_len - skip));
}

static void complete_sends(struct host *host, const struct ib_wc *wc)
{
	struct queue *queue = &host->sends;
	bool last;

	do {
		struct posted *posted = &queue->posted[queue->tail % DEPTH];

		last = queue->tail++ == wc->wr_id;
		require(last || !posted->signalled);
		if (last && !wc->status)
			require((wc->opcode == IB_WC_FLUSH) == (posted->opcode == IB_WR_FLUSH));
		if (!last || !wc->status)
			check_send(host, posted);
		free(posted->buffer);
	} while (!last);
}

static void complete_receive(struct host *host, const struct ib_wc *wc)
{
	struct queue *queue = &host->receives;
	struct posted *posted = &queue->posted[wc->wr_id % DEPTH];

	/* A corrupted packet may name the other SRQ. */
	require(wc->wr_id == queue->tail || (corrupted && host->srq_count > 1));
	require(posted->buffer);
	if (!wc->status)
		check_receive(host, posted, wc);
	free(xchg(&posted->buffer, NULL));
	while (queue->tail != queue->head && !queue->posted[queue->tail % DEPTH].buffer)
		queue->tail++;
}

static void poll_queue(struct host *host, struct queue *queue)
{
	struct ib_wc wc;

	while (mu_poll_cq(&queue->cq.ibcq, 1, &wc)) {
		require(wc.wr_id >= queue->tail && wc.wr_id < queue->head);
		require(!queue->error || wc.status == IB_WC_WR_FLUSH_ERR);
		/* UC and UD QPs can go on after an error. */
		if (!queue->error && mu_qp_is_reliable(&host->qp))
			queue->error = wc.status;
		queue->polled_at = ktime_get();
		if (queue == &host->sends)
			complete_sends(host, &wc);
		else
			complete_receive(host, &wc);
	}
}

void consumer_poll(struct host *host)
{
	poll_queue(host, &host->sends);
	poll_queue(host, &host->receives);
}

void consumer_end(struct host *host)
{
	const u64 *sink = (u64 *)host_memory(host, SINK), *expected = (u64 *)pattern;
	struct queue *sends = &host->sends;
	int i;

	host_move(host, IB_QPS_ERR);
	consumer_poll(host);
	/* An SRQ keeps its receives. */
	require(host->srq_count || host->receives.tail == host->receives.head);
	for (i = 0; i < DEPTH; i++)
		free(host->receives.posted[i].buffer);
	for (; sends->tail != sends->head; sends->tail++) {
		require(!sends->posted[sends->tail % DEPTH].signalled);
		free(sends->posted[sends->tail % DEPTH].buffer);
	}

	require(!memcmp(host_memory(host, SOURCE), pattern, MR_SIZE));
	for (i = 0; i < MR_SIZE / sizeof(u64) && !corrupted; i++)
		require(!(sink[i] & ~expected[i]));
}
