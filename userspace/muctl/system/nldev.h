/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The RDMA core's netlink interface (nldev), which rdma(8) also uses. */
#ifndef MUCTL_NLDEV_H
#define MUCTL_NLDEV_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "system/request.h"

struct node {
	char path[DEVICE_NAME_SIZE + sizeof("/dev/infiniband/")];
	dev_t number;
};

/* Both return 0 or an errno. */
int nldev_add(const char *name, const char *netdev);
int nldev_delete(uint32_t index);

/* Returns the device's index, which survives a rename, or -1 if there is no such device. */
int64_t nldev_index(const char *name);
bool nldev_name(uint32_t index, char name[DEVICE_NAME_SIZE]);

/*
 * Finds the "uverbs" node of device @index, or the "rdma_cm" node if @index is negative.
 * The query may load the module that provides the node.
 */
bool nldev_node(const char *kind, int64_t index, struct node *node);
/* Whether every namespace sees all devices. */
bool nldev_is_shared(void);

#endif /* MUCTL_NLDEV_H */
