// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The checker's liberty with receives. The device puts a message in a shadow buffer, and it is
 * copied to the program's only when its completion is polled. Until then nothing but the program
 * can have changed that buffer.
 */
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "buffer.h"
#include "cq.h"
#include "queue.h"
#include "shadow.h"

/* Shadows are pinned, so they take only a small part of what the program may need. */
#define MU_SHADOW_BYTES		(16 << 20)
#define MU_SHADOW_SHARE		8
#define MU_SHADOW_MIN_STRIDE	4096

/* The first receive sets the size of a queue's buffers. It may have half of what is left. */
static void mu_shadow_create(struct mu_log *log, uint64_t length)
{
	struct mu_shadow *shadow = &log->shadow;
	struct rlimit memlock = {};
	size_t budget, size;
	void *memory;

	shadow->tried = true;
	getrlimit(RLIMIT_MEMLOCK, &memlock);
	budget = MIN(memlock.rlim_cur / MU_SHADOW_SHARE, MU_SHADOW_BYTES);
	budget -= MIN(budget, mu_monitors.shadow_bytes);
	if (length > budget / 2)
		return;
	shadow->stride = MAX(length, MU_SHADOW_MIN_STRIDE);
	size = MIN(log->queue->depth, budget / 2 / shadow->stride) * shadow->stride;

	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return;
	shadow->mr = mu_reg_mr(log->queue->pd, memory, size, (uintptr_t)memory,
			       IBV_ACCESS_LOCAL_WRITE);
	if (!shadow->mr) {
		munmap(memory, size);
		return;
	}
	shadow->count = size / shadow->stride;
	mu_monitors.shadow_bytes += size;
}

void mu_shadow_free(struct mu_log *log)
{
	struct mu_shadow *shadow = &log->shadow;
	size_t size = shadow->count * shadow->stride;
	char *memory;

	if (!shadow->mr)
		return;
	memory = to_mu_mr(shadow->mr)->address;
	mu_dereg_mr(&to_mu_mr(shadow->mr)->verbs);
	munmap(memory, size);
	mu_monitors.shadow_bytes -= size;
}

static char *mu_shadow_of(const struct mu_request *req)
{
	const struct mu_shadow *shadow = &req->log->shadow;

	return to_mu_mr(shadow->mr)->address + (req - req->log->requests) * shadow->stride;
}

/* Points the unpublished WQE @desc at a shadow buffer, if there is one for it. */
void mu_shadow_divert(struct mu_request *req, struct mu_recv_desc *desc)
{
	struct mu_log *log = req->log;

	if (!req->length)
		return;
	if (!log->shadow.tried)
		mu_shadow_create(log, req->length);
	if (req - log->requests >= log->shadow.count || req->length > log->shadow.stride)
		return;
	mu_for_each_buffer(buffer, req)
		if (buffer->sge.length && !mu_buffer_alias(req, buffer))
			return;

	if (!mu_buffers_shared(req))
		mu_buffers_remember(req);
	req->shadowed = true;
	desc->num_sge = 1;
	desc->sge[0] = (struct mu_sge){ (uintptr_t)mu_shadow_of(req), req->length,
					log->shadow.mr->lkey };
}

/* Takes the key out of the WQE of @req, whose MR has gone, so that the device will refuse it. */
void mu_shadow_undivert(struct mu_request *req)
{
	struct mu_recv_desc *desc = mu_queue_at(req->log->queue, req->index);

	/* In an SRQ, a slot that the device has consumed may already hold another request. */
	if (!req->shadowed || req->log->posted - req->index > req->log->queue->depth ||
	    desc->sge[0].addr != (uintptr_t)mu_shadow_of(req))
		return;
	mu_for_each_buffer(buffer, req)
		if (buffer->sge.length && !mu_buffer_alias(req, buffer))
			__atomic_store_n(&desc->sge[0].lkey, buffer->sge.lkey, __ATOMIC_RELAXED);
}

/* Copies the message of @cqe to the program, if that is still to do. Returns false if it cannot. */
bool mu_shadow_land(const struct mu_cqe *cqe)
{
	struct mu_request *req;
	size_t left = cqe->byte_len;
	const char *from;

	if (cqe->opcode != IBV_WC_RECV || cqe->status)
		return true;
	req = mu_request_at(mu_cqe_qp(cqe)->receives->log, cqe->index);
	if (!req->shadowed)
		return true;

	mu_buffers_check_unchanged(req);
	req->hashed = false;
	from = mu_shadow_of(req);
	mu_for_each_buffer(buffer, req) {
		size_t part = MIN(left, buffer->sge.length);
		char *to = mu_buffer_alias(req, buffer);

		if (!part)
			continue;
		if (!to)
			return false;
		memcpy(to, from, part);
		from += part;
		left -= part;
	}
	req->shadowed = false;
	mu_monitors.landings++;
	return true;
}

/*
 * Lands the messages whose completions have not been polled: @all, or else those that the last
 * sweep saw. A program that watches its buffer instead of its CQ therefore goes on, but late.
 */
void mu_shadow_sweep(bool all)
{
	struct mu_cq_log *log;

	LIST_FOREACH(log, &mu_monitors.cqs, link) {
		uint32_t index = log->cq->consumer;
		const struct mu_cqe *cqe;

		for (; (cqe = mu_cq_entry(&log->cq->slots, index)); index++)
			if (all || (int32_t)(index - log->swept) < 0)
				mu_shadow_land(cqe);
		log->swept = index;
	}
}
