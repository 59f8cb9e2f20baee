// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Chooses the unit in which a quantity is easiest to read. */
#include <stdio.h>

#include "base/format.h"

/* Each of the NULL-terminated @units is @factor times the one before. */
static const char *scale(double value, double factor, const char *const *units, char *text)
{
	int decimals;

	for (; value >= factor - 0.5 && units[1]; units++)
		value /= factor;
	decimals = value >= 99.95 || value == (int)value ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(text, FORMAT_SIZE, "%.*f%s", decimals, value, *units);
	return text;
}

const char *format_bytes(double bytes, char text[FORMAT_SIZE])
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };

	return scale(bytes, 1024, units, text);
}

const char *format_time(double ns, char text[FORMAT_SIZE])
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };

	return scale(ns, 1000, units, text);
}

const char *format_count(double count, char text[FORMAT_SIZE])
{
	static const char *const units[] = { "", "k", "M", "G", NULL };

	return scale(count, 1000, units, text);
}

const char *format_size_word(uint32_t bytes, char text[FORMAT_SIZE])
{
	static const char *const units[] = { "", "KiB", "MiB", "GiB" };
	int unit = 0;

	for (; bytes && !(bytes % 1024); unit++)
		bytes /= 1024;
	snprintf(text, FORMAT_SIZE, "%u%s", bytes, units[unit]);
	return text;
}

const char *format_duration_word(uint64_t us, char text[FORMAT_SIZE])
{
	static const char *const units[] = { "us", "ms", "s" };
	static const double scales[] = { 1, 1e3, 1e6 };
	int unit = (us >= 1000) + (us >= 1000000);

	snprintf(text, FORMAT_SIZE, "%.10g%s", (double)us / scales[unit], units[unit]);
	return text;
}
