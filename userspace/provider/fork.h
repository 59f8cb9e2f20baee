/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Protection against fork(). A child has none of its parent's queues mapped, yet it shares
 * the files through which the parent's objects can be changed. So each object records the
 * number of the process that created it. In any other process, destroying the object does
 * nothing and using it fails with EPERM.
 */
#ifndef MU_FORK_H
#define MU_FORK_H

#include <stdbool.h>
#include <stdint.h>

/* This process's number. It lies in a page that reads as zero in a child, however created. */
extern uint32_t *mu_process __attribute__((visibility("hidden")));

int mu_process_init(void);
/* Returns this process's number, which is never 0 and differs from that of every ancestor. */
uint32_t mu_this_process(void);

static inline bool mu_inherited(uint32_t creator)
{
	return __builtin_expect(creator != __atomic_load_n(mu_process, __ATOMIC_RELAXED), 0);
}

#endif /* MU_FORK_H */
