/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Formats the message for an error, with the numbers that explain it. */
#ifndef MU_DIAG_EXPLAIN_H
#define MU_DIAG_EXPLAIN_H

#include <linux/seq_buf.h>

#include "diag/report.h"

const char *mu_state_name(enum ib_qp_state state);
const char *mu_type_name(const struct mu_qp *qp);
void mu_explain(struct seq_buf *s, enum mu_reason reason, const struct mu_err_info *info);
void mu_explain_fatal(struct seq_buf *s, const struct mu_qp *qp, enum mu_reason reason);

const char *mu_access_name(u32 access);
void mu_explain_range(struct seq_buf *s, const struct mu_err_info *info, u64 length, u64 addr);
bool mu_explain_key(struct seq_buf *s, enum mu_reason reason, const struct mu_err_info *info);

#endif /* MU_DIAG_EXPLAIN_H */
