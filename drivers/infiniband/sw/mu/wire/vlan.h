/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Carries an SL to the priority of a VLAN tag. */
#ifndef MU_WIRE_VLAN_H
#define MU_WIRE_VLAN_H

#include <linux/bitfield.h>

#include "core/device.h"

/* The fields of skb->priority in a packet whose SL is not 0. */
#define MU_PRIORITY_MARK	0x4d550000
#define MU_PRIORITY_SL		GENMASK(6, 4)
#define MU_PRIORITY_OWN		GENMASK(3, 0)

static inline u32 mu_vlan_priority(u8 sl, u32 priority)
{
	return likely(!sl) ? priority :
			     MU_PRIORITY_MARK | FIELD_PREP(MU_PRIORITY_SL, sl & 7) | priority;
}

void mu_vlan_update(struct mu_dev *dev, bool present);

#endif /* MU_WIRE_VLAN_H */
