/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The invariant CRC, which ends each packet. */
#ifndef MU_WIRE_ROCE_ICRC_H
#define MU_WIRE_ROCE_ICRC_H

#include <linux/types.h>

void mu_icrc_init(void);
void mu_icrc_exit(void);

u32 mu_icrc_begin(const void *ip, size_t ip_size);
u32 mu_icrc_add(u32 crc, const void *data, size_t len);

static inline __le32 mu_icrc_end(u32 crc)
{
	return cpu_to_le32(~crc);
}

#endif /* MU_WIRE_ROCE_ICRC_H */
