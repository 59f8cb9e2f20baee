// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands that get and set a device's settings, and get its statistics. */
#include "engine/thread.h"
#include "netlink/netlink.h"
#include "verbs/verbs.h"
#include "wire/ext/ext.h"

static bool mu_fill_device(struct sk_buff *skb, struct mu_dev *dev, const struct net *net)
{
	u32 qps = MU_MAX_QP - atomic_read(&dev->objects_left[MU_OBJECT_QP]);

	return (net_eq(dev_net(dev->ndev), net) &&
		nla_put_string(skb, MU_ATTR_NETDEV, dev->ndev->name)) ||
	       nla_put_u8(skb, MU_ATTR_PORT_UP, READ_ONCE(dev->port_up)) ||
	       nla_put_u32(skb, MU_ATTR_MTU, ib_mtu_enum_to_int(READ_ONCE(dev->active_mtu))) ||
	       nla_put_u32(skb, MU_ATTR_QPS, qps) ||
	       nla_put_u8(skb, MU_ATTR_LOCAL, READ_ONCE(dev->use_local)) ||
	       nla_put_u8(skb, MU_ATTR_MAILBOX, READ_ONCE(dev->use_mailbox)) ||
	       nla_put_u8(skb, MU_ATTR_PROGRESS, READ_ONCE(dev->progress)) ||
	       nla_put_u32(skb, MU_ATTR_CPU, mu_thread_cpu(dev)) ||
	       nla_put_u8(skb, MU_ATTR_EXTENDED, READ_ONCE(dev->use_extended)) ||
	       nla_put_u8(skb, MU_ATTR_MIN_TIMEOUT, READ_ONCE(dev->min_timeout)) ||
	       nla_put_u8(skb, MU_ATTR_DMABUF, READ_ONCE(dev->use_dmabuf)) ||
	       mu_fill_rules(skb, dev) || mu_fill_faults(skb, dev);
}

static bool mu_fill_stats(struct sk_buff *skb, struct mu_dev *dev, const struct net *net)
{
	unsigned int stat;

	for (stat = MU_FIRST_STAT; stat < MU_STATS; stat++) {
		struct nlattr *nest = nla_nest_start(skb, MU_ATTR_COUNTER);

		if (!nest || nla_put_string(skb, MU_COUNTER_ATTR_NAME, mu_stats_name(stat)) ||
		    nla_put_u64_64bit(skb, MU_COUNTER_ATTR_VALUE,
				      mu_stats_read(dev->stats, stat), MU_COUNTER_ATTR_PAD))
			return true;
		nla_nest_end(skb, nest);
	}
	return false;
}

int mu_device_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_reply(info, mu_fill_device);
}

int mu_stats_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_reply(info, mu_fill_stats);
}

static int mu_dump_device(struct mu_dump *dump)
{
	return mu_dump_one(dump, mu_fill_device);
}

int mu_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mu_dump_devices(skb, cb, mu_dump_device);
}

/* Applies all of the settings or none, so each step that can fail comes first. */
static int mu_device_set(struct mu_dev *dev, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	u8 progress = attrs[MU_ATTR_PROGRESS] ? nla_get_u8(attrs[MU_ATTR_PROGRESS]) : dev->progress;
	bool use_extended = attrs[MU_ATTR_EXTENDED] && nla_get_u8(attrs[MU_ATTR_EXTENDED]);
	struct mu_rule rules[MU_MAX_RULES] = {};
	int err;

	if (!IS_ENABLED(CONFIG_RDMA_MU_EXTENDED) && (use_extended || attrs[MU_ATTR_RULE]))
		return mu_netlink_no_extended(info->extack);
	if (attrs[MU_ATTR_RULE] && mu_parse_rules(info, rules))
		return -EINVAL;
	if (use_extended && !dev->has_extended) {
		GENL_SET_ERR_MSG(info, "extended_port is 0, or was taken when the link was added");
		return -EOPNOTSUPP;
	}
	if (progress != MU_PROGRESS_MANUAL && IS_ENABLED(CONFIG_PREEMPT_RT)) {
		GENL_SET_ERR_MSG(info, "a real-time kernel has only manual progress");
		return -EOPNOTSUPP;
	}
	if (attrs[MU_ATTR_CPU])
		err = mu_thread_set_cpu(dev, nla_get_u32(attrs[MU_ATTR_CPU]));
	else
		err = progress == MU_PROGRESS_AUTO ? mu_thread_create(dev) : 0;
	if (err == -EINVAL)
		NL_SET_ERR_MSG_ATTR(info->extack, attrs[MU_ATTR_CPU], "that CPU is not online");
	if (err)
		return err;

	WRITE_ONCE(dev->progress, progress);
	if (attrs[MU_ATTR_LOCAL])
		WRITE_ONCE(dev->use_local, nla_get_u8(attrs[MU_ATTR_LOCAL]));
	if (attrs[MU_ATTR_MAILBOX])
		WRITE_ONCE(dev->use_mailbox, nla_get_u8(attrs[MU_ATTR_MAILBOX]));
	if (attrs[MU_ATTR_MIN_TIMEOUT])
		WRITE_ONCE(dev->min_timeout, nla_get_u8(attrs[MU_ATTR_MIN_TIMEOUT]));
	if (attrs[MU_ATTR_DMABUF])
		WRITE_ONCE(dev->use_dmabuf, nla_get_u8(attrs[MU_ATTR_DMABUF]));
	if (attrs[MU_ATTR_RULE])
		mu_rails_set_rules(dev, rules);
	if (attrs[MU_ATTR_EXTENDED]) {
		WRITE_ONCE(dev->use_extended, use_extended);
		mu_port_update(dev);
	}
	return 0;
}

int mu_device_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_change(info, mu_device_set);
}
