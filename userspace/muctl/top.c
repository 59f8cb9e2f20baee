// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "top", which redraws the rates of processes and QPs at an interval. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>

#include "base/format.h"
#include "base/output.h"
#include "base/parse.h"
#include "base/util.h"
#include "command.h"
#include "rates.h"

/* The widths of the columns between the name and the rates, in each table. */
#define PROCESS_COLUMNS	8
#define QP_COLUMNS	37
/* The title, two headings, two gaps, two "and N more" lines, and the cursor's line. */
#define FIXED_ROWS	8

#define CLEAR		"\033[H\033[J"
#define WRAP_OFF	"\033[?7l"
#define WRAP_ON		"\033[?7h"

static void put_rates(const double *rates)
{
	static const char *const keys[METERS] = {
		[SENT_REQUESTS] = "sent_requests_per_s",
		[SENT_BYTES] = "sent_bytes_per_s",
		[SERVED_REQUESTS] = "served_requests_per_s",
		[SERVED_BYTES] = "served_bytes_per_s",
	};

	for (int meter = 0; meter < METERS; meter++)
		put_real(keys[meter], rates[meter], 3);
}

static void put_frame(const struct processes *processes, const struct sample *qps, double seconds)
{
	record_begin();
	put_real("time", clock_seconds(CLOCK_REALTIME), 6);
	put_real("interval", seconds, 6);

	put_list("processes");
	for (size_t i = 0; i < processes->count; i++) {
		record_begin();
		owner_put(&processes->items[i].owner);
		put_number("qps", processes->items[i].qps);
		put_rates(processes->items[i].rates);
		record_end();
	}
	list_end();

	put_list("qps");
	for (size_t i = 0; i < qps->count; i++) {
		const struct qp *qp = &qps->items[i];

		record_begin();
		put_string("device", qp->device);
		put_number("qp", qp->number);
		put_string("type", qp->type);
		put_string("state", qp->state);
		put_string("path", qp->path);
		owner_put(&qp->owner);
		put_rates(qp->rates);
		record_end();
	}
	list_end();
	record_end();
}

static void print_padded(const char *text, int width)
{
	width -= text_print(stdout, text);
	printf("%*s", width > 0 ? width : 0, "");
}

static void print_heading(const char *name, int width, const char *columns)
{
	printf("\n%-*s%s %8s %8s %8s %8s\n", width, name, columns, "SENT/s", "BYTES/s", "SERVED/s",
	       "BYTES/s");
}

static void print_rates(const double *rates)
{
	printf(" %8s %8s %8s %8s\n", COUNT_TEXT(rates[SENT_REQUESTS]),
	       BYTES_TEXT(rates[SENT_BYTES]), COUNT_TEXT(rates[SERVED_REQUESTS]),
	       BYTES_TEXT(rates[SERVED_BYTES]));
}

/* Returns the width to the left of the rates. It has room for the longest name in either table. */
static int left_width(const struct sample *qps)
{
	int width = (int)strlen("DEVICE") + QP_COLUMNS;
	char label[OWNER_LABEL_SIZE];

	for (size_t i = 0; i < qps->count; i++) {
		const struct qp *qp = &qps->items[i];

		width = MAX(width, text_width(qp->device) + QP_COLUMNS);
		width = MAX(width, text_width(owner_label(&qp->owner, label)) + PROCESS_COLUMNS);
	}
	return width;
}

static void print_processes(const struct processes *processes, size_t rows, int left)
{
	char label[OWNER_LABEL_SIZE];

	print_heading("PROCESS", left - PROCESS_COLUMNS, "     QPS");
	for (size_t i = 0; i < processes->count && i < rows; i++) {
		print_padded(owner_label(&processes->items[i].owner, label),
			     left - PROCESS_COLUMNS);
		printf(" %7u", processes->items[i].qps);
		print_rates(processes->items[i].rates);
	}
	if (processes->count > rows)
		printf("and %zu more\n", processes->count - rows);
}

static void print_qps(const struct sample *qps, size_t rows, int left)
{
	print_heading("DEVICE", left - QP_COLUMNS, "       QP TYPE STATE PATH         PID");
	for (size_t i = 0; i < qps->count && i < rows; i++) {
		const struct qp *qp = &qps->items[i];

		print_padded(qp->device, left - QP_COLUMNS);
		printf(" %8u %-4s %-5s %-8s ", qp->number, qp->type, qp->state, qp->path);
		if (qp->owner.pid >= 0)
			printf("%7" PRId64, qp->owner.pid);
		else
			printf("%7s", qp->owner.uid < 0 ? "kernel" : "?");
		print_rates(qp->rates);
	}
	if (qps->count > rows)
		printf("and %zu more\n", qps->count - rows);
}

/* The two tables share @rows. The processes get up to half, and the QPs get the rest. */
static void print_frame(const struct processes *processes, const struct sample *qps,
			double seconds, size_t rows)
{
	size_t upper = processes->count < rows / 2 ? processes->count : rows / 2;
	int left = left_width(qps);
	time_t now = time(NULL);
	char clock[16];

	strftime(clock, sizeof(clock), "%T", localtime(&now));
	printf("%s, over %.2f s\n", clock, seconds);
	print_processes(processes, upper, left);
	print_qps(qps, rows - upper, left);
}

/* Returns the rows available to the tables, or 0 if the output cannot be redrawn. */
static size_t terminal_rows(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !strcmp(getenv("TERM") ?: "dumb", "dumb"))
		return 0;
	/* A serial line has no size. */
	size.ws_row = size.ws_row ?: 24;
	return size.ws_row > FIXED_ROWS + 2 ? size.ws_row - FIXED_ROWS : 2;
}

/* A report that comes @alone is not redrawn, so it leaves the screen as it is. */
static void show_frame(const struct processes *processes, const struct sample *qps, double seconds,
		       bool alone)
{
	size_t rows = alone ? 0 : terminal_rows();

	if (output_json) {
		put_frame(processes, qps, seconds);
	} else if (rows) {
		fputs(CLEAR WRAP_OFF, stdout);
		print_frame(processes, qps, seconds, rows);
		fputs(WRAP_ON, stdout);
	} else {
		print_frame(processes, qps, seconds, SIZE_MAX);
		if (!alone)
			putchar('\n');
	}
	output_flush();
}

static int top(const struct call *call)
{
	const char *limit = call->options[OPTION_COUNT], *device = call->args[0];
	uint32_t interval = parse_seconds("--interval", call->options[OPTION_INTERVAL] ?: "1");
	uint32_t left = limit ? parse_number("--count", limit, 1, UINT32_MAX) : 0;
	bool alone = left == 1;
	struct sample before = rates_sample(device);
	static char buffer[1 << 16];

	/* A screen goes out in one write, so that ^C leaves the terminal as it was. */
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	do {
		struct processes processes;
		struct sample now;

		clock_sleep(interval);
		now = rates_sample(device);
		processes = rates_between(&before, &now);
		show_frame(&processes, &now, now.time - before.time, alone);
		free(processes.items);
		free(before.items);
		before = now;
	} while (!limit || --left);

	free(before.items);
	return EXIT_SUCCESS;
}

const struct command top_command = {
	.name = "top",
	.arguments = "[DEV] [--interval DURATION] [--count N]",
	.summary = "show live rates for each process and QP, and each QP's path",
	.help = "SENT counts a QP's own requests and SERVED those of its peers, each followed by\n"
		"their bytes. Only an administrator sees the QPs of other users.\n"
		"\n"
		"  --interval DURATION  between reports, as in 500ms (default 1s)\n"
		"  --count N            stop after N reports, and not only at ^C\n",
	.max = 1,
	.options = 1 << OPTION_INTERVAL | 1 << OPTION_COUNT,
	.run = top,
};
