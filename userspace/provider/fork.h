/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A child of fork() has none of its parent's queues mapped, yet shares the files by
 * which its objects are changed. So each object knows the process that made it. In any
 * other, destroying it does nothing and using it fails with EPERM.
 */
#ifndef MU_FORK_H
#define MU_FORK_H

#include <stdbool.h>
#include <stdint.h>

/* Points into a page that reads as zero in a child, however that was made. */
extern uint32_t *mu_process __attribute__((visibility("hidden")));

int mu_process_init(void);
/* Never 0, nor the same as in any ancestor. */
uint32_t mu_this_process(void);

static inline bool mu_inherited(uint32_t creator)
{
	return __builtin_expect(creator != __atomic_load_n(mu_process, __ATOMIC_RELAXED), 0);
}

#endif /* MU_FORK_H */
