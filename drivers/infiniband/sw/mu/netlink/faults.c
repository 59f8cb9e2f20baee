// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands that inject faults, and the attributes that report them. */
#include "core/guard.h"
#include "diag/fault_inject.h"
#include "engine/progress.h"
#include "netlink/netlink.h"
#include "verbs/verbs.h"

static bool mu_fill_nonzero(struct sk_buff *skb, int type, u32 value)
{
	return value && nla_put_u32(skb, type, value);
}

bool mu_fill_faults(struct sk_buff *skb, struct mu_dev *dev)
{
	const struct mu_fault_attr *attr = &dev->faults;
	struct nlattr *nest;

	if (mu_fill_nonzero(skb, MU_ATTR_FLAP, mu_port_flap_left(dev)))
		return true;
	if (!READ_ONCE(attr->epoch))
		return false;

	nest = nla_nest_start(skb, MU_ATTR_FAULTS);
	if (!nest || mu_fill_nonzero(skb, MU_FAULT_ATTR_SEED, READ_ONCE(attr->seed)) ||
	    mu_fill_nonzero(skb, MU_FAULT_ATTR_DROP, READ_ONCE(attr->probability[MU_FI_DROP])) ||
	    mu_fill_nonzero(skb, MU_FAULT_ATTR_RNR, READ_ONCE(attr->probability[MU_FI_RNR])) ||
	    mu_fill_nonzero(skb, MU_FAULT_ATTR_ERROR, READ_ONCE(attr->probability[MU_FI_ERROR])) ||
	    mu_fill_nonzero(skb, MU_FAULT_ATTR_DELAY, READ_ONCE(attr->delay_us)) ||
	    mu_fill_nonzero(skb, MU_FAULT_ATTR_QPN, READ_ONCE(attr->qpn)))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

/* Checks that faults can be injected into QP @qpn. With @fail, also moves the QP to ERR. */
static int mu_fault_qp(struct mu_dev *dev, struct genl_info *info, u32 qpn, bool fail)
{
	struct mu_qp *qp;
	int err = 0;

	if (qpn == MU_GSI_QPN) {
		GENL_SET_ERR_MSG(info, "QP 1 serves every connection, and is spared");
		return -EINVAL;
	}

	mu_guard_enter();
	qp = mu_qp_find(dev, qpn);
	if (!qp) {
		GENL_SET_ERR_MSG(info, "there is no QP of that number");
		err = -ENOENT;
	} else if (fail && !mu_progress_fail(qp)) {
		GENL_SET_ERR_MSG(info, "that QP is in RESET, or has failed already");
		err = -EINVAL;
	}
	mu_guard_exit();
	return err;
}

static u32 mu_get_fault(struct genl_info *info, int type)
{
	const struct nlattr *nest = info->attrs[MU_ATTR_FAULTS];
	const struct nlattr *attr = nest ? nla_find_nested(nest, type) : NULL;

	return attr ? nla_get_u32(attr) : 0;
}

static int mu_fault_set(struct mu_dev *dev, struct genl_info *info)
{
	struct mu_faults asked = {
		.seed = mu_get_fault(info, MU_FAULT_ATTR_SEED),
		.drop = mu_get_fault(info, MU_FAULT_ATTR_DROP),
		.rnr = mu_get_fault(info, MU_FAULT_ATTR_RNR),
		.error = mu_get_fault(info, MU_FAULT_ATTR_ERROR),
		.delay_us = mu_get_fault(info, MU_FAULT_ATTR_DELAY),
		.qpn = mu_get_fault(info, MU_FAULT_ATTR_QPN),
	};
	struct mu_fault_attr attr;
	int err = mu_fi_parse(&attr, &asked);

	if (err) {
		GENL_SET_ERR_MSG(info, "a chance is at most 100%, and a delay at most 10 s");
		return err;
	}

	err = attr.qpn ? mu_fault_qp(dev, info, attr.qpn, false) : 0;
	if (!err)
		mu_fi_set(dev, &attr);
	return err;
}

int mu_fault_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_change(info, mu_fault_set);
}

static int mu_qp_fail(struct mu_dev *dev, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, MU_ATTR_QPN))
		return -EINVAL;
	return mu_fault_qp(dev, info, nla_get_u32(info->attrs[MU_ATTR_QPN]), true);
}

int mu_qp_fail_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_change(info, mu_qp_fail);
}

static int mu_flap_set(struct mu_dev *dev, struct genl_info *info)
{
	u32 ms;

	if (GENL_REQ_ATTR_CHECK(info, MU_ATTR_FLAP))
		return -EINVAL;

	ms = nla_get_u32(info->attrs[MU_ATTR_FLAP]);
	if (ms > MU_MAX_FLAP_MS) {
		GENL_SET_ERR_MSG(info, "a flap lasts an hour at most");
		return -ERANGE;
	}
	mu_port_flap(dev, ms);
	return 0;
}

int mu_port_flap_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_change(info, mu_flap_set);
}
