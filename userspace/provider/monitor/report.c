// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Names each bug once for each place in the program, and aborts if MU_CHECK says so. */
#include <ctype.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "report.h"
#include "stack.h"

/* Past this many, a program's reports would no longer be read. */
#define MU_MAX_REPORTS	200
#define MU_SHOWN_SGES	3

/* In these, the program has not waited for a request. */
#define MU_BUGS_OF_HASTE (1U << MU_BUG_SEND_CHANGED | 1U << MU_BUG_EARLY_USE |	\
			  1U << MU_BUG_POSTED_TWICE | 1U << MU_BUG_NO_FENCE)

__thread bool mu_is_timer_thread;

static const struct {
	const char *name;
	const char *cure;
} mu_bugs[MU_BUGS] = {
	[MU_BUG_SEND_CHANGED] = { "send-changed",
		"Leave the buffer alone until the completion is polled, or send it inline." },
	[MU_BUG_BUFFER_WRITTEN] = { "buffer-written",
		"Leave the buffer alone from the post until the completion is polled." },
	[MU_BUG_EARLY_USE] = { "early-use", "Poll the completion first." },
	[MU_BUG_LAST_BYTE] = { "last-byte",
		"Signal with a later WRITE, with immediate data or with a SEND." },
	[MU_BUG_POSTED_TWICE] = { "posted-twice", "Give each request in flight its own buffer." },
	[MU_BUG_NO_FENCE] = { "no-fence",
		"Set IBV_SEND_FENCE on the later request, or poll the earlier one's completion first." },
	[MU_BUG_STALE_MR] = { "stale-mr",
		"Deregister memory before freeing it, and drop it from any registration cache." },
	[MU_BUG_DEREGISTERED] = { "deregistered",
		"Poll the completion, or destroy the QP, before deregistering." },
	[MU_BUG_NEVER_DRAINS] = { "never-drains",
		"Set IBV_SEND_SIGNALED before the queue is full, and poll the completion." },
	[MU_BUG_CQ_TOO_SMALL] = { "cq-too-small", "Make the CQ as deep as its queues together." },
	[MU_BUG_CQ_OVERRUN] = { "cq-overrun",
		"Make the CQ as deep as its queues together, or poll it sooner." },
	[MU_BUG_READ_DEPTH] = { "read-depth",
		"Set max_rd_atomic to no more than the peer's max_dest_rd_atomic." },
	[MU_BUG_UNACKED_EVENTS] = { "unacked-events",
		"Call ibv_ack_cq_events() or ibv_ack_async_event() for each event." },
	[MU_BUG_LEAK] = { "leak", "Destroy each object before closing its device." },
	[MU_BUG_PORTABILITY] = { "portability", "Ask for less, or try less if the call fails." },
};

static bool mu_names_bug(const char *word, size_t length, enum mu_bug bug)
{
	const char *name = mu_bugs[bug].name;

	if (length != strlen(name))
		return false;
	while (length-- && name[length] == (word[length] == '_' ? '-' : tolower(word[length])))
		;
	return length == SIZE_MAX;
}

/* Reads MU_CHECK_IGNORE. Returns 0, or EINVAL after printing what is wrong. */
int mu_report_parse_kinds(const char *list, uint32_t *mask)
{
	static const char gaps[] = ",: \t";

	for (list += strspn(list, gaps); *list; list += strspn(list, gaps)) {
		size_t length = strcspn(list, gaps);
		unsigned int bug = 0;

		while (bug < MU_BUGS && !mu_names_bug(list, length, bug))
			bug++;
		if (bug == MU_BUGS) {
			fprintf(stderr, "libmu: MU_CHECK_IGNORE has \"%.*s\", and the kinds are",
				(int)length, list);
			for (bug = 0; bug < MU_BUGS; bug++)
				fprintf(stderr, " %s", mu_bugs[bug].name);
			fputc('\n', stderr);
			return EINVAL;
		}
		*mask |= 1U << bug;
		list += length;
	}
	return 0;
}

/* Whether a byte counter may have told the program that the request in question is done. */
static bool mu_is_excused(const struct mu_finding *finding)
{
	const struct mu_request *req = finding->earlier ?: finding->request;
	struct mu_qp_status status = {};

	if (!(1U << finding->bug & MU_BUGS_OF_HASTE) || !mu_log_sends(req->log) ||
	    (int32_t)(req->index - req->log->feed.next) >= 0)
		return false;
	status.qpn = mu_log_qpn(req->log);
	return !ioctl(req->log->qp->doorbell, MU_DOORBELL_STATUS, &status) && status.counted;
}

static bool mu_is_new(const struct mu_finding *finding)
{
	static uint64_t seen[MU_MAX_REPORTS];
	static unsigned int count;
	uint64_t place = (finding->request ? finding->request->stack : finding->stack)->hash +
			 finding->bug;

	for (unsigned int i = 0; i < count; i++)
		if (seen[i] == place)
			return false;
	if (count == MU_MAX_REPORTS)
		return false;
	seen[count++] = place;
	if (count == MU_MAX_REPORTS)
		fprintf(stderr, "libmu: MU_CHECK stops after this report, its %uth.\n", count);
	return true;
}

static void mu_print_request(FILE *out, const struct mu_request *req)
{
	if (!req)
		return;

	if (req->log->qp)
		fprintf(out, "    QP %u, ", mu_log_qpn(req->log));
	else
		fputs("    SRQ, ", out);
	fprintf(out, "%s, wr_id 0x%" PRIx64, mu_opcode_name(req->opcode), req->wr_id);
	for (int i = 0; i < req->count && i < MU_SHOWN_SGES; i++)
		fprintf(out, ", %u bytes at %#llx", req->buffers[i].sge.length,
			(unsigned long long)req->buffers[i].sge.addr);
	fprintf(out, "%s, posted in\n", req->count > MU_SHOWN_SGES ? " and more" : "");
	mu_stack_print(out, req->stack);
}

static void mu_print_finding(FILE *out, const struct mu_finding *finding)
{
	mu_print_request(out, finding->request);
	mu_print_request(out, finding->earlier);
	if (finding->stack) {
		fprintf(out, "    %s in\n", finding->event);
		mu_stack_print(out, finding->stack);
	}

	if (mu_is_timer_thread) {
		fputs("    Found by the checker's timer, while the program was elsewhere.\n", out);
	} else if (!finding->at_call) {
		fputs("    Found in\n", out);
		mu_stack_print(out, mu_stack_here());
	}
	fprintf(out, "    %s\n", mu_bugs[finding->bug].cure);
}

void mu_report(struct mu_monitor *monitor, const struct mu_finding *finding, const char *format, ...)
{
	bool warning = finding->bug == MU_BUG_PORTABILITY;
	char *text = NULL;
	va_list args;
	size_t size;
	FILE *out;

	if (monitor->ignored & 1U << finding->bug || mu_is_excused(finding) || !mu_is_new(finding))
		return;

	/* One write keeps the report whole among those of other processes. */
	out = open_memstream(&text, &size) ?: stderr;
	fprintf(out, "%s: MU_CHECK %s %s: ", monitor->context->verbs.context.device->name,
		warning ? "warning" : "error", mu_bugs[finding->bug].name);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
	mu_print_finding(out, finding);
	if (out != stderr && !fclose(out))
		fputs(text, stderr);
	fflush(stderr);
	free(text);

	if (monitor->check == MU_CHECK_ABORT && !warning)
		abort();
}
