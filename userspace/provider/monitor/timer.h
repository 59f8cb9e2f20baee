/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The monitor's thread. */
#ifndef MU_MONITOR_TIMER_H
#define MU_MONITOR_TIMER_H

/* The caller holds the monitor's lock for these two. */
int mu_timer_start(void);
void mu_timer_hurry(void);

void mu_timer_stop_if_unused(void);
void mu_timer_forget(void);

#endif /* MU_MONITOR_TIMER_H */
