// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Samples the QPs' counters and works out their rates, for "muctl top". */
#include <stdlib.h>
#include <string.h>
#include <infiniband/verbs.h>

#include "base/util.h"
#include "rates.h"

static const char *const types[] = {
	[1] = "GSI", [IBV_QPT_RC] = "RC", [IBV_QPT_UC] = "UC", [IBV_QPT_UD] = "UD",
	[IBV_QPT_XRC_SEND] = "XRC_SEND", [IBV_QPT_XRC_RECV] = "XRC_RECV",
};

static const char *const states[] = {
	[IBV_QPS_RESET] = "RESET", [IBV_QPS_INIT] = "INIT", [IBV_QPS_RTR] = "RTR",
	[IBV_QPS_RTS] = "RTS", [IBV_QPS_SQD] = "SQD", [IBV_QPS_SQE] = "SQE", [IBV_QPS_ERR] = "ERR",
};

static const char *const paths[] = {
	[MU_QP_PATH_NONE] = "none",
	[MU_QP_PATH_LOCAL] = "local",
	[MU_QP_PATH_MAILBOX] = "mailbox",
	[MU_QP_PATH_STANDARD] = "standard",
	[MU_QP_PATH_EXTENDED] = "extended",
};

static void collect(struct nlattr **attrs, struct nlmsghdr *header __attribute__((unused)),
		    void *arg)
{
	static const struct nla_policy policy[MU_QP_ATTR_MAX + 1] = {
		[MU_QP_ATTR_QPN] = { .type = NLA_U32 },
		[MU_QP_ATTR_TYPE] = { .type = NLA_U8 },
		[MU_QP_ATTR_STATE] = { .type = NLA_U8 },
		[MU_QP_ATTR_PATH] = { .type = NLA_U8 },
		[MU_QP_ATTR_SENT_REQUESTS] = { .type = NLA_U64 },
		[MU_QP_ATTR_SENT_BYTES] = { .type = NLA_U64 },
		[MU_QP_ATTR_SERVED_REQUESTS] = { .type = NLA_U64 },
		[MU_QP_ATTR_SERVED_BYTES] = { .type = NLA_U64 },
	};
	struct nlattr *fields[MU_QP_ATTR_MAX + 1];
	struct sample *sample = arg;
	struct qp *qp;

	if (!attrs[MU_ATTR_QP])
		return;
	netlink_check(nla_parse_nested(fields, MU_QP_ATTR_MAX, attrs[MU_ATTR_QP], policy));
	if (!fields[MU_QP_ATTR_QPN] || !fields[MU_QP_ATTR_TYPE] || !fields[MU_QP_ATTR_STATE] ||
	    !fields[MU_QP_ATTR_PATH])
		netlink_check(-NLE_MISSING_ATTR);

	qp = APPEND(sample);
	NETLINK_STRING(qp->device, attrs[MU_ATTR_NAME]);
	qp->number = nla_get_u32(fields[MU_QP_ATTR_QPN]);
	qp->type = NAME_IN(types, nla_get_u8(fields[MU_QP_ATTR_TYPE]));
	qp->state = NAME_IN(states, nla_get_u8(fields[MU_QP_ATTR_STATE]));
	qp->path = NAME_IN(paths, nla_get_u8(fields[MU_QP_ATTR_PATH]));
	for (int meter = 0; meter < METERS; meter++)
		qp->totals[meter] = nla_get_u64(fields[MU_QP_ATTR_SENT_REQUESTS + meter]);
	owner_parse(&qp->owner, attrs[MU_ATTR_OWNER]);
}

struct sample rates_sample(const char *device)
{
	struct sample sample = {};

	request_dump(MU_CMD_QP_GET, device, collect, &sample);
	sample.time = clock_seconds(CLOCK_MONOTONIC);
	return sample;
}

/* The owner is part of a QP's identity, since another process may reuse the QP number. */
static int by_identity(const void *one, const void *other)
{
	const struct qp *a = one, *b = other;

	return owner_compare(&a->owner, &b->owner) ?: strcmp(a->device, b->device) ?:
	       ORDER(a->number, b->number);
}

static int by_rates(const double *a, const double *b)
{
	return ORDER(b[SENT_BYTES] + b[SERVED_BYTES], a[SENT_BYTES] + a[SERVED_BYTES]) ?:
	       ORDER(b[SENT_REQUESTS] + b[SERVED_REQUESTS], a[SENT_REQUESTS] + a[SERVED_REQUESTS]);
}

static int busiest_qp(const void *one, const void *other)
{
	const struct qp *a = one, *b = other;

	return by_rates(a->rates, b->rates) ?: by_identity(a, b);
}

static int busiest_process(const void *one, const void *other)
{
	const struct process *a = one, *b = other;

	return by_rates(a->rates, b->rates) ?: owner_compare(&a->owner, &b->owner);
}

/* A QP that is not in @before has done all of its work since that sample. */
static void measure(struct qp *qp, const struct sample *before, double seconds)
{
	const struct qp *old = NULL;

	if (before->count)
		old = bsearch(qp, before->items, before->count, sizeof(*qp), by_identity);
	for (int meter = 0; meter < METERS; meter++) {
		uint64_t work = qp->totals[meter];

		if (old)
			work = work > old->totals[meter] ? work - old->totals[meter] : 0;
		qp->rates[meter] = (double)work / seconds;
	}
}

struct processes rates_between(struct sample *before, struct sample *now)
{
	struct processes processes = {};
	struct process *process = NULL;

	SORT(before, by_identity);
	SORT(now, by_identity);
	for (size_t i = 0; i < now->count; i++) {
		struct qp *qp = &now->items[i];

		measure(qp, before, now->time - before->time);
		if (!process || owner_compare(&process->owner, &qp->owner)) {
			process = APPEND(&processes);
			process->owner = qp->owner;
		}
		process->qps++;
		for (int meter = 0; meter < METERS; meter++)
			process->rates[meter] += qp->rates[meter];
	}
	SORT(now, busiest_qp);
	SORT(&processes, busiest_process);
	return processes;
}
