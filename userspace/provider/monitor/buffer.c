// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks the contents of buffers. They are read through their MRs' aliases, as the device would
 * read them. The loops are written out, because a sanitizer would inspect a call of memcmp().
 */
#include <sys/param.h>
#include <unistd.h>

#include "buffer.h"
#include "trap.h"

/* A byte that another thread or a peer is writing can differ by chance, but not this often. */
#define MU_STALE_LOOKS 8

/* Returns the program's address of @sge, or NULL if the device would refuse it. */
static char *mu_sge_find(const struct mu_request *req, const struct mu_sge *sge, char **alias,
			 bool *on_demand)
{
	struct mu_mr_table *table = &req->log->monitor->context->mr_table;
	struct ibv_pd *pd = req->log->queue->pd;
	struct mu_mkey key;
	uint64_t offset;
	char *address;

	if (!sge->length || !mu_mr_table_describe(table, sge->lkey, alias, &key, &address))
		return NULL;
	offset = sge->addr - key.iova;
	if (offset > key.length || sge->length > key.length - offset ||
	    key.pd_handle != pd->handle || (mu_request_fills(req) && !key.writable))
		return NULL;

	address = (char *)((uintptr_t)address + offset);
	if (on_demand)
		*on_demand = key.on_demand;
	if (alias && key.on_demand)
		*alias = mu_odp_is_present(pd, sge, address, sge->length, mu_request_fills(req)) ?
			 address : NULL;
	else if (alias && key.base)
		*alias = key.base + offset;
	return address;
}

void mu_buffers_locate(struct mu_request *req)
{
	mu_for_each_buffer(buffer, req)
		buffer->address = mu_sge_find(req, &buffer->sge, NULL, &buffer->on_demand);
}

/* Returns NULL if there is none. An alias lasts as long as the monitor's lock is held. */
char *mu_buffer_alias(const struct mu_request *req, const struct mu_buffer *buffer)
{
	char *alias = NULL;

	mu_sge_find(req, &buffer->sge, &alias, NULL);
	return alias;
}

bool mu_buffers_use(const struct mu_request *req, uint32_t lkey)
{
	mu_for_each_buffer(buffer, req)
		if (buffer->sge.lkey == lkey && buffer->address)
			return true;
	return false;
}

static uint64_t mu_word_at(const char *address)
{
	uint64_t word;

	__builtin_memcpy(&word, address, sizeof(word));
	return word;
}

/* Each step is invertible, so a change to any one word changes the hash. */
static uint64_t mu_hash_step(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Returns false if a buffer has no alias. */
static bool mu_buffers_hash(const struct mu_request *req, uint64_t *result)
{
	uint64_t hash = 0;

	mu_for_each_buffer(buffer, req) {
		const char *data = mu_buffer_alias(req, buffer);
		size_t length = buffer->sge.length, i = 0;

		if (length && !data)
			return false;
		for (; i + sizeof(hash) <= length; i += sizeof(hash))
			hash = mu_hash_step(hash, mu_word_at(data + i));
		for (; i < length; i++)
			hash = mu_hash_step(hash, data[i]);
	}
	*result = hash;
	return true;
}

void mu_buffers_remember(struct mu_request *req)
{
	req->hashed = req->count && mu_buffers_hash(req, &req->hash);
}

void mu_buffers_check_unchanged(struct mu_request *req)
{
	uint64_t hash;

	if (!req->hashed || mu_buffers_shared(req) || !mu_buffers_hash(req, &hash) ||
	    hash == req->hash)
		return;

	req->hashed = false;
	if (mu_request_fills(req))
		MU_REPORT(MU_BUG_BUFFER_WRITTEN, req, NULL, "the buffer of a %s was written before its completion",
			  mu_opcode_name(req->opcode));
	else
		MU_REPORT(MU_BUG_SEND_CHANGED, req, NULL, "the buffer of a %s changed before its completion",
			  mu_opcode_name(req->opcode));
}

static bool mu_byte_differs(const char *address, const char *alias)
{
	for (int look = 0; look < MU_STALE_LOOKS; look++) {
		char before = __atomic_load_n(alias, __ATOMIC_ACQUIRE);

		if (__atomic_load_n(address, __ATOMIC_ACQUIRE) == before ||
		    __atomic_load_n(alias, __ATOMIC_ACQUIRE) != before)
			return false;
		sched_yield();
	}
	return true;
}

static bool mu_page_differs(const char *address, const char *alias, size_t length)
{
	size_t i = 0;

	while (i + sizeof(uint64_t) <= length && mu_word_at(address + i) == mu_word_at(alias + i))
		i += sizeof(uint64_t);
	while (i < length && address[i] == alias[i])
		i++;
	return i < length && mu_byte_differs(address + i, alias + i);
}

/* Whether a range is known to be readable. The answer takes no system call until a page goes. */
static bool mu_view_has(struct mu_monitor *monitor, const char *address, uint32_t length)
{
	if (!monitor->view_tried) {
		monitor->view_tried = true;
		monitor->view_pd = mu_alloc_pd(&monitor->context->verbs.context);
		if (monitor->view_pd)
			monitor->view = mu_reg_mr(monitor->view_pd, NULL, SIZE_MAX, 0,
						  IBV_ACCESS_ON_DEMAND);
	}
	return monitor->view &&
	       mu_odp_is_present(monitor->view_pd,
				 &(struct mu_sge){ (uintptr_t)address, length, monitor->view->lkey },
				 address, length, false);
}

void mu_view_free(struct mu_monitor *monitor)
{
	if (monitor->view)
		mu_dereg_mr(&to_mu_mr(monitor->view)->verbs);
	if (monitor->view_pd)
		mu_dealloc_pd(monitor->view_pd);
}

/* Returns false after a report. */
static bool mu_range_check_mapped(const struct mu_request *req, const char *address,
				  const char *alias, size_t length)
{
	bool known = length && mu_view_has(req->log->monitor, address, length);

	for (size_t page = getpagesize(), done = 0, step; done < length; done += step) {
		const char *at = address + done;
		bool readable = known || mu_is_readable(at);

		step = MIN(length - done, page - (uintptr_t)at % page);
		if (readable && !mu_page_differs(at, alias + done, step))
			continue;
		MU_REPORT(MU_BUG_STALE_MR, req, NULL, "the memory at %p has been %s since it was registered, so the device uses the old pages",
			  at, readable ? "remapped" : "unmapped");
		return false;
	}
	return true;
}

/* Reports if the program does not see what the device sees, in the first @length bytes. */
void mu_buffers_check_mapped(const struct mu_request *req, uint64_t length)
{
	if (req->log->monitor->ignored & 1U << MU_BUG_STALE_MR)
		return;

	mu_for_each_buffer(buffer, req) {
		size_t part = MIN(length, buffer->sge.length);
		char *alias = NULL, *address = NULL;

		/* An on-demand MR follows its mapping, and so cannot be stale. */
		if (!buffer->on_demand)
			address = mu_sge_find(req, &buffer->sge, &alias, NULL);
		if (alias && !mu_traps_cover(address, part) &&
		    !mu_range_check_mapped(req, address, alias, part))
			return;
		length -= part;
	}
}
