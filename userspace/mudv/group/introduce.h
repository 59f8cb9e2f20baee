/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Once all have come, the chair tells each leader of its neighbours, and they connect. */
#ifndef MUDV_INTRODUCE_H
#define MUDV_INTRODUCE_H

#include "roll.h"

/* Leaves *@links to be closed even if it fails. Returns 0 or an errno. */
int mu_introduce(const struct mu_roll *roll, struct mu_segment *segment, struct mu_links **links);

#endif /* MUDV_INTRODUCE_H */
