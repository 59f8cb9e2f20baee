/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finds a RoCE adapter, which keeps UDP port 4791 of its netdevs from the IP stack. */
#ifndef MUCTL_ADAPTER_H
#define MUCTL_ADAPTER_H

#include <stdbool.h>

/* This takes the adapter's handle twice. */
#define ADAPTER_CURE "sudo devlink dev param set %s name enable_roce value false cmode driverinit && sudo devlink dev reload %s"

struct adapter {
	char name[64];
	char handle[64];	/* devlink's; it is safe to give to a shell */
};

/* Looks at @netdev, and at the netdevs below it. */
bool adapter_under(const char *netdev, struct adapter *adapter);

#endif /* MUCTL_ADAPTER_H */
