/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The producer's side of a work queue's FIFO, and the doorbell. */
#ifndef MU_QUEUE_H
#define MU_QUEUE_H

#include <sys/ioctl.h>

#include "provider.h"

#define MU_SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

/* Set when the provider is loaded, if that is under valgrind. */
extern bool mu_rings_by_pointer __attribute__((visibility("hidden")));

static inline void *mu_queue_at(const struct mu_queue *queue, uint32_t index)
{
	return queue->slots + (size_t)(index & (queue->depth - 1)) * queue->stride;
}

static inline struct mu_tag *mu_queue_tag_at(const struct mu_queue *queue, uint32_t tag)
{
	return unlikely(tag >= queue->first_tags) ? &queue->more_tags[tag - queue->first_tags] :
						    &queue->tags[tag];
}

/* For an SRQ, @index is a tag. */
static inline uint64_t mu_queue_wr_id(const struct mu_queue *queue, uint32_t index)
{
	return queue->tags ? mu_queue_tag_at(queue, index)->wr_id :
			     queue->wr_ids[index & (queue->depth - 1)];
}

/* Reads the QP's state from the kernel, which can move a QP to an error state by itself. */
static inline uint32_t mu_queue_state(const struct mu_queue *queue)
{
	return __atomic_load_n(&queue->ctrl->qp_state, __ATOMIC_RELAXED);
}

/* Returns the next free slot, or NULL. The slot is taken only when the caller advances the head. */
static inline void *mu_queue_slot(struct mu_queue *queue, uint64_t wr_id)
{
	/* Pairs with the release in mu_cqe_release(). */
	if (unlikely(queue->head - __atomic_load_n(&queue->tail, __ATOMIC_ACQUIRE) >= queue->limit))
		return NULL;

	queue->wr_ids[queue->head & (queue->depth - 1)] = wr_id;
	return mu_queue_at(queue, queue->head);
}

/* Publishes every WQE before the head to the kernel. */
static inline void mu_queue_publish(struct mu_queue *queue)
{
	/* (A), pairs with (B). */
	__atomic_store_n(&queue->ctrl->producer, queue->head, __ATOMIC_RELEASE);
}

/* Makes one of the ioctls that take a number, and returns as ioctl() does. */
static inline int mu_ring(int fd, uint32_t doorbell, uint32_t number)
{
	if (unlikely(mu_rings_by_pointer))
		return mu_ring_by_pointer(fd, doorbell, number);
	return ioctl(fd, doorbell, (unsigned long)number);
}

/* Returns 0 or an errno. */
static inline int mu_doorbell(const struct mu_qp *qp, unsigned long doorbell)
{
	return mu_ring(qp->doorbell, doorbell, qp->verbs.qp.qp_num) < 0 ? errno : 0;
}

/* Whether the WQEs that were just published need a doorbell. */
static inline bool mu_queue_wants_doorbell(const struct mu_queue *queue)
{
	/* (C), pairs with (D). A spare doorbell is harmless, so a set flag needs no fence. */
	if (__atomic_load_n(&queue->ctrl->flags, __ATOMIC_RELAXED) & MU_FIFO_DOORBELL)
		return true;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(&queue->ctrl->flags, __ATOMIC_RELAXED) & MU_FIFO_DOORBELL;
}

/*
 * Rings the doorbell if the kernel wants it. The kernel may then copy for milliseconds, so
 * drop the queue's lock first. Returns 0, or the doorbell's errno.
 */
static inline int mu_queue_doorbell(struct mu_qp *qp, struct mu_queue *queue,
				    unsigned long doorbell)
{
	int result = mu_queue_wants_doorbell(queue) ?
		     mu_ring(qp->doorbell, doorbell, qp->verbs.qp.qp_num) : 0;

	if (unlikely(result == MU_WANTS_HELPER))
		mu_helper_start(to_mu_context(qp->verbs.qp.context));
	return unlikely(result < 0) ? errno : 0;
}

#endif /* MU_QUEUE_H */
