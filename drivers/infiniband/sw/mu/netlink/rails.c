// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands for the extended wire: rails, paths, and the path scheduler's rules. */
#include "core/guard.h"
#include "netlink/netlink.h"
#include "verbs/verbs.h"
#include "wire/ext/peer.h"

static int mu_parse_rule(struct genl_info *info, const struct nlattr *nest, struct mu_rule *rules,
			 int index)
{
	const struct nlattr *size = nla_find_nested(nest, MU_RULE_ATTR_SIZE);
	const struct nlattr *policy = nla_find_nested(nest, MU_RULE_ATTR_POLICY);

	if (index == MU_MAX_RULES) {
		GENL_SET_ERR_MSG(info, "a policy has at most " __stringify(MU_MAX_RULES) " rules");
		return -EINVAL;
	}
	if (!size || !policy || (index && nla_get_u32(size) <= rules[index - 1].size)) {
		GENL_SET_ERR_MSG(info, "each rule needs a policy, and a size above the last");
		return -EINVAL;
	}

	rules[index] = (struct mu_rule){ nla_get_u32(size), nla_get_u8(policy) };
	return 0;
}

/* Fills @rules, which has room for MU_MAX_RULES, from a request that must have at least one. */
int mu_parse_rules(struct genl_info *info, struct mu_rule *rules)
{
	const struct nlattr *attr;
	int count = 0, left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (nla_type(attr) == MU_ATTR_RULE && mu_parse_rule(info, attr, rules, count++))
			return -EINVAL;

	if (!count || rules[count - 1].size != MU_ANY_SIZE) {
		GENL_SET_ERR_MSG(info, "the last rule of a policy must be for any size");
		return -EINVAL;
	}
	return 0;
}

bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev)
{
	struct mu_rule rules[MU_MAX_RULES], *rule = rules;

	mu_rails_get_rules(dev, rules);
	do {
		struct nlattr *nest = nla_nest_start(skb, MU_ATTR_RULE);

		if (!nest || nla_put_u32(skb, MU_RULE_ATTR_SIZE, rule->size) ||
		    nla_put_u8(skb, MU_RULE_ATTR_POLICY, rule->policy))
			return true;
		nla_nest_end(skb, nest);
	} while (rule++->size != MU_ANY_SIZE);
	return false;
}

static bool mu_fill_netdev(struct sk_buff *skb, const struct mu_rail *rail, const struct net *net)
{
	return rail && net_eq(dev_net(rail->ndev), net) &&
	       nla_put_string(skb, MU_RAIL_ATTR_NETDEV, rail->ndev->name);
}

static bool mu_fill_rail(struct sk_buff *skb, const struct mu_rail *rail, const struct net *net)
{
	struct nlattr *nest = nla_nest_start(skb, MU_ATTR_RAIL);

	if (!nest || mu_fill_netdev(skb, rail, net) ||
	    nla_put_u8(skb, MU_RAIL_ATTR_STATE,
		       mu_netdev_is_up(rail->ndev) ? MU_RAIL_UP : MU_RAIL_DOWN))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool mu_fill_rails(struct sk_buff *skb, struct mu_dev *dev, const struct net *net)
{
	bool full = false;
	int i;

	mu_guard_enter();
	for (i = 0; i < MU_MAX_RAILS && !full; i++) {
		const struct mu_rail *rail = mu_rail_of(dev, i);

		full = rail && mu_fill_rail(skb, rail, net);
	}
	mu_guard_exit();
	return full;
}

static bool mu_fill_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, MU_RAIL_ATTR_PAD);
}

static bool mu_fill_path(struct sk_buff *skb, const struct mu_peer *peer,
			 const struct mu_path *path, const struct net *net)
{
	struct nlattr *nest = nla_nest_start(skb, MU_ATTR_RAIL);
	u8 state = path->last_frame_size ? MU_RAIL_DOWN : MU_RAIL_UNANSWERED;

	if (!nest || mu_fill_netdev(skb, mu_rail_of(peer->dev, path->ends.rail), net) ||
	    nla_put_u8(skb, MU_RAIL_ATTR_STATE, path->frame_size ? MU_RAIL_UP : state) ||
	    nla_put_in6_addr(skb, MU_RAIL_ATTR_PEER, &peer->gid) ||
	    nla_put_in6_addr(skb, MU_RAIL_ATTR_LOCAL, &path->ends.from) ||
	    nla_put_in6_addr(skb, MU_RAIL_ATTR_REMOTE, &path->ends.to) ||
	    mu_fill_u64(skb, MU_RAIL_ATTR_ROUND_TRIP, path->srtt) ||
	    mu_fill_u64(skb, MU_RAIL_ATTR_SENT_BYTES, atomic64_read(&path->sent_bytes)) ||
	    mu_fill_u64(skb, MU_RAIL_ATTR_RECEIVED_BYTES, atomic64_read(&path->received_bytes)) ||
	    mu_fill_u64(skb, MU_RAIL_ATTR_SENT_PACKETS, atomic64_read(&path->sent_packets)) ||
	    mu_fill_u64(skb, MU_RAIL_ATTR_LOST_PACKETS, atomic64_read(&path->lost_packets)))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

/* The device's own namespace sees all peers, and any other those of the GIDs that it may use. */
static bool mu_peer_is_visible(const struct mu_peer *peer, const struct net *net)
{
	u64 own = READ_ONCE(peer->dev->net_cookie);

	return net->net_cookie == own || net->net_cookie == peer->net_cookie ||
	       (peer->net_cookie == own && !mu_gid_find_in_net(peer->dev, net->net_cookie));
}

static int mu_dump_peer(const struct mu_peer *peer, void *arg)
{
	struct mu_dump *dump = arg;
	void *header;
	bool full;
	int i;

	lockdep_assert(mu_guard_held());
	lockdep_assert_held(&peer->lock);
	if (!mu_peer_is_visible(peer, dump->net))
		return 0;
	header = mu_dump_begin(dump);
	full = !header;
	for (i = 0; i < MU_MAX_PATHS && !full; i++)
		if (peer->paths[i].exists)
			full = mu_fill_path(dump->skb, peer, &peer->paths[i], dump->net);
	return mu_dump_end(dump, header, full);
}

/* Adds one message with the device's rails, and then one with each peer's paths. */
static int mu_dump_rails(struct mu_dump *dump)
{
	if (!dump->pos->begun && mu_dump_one(dump, mu_fill_rails))
		return -EMSGSIZE;
	dump->pos->begun = true;
	return mu_peers_walk(dump->dev, &dump->pos->cursor, mu_dump_peer, dump);
}

int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mu_dump_devices(skb, cb, mu_dump_rails);
}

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

int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_change(info, mu_rail_change);
}
