// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Validates ib_modify_qp(), and logs which attribute caused each refusal. */
#include "diag/explain.h"
#include "verbs/verbs.h"

#define MU_MAX_TIMER	31
#define MU_MAX_RETRY	7

/* The names of the IB_QP_* mask bits, in bit order. */
static const char *const mu_attribute_names[] = {
	"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT", "QKEY",
	"AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC",
	"ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN", "MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP",
	"DEST_QPN",
};

static_assert(BIT(ARRAY_SIZE(mu_attribute_names)) - 1 == IB_QP_ATTR_STANDARD_BITS);

static void mu_modify_log(struct mu_qp *qp, const char *text)
{
	struct mu_error error = mu_error_of(qp, MU_QUEUE_MODIFY, MU_REASON_MODIFY_REFUSED, 0);

	mu_stat_add(qp->dev, error.reason, 1);
	mu_errlog_add(qp->dev->errlog, &error, text);
}

/* Logs a refusal, with the message "modify_qp " followed by @fmt. Return: @err. */
int mu_modify_refuse(struct mu_qp *qp, int err, const char *fmt, ...)
{
	char text[MU_ERROR_TEXT_SIZE] = "modify_qp ";
	size_t used = strlen(text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(text + used, sizeof(text) - used, fmt, args);
	va_end(args);
	mu_modify_log(qp, text);
	return err;
}

int mu_modify_check_values(struct mu_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	const struct {
		const char *name;
		u32 bit, value, min, max;
	} ranges[] = {
		{ "port_num", IB_QP_PORT, attr->port_num, MU_PORT, MU_PORT },
		{ "pkey_index", IB_QP_PKEY_INDEX, attr->pkey_index, 0, 0 },
		{ "path_mtu", IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ "dest_qp_num", IB_QP_DEST_QPN, attr->dest_qp_num, 0, MU_QPN_MASK },
		{ "timeout", IB_QP_TIMEOUT, attr->timeout, 0, MU_MAX_TIMER },
		{ "min_rnr_timer", IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MU_MAX_TIMER },
		{ "retry_cnt", IB_QP_RETRY_CNT, attr->retry_cnt, 0, MU_MAX_RETRY },
		{ "rnr_retry", IB_QP_RNR_RETRY, attr->rnr_retry, 0, MU_MAX_RETRY },
		{ "max_rd_atomic", IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic,
		  0, MU_MAX_RD_ATOMIC },
		{ "max_dest_rd_atomic", IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic,
		  0, MU_MAX_RD_ATOMIC },
		{ "path_mig_state", IB_QP_PATH_MIG_STATE, attr->path_mig_state,
		  IB_MIG_MIGRATED, IB_MIG_MIGRATED },
	}, *range;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return mu_modify_refuse(qp, -EOPNOTSUPP, "has the unsupported bits %#x in its mask",
					mask & ~IB_QP_ATTR_STANDARD_BITS);

	for (range = ranges; range < ranges + ARRAY_SIZE(ranges); range++)
		if (mask & range->bit && (range->value < range->min || range->value > range->max))
			return mu_modify_refuse(qp, -EINVAL,
						"has %s %u, which must be from %u to %u",
						range->name, range->value, range->min, range->max);
	return 0;
}

/* Return: the attributes that a transition requires. The core keeps its own table private. */
static int mu_modify_required(const struct mu_qp *qp, enum ib_qp_state from, enum ib_qp_state to)
{
	bool datagram = mu_qp_is_datagram(qp), reliable = mu_qp_is_reliable(qp);
	bool responds = reliable && qp->ibqp.qp_type != IB_QPT_XRC_INI;

	if (from == IB_QPS_RESET && to == IB_QPS_INIT)
		return IB_QP_PKEY_INDEX | (qp->ibqp.qp_type == IB_QPT_GSI ? 0 : IB_QP_PORT) |
		       (datagram ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (from == IB_QPS_INIT && to == IB_QPS_RTR && !datagram)
		return IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
		       (responds ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER : 0);
	if (from == IB_QPS_RTR && to == IB_QPS_RTS && qp->xrcd)
		return IB_QP_SQ_PSN | IB_QP_TIMEOUT;
	if (from == IB_QPS_RTR && to == IB_QPS_RTS)
		return IB_QP_SQ_PSN | (reliable ? IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
						  IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC : 0);
	return 0;
}

static void mu_modify_list(struct seq_buf *s, const char *lead, unsigned long mask)
{
	unsigned int bit;

	for_each_set_bit(bit, &mask, ARRAY_SIZE(mu_attribute_names)) {
		seq_buf_printf(s, "%s IBV_QP_%s", lead, mu_attribute_names[bit]);
		lead = ",";
	}
}

static noinline int mu_modify_refuse_mask(struct mu_qp *qp, enum ib_qp_state to, int mask)
{
	int required = mu_modify_required(qp, qp->state, to), extra = 0, bit;
	enum ib_qp_type type = qp->ibqp.qp_type;
	char text[MU_ERROR_TEXT_SIZE];
	struct seq_buf s;

	seq_buf_init(&s, text, sizeof(text));
	seq_buf_printf(&s, "modify_qp from %s to %s", mu_state_name(qp->state), mu_state_name(to));
	if (!(mask & IB_QP_STATE))
		seq_buf_printf(&s, ", having no IBV_QP_STATE,");
	if (ib_modify_qp_is_ok(qp->state, to, type, required)) {
		for (bit = 1; bit & IB_QP_ATTR_STANDARD_BITS; bit <<= 1)
			if (!ib_modify_qp_is_ok(qp->state, to, type, required | (mask & bit)))
				extra |= bit;
		seq_buf_printf(&s, " on %s", mu_type_name(qp));
		mu_modify_list(&s, " lacks", required & ~mask);
		mu_modify_list(&s, required & ~mask ? " and must not have" : " must not have",
			       extra);
	} else {
		seq_buf_printf(&s, " is not a step that a QP can take");
	}
	mu_modify_log(qp, text);
	return -EINVAL;
}

/* Checks that the QP may move to the state @to with the attributes in @mask. */
int mu_modify_check_step(struct mu_qp *qp, enum ib_qp_state to, const struct ib_qp_attr *attr,
			 int mask)
{
	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != qp->state)
		return mu_modify_refuse(qp, -EINVAL, "has cur_qp_state %s, but the QP is in %s",
					mu_state_name(attr->cur_qp_state),
					mu_state_name(qp->state));
	if (!ib_modify_qp_is_ok(qp->state, to, qp->ibqp.qp_type, mask))
		return mu_modify_refuse_mask(qp, to, mask);
	if (qp->state == IB_QPS_SQD && qp->tx.draining && to != IB_QPS_RESET && to != IB_QPS_ERR)
		return mu_modify_refuse(qp, -EBUSY, "must wait for the send queue to drain in SQD");
	return 0;
}
