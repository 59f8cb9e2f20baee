// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all netlink commands share: finding the device, and building a reply or a dump. */
#include <linux/rtnetlink.h>

#include "device.h"
#include "netlink/netlink.h"

/* The longest reply is the one with the statistics. */
#define MU_REPLY_SIZE	(MU_STATS * 64 + 256)

/* The state that a dump keeps in cb->ctx from one skb to the next. */
struct mu_dump_state {
	unsigned long done;	/* the cursor of the last device that was dumped in full */
	unsigned long device;	/* the cursor of the device to which @pos refers */
	struct mu_dump_pos pos;
	bool admin;
};

/* Return: the device called @name, with a reference for the caller to put; or an ERR_PTR(). */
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

/* Replies to a command with its device's name and the attributes that @fill adds. */
int mu_netlink_reply(struct genl_info *info, mu_fill_fn fill)
{
	struct mu_dev *dev = mu_netlink_device(info);
	struct sk_buff *skb;
	void *header;
	bool full;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	skb = genlmsg_new(MU_REPLY_SIZE, GFP_KERNEL);
	header = skb ? genlmsg_put_reply(skb, info, &mu_family, 0, info->genlhdr->cmd) : NULL;
	full = !header || nla_put_string(skb, MU_ATTR_NAME, dev->ibdev.name) ||
	       fill(skb, dev, genl_info_net(info));
	ib_device_put(&dev->ibdev);
	if (full) {
		nlmsg_free(skb);
		return skb ? -EMSGSIZE : -ENOMEM;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

/* Takes the RTNL, and calls @change on the command's device. */
int mu_netlink_change(struct genl_info *info,
		      int (*change)(struct mu_dev *dev, struct genl_info *info))
{
	struct mu_dev *dev = mu_netlink_device(info);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	rtnl_lock();
	err = change(dev, info);
	rtnl_unlock();
	ib_device_put(&dev->ibdev);
	return err;
}

static struct mu_dump_state *mu_dump_state(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct mu_dump_state) > sizeof(cb->ctx));
	return (void *)cb->ctx;
}

static const struct nlattr *mu_dump_name(const struct netlink_callback *cb)
{
	return nlmsg_find_attr(cb->nlh, GENL_HDRLEN, MU_ATTR_NAME);
}

/* Refuses a dump that names an unknown device. */
int mu_dump_start(struct netlink_callback *cb)
{
	struct mu_dev *dev;

	if (!mu_dump_name(cb))
		return 0;

	dev = mu_netlink_find(mu_dump_name(cb), sock_net(cb->skb->sk), cb->extack);
	if (!IS_ERR(dev))
		ib_device_put(&dev->ibdev);
	return PTR_ERR_OR_ZERO(dev);
}

/* Like mu_dump_start(), for a dump that shows other users' objects only to an administrator. */
int mu_dump_start_private(struct netlink_callback *cb)
{
	mu_dump_state(cb)->admin = netlink_capable(cb->skb, CAP_NET_ADMIN);
	return mu_dump_start(cb);
}

/* Calls @visit for the named device, or else for every device, until @skb is full. */
int mu_dump_devices(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*visit)(struct mu_dump *dump))
{
	struct mu_dump_state *state = mu_dump_state(cb);
	const struct nlattr *name = mu_dump_name(cb);
	unsigned long cursor = state->done;
	struct mu_dump dump = {
		.skb = skb,
		.cb = cb,
		.net = sock_net(skb->sk),
		.pos = &state->pos,
		.admin = state->admin,
	};

	while ((dump.dev = mu_device_next(dump.net, &cursor))) {
		int err = 0;

		if (state->device != cursor)
			state->pos = (struct mu_dump_pos){};
		state->device = cursor;
		if (!name || !nla_strcmp(name, dump.dev->ibdev.name))
			err = visit(&dump);
		ib_device_put(&dump.dev->ibdev);
		if (err)
			break;
		state->done = cursor;
	}
	return skb->len;
}

/* Begins a message with the device's name. Return: its header, or NULL if there is no room. */
void *mu_dump_begin(struct mu_dump *dump)
{
	const struct genlmsghdr *request = nlmsg_data(dump->cb->nlh);
	void *header;

	header = genlmsg_put(dump->skb, NETLINK_CB(dump->cb->skb).portid, dump->cb->nlh->nlmsg_seq,
			     &mu_family, NLM_F_MULTI, request->cmd);
	if (header && !nla_put_string(dump->skb, MU_ATTR_NAME, dump->dev->ibdev.name))
		return header;
	genlmsg_cancel(dump->skb, header);
	return NULL;
}

/* Ends the message at @header, or cancels it if the skb is @full. Then @header may be NULL. */
int mu_dump_end(struct mu_dump *dump, void *header, bool full)
{
	if (full) {
		genlmsg_cancel(dump->skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->skb, header);
	return 0;
}

/* Adds one message, with the device's name and the attributes that @fill adds. */
int mu_dump_one(struct mu_dump *dump, mu_fill_fn fill)
{
	void *header = mu_dump_begin(dump);

	return mu_dump_end(dump, header, !header || fill(dump->skb, dump->dev, dump->net));
}
