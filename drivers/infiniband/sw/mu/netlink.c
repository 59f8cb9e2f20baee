// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/genetlink.h>
#include <rdma/mu-netlink.h>

#include "device.h"
#include "engine/thread.h"
#include "netlink.h"

/* Room for the longest reply, which is the counters'. */
#define MU_REPLY_SIZE	(MU_COUNTERS * 64 + 256)

static struct genl_family mu_family;

typedef int (*mu_fill_fn)(struct sk_buff *skb, struct mu_dev *dev, const struct net *net);

/* Return: the device that the request names, to be put; or an error. */
static struct mu_dev *mu_netlink_device(struct genl_info *info)
{
	const struct nlattr *name = info->attrs[MU_ATTR_NAME];
	unsigned long cursor = 0;
	struct mu_dev *dev;

	if (!name) {
		GENL_SET_ERR_MSG(info, "no device is named");
		return ERR_PTR(-EINVAL);
	}

	while ((dev = mu_device_next(genl_info_net(info), &cursor))) {
		if (!nla_strcmp(name, dev->ibdev.name))
			return dev;
		ib_device_put(&dev->ibdev);
	}
	NL_SET_ERR_MSG_ATTR(info->extack, name, "there is no Soft-MU device of that name");
	return ERR_PTR(-ENODEV);
}

static int mu_fill_device(struct sk_buff *skb, struct mu_dev *dev, const struct net *net)
{
	u32 qps = MU_MAX_QP - atomic_read(&dev->objects_left[MU_OBJECT_QP]);

	return (net_eq(dev_net(dev->ndev), net) &&
		nla_put_string(skb, MU_ATTR_NETDEV, dev->ndev->name)) ||
	       nla_put_u8(skb, MU_ATTR_PORT_UP, READ_ONCE(dev->port_up)) ||
	       nla_put_u32(skb, MU_ATTR_MTU, ib_mtu_enum_to_int(READ_ONCE(dev->active_mtu))) ||
	       nla_put_u32(skb, MU_ATTR_QPS, qps) ||
	       nla_put_u8(skb, MU_ATTR_LOCAL, READ_ONCE(dev->use_local)) ||
	       nla_put_u8(skb, MU_ATTR_MAILBOX, READ_ONCE(dev->use_mailbox)) ||
	       nla_put_u8(skb, MU_ATTR_PROGRESS,
			  READ_ONCE(dev->use_thread) ? MU_PROGRESS_AUTO : MU_PROGRESS_MANUAL) ||
	       nla_put_u32(skb, MU_ATTR_CPU, mu_thread_cpu(dev));
}

static int mu_fill_stats(struct sk_buff *skb, struct mu_dev *dev, const struct net *net)
{
	unsigned int counter;

	for (counter = MU_FIRST_COUNTER; counter < MU_COUNTERS; counter++) {
		struct nlattr *nest = nla_nest_start(skb, MU_ATTR_COUNTER);

		if (!nest || nla_put_string(skb, MU_COUNTER_ATTR_NAME, mu_stats_name(counter)) ||
		    nla_put_u64_64bit(skb, MU_COUNTER_ATTR_VALUE,
				      mu_stats_read(dev->stats, counter), MU_COUNTER_ATTR_PAD))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

/* Ends the message that @header began, if it did. Puts @dev. */
static int mu_netlink_fill(struct sk_buff *skb, void *header, struct mu_dev *dev,
			   const struct net *net, mu_fill_fn fill)
{
	bool full = !header || nla_put_string(skb, MU_ATTR_NAME, dev->ibdev.name) ||
		    fill(skb, dev, net);

	ib_device_put(&dev->ibdev);
	if (full) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static int mu_netlink_reply(struct genl_info *info, mu_fill_fn fill)
{
	struct sk_buff *skb = genlmsg_new(MU_REPLY_SIZE, GFP_KERNEL);
	struct mu_dev *dev;
	int err;

	if (!skb)
		return -ENOMEM;

	dev = mu_netlink_device(info);
	err = PTR_ERR_OR_ZERO(dev) ?:
	      mu_netlink_fill(skb, genlmsg_put_reply(skb, info, &mu_family, 0, info->genlhdr->cmd),
			      dev, genl_info_net(info), fill);
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	return genlmsg_reply(skb, info);
}

static int mu_device_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_reply(info, mu_fill_device);
}

static int mu_stats_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_reply(info, mu_fill_stats);
}

static int mu_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct net *net = sock_net(skb->sk);
	unsigned long cursor = cb->args[0];
	struct mu_dev *dev;

	while ((dev = mu_device_next(net, &cursor))) {
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   &mu_family, NLM_F_MULTI, MU_CMD_DEVICE_GET);

		if (mu_netlink_fill(skb, header, dev, net, mu_fill_device))
			break;
		cb->args[0] = cursor;
	}
	return skb->len;
}

/* Makes all of the changes, or none. */
static int mu_device_set(struct mu_dev *dev, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	bool use_thread = attrs[MU_ATTR_PROGRESS] &&
			  nla_get_u8(attrs[MU_ATTR_PROGRESS]) == MU_PROGRESS_AUTO;

	if (use_thread && IS_ENABLED(CONFIG_PREEMPT_RT)) {
		GENL_SET_ERR_MSG(info, "a real-time kernel has only manual progress");
		return -EOPNOTSUPP;
	}
	if (attrs[MU_ATTR_CPU]) {
		int err = mu_thread_set_cpu(dev, nla_get_u32(attrs[MU_ATTR_CPU]));

		if (err) {
			NL_SET_ERR_MSG_ATTR(info->extack, attrs[MU_ATTR_CPU],
					    "that CPU is not online");
			return err;
		}
	}

	if (attrs[MU_ATTR_PROGRESS])
		WRITE_ONCE(dev->use_thread, use_thread);
	if (attrs[MU_ATTR_LOCAL])
		WRITE_ONCE(dev->use_local, nla_get_u8(attrs[MU_ATTR_LOCAL]));
	if (attrs[MU_ATTR_MAILBOX])
		WRITE_ONCE(dev->use_mailbox, nla_get_u8(attrs[MU_ATTR_MAILBOX]));
	return 0;
}

static int mu_device_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct mu_dev *dev = mu_netlink_device(info);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	err = mu_device_set(dev, info);
	ib_device_put(&dev->ibdev);
	return err;
}

#define MU_NAME_POLICY	{ .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 }

static const struct nla_policy mu_get_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
};

static const struct nla_policy mu_set_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_LOCAL] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_MAILBOX] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_PROGRESS] = NLA_POLICY_MAX(NLA_U8, MU_PROGRESS_AUTO),
	[MU_ATTR_CPU] = { .type = NLA_U32 },
};

static const struct genl_ops mu_ops[] = {
	{
		.cmd = MU_CMD_DEVICE_GET,
		.doit = mu_device_get_doit,
		.dumpit = mu_device_get_dumpit,
		.policy = mu_get_policy,
		.maxattr = ARRAY_SIZE(mu_get_policy) - 1,
	}, {
		.cmd = MU_CMD_DEVICE_SET,
		.doit = mu_device_set_doit,
		.policy = mu_set_policy,
		.maxattr = ARRAY_SIZE(mu_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = MU_CMD_STATS_GET,
		.doit = mu_stats_get_doit,
		.policy = mu_get_policy,
		.maxattr = ARRAY_SIZE(mu_get_policy) - 1,
	},
};

static struct genl_family mu_family __ro_after_init = {
	.name = MU_GENL_NAME,
	.version = MU_GENL_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = mu_ops,
	.n_ops = ARRAY_SIZE(mu_ops),
};

int __init mu_netlink_init(void)
{
	return genl_register_family(&mu_family);
}

void mu_netlink_exit(void)
{
	genl_unregister_family(&mu_family);
}
