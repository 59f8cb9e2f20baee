// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tracks which memory the device may be writing to, in a tree of ranges that do not overlap. */
#include <search.h>
#include <sys/param.h>

#include "buffer.h"
#include "queue.h"
#include "report.h"

struct mu_claim {
	uintptr_t start;
	uintptr_t end;
	const struct mu_request *owner;	/* NULL once another request has overlapped it */
	unsigned int users;
};

static int mu_claim_compare(const void *left, const void *right)
{
	const struct mu_claim *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct mu_claim mu_claim_of(const struct mu_request *req, const struct mu_buffer *buffer)
{
	uintptr_t start = (uintptr_t)buffer->address;

	return (struct mu_claim){ start, start + buffer->sge.length, req, 0 };
}

static struct mu_claim *mu_claim_find(const struct mu_claim *range)
{
	struct mu_claim **node = tfind(range, &mu_monitors.claims, mu_claim_compare);

	return node ? *node : NULL;
}

static struct mu_claim *mu_claim_add(const struct mu_claim *range)
{
	struct mu_claim *claim = malloc(sizeof(*claim));

	if (!claim)
		return NULL;
	*claim = *range;
	if (tsearch(claim, &mu_monitors.claims, mu_claim_compare))
		return claim;
	free(claim);
	return NULL;
}

/*
 * A program that gives every request the same wr_id and the same buffer does not want the data.
 * The stock ping-pongs and most benchmarks are like that.
 */
static bool mu_is_sink(const struct mu_request *req, const struct mu_request *owner)
{
	return req == owner || (req->wr_id == owner->wr_id && req->log->ids == MU_IDS_SAME);
}

static void mu_log_note_wr_id(struct mu_log *log, uint64_t wr_id)
{
	if (log->ids == MU_IDS_NONE) {
		log->ids = MU_IDS_SAME;
		log->first_wr_id = wr_id;
	} else if (wr_id != log->first_wr_id) {
		log->ids = MU_IDS_VARY;
	}
}

/* A failed QP no longer touches its buffers. */
static bool mu_is_live(const struct mu_request *req)
{
	return !req->log->qp || mu_queue_state(req->log->queue) != IBV_QPS_ERR;
}

/* @req is a new request whose buffers the device is to write to. */
void mu_buffers_claim(struct mu_request *req)
{
	mu_log_note_wr_id(req->log, req->wr_id);
	mu_for_each_buffer(buffer, req) {
		struct mu_claim range = mu_claim_of(req, buffer), *claim;

		if (!buffer->address)
			continue;
		claim = mu_claim_find(&range);
		if (claim && claim->owner && !mu_is_sink(req, claim->owner) && mu_is_live(req) &&
		    mu_is_live(claim->owner))
			MU_REPORT_POST(MU_BUG_POSTED_TWICE, req, claim->owner,
				       "two requests in flight put their data in the same memory, at %#" PRIxPTR,
				       MAX(range.start, claim->start));
		if (claim)
			claim->owner = NULL;
		buffer->claim = claim ?: mu_claim_add(&range);
		if (buffer->claim)
			buffer->claim->users++;
	}
}

void mu_buffers_unclaim(struct mu_request *req)
{
	mu_for_each_buffer(buffer, req) {
		if (buffer->claim && !--buffer->claim->users) {
			tdelete(buffer->claim, &mu_monitors.claims, mu_claim_compare);
			free(buffer->claim);
		}
		buffer->claim = NULL;
	}
}

/* Whether another request may write to a buffer of @req too. */
bool mu_buffers_shared(const struct mu_request *req)
{
	mu_for_each_buffer(buffer, req)
		if (buffer->claim && !buffer->claim->owner)
			return true;
	return false;
}

/*
 * Whether a READ or atomic may write to a buffer that @req sends. If so, *@fetch is that request,
 * or NULL if there are several.
 */
bool mu_buffers_find_fetch(const struct mu_request *req, const struct mu_request **fetch)
{
	mu_for_each_buffer(buffer, req) {
		struct mu_claim range = mu_claim_of(req, buffer);
		const struct mu_claim *claim = buffer->address ? mu_claim_find(&range) : NULL;

		if (!claim || (claim->owner && !(mu_request_fetches(claim->owner) &&
						 mu_is_live(claim->owner))))
			continue;
		*fetch = claim->owner;
		return true;
	}
	return false;
}
