// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints a record of the error log: as JSON, or as a short head with its message wrapped below. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>

#include "base/output.h"
#include "errors/log.h"
#include "units.h"

#define INDENT		4
#define GAP		2
#define MIN_COLUMNS	40
#define DEFAULT_COLUMNS	80
#define FIELD_SIZE	64

#define STATUS(name)	[IBV_WC_##name] = #name

static const char *const statuses[] = {
	STATUS(SUCCESS), STATUS(LOC_LEN_ERR), STATUS(LOC_QP_OP_ERR), STATUS(LOC_PROT_ERR),
	STATUS(WR_FLUSH_ERR), STATUS(MW_BIND_ERR), STATUS(BAD_RESP_ERR), STATUS(LOC_ACCESS_ERR),
	STATUS(REM_INV_REQ_ERR), STATUS(REM_ACCESS_ERR), STATUS(REM_OP_ERR), STATUS(RETRY_EXC_ERR),
	STATUS(RNR_RETRY_EXC_ERR), STATUS(REM_ABORT_ERR), STATUS(FATAL_ERR),
	STATUS(RESP_TIMEOUT_ERR), STATUS(GENERAL_ERR),
};

static const char *status_name(const struct error *error)
{
	return error->status < 0 ? NULL : NAME_IN(statuses, error->status);
}

void error_put(const struct error *error, const char *device)
{
	char wr_id[FIELD_SIZE];

	/* Many readers of JSON would round a number of 64 bits. */
	snprintf(wr_id, sizeof(wr_id), "0x%" PRIx64, error->wr_id);
	record_begin();
	put_string("device", device);
	put_real("time", (double)error->time / NS_PER_SECOND, 6);
	owner_put(&error->owner);
	put_optional("qp", error->qpn);
	put_string("reason", *error->name ? error->name : NULL);
	put_string("status", status_name(error));
	put_number("times", error->times);
	put_string("text", error->text);
	put_string("wr_id", error->has_wr_id ? wr_id : NULL);
	record_end();
}

/* Output that is piped is wrapped too, since it mostly ends in a pager or a log. */
static int terminal_columns(void)
{
	struct winsize size;
	uint32_t columns;

	if (mu_parse_number(getenv("COLUMNS") ?: "", 1, INT32_MAX, &columns))
		return MAX((int)columns, MIN_COLUMNS);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col)
		return MAX(size.ws_col, MIN_COLUMNS);
	return DEFAULT_COLUMNS;
}

struct line {
	int columns;
	int used;
	int owed;	/* the spaces that come before the next text, if that fits the line */
};

static void line_end(struct line *line)
{
	putchar('\n');
	line->used = 0;
	line->owed = INDENT;
}

/* Adds @text, which is never split, and leaves the rest of @width blank. */
static void line_add(struct line *line, const char *text, int width)
{
	int length = text_width(text);

	if (length) {
		if (line->used && line->used + line->owed + length > line->columns)
			line_end(line);
		printf("%*s", line->owed, "");
		line->used += line->owed + text_print(stdout, text);
		line->owed = 0;
	}
	line->owed += MAX(width - length, 1);
}

PRINTF(2) static void line_add_words(struct line *line, const char *format, ...)
{
	char text[TEXT_LINE_SIZE], *rest = text;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	while (rest)
		line_add(line, strsep(&rest, " "), 0);
}

enum field { OWNER, QP, REASON, FIELDS };

static void format_head(const struct error *error, char fields[FIELDS][FIELD_SIZE])
{
	char label[OWNER_LABEL_SIZE];

	snprintf(fields[OWNER], FIELD_SIZE, "%s", owner_label(&error->owner, label));
	if (error->qpn >= 0)
		snprintf(fields[QP], FIELD_SIZE, "qp %" PRId64, error->qpn);
	else
		snprintf(fields[QP], FIELD_SIZE, "no qp");
	snprintf(fields[REASON], FIELD_SIZE, "%s", (error->target ?: error)->name);
}

/* The date has a line of its own, before the first record of each day. */
static void print_time(struct line *line, uint64_t time)
{
	time_t seconds = (time_t)(time / NS_PER_SECOND);
	const struct tm *local = localtime(&seconds);
	static char last_date[FIELD_SIZE];
	char text[FIELD_SIZE];
	size_t length;

	strftime(text, sizeof(text), "%F", local);
	if (strcmp(text, last_date) != 0)
		puts(memcpy(last_date, text, sizeof(text)));
	length = strftime(text, sizeof(text), "%T", local);
	snprintf(text + length, sizeof(text) - length, ".%03" PRIu64,
		 time % NS_PER_SECOND / 1000000);
	line_add(line, text, text_width(text) + GAP);
}

static void print_head(struct line *line, const struct error *error, const struct errors *errors)
{
	char fields[FIELDS][FIELD_SIZE];
	int widths[FIELDS] = {};

	for (size_t i = 0; i < errors->count; i++) {
		if (errors->items[i].routine || errors->items[i].sender)
			continue;
		format_head(&errors->items[i], fields);
		for (int field = 0; field < FIELDS; field++)
			widths[field] = MAX(widths[field], text_width(fields[field]));
	}

	print_time(line, error->time);
	format_head(error, fields);
	for (int field = 0; field < FIELDS; field++)
		line_add(line, fields[field], widths[field] + GAP);
	line_add(line, status_name(error) ?: "", 0);
	line_end(line);
}

/* The target's message has the cause, and only the sender's has its limits on retries. */
static void print_message(struct line *line, const struct error *error)
{
	const struct error *cause = error->target ?: error;
	enum ibv_wc_status status = reason_send_status(error->reason);
	bool retries = status == IBV_WC_RETRY_EXC_ERR || status == IBV_WC_RNR_RETRY_EXC_ERR;
	const char *limits = error->target && retries ? strrchr(error->text, ';') : NULL;
	char times[FIELD_SIZE];

	if (error->has_wr_id)
		line_add_words(line, "wr_id 0x%" PRIx64 ":", error->wr_id);
	line_add_words(line, "%s%s", cause->text, limits ?: "");
	if (error->times > 1) {
		snprintf(times, sizeof(times), "(%" PRIu64 " times)", error->times);
		line_add(line, times, 0);
	}
	line_end(line);
}

static void print_target(struct line *line, const struct error *target)
{
	char fields[FIELDS][FIELD_SIZE];

	format_head(target, fields);
	line_add(line, "target:", 0);
	line_add(line, fields[OWNER], 0);
	line_add(line, fields[QP], 0);
	if (target->status >= 0)
		line_add(line, status_name(target), 0);
	if (target->has_wr_id)
		line_add_words(line, "wr_id 0x%" PRIx64, target->wr_id);
	line_end(line);
}

void error_print(const struct error *error, const struct errors *errors)
{
	struct line line = { .columns = terminal_columns() };

	print_head(&line, error, errors);
	print_message(&line, error);
	if (error->target)
		print_target(&line, error->target);
}
