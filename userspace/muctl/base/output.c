// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints records as JSON or text, and prints error messages. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/output.h"

/* As text, the values line up after the longest key, which is min_timeout. */
#define KEY_WIDTH	11

bool output_json;

/* The number of members in each open list or record. Nesting is at most record, list, record. */
static unsigned int members[4];
static unsigned int depth;

/* Prints nothing yet, so that a failed request does not leave half a list. */
void list_begin(void)
{
	members[++depth] = 0;
}

void list_end(void)
{
	if (output_json)
		fputs(members[depth] ? "]" : "[]", stdout);
	if (!--depth && output_json)
		putchar('\n');
}

void record_begin(void)
{
	if (output_json)
		fputs(!depth ? "{" : members[depth]++ ? ", {" : "[{", stdout);
	else if (depth && members[depth]++)
		putchar('\n');
	members[++depth] = 0;
}

void record_end(void)
{
	if (output_json)
		putchar('}');
	if (!--depth || !output_json)
		putchar('\n');
}

static void print_string(const char *string)
{
	if (!string)
		fputs("null", stdout);
	else if (output_json)
		text_print_json(stdout, string);
	else
		text_print(stdout, string);
}

static void put_key(const char *key)
{
	if (members[depth]++)
		fputs(output_json ? ", " : "\n", stdout);
	if (output_json) {
		text_print_json(stdout, key);
		fputs(": ", stdout);
	} else {
		printf("%-*s ", KEY_WIDTH, key);
	}
}

void put_string(const char *key, const char *value)
{
	put_key(key);
	print_string(value);
}

void put_number(const char *key, uint64_t value)
{
	put_key(key);
	printf("%" PRIu64, value);
}

void put_switch(const char *key, bool value)
{
	put_key(key);
	if (output_json)
		fputs(value ? "true" : "false", stdout);
	else
		fputs(value ? "on" : "off", stdout);
}

void put_optional(const char *key, int64_t value)
{
	if (value < 0)
		put_string(key, NULL);
	else
		put_number(key, value);
}

void put_real(const char *key, double value, int decimals)
{
	put_key(key);
	printf("%.*f", decimals, value);
}

void put_list(const char *key)
{
	put_key(key);
	list_begin();
}

void output_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!output_json)
		text_vline(stdout, format, args);
	va_end(args);
}

void output_flush(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "standard output: %s", strerror(errno));
}

static void vcomplain(const char *format, va_list args)
{
	fflush(stdout);
	fputs("muctl: ", stderr);
	text_vline(stderr, format, args);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
}

static void (*die_cleanup)(void);

void at_die(void (*cleanup)(void))
{
	die_cleanup = cleanup;
}

void die(int status, const char *format, ...)
{
	void (*cleanup)(void) = die_cleanup;
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
	die_cleanup = NULL;
	if (cleanup)
		cleanup();
	exit(status);
}
