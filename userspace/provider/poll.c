// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polling and arming CQs, with no system call except for a mailbox, a long copy or an error. */
#include "lid.h"
#include "mailbox.h"
#include "monitor/hooks.h"

/* Adapters mark an IPv4 datagram with this value of the SL field, and UCX looks for it there. */
#define MU_WC_SL_IPV4 2

static inline unsigned int mu_cqe_wc_flags(const struct mu_cqe *cqe)
{
	return cqe->flags & (MU_CQE_GRH | MU_CQE_IMM | MU_CQE_INV);
}

static inline uint8_t mu_cqe_sl(const struct mu_cqe *cqe)
{
	return (cqe->flags & (MU_CQE_IPV4 | MU_CQE_SOURCE)) == MU_CQE_IPV4 ? MU_WC_SL_IPV4 : 0;
}

static inline uint16_t mu_cqe_slid(const struct mu_cqe *cqe)
{
	return unlikely(cqe->flags & MU_CQE_SOURCE) ? mu_lid_of(cqe->source) : 0;
}

static inline void mu_wc_fill(struct ibv_wc *wc, const struct mu_cqe *cqe)
{
	*wc = (struct ibv_wc){
		.wr_id = mu_cqe_release(cqe),
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->reason,
		.byte_len = cqe->byte_len,
		.imm_data = cqe->imm,
		.qp_num = mu_cqe_qp_num(cqe),
		.src_qp = cqe->src_qp,
		.wc_flags = mu_cqe_wc_flags(cqe),
		.slid = mu_cqe_slid(cqe),
		.sl = mu_cqe_sl(cqe),
	};
}

/* The lockless check for an empty FIFO. It returns false if it races with a poll or a resize. */
static inline bool mu_cq_fifo_is_empty(const struct mu_cq *cq)
{
	uint32_t index = __atomic_load_n(&cq->consumer, __ATOMIC_RELAXED);

	return !mu_cq_overrun(cq) && !mu_cq_entry(&cq->first, index) &&
	       index == __atomic_load_n(&cq->consumer, __ATOMIC_RELAXED) &&
	       !__atomic_load_n(&cq->needs_lock, __ATOMIC_RELAXED);
}

/* The lockless check that no CQE waits, except in the inbox *@due if that is not NULL. */
static inline bool mu_cq_peek(const struct mu_cq *cq, uint32_t words, struct mu_mailbox **due)
{
	return mu_mailboxes_peek(cq, words, due) && mu_cq_fifo_is_empty(cq);
}

static inline bool mu_cq_has_backlog(const struct mu_cq *cq)
{
	return __atomic_load_n(&cq->ctrl->backlog, __ATOMIC_RELAXED);
}

/* Ends a poll that has found nothing, and holds no lock. */
static inline void mu_poll_idle(struct mu_cq *cq)
{
	if (unlikely(mu_cq_has_backlog(cq)))
		mu_cq_lend(cq);
}

/*
 * Copies out the oldest CQE, if there is one. The CQE's slot is freed before the WQE's slot
 * is. Otherwise the next WR could overrun a CQ of exactly the right size.
 */
static inline bool mu_cq_next(struct mu_cq *cq, struct mu_cqe *copy, struct mu_cqe_times *times)
{
	uint32_t words = mu_cq_open_words(cq);
	const struct mu_cqe *cqe;

	if (words && !mu_cq_overrun(cq)) {
		if (unlikely(mu_cq_may_overrun(cq)))
			mu_mailboxes_check_room(cq);
		if (mu_cq_drained(cq) && mu_mailboxes_poll(cq, words, copy))
			return true;
	}

	/* A mailbox that has just closed has left its CQEs here. */
	cqe = mu_cq_entry(&cq->slots, cq->consumer);
	if (!cqe)
		return false;
	*copy = *cqe;
	if (times)
		memcpy(times, cqe + 1, sizeof(*times));
	mu_cq_consume(cq, cq->consumer + 1);

	if (unlikely(copy->flags & MU_CQE_MBOX_REQUEST))
		mu_mailbox_map(mu_cqe_qp(copy), false);
	return true;
}

/* Like mu_cq_next(), but takes the CQE that the program is to see. */
static inline bool mu_cq_take(struct mu_cq *cq, struct mu_cqe *copy, struct mu_cqe_times *times)
{
	if (unlikely(cq->followed))
		return mu_monitor_poll(cq, copy, times, mu_cq_next);
	if (!mu_cq_next(cq, copy, times))
		return false;
	if (unlikely(copy->reason))
		mu_explain_completion(copy, copy->index);
	return true;
}

static __attribute__((noinline, flatten)) int mu_poll_locked(struct mu_cq *cq, int entries,
							     struct ibv_wc *wc)
{
	bool overrun = mu_cq_overrun(cq);
	struct mu_cqe cqe;
	int polled = 0;

	mu_lock(&cq->lock);
	while (polled < entries && mu_cq_take(cq, &cqe, NULL))
		mu_wc_fill(&wc[polled++], &cqe);
	mu_unlock(&cq->lock);

	if (polled)
		return polled;
	mu_poll_idle(cq);
	return unlikely(overrun && entries > 0) ? -mu_explain_overrun(cq) : 0;
}

/* Polls a CQ whose only CQEs are to come from the inbox @box. */
static __attribute__((noinline, flatten)) int mu_poll_inbox(struct mu_cq *cq, int entries,
							    struct ibv_wc *wc,
							    struct mu_mailbox *box)
{
	struct mu_cqe cqe;
	int polled = 0;

	mu_lock(&cq->lock);
	if (unlikely(cq->followed || mu_cq_may_overrun(cq))) {
		mu_unlock(&cq->lock);
		return mu_poll_locked(cq, entries, wc);
	}

	mu_lock(&box->lock);
	while (polled < entries && box->cq == cq && mu_inbox_poll(box, &cqe))
		mu_wc_fill(&wc[polled++], &cqe);
	mu_unlock(&box->lock);
	mu_unlock(&cq->lock);
	/* The kernel may have taken over the message, and written a CQE. */
	return polled ?: mu_cq_fifo_is_empty(cq) ? 0 : mu_poll_locked(cq, entries, wc);
}

static __attribute__((noinline, flatten)) int mu_poll_open(struct mu_cq *cq, int entries,
							   struct ibv_wc *wc, uint32_t words)
{
	struct mu_mailbox *due;

	if (!mu_cq_peek(cq, words, &due) || mu_cq_has_backlog(cq))
		return mu_poll_locked(cq, entries, wc);
	return due ? mu_poll_inbox(cq, entries, wc, due) : 0;
}

/* Programs spin on this, so it makes no call that returns here, and needs no stack frame. */
__attribute__((flatten)) int mu_poll_cq(struct ibv_cq *ibv, int entries, struct ibv_wc *wc)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	uint32_t words;

	if (mu_inherited(cq->creator))
		return -EPERM;
	words = mu_cq_open_words(cq);
	if (words)
		return mu_poll_open(cq, entries, wc, words);
	if (mu_cq_fifo_is_empty(cq) && !mu_cq_has_backlog(cq))
		return 0;
	return mu_poll_locked(cq, entries, wc);
}

int mu_req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	struct mu_cq *cq = to_mu_cq(ibv);

	if (mu_inherited(cq->creator))
		return EPERM;

	__atomic_fetch_or(&cq->ctrl->arm, solicited_only ? MU_CQ_ARM_SOLICITED : MU_CQ_ARM_NEXT,
			  __ATOMIC_RELEASE);
	/* (I), pairs with (J), and with (Q) of <rdma/mu-mailbox.h>. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (unlikely(mu_cq_open_words(cq)) && ibv->channel)
		mu_mailboxes_close(cq);
	return 0;
}

static inline struct mu_cq *ex_to_mu_cq(struct ibv_cq_ex *ibv)
{
	return container_of(ibv, struct mu_cq, verbs.cq_ex);
}

static __attribute__((noinline, flatten)) int mu_next_poll(struct ibv_cq_ex *ibv)
{
	struct mu_cq *cq = ex_to_mu_cq(ibv);
	bool overrun = mu_cq_overrun(cq);

	if (!mu_cq_take(cq, &cq->current, ibv->read_completion_ts ? &cq->current_times : NULL))
		return unlikely(overrun) ? mu_explain_overrun(cq) : ENOENT;

	cq->current_qp_num = mu_cqe_qp_num(&cq->current);
	ibv->status = cq->current.status;
	ibv->wr_id = mu_cqe_release(&cq->current);
	return 0;
}

static void mu_end_poll_unlocked(struct ibv_cq_ex *ibv __attribute__((unused)))
{
}

static int mu_start_poll_unlocked(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (mu_inherited(ex_to_mu_cq(ibv)->creator))
		return EPERM;
	err = unlikely(attr && attr->comp_mask) ? EINVAL : mu_next_poll(ibv);
	if (err == ENOENT)
		mu_poll_idle(ex_to_mu_cq(ibv));
	return err;
}

static __attribute__((flatten)) int mu_start_poll(struct ibv_cq_ex *ibv,
						  struct ibv_poll_cq_attr *attr)
{
	struct mu_cq *cq = ex_to_mu_cq(ibv);
	struct mu_mailbox *due;
	int err = ENOENT;

	if (unlikely(attr && attr->comp_mask))
		return EINVAL;
	if (mu_inherited(cq->creator))
		return EPERM;

	if (!mu_cq_peek(cq, mu_cq_open_words(cq), &due) || due) {
		mu_lock(&cq->lock);
		err = mu_next_poll(ibv);
		if (err)
			mu_unlock(&cq->lock);
	}
	if (err == ENOENT)
		mu_poll_idle(cq);
	return err;
}

static void mu_end_poll(struct ibv_cq_ex *ibv)
{
	mu_unlock(&ex_to_mu_cq(ibv)->lock);
}

static inline const struct mu_cqe *mu_current(struct ibv_cq_ex *ibv)
{
	return &ex_to_mu_cq(ibv)->current;
}

static enum ibv_wc_opcode mu_read_opcode(struct ibv_cq_ex *ibv)
{
	return mu_current(ibv)->opcode;
}

static uint32_t mu_read_vendor_err(struct ibv_cq_ex *ibv)
{
	return mu_current(ibv)->reason;
}

static uint32_t mu_read_byte_len(struct ibv_cq_ex *ibv)
{
	return mu_current(ibv)->byte_len;
}

static __be32 mu_read_imm_data(struct ibv_cq_ex *ibv)
{
	return mu_current(ibv)->imm;
}

static uint32_t mu_read_qp_num(struct ibv_cq_ex *ibv)
{
	return ex_to_mu_cq(ibv)->current_qp_num;
}

static uint32_t mu_read_src_qp(struct ibv_cq_ex *ibv)
{
	return mu_current(ibv)->src_qp;
}

static unsigned int mu_read_wc_flags(struct ibv_cq_ex *ibv)
{
	return mu_cqe_wc_flags(mu_current(ibv));
}

static uint8_t mu_read_sl(struct ibv_cq_ex *ibv)
{
	return mu_cqe_sl(mu_current(ibv));
}

static uint32_t mu_read_slid(struct ibv_cq_ex *ibv)
{
	return mu_cqe_slid(mu_current(ibv));
}

static uint8_t mu_read_dlid_path_bits(struct ibv_cq_ex *ibv __attribute__((unused)))
{
	return 0;
}

static uint64_t mu_read_completion_ts(struct ibv_cq_ex *ibv)
{
	return ex_to_mu_cq(ibv)->current_times.monotonic;
}

static uint64_t mu_read_completion_wallclock_ns(struct ibv_cq_ex *ibv)
{
	return ex_to_mu_cq(ibv)->current_times.wallclock;
}

/* Sets the entry points of ibv_cq_ex. A single-threaded CQ gets ones that take no lock. */
void mu_poll_extend(struct mu_cq *cq, uint64_t wc_flags)
{
	struct ibv_cq_ex *ibv = &cq->verbs.cq_ex;

	ibv->start_poll = cq->lock.single_thread ? mu_start_poll_unlocked : mu_start_poll;
	ibv->next_poll = mu_next_poll;
	ibv->end_poll = cq->lock.single_thread ? mu_end_poll_unlocked : mu_end_poll;

	ibv->read_opcode = mu_read_opcode;
	ibv->read_vendor_err = mu_read_vendor_err;
	ibv->read_byte_len = mu_read_byte_len;
	ibv->read_imm_data = mu_read_imm_data;
	ibv->read_qp_num = mu_read_qp_num;
	ibv->read_src_qp = mu_read_src_qp;
	ibv->read_wc_flags = mu_read_wc_flags;
	ibv->read_sl = mu_read_sl;
	ibv->read_slid = mu_read_slid;
	ibv->read_dlid_path_bits = mu_read_dlid_path_bits;
	if (wc_flags & MU_WC_TIMESTAMPS) {
		ibv->read_completion_ts = mu_read_completion_ts;
		ibv->read_completion_wallclock_ns = mu_read_completion_wallclock_ns;
	}
}
