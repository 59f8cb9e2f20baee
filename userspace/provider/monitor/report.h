/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The checker's reports. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_REPORT_H
#define MU_MONITOR_REPORT_H

#include "monitor.h"

enum mu_bug {
	MU_BUG_SEND_CHANGED,
	MU_BUG_BUFFER_WRITTEN,
	MU_BUG_EARLY_USE,
	MU_BUG_LAST_BYTE,
	MU_BUG_POSTED_TWICE,
	MU_BUG_NO_FENCE,
	MU_BUG_STALE_MR,
	MU_BUG_DEREGISTERED,
	MU_BUG_NEVER_DRAINS,
	MU_BUG_CQ_TOO_SMALL,
	MU_BUG_CQ_OVERRUN,
	MU_BUG_READ_DEPTH,
	MU_BUG_UNACKED_EVENTS,
	MU_BUG_LEAK,
	MU_BUG_PORTABILITY,
	MU_BUGS
};

/* What a report shows. It needs @request or @stack, and the first of these is the bug's place. */
struct mu_finding {
	enum mu_bug bug;
	const struct mu_request *request;
	const struct mu_request *earlier;
	const char *event;		/* what happened at @stack, as in "created" */
	const struct mu_stack *stack;
	bool at_call;			/* it was found in the call that is its place */
};

int mu_report_parse_kinds(const char *list, uint32_t *mask);
MU_PRINTF(3) void mu_report(struct mu_monitor *monitor, const struct mu_finding *finding,
			    const char *format, ...);

#define MU_REPORT(kind, req, other, ...)								\
	mu_report((req)->log->monitor, &(struct mu_finding){ kind, req, other, .at_call = false },	\
		  __VA_ARGS__)
#define MU_REPORT_POST(kind, req, other, ...)							\
	mu_report((req)->log->monitor, &(struct mu_finding){ kind, req, other, .at_call = true },	\
		  __VA_ARGS__)

extern __thread bool mu_is_timer_thread;

#endif /* MU_MONITOR_REPORT_H */
