// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* MU_DOORBELL_EXPLAIN, by which a process reads the message for one of its own errors. */
#include <linux/ctype.h>

#include "core/doorbell.h"
#include "core/guard.h"
#include "diag/report.h"

/* An administrator will read the process's text, so it must not pose as another kind of error. */
static bool mu_is_modify_message(const char *text)
{
	size_t length = 0;

	while (length < MU_ERROR_TEXT_SIZE - 1 && isascii(text[length]) && isprint(text[length]))
		length++;
	return !text[length] && str_has_prefix(text, "modify_qp ");
}

static int mu_doorbell_look_up(struct mu_qp *qp, struct mu_explanation *asked)
{
	struct mu_error error = mu_error_of(qp, asked->subject, MU_REASON_MODIFY_REFUSED,
					    asked->index);
	struct mu_errlog *errlog = qp->dev->errlog;

	if (error.queue == MU_QUEUE_MODIFY &&
	    !mu_errlog_close(errlog, &error, IB_WC_SUCCESS, asked->text))
		mu_stat_add(qp->dev, error.reason, 1);
	return mu_errlog_read(errlog, &error, asked->text) ? 0 : -ENODATA;
}

long mu_doorbell_explain(struct file *file, struct mu_explanation __user *arg)
{
	struct mu_explanation asked;
	struct mu_qp *qp;
	int err;

	if (copy_from_user(&asked, arg, sizeof(asked)))
		return -EFAULT;
	if (asked.reserved || asked.subject > MU_QUEUE_MODIFY)
		return -EOPNOTSUPP;
	if (asked.subject == MU_QUEUE_MODIFY && (asked.index || !mu_is_modify_message(asked.text)))
		return -EINVAL;

	mu_guard_enter();
	qp = mu_doorbell_find(file, asked.qpn);
	err = IS_ERR(qp) ? PTR_ERR(qp) : mu_doorbell_look_up(qp, &asked);
	mu_guard_exit();
	if (err)
		return err;
	return copy_to_user(arg, &asked, sizeof(asked)) ? -EFAULT : 0;
}
