// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Maps the kernel's FIFOs, and sets up the process's side of a send queue, receive queue or SRQ. */
#include <sys/mman.h>

#include "queue.h"
#include "tools.h"

bool mu_rings_by_pointer;

/* Returns 0 or an errno. */
int mu_map(struct ibv_context *context, const struct mu_map_info *info, struct mu_map *map)
{
	char *base = mmap(NULL, info->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
			  (off_t)info->offset);

	*map = (struct mu_map){ base == MAP_FAILED ? NULL : base, info->size };
	return map->base ? 0 : errno;
}

void mu_unmap(const struct mu_map *map)
{
	if (map->base)
		munmap(map->base, map->size);
}

static void *mu_queue_alloc(struct mu_queue *queue, struct ibv_pd *pd, size_t size)
{
	const struct ibv_parent_domain_init_attr *parent = &to_mu_pd(pd)->parent;
	void *memory = IBV_ALLOCATOR_USE_DEFAULT;

	if (parent->alloc)
		memory = parent->alloc(pd, parent->pd_context, size, sizeof(uint64_t),
				       MU_RESOURCE_WR_IDS);
	queue->custom_alloc = memory != IBV_ALLOCATOR_USE_DEFAULT;
	return queue->custom_alloc ? memory : malloc(size);
}

/* @shared is true for an SRQ. Returns 0 or an errno. */
int mu_queue_init(struct mu_queue *queue, struct ibv_pd *pd, const struct mu_map *map,
		  const struct mu_fifo_info *info, uint32_t max_sge, bool shared)
{
	size_t size = info->depth * (shared ? sizeof(*queue->tags) : sizeof(*queue->wr_ids));
	void *memory = mu_queue_alloc(queue, pd, size);

	if (!memory)
		return ENOMEM;
	if (shared)
		queue->tags = memset(memory, 0, size);
	else
		queue->wr_ids = memory;

	queue->first_tags = info->depth;
	queue->ctrl = (struct mu_fifo_ctrl *)(map->base + info->ctrl_offset);
	queue->slots = map->base + info->slots_offset;
	queue->depth = info->depth;
	queue->limit = info->depth;
	queue->stride = info->stride;
	queue->max_sge = max_sge;
	queue->lock.single_thread = to_mu_pd(pd)->parent.td;
	queue->pd = pd;
	mu_pd_get(pd);
	return 0;
}

/* An XRC QP lacks one queue or both. Such a queue stays in RESET, and so refuses every post. */
void mu_queue_init_absent(struct mu_queue *queue)
{
	static struct mu_fifo_ctrl reset;

	queue->ctrl = &reset;
}

/* Also accepts a zeroed queue, and one for which mu_queue_init() failed. */
void mu_queue_free(struct mu_queue *queue)
{
	void *memory = queue->tags ?: (void *)queue->wr_ids;
	const struct ibv_parent_domain_init_attr *parent;

	if (!queue->pd)
		return;

	parent = &to_mu_pd(queue->pd)->parent;
	if (queue->custom_alloc)
		parent->free(queue->pd, parent->pd_context, memory, MU_RESOURCE_WR_IDS);
	else
		free(memory);
	free(queue->more_tags);
	mu_pd_put(queue->pd);
}

/* Whether a WQE in the send queue will get a CQE, which frees slots. The caller holds sq.lock. */
bool mu_sq_can_drain(const struct mu_qp *qp)
{
	uint32_t index = __atomic_load_n(&qp->sq.tail, __ATOMIC_RELAXED);

	if (qp->signal_all || index == qp->sq.head || mu_queue_state(&qp->sq) > IBV_QPS_SQD)
		return true;
	for (; index != qp->sq.head; index++)
		if (((const struct mu_desc *)mu_queue_at(&qp->sq, index))->flags & MU_DESC_SIGNALED)
			return true;
	return false;
}

int mu_ring_by_pointer(int fd, uint32_t doorbell, uint32_t number)
{
	return ioctl(fd, MU_DOORBELL_RING, &(struct mu_ring_cmd){ doorbell, number });
}

static __attribute__((constructor)) void mu_choose_ring(void)
{
	mu_rings_by_pointer = RUNNING_ON_VALGRIND;
}
