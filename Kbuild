# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Builds the driver outside the kernel tree.
export CONFIG_RDMA_MU := m

subdir-ccflags-y := -I$(src)/include/uapi

obj-m := drivers/infiniband/sw/mu/
