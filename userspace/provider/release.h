/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MU_RELEASE_H
#define MU_RELEASE_H

#include <stdbool.h>

bool mu_release_fits(void);

#endif /* MU_RELEASE_H */
