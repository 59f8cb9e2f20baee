// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Decodes UTF-8, and escapes invalid bytes, control characters and invisible characters. */
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "base/util.h"

/* Returns the length of the UTF-8 character at @text, or 0 if the bytes are invalid. */
static int decode(const unsigned char *text, uint32_t *code)
{
	static const uint32_t min[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = *text < 0x80 ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;

	*code = length == 1 ? *text : *text & (0xff >> length);
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < min[length] || (*code >= 0xd800 && *code <= 0xdfff) || *code > 0x10ffff)
		return 0;
	return length;
}

static bool is_plain(uint32_t code)
{
	static const uint32_t hidden[][2] = {
		{ 0x00, 0x1f },		/* C0 */
		{ 0x7f, 0x9f },		/* DEL and C1 */
		{ 0xad, 0xad },		/* the soft hyphen */
		{ 0x34f, 0x34f },	/* the grapheme joiner */
		{ 0x61c, 0x61c },	/* the Arabic letter mark */
		{ 0x115f, 0x1160 },	/* Hangul fillers */
		{ 0x17b4, 0x17b5 },	/* Khmer's inherent vowels */
		{ 0x180b, 0x180f },	/* Mongolian selectors */
		{ 0x200b, 0x200f },	/* no width, and marks of direction */
		{ 0x2028, 0x202e },	/* line breaks, embeddings and overrides */
		{ 0x2060, 0x206f },	/* no width, and isolates */
		{ 0x3164, 0x3164 },	/* a Hangul filler */
		{ 0xfe00, 0xfe0f },	/* variation selectors */
		{ 0xfeff, 0xfeff },	/* the byte order mark */
		{ 0xffa0, 0xffa0 },	/* a Hangul filler */
		{ 0xfff0, 0xfffb },	/* annotations */
		{ 0xe0000, 0xe0fff },	/* tags, and more selectors */
	};

	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
		if (code >= hidden[i][0] && code <= hidden[i][1])
			return false;
	return true;
}

/* Only measures if @file is NULL. */
static int escape(FILE *file, const char *string)
{
	const unsigned char *text = (const unsigned char *)string;
	int width = 0;

	while (*text) {
		uint32_t code;
		int length = decode(text, &code);

		if (!length || !is_plain(code)) {
			if (file)
				fprintf(file, "\\x%02x", *text);
			width += 4;
			text++;
			continue;
		}
		if (file)
			fprintf(file, "%s%.*s", code == '\\' ? "\\" : "", length, text);
		width += code == '\\' ? 2 : 1;
		text += length;
	}
	return width;
}

int text_print(FILE *file, const char *string)
{
	return escape(file, string);
}

int text_width(const char *string)
{
	return escape(NULL, string);
}

/* An invalid byte is printed as the code point of the same number. */
void text_print_json(FILE *file, const char *string)
{
	const unsigned char *text = (const unsigned char *)string;

	fputc('"', file);
	while (*text) {
		uint32_t code;
		int length = decode(text, &code);

		if (!length)
			fprintf(file, "\\u%04x", *text);
		else if (code == '\\' || code == '"')
			fprintf(file, "\\%c", *text);
		else if (is_plain(code))
			fwrite(text, 1, length, file);
		else if (code <= 0xffff)
			fprintf(file, "\\u%04x", code);
		else
			fprintf(file, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
				0xdc00 + code % 0x400);
		text += length ?: 1;
	}
	fputc('"', file);
}

void text_vline(FILE *file, const char *format, va_list args)
{
	char line[TEXT_LINE_SIZE];

	vsnprintf(line, sizeof(line), format, args);
	text_print(file, line);
	fputc('\n', file);
}
