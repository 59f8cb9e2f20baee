/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What is wrong with a range of memory and its key, in words. */
#ifndef MU_DIAG_EXPLAIN_KEY_H
#define MU_DIAG_EXPLAIN_KEY_H

#include <linux/seq_buf.h>

#include "diag/info.h"

const char *mu_access_name(u32 access);
void mu_explain_range(struct seq_buf *s, const struct mu_err_info *info, u64 length, u64 addr);
bool mu_explain_key(struct seq_buf *s, enum mu_reason reason, const struct mu_err_info *info);

#endif /* MU_DIAG_EXPLAIN_KEY_H */
