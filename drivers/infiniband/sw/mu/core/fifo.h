/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The kernel's end of the shared FIFOs. Their geometry and the kernel's own index are private, and
 * the process's index is checked at each load, so no value in mapped memory can lead outside the
 * slots. The letters at the barriers are those of <rdma/mu-fifo.h>.
 */
#ifndef MU_CORE_FIFO_H
#define MU_CORE_FIFO_H

#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <asm/barrier.h>
#include <rdma/mu-fifo.h>

/* An injection or reception FIFO (a send queue, receive queue or SRQ): the kernel consumes. */
struct mu_fifo {
	struct mu_fifo_ctrl *ctrl;
	void *slots;
	u32 depth;
	u32 stride;
	u32 consumer;
	u32 producer;		/* the last good value of ctrl->producer */
};

/* A completion FIFO (a CQ): the kernel produces. */
struct mu_cq_fifo {
	struct mu_cq_ctrl *ctrl;
	void *slots;
	u32 depth;
	u32 stride;
	u32 spare;		/* so many slots are always left empty */
	u32 producer;
	u32 consumer;		/* the last good value of ctrl->consumer */
};

static inline void *mu_fifo_slot(const struct mu_fifo *fifo, u32 index)
{
	return fifo->slots + (size_t)(index & (fifo->depth - 1)) * fifo->stride;
}

/* Reloads the producer index. Return: the number of pending WQEs, or -EINVAL for a bad index. */
static inline int mu_fifo_refresh(struct mu_fifo *fifo)
{
	/* (B), pairs with (A). */
	u32 producer = smp_load_acquire(&fifo->ctrl->producer);

	/* The index must not go backwards either: WQEs that it has passed may be in flight. */
	if (unlikely(producer - fifo->consumer > fifo->depth ||
		     producer - fifo->consumer < fifo->producer - fifo->consumer))
		return -EINVAL;
	fifo->producer = producer;
	return producer - fifo->consumer;
}

/* Like mu_fifo_refresh(), but avoids the process's cache line while any WQE is known. */
static inline int mu_fifo_pending(struct mu_fifo *fifo)
{
	u32 known = fifo->producer - fifo->consumer;

	return known ? (int)known : mu_fifo_refresh(fifo);
}

/* Return: the number of pending WQEs. It is unchecked, so use it only as a hint or for display. */
static inline u32 mu_fifo_peek(const struct mu_fifo *fifo)
{
	return READ_ONCE(fifo->ctrl->producer) - fifo->consumer;
}

static inline void mu_fifo_publish_consumer(struct mu_fifo *fifo)
{
	WRITE_ONCE(fifo->ctrl->consumer, fifo->consumer);
}

/* Discards every posted WQE. The index needs no check, since a FIFO may start at any index. */
static inline void mu_fifo_discard(struct mu_fifo *fifo)
{
	fifo->producer = READ_ONCE(fifo->ctrl->producer);
	fifo->consumer = fifo->producer;
	mu_fifo_publish_consumer(fifo);
}

static inline struct mu_cqe *mu_cq_fifo_slot(const struct mu_cq_fifo *fifo, u32 index)
{
	return fifo->slots + (size_t)(index & (fifo->depth - 1)) * fifo->stride;
}

static inline u8 mu_cq_fifo_generation(const struct mu_cq_fifo *fifo, u32 index)
{
	return !(index & fifo->depth);
}

/* An impossible consumer index counts as a full FIFO. */
static inline bool mu_cq_fifo_full(struct mu_cq_fifo *fifo)
{
	u32 consumer, capacity = fifo->depth - fifo->spare;

	if (likely(fifo->producer - fifo->consumer < capacity))
		return false;

	/* (H), pairs with (G). */
	consumer = smp_load_acquire(&fifo->ctrl->consumer);
	if (fifo->producer - consumer >= capacity)
		return true;
	fifo->consumer = consumer;
	return false;
}

/* Publishes @cqe at @index. cqe->generation is ignored. */
static inline void mu_cq_fifo_write(const struct mu_cq_fifo *fifo, u32 index,
				    const struct mu_cqe *cqe)
{
	struct mu_cqe *slot = mu_cq_fifo_slot(fifo, index);

	__builtin_memcpy(slot, cqe, offsetof(struct mu_cqe, generation));
	/* (E), pairs with (F). */
	smp_store_release(&slot->generation, mu_cq_fifo_generation(fifo, index));
}

#endif /* MU_CORE_FIFO_H */
