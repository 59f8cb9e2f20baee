// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posts requests, and checks that each completes once and in order. Unless a packet
 * has been corrupted, every byte is checked too.
 */
#include "host.h"
#include "kverbs/kverbs.h"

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
	queue->head++;
	return posted;
}

/* Each RC message starts elsewhere in the pattern, so that one in the wrong receive is seen. */
static u32 message_offset(const struct host *host, u32 number)
{
	return mu_qp_is_reliable(&host->qp) ? number % PERIOD : 0;
}

/* A WRITE or READ moves the pattern from @offset on. Nothing is posted to a full queue. */
void consumer_send(struct host *host, enum ib_wr_opcode opcode, u32 offset, u32 length, u8 flags)
{
	bool atomic = opcode == IB_WR_ATOMIC_FETCH_AND_ADD, read = opcode == IB_WR_RDMA_READ;
	const struct mu_mkey *mrs = host->other->mrs;
	const struct ib_send_wr *bad;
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
	host->messages += mu_op_in(opcode, MU_OPS_RECEIVE);
	posted->opcode = opcode;
	posted->offset = offset;
	posted->signalled = flags & IB_SEND_SIGNALED;
	if (!read && !atomic)
		memcpy(posted->buffer, pattern + offset, length);
	require(!mu_post_send(&host->qp.ibqp, &request.wr, &bad));
}

void consumer_receive(struct host *host, u32 length)
{
	struct ib_recv_wr wr = { .wr_id = host->receives.head, .num_sge = 1 };
	const struct ib_recv_wr *bad;
	struct ib_sge sge;

	wr.sg_list = &sge;
	if (next_posted(host, &host->receives, length, &sge))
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

static void poll_queue(struct host *host, struct queue *queue)
{
	struct ib_wc wc;

	while (mu_poll_cq(&queue->cq.ibcq, 1, &wc)) {
		bool last;

		require(wc.wr_id >= queue->tail && wc.wr_id < queue->head);
		require(!queue->error || wc.status == IB_WC_WR_FLUSH_ERR);
		/* UC and UD QPs can go on after an error. */
		if (!queue->error && mu_qp_is_reliable(&host->qp))
			queue->error = wc.status;
		queue->polled_at = ktime_get();
		do {
			struct posted *posted = &queue->posted[queue->tail % DEPTH];

			last = queue->tail++ == wc.wr_id;
			require(last || (queue == &host->sends && !posted->signalled));
			if (queue == &host->sends && (!last || !wc.status))
				check_send(host, posted);
			else if (!wc.status)
				check_receive(host, posted, &wc);
			free(posted->buffer);
		} while (!last);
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
	require(host->receives.tail == host->receives.head);
	for (; sends->tail != sends->head; sends->tail++) {
		require(!sends->posted[sends->tail % DEPTH].signalled);
		free(sends->posted[sends->tail % DEPTH].buffer);
	}

	require(!memcmp(host_memory(host, SOURCE), pattern, MR_SIZE));
	for (i = 0; i < MR_SIZE / sizeof(u64) && !corrupted; i++)
		require(!(sink[i] & ~expected[i]));
}
