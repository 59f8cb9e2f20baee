// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device with connected QPs and no traffic uses no CPU. */
#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(idle, .size = 12 * MIB)

#define TRACING "/sys/kernel/tracing"

TEST_F(idle, device_runs_nothing)
{
	ends_connect(&self->a, &self->b);
	post_recv(&self->b, 0, 0, 8);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, self->a.size);
	next_success(self->a.send_cq);
	usleep(200000);

	/* Any timer or work item of the driver would show by its function's name. */
	ASSERT_EQ(0, shell("cd " TRACING "; echo >trace; echo workqueue_execute_start "
			   "hrtimer_expire_entry timer_expire_entry >set_event; sleep 1;"
			   "echo >set_event"));
	EXPECT_EQ(0, shell("grep -q hrtimer_expire_entry " TRACING "/trace"));
	EXPECT_NE(0, shell("grep -E 'function[= ]mu_' " TRACING "/trace"));
}

TEST_HARNESS_MAIN
