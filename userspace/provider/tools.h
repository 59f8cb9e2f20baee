/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What valgrind and the sanitizers need to be told, since they cannot see the device's work. */
#ifndef MU_TOOLS_H
#define MU_TOOLS_H

#include <stdbool.h>
#include <stddef.h>

/* valgrind is not available for every architecture. */
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, size) 0
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#endif

/* Each of these exists only if the program was built with that sanitizer. */
void __msan_unpoison(const volatile void *address, size_t size) __attribute__((weak));
void __tsan_acquire(void *address) __attribute__((weak));

/* ThreadSanitizer needs only to see the monitor's lock, which orders a post before its poll. */
static inline bool mu_tool_watches(void)
{
	return RUNNING_ON_VALGRIND || __msan_unpoison || __tsan_acquire;
}

static inline void mu_tool_mark_written(const void *address, size_t size)
{
	(void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(address, size);
	if (__msan_unpoison)
		__msan_unpoison(address, size);
}

#endif /* MU_TOOLS_H */
