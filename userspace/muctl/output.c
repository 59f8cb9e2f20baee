// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>
#include <stdio.h>

#include "output.h"

bool output_json;

static bool in_list;
static unsigned int records, values;

/* Returns the length of the printable UTF-8 character at @text, or 0 for none. */
static int printable_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0x20, 0xa0, 0x800, 0x10000 };
	int length = *text < 0x80 ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t code = length == 1 ? *text : *text & (0xff >> length);

	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code == 0x7f || (code >= 0xd800 && code <= 0xdfff) ||
	    code > 0x10ffff)
		return 0;
	return length;
}

/* Users choose the names, which may hold anything. */
static void print_text(const char *string)
{
	const unsigned char *text = (const unsigned char *)string;

	if (output_json)
		putchar('"');
	while (*text) {
		int length = printable_length(text);

		if (!length)
			printf(output_json ? "\\u%04x" : "\\x%02x", *text);
		else if (*text == '\\' || (*text == '"' && output_json))
			printf("\\%c", *text);
		else
			fwrite(text, 1, length, stdout);
		text += length ?: 1;
	}
	if (output_json)
		putchar('"');
}

/* Prints nothing yet, so that a failed request leaves no half of a list. */
void list_begin(void)
{
	in_list = true;
}

void list_end(void)
{
	if (output_json)
		puts(records ? "]" : "[]");
}

void record_begin(void)
{
	values = 0;
	if (output_json)
		fputs(!in_list ? "{" : records++ ? ", {" : "[{", stdout);
}

void record_end(void)
{
	if (output_json)
		putchar('}');
	if (!output_json || !in_list)
		putchar('\n');
}

static void put_key(const char *key)
{
	if (values++)
		fputs(output_json ? ", " : in_list ? " " : "\n", stdout);
	print_text(key);
	fputs(output_json ? ": " : " ", stdout);
}

void put_string(const char *key, const char *value)
{
	put_key(key);
	print_text(value);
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
