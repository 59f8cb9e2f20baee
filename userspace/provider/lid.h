/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * LIDs, for MU_LINK=infiniband. A LID stands for the low 15 bits of an IPv4 address, so hosts need
 * no subnet manager if their addresses agree in the other 17.
 */
#ifndef MU_LID_H
#define MU_LID_H

#include <endian.h>
#include <stdbool.h>
#include <infiniband/verbs.h>

#define MU_LID_MASK 0x7fff

static inline bool mu_gid_is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}

/* No port has the LID 0. */
static inline uint16_t mu_lid_of(uint32_t address)
{
	return (address & MU_LID_MASK) ?: MU_LID_MASK + 1;
}

void mu_lid_describe_port(struct ibv_context *context, struct ibv_port_attr *attr);
const char *mu_lid_route(struct ibv_context *context, struct ibv_ah_attr *attr);

#endif /* MU_LID_H */
