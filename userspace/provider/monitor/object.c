// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keeps a record of each object, to report events that are not acknowledged, and leaks. */
#include <search.h>
#include <unistd.h>

#include "cq.h"
#include "object.h"
#include "report.h"
#include "stack.h"

/* Broadcom's adapters take no more than this, and NVIDIA's and Intel's at least as much. */
#define MU_PORTABLE_INLINE	96
#define MU_PORTABLE_SGES	6

/* Another thread may be about to acknowledge an event, and is given a second for it. */
#define MU_ACK_LOOKS	100
#define MU_ACK_LOOK_US	10000

struct mu_object {
	const void *ibv;
	const char *kind;
	struct mu_monitor *monitor;
	struct mu_stack *stack;
	struct mu_stack *event_stack;	/* where the latest event was taken */
	uint32_t events;
	LIST_ENTRY(mu_object) link;
};

static int mu_object_compare(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)((const struct mu_object *)left)->ibv;
	uintptr_t b = (uintptr_t)((const struct mu_object *)right)->ibv;

	return (a > b) - (a < b);
}

static struct mu_object *mu_object_find(const void *ibv)
{
	struct mu_object **node = tfind(&(struct mu_object){ .ibv = ibv }, &mu_monitors.objects,
					mu_object_compare);

	return node ? *node : NULL;
}

/* Without memory for its record, an object goes unchecked. */
static void mu_object_insert(struct mu_object *object)
{
	if (tsearch(object, &mu_monitors.objects, mu_object_compare))
		LIST_INSERT_HEAD(&object->monitor->objects, object, link);
	else
		free(object);
}

static void mu_object_remove(struct mu_object *object)
{
	tdelete(object, &mu_monitors.objects, mu_object_compare);
	LIST_REMOVE(object, link);
}

/* Returns @ibv, which may be NULL. @kind is as in "a CQ". */
void *mu_object_add(struct ibv_context *context, void *ibv, const char *kind)
{
	struct mu_monitor *monitor = mu_checker_of(context);
	struct mu_object *object;

	if (!monitor || !ibv)
		return ibv;

	MU_MONITOR_GUARD();
	object = malloc(sizeof(*object));
	if (object) {
		*object = (struct mu_object){ ibv, kind, monitor, .stack = mu_stack_here() };
		mu_object_insert(object);
	}
	return ibv;
}

/* Comes before an object is destroyed, since another thread may then be given its address. */
struct mu_object *mu_object_detach(struct ibv_context *context, const void *ibv)
{
	struct mu_object *object;

	if (!mu_checker_of(context))
		return NULL;

	MU_MONITOR_GUARD();
	object = mu_object_find(ibv);
	if (object)
		mu_object_remove(object);
	return object;
}

/* Comes after mu_object_detach(), with the result of the destruction, which it returns. */
int mu_object_settle(struct mu_object *object, int err)
{
	if (object && err) {
		MU_MONITOR_GUARD();
		mu_object_insert(object);
	} else {
		free(object);
	}
	return err;
}

void mu_object_count_event(struct ibv_context *context, const void *ibv)
{
	struct mu_object *object;

	if (!mu_checker_of(context))
		return;

	MU_MONITOR_GUARD();
	object = mu_object_find(ibv);
	if (object) {
		object->events++;
		object->event_stack = mu_stack_here();
	}
}

/* Returns whether all events are acknowledged. If not, it makes a report when @patience is 0. */
static bool mu_is_acked(const void *ibv, const uint32_t *async_acks, const uint32_t *cq_acks,
			int patience)
{
	const struct mu_object *object;
	int32_t missing;

	MU_MONITOR_GUARD();
	object = mu_object_find(ibv);
	if (!object)
		return true;
	missing = (int32_t)(object->events - __atomic_load_n(async_acks, __ATOMIC_RELAXED) -
			    (cq_acks ? __atomic_load_n(cq_acks, __ATOMIC_RELAXED) : 0));
	if (missing > 0 && !patience)
		mu_report(object->monitor,
			  &(struct mu_finding){ MU_BUG_UNACKED_EVENTS, .event = "The last was taken",
						.stack = object->event_stack },
			  "destroying %s waits for ever, because %d of its events are not acknowledged",
			  object->kind, missing);
	return missing <= 0;
}

/* Comes before a CQ, QP or SRQ is destroyed. @cq_acks is NULL but for a CQ. */
void mu_check_acked(struct ibv_context *context, const void *ibv, const uint32_t *async_acks,
		    const uint32_t *cq_acks)
{
	if (!mu_checker_of(context))
		return;
	for (int left = MU_ACK_LOOKS; !mu_is_acked(ibv, async_acks, cq_acks, left) && left; left--)
		usleep(MU_ACK_LOOK_US);
}

/* The caller holds the lock. */
void mu_objects_close(struct mu_monitor *monitor)
{
	while (!LIST_EMPTY(&monitor->objects)) {
		struct mu_object *object = LIST_FIRST(&monitor->objects);

		mu_report(monitor,
			  &(struct mu_finding){ MU_BUG_LEAK, .event = "Created", .stack = object->stack },
			  "the device is closed while %s, at %p, still exists", object->kind,
			  object->ibv);
		mu_object_remove(object);
		free(object);
	}
}

void mu_check_overrun(const struct mu_cq_log *log)
{
	const struct ibv_cq *cq = &log->cq->verbs.cq;

	if (mu_cq_overrun(log->cq))
		mu_report(mu_monitor_of(cq->context),
			  &(struct mu_finding){ MU_BUG_CQ_OVERRUN, .event = "Created", .stack = log->stack },
			  "a CQ of %d entries has overrun, and completions are lost", cq->cqe);
}

/* A QP or SRQ has just been created with these limits. */
void mu_check_portable(struct ibv_context *context, uint32_t sges, uint32_t inline_bytes)
{
	struct mu_finding finding = { MU_BUG_PORTABILITY, .event = "Asked for", .at_call = true };
	struct mu_monitor *monitor = mu_checker_of(context);

	if (!monitor || (sges <= MU_PORTABLE_SGES && inline_bytes <= MU_PORTABLE_INLINE))
		return;

	MU_MONITOR_GUARD();
	finding.stack = mu_stack_here();
	if (mu_stack_probes(finding.stack))
		return;
	if (sges > MU_PORTABLE_SGES)
		mu_report(monitor, &finding, "a queue takes %u SGEs, and some common adapters only %d",
			  sges, MU_PORTABLE_SGES);
	else
		mu_report(monitor, &finding, "a QP takes %u bytes inline, and some common adapters only %d",
			  inline_bytes, MU_PORTABLE_INLINE);
}
