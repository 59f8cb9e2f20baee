// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Numbers each process, using a MADV_WIPEONFORK page to notice a fork without a system call. */
#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

#include "fork.h"

uint32_t *mu_process;

/* Returns 0 or an errno. */
int mu_process_init(void)
{
	uint32_t *page, *none = NULL;
	int err;

	if (__atomic_load_n(&mu_process, __ATOMIC_ACQUIRE))
		return 0;

	page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (page == MAP_FAILED)
		return errno;

	err = madvise(page, sizeof(*page), MADV_WIPEONFORK) ? errno : 0;
	if (err || !__atomic_compare_exchange_n(&mu_process, &none, page, false, __ATOMIC_ACQ_REL,
						__ATOMIC_ACQUIRE))
		munmap(page, sizeof(*page));
	return err;
}

uint32_t mu_this_process(void)
{
	/* A child inherits this counter, and so gets a higher number than its parent. */
	static uint32_t numbers;
	uint32_t number = __atomic_load_n(mu_process, __ATOMIC_RELAXED), next;

	if (number)
		return number;

	next = __atomic_add_fetch(&numbers, 1, __ATOMIC_RELAXED);
	return __atomic_compare_exchange_n(mu_process, &number, next, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED) ? next : number;
}
