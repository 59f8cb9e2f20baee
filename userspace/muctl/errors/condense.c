// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finds the records that a reader can do without: routine drops, and the second record of a fault.
 * A record names its peer only in its message, so this file depends on the driver's wording.
 */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "errors/log.h"
#include "rates.h"

/* A sender may give up a long timeout after its target saw the last try. */
#define SAME_FAULT_NS	(20ULL * NS_PER_SECOND)
#define PSNS		(1 << 24)
/* A loss leaves a gap of no more than a window, and a wrong starting PSN is mostly random. */
#define MAX_GAP		(1 << 16)

/* Returns the number that follows @words in the message, or -1. */
static int64_t number_after(const struct error *error, const char *words)
{
	const char *found = strstr(error->text, words);

	return found ? strtoll(found + strlen(words), NULL, 10) : -1;
}

/* Returns the QP that sent what @error's QP received, or -1 if the record is a sender's. */
static int64_t source_of(const struct error *error)
{
	/* A process writes the message of a refused change, and could name any QP. */
	return error->reason == MU_REASON_MODIFY_REFUSED ? -1 : number_after(error, " from QP ");
}

static uint64_t distance(const struct error *a, const struct error *b)
{
	return a->time > b->time ? a->time - b->time : b->time - a->time;
}

/* Whether a request timed out at either end of @error's connection. */
static bool led_to_failure(const struct error *error, const struct errors *errors)
{
	for (size_t i = 0; i < errors->count; i++) {
		const struct error *other = &errors->items[i];

		if (other->status == IBV_WC_RETRY_EXC_ERR &&
		    (other->qpn == error->qpn || other->qpn == source_of(error)) &&
		    distance(error, other) < SAME_FAULT_NS)
			return true;
	}
	return false;
}

static bool is_far_off(const struct error *error)
{
	int64_t got = number_after(error, " has PSN "), wanted = number_after(error, " expects ");
	int64_t gap = llabs(got - wanted);

	return got >= 0 && wanted >= 0 && MIN(gap, PSNS - gap) > MAX_GAP;
}

/* UC repairs no loss, and an RC QP that has never got a request through has repaired none. */
static bool is_unrepaired(const struct error *error, const struct sample *qps)
{
	if (strstr(error->text, "UC has lost"))
		return true;
	for (size_t i = 0; i < qps->count; i++) {
		const struct qp *qp = &qps->items[i];

		if (qp->number == error->qpn)
			return !qp->totals[source_of(error) < 0 ? SENT_REQUESTS : SERVED_REQUESTS];
	}
	return false;
}

static bool may_be_routine(const struct error *error)
{
	return error->status < 0 &&
	       (error->reason == MU_REASON_PSN || error->reason == MU_REASON_STALE_RESPONSE);
}

static void mark_routine(struct errors *errors, const char *device)
{
	struct sample qps = {};

	for (size_t i = 0; i < errors->count; i++) {
		struct error *error = &errors->items[i];

		error->routine = may_be_routine(error) && !led_to_failure(error, errors);
		if (!error->routine || error->reason != MU_REASON_PSN)
			continue;
		if (!qps.items)
			qps = rates_sample(device);
		error->routine = !is_far_off(error) && !is_unrepaired(error, &qps);
	}
	free(qps.items);
}

static bool is_same_fault(const struct error *sender, const struct error *target)
{
	if (target->routine || target->sender || source_of(target) != sender->qpn ||
	    distance(sender, target) >= SAME_FAULT_NS)
		return false;
	if (sender->reason < MU_REASON_NO_ANSWER || sender->reason > MU_REASON_NAK_OPERATION)
		return !strcmp(sender->name, target->name);

	/* The wire tells a sender only the class of the reason. A lost packet proves no cause. */
	return number_after(sender, " to QP ") == target->qpn && !may_be_routine(target) &&
	       reason_send_status(sender->reason) == reason_send_status(target->reason);
}

/* A request fails after its target has logged why, so the latest such record is the best. */
static struct error *find_target(const struct error *sender, struct errors *errors)
{
	struct error *best = NULL;

	for (size_t i = 0; i < errors->count; i++) {
		struct error *target = &errors->items[i];

		if (is_same_fault(sender, target) && (!best || target->time <= sender->time))
			best = target;
	}
	return best;
}

void errors_condense(struct errors *errors, const char *device)
{
	mark_routine(errors, device);
	for (size_t i = 0; i < errors->count; i++) {
		struct error *sender = &errors->items[i];

		if (sender->routine || sender->qpn < 0 || source_of(sender) >= 0)
			continue;
		sender->target = find_target(sender, errors);
		if (sender->target)
			sender->target->sender = sender;
	}
}
