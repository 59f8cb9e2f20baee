// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints the doctor's findings as text or as JSON. */
#include <ctype.h>
#include <string.h>

#include "base/output.h"
#include "doctor/report.h"

static unsigned int failures;

void report_begin(void)
{
	list_begin();
}

bool report_is_clean(void)
{
	return !failures;
}

bool report_end(void)
{
	list_end();
	if (failures)
		output_note("%u fault%s", failures, failures > 1 ? "s" : "");
	else
		output_note("no faults");
	return !failures;
}

static void put_formatted(const char *key, const char *format, va_list args)
{
	char text[TEXT_LINE_SIZE];

	vsnprintf(text, sizeof(text), format, args);
	put_string(key, text);
}

void report(enum result result, const char *check, const char *format, ...)
{
	static const char *const names[] = { "ok", "warning", "fault" };
	va_list args;

	failures += result == RESULT_FAILURE;
	va_start(args, format);
	if (output_json) {
		record_begin();
		put_string("check", check);
		put_string("result", names[result]);
		put_formatted("text", format, args);
		if (result == RESULT_OK) {
			put_string("cure", NULL);
			record_end();
		}
	} else {
		printf("%-7s %-8s ", result == RESULT_FAILURE ? "FAULT" : names[result], check);
		text_vline(stdout, format, args);
	}
	va_end(args);
}

void report_cure(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (output_json) {
		put_formatted("cure", format, args);
		record_end();
	} else {
		printf("%-7s %-8s ", "", "cure:");
		text_vline(stdout, format, args);
	}
	va_end(args);
}

const char *report_quote(const char *name, char word[QUOTED_SIZE])
{
	static const char quote[] = "'\"'\"'";
	bool plain = *name;
	char *end = word;

	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("_-./", *at);
	if (plain)
		return name;

	*end++ = '\'';
	for (; *name && end + sizeof(quote) + 1 < word + QUOTED_SIZE; name++) {
		if (*name == '\'')
			end = stpcpy(end, quote);
		else
			*end++ = *name;
	}
	stpcpy(end, "'");
	return word;
}
