// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/rtnetlink.h>
#include <net/genetlink.h>
#include <rdma/mu-netlink.h>

#include "device.h"
#include "engine/thread.h"
#include "netlink.h"
#include "rail_attrs.h"
#include "verbs/verbs.h"
#include "wire/peer.h"
#include "wire/socket.h"

/* Room for the longest reply, which is the counters'. */
#define MU_REPLY_SIZE	(MU_COUNTERS * 64 + 256)

static struct genl_family mu_family;

typedef int (*mu_fill_fn)(struct sk_buff *skb, struct mu_dev *dev, const struct net *net);

/* Return: the device called @name, to be put; or an error. */
static struct mu_dev *mu_netlink_find(const struct nlattr *name, const struct net *net,
				      struct netlink_ext_ack *extack)
{
	unsigned long cursor = 0;
	struct mu_dev *dev;

	if (!name) {
		NL_SET_ERR_MSG(extack, "no device is named");
		return ERR_PTR(-EINVAL);
	}

	while ((dev = mu_device_next(net, &cursor))) {
		if (!nla_strcmp(name, dev->ibdev.name))
			return dev;
		ib_device_put(&dev->ibdev);
	}
	NL_SET_ERR_MSG_ATTR(extack, name, "there is no Soft-MU device of that name");
	return ERR_PTR(-ENODEV);
}

static struct mu_dev *mu_netlink_device(struct genl_info *info)
{
	return mu_netlink_find(info->attrs[MU_ATTR_NAME], genl_info_net(info), info->extack);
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
	       nla_put_u32(skb, MU_ATTR_CPU, mu_thread_cpu(dev)) ||
	       nla_put_u8(skb, MU_ATTR_EXTENDED, READ_ONCE(dev->use_extended)) ||
	       mu_fill_rules(skb, dev);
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

/* Ends the message that @header began, if it did. */
static int mu_netlink_end(struct sk_buff *skb, void *header, bool full)
{
	if (full) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

static int mu_netlink_fill(struct sk_buff *skb, void *header, struct mu_dev *dev,
			   const struct net *net, mu_fill_fn fill)
{
	bool full = !header || nla_put_string(skb, MU_ATTR_NAME, dev->ibdev.name) ||
		    fill(skb, dev, net);

	return mu_netlink_end(skb, header, full);
}

static int mu_netlink_reply(struct genl_info *info, mu_fill_fn fill)
{
	struct mu_dev *dev = mu_netlink_device(info);
	struct sk_buff *skb;
	int err = -ENOMEM;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	skb = genlmsg_new(MU_REPLY_SIZE, GFP_KERNEL);
	if (skb)
		err = mu_netlink_fill(skb, genlmsg_put_reply(skb, info, &mu_family, 0,
							     info->genlhdr->cmd),
				      dev, genl_info_net(info), fill);
	ib_device_put(&dev->ibdev);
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

static void *mu_dump_begin(struct sk_buff *skb, const struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &mu_family,
			   NLM_F_MULTI, command);
}

static int mu_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct net *net = sock_net(skb->sk);
	unsigned long cursor = cb->args[0];
	struct mu_dev *dev;

	while ((dev = mu_device_next(net, &cursor))) {
		int err = mu_netlink_fill(skb, mu_dump_begin(skb, cb, MU_CMD_DEVICE_GET), dev, net,
					  mu_fill_device);

		ib_device_put(&dev->ibdev);
		if (err)
			break;
		cb->args[0] = cursor;
	}
	return skb->len;
}

/* How far a dump of rails has come. */
struct mu_rail_dump {
	unsigned long done;	/* the cursor of the last device that is */
	unsigned long device;	/* the one that the rest is of */
	unsigned long peer;	/* the last that is done */
	bool rails_done;
	struct sk_buff *skb;
};

static struct mu_rail_dump *mu_rail_dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct mu_rail_dump) > sizeof(cb->ctx));
	return (void *)cb->ctx;
}

static int mu_dump_peer(const struct mu_peer *peer, void *cb)
{
	struct sk_buff *skb = mu_rail_dump_of(cb)->skb;
	void *header = mu_dump_begin(skb, cb, MU_CMD_RAIL_GET);

	return mu_netlink_end(skb, header,
			      !header || nla_put_string(skb, MU_ATTR_NAME, peer->dev->ibdev.name) ||
			      mu_fill_tracks(skb, peer, sock_net(skb->sk)));
}

static int mu_dump_rails(struct sk_buff *skb, struct netlink_callback *cb, struct mu_dev *dev)
{
	struct mu_rail_dump *dump = mu_rail_dump_of(cb);

	if (!dump->rails_done && mu_netlink_fill(skb, mu_dump_begin(skb, cb, MU_CMD_RAIL_GET), dev,
						 sock_net(skb->sk), mu_fill_rails))
		return -EMSGSIZE;
	dump->rails_done = true;
	dump->skb = skb;
	return mu_peers_walk(dev, &dump->peer, mu_dump_peer, cb);
}

static const struct nlattr *mu_dump_name(const struct netlink_callback *cb)
{
	return nlmsg_find_attr(cb->nlh, GENL_HDRLEN, MU_ATTR_NAME);
}

static int mu_rail_get_start(struct netlink_callback *cb)
{
	struct mu_dev *dev;

	if (!mu_dump_name(cb))
		return 0;

	dev = mu_netlink_find(mu_dump_name(cb), sock_net(cb->skb->sk), cb->extack);
	if (!IS_ERR(dev))
		ib_device_put(&dev->ibdev);
	return PTR_ERR_OR_ZERO(dev);
}

static int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *name = mu_dump_name(cb);
	struct mu_rail_dump *dump = mu_rail_dump_of(cb);
	unsigned long cursor = dump->done;
	struct mu_dev *dev;

	while ((dev = mu_device_next(sock_net(skb->sk), &cursor))) {
		int err = 0;

		if (dump->device != cursor)
			*dump = (struct mu_rail_dump){ .done = dump->done, .device = cursor };
		if (!name || !nla_strcmp(name, dev->ibdev.name))
			err = mu_dump_rails(skb, cb, dev);
		ib_device_put(&dev->ibdev);
		if (err)
			break;
		dump->done = cursor;
	}
	return skb->len;
}

/* Under the RTNL. */
static int mu_rail_change(struct mu_dev *dev, struct genl_info *info)
{
	const struct nlattr *name = info->attrs[MU_ATTR_NETDEV];
	struct net_device *ndev;
	int err;

	if (!net_eq(dev_net(dev->ndev), genl_info_net(info))) {
		GENL_SET_ERR_MSG(info, "its rails must be changed in its own network namespace");
		return -EXDEV;
	}
	ndev = name ? __dev_get_by_name(genl_info_net(info), nla_data(name)) : NULL;
	if (!ndev) {
		GENL_SET_ERR_MSG(info, "there is no netdev of that name");
		return -ENODEV;
	}

	err = info->genlhdr->cmd == MU_CMD_RAIL_ADD ? mu_rail_add(dev, ndev, info->extack) :
						      mu_rail_del(dev, ndev, info->extack);
	if (!err)
		mu_port_update(dev);
	return err;
}

/* Makes all of the changes, or none. Under the RTNL. */
static int mu_device_set(struct mu_dev *dev, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	bool use_thread = attrs[MU_ATTR_PROGRESS] &&
			  nla_get_u8(attrs[MU_ATTR_PROGRESS]) == MU_PROGRESS_AUTO;
	bool use_extended = attrs[MU_ATTR_EXTENDED] && nla_get_u8(attrs[MU_ATTR_EXTENDED]);
	struct mu_rule rules[MU_MAX_RULES];

	if (attrs[MU_ATTR_RULE] && mu_parse_rules(info, rules))
		return -EINVAL;
	if (use_extended && !mu_sockets_take_frames(dev->sockets)) {
		GENL_SET_ERR_MSG(info, "extended_port is 0, or was taken when the link was added");
		return -EOPNOTSUPP;
	}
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
	if (attrs[MU_ATTR_RULE])
		mu_rails_set_rules(dev, rules);
	if (attrs[MU_ATTR_EXTENDED]) {
		WRITE_ONCE(dev->use_extended, use_extended);
		mu_port_update(dev);
	}
	return 0;
}

static int mu_change_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct mu_dev *dev = mu_netlink_device(info);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	rtnl_lock();
	err = info->genlhdr->cmd == MU_CMD_DEVICE_SET ? mu_device_set(dev, info) :
							mu_rail_change(dev, info);
	rtnl_unlock();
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
	[MU_ATTR_EXTENDED] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_RULE] = NLA_POLICY_NESTED(mu_rule_policy),
};

static const struct nla_policy mu_rail_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_NETDEV] = { .type = NLA_NUL_STRING, .len = ALTIFNAMSIZ - 1 },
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
		.doit = mu_change_doit,
		.policy = mu_set_policy,
		.maxattr = ARRAY_SIZE(mu_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = MU_CMD_STATS_GET,
		.doit = mu_stats_get_doit,
		.policy = mu_get_policy,
		.maxattr = ARRAY_SIZE(mu_get_policy) - 1,
	}, {
		.cmd = MU_CMD_RAIL_ADD,
		.doit = mu_change_doit,
		.policy = mu_rail_policy,
		.maxattr = ARRAY_SIZE(mu_rail_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = MU_CMD_RAIL_DEL,
		.doit = mu_change_doit,
		.policy = mu_rail_policy,
		.maxattr = ARRAY_SIZE(mu_rail_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = MU_CMD_RAIL_GET,
		.start = mu_rail_get_start,
		.dumpit = mu_rail_get_dumpit,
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
