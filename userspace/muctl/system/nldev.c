// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adds, removes and looks up RDMA devices and their character devices. */
#include <string.h>
#include <rdma/rdma_netlink.h>

#include "system/nldev.h"

/* The attributes of a reply. In a dump, only the device named @wanted counts. */
struct reply {
	const char *wanted;
	int64_t index;
	char name[DEVICE_NAME_SIZE], node[DEVICE_NAME_SIZE];
	uint64_t number;
	bool shared;
};

static void on_reply(struct nlmsghdr *header, void *arg)
{
	static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
		[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
		[RDMA_NLDEV_ATTR_DEV_NAME] = { .type = NLA_STRING },
		[RDMA_NLDEV_ATTR_CHARDEV_NAME] = { .type = NLA_STRING },
		[RDMA_NLDEV_ATTR_CHARDEV] = { .type = NLA_U64 },
		[RDMA_NLDEV_SYS_ATTR_NETNS_MODE] = { .type = NLA_U8 },
	};
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct reply *reply = arg;

	netlink_check(nlmsg_parse(header, 0, attrs, RDMA_NLDEV_ATTR_MAX - 1, policy));
	NETLINK_STRING(reply->name, attrs[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (reply->wanted && strcmp(reply->name, reply->wanted) != 0)
		return;

	reply->index = netlink_optional(attrs[RDMA_NLDEV_ATTR_DEV_INDEX]);
	NETLINK_STRING(reply->node, attrs[RDMA_NLDEV_ATTR_CHARDEV_NAME]);
	reply->number = nla_get_u64(attrs[RDMA_NLDEV_ATTR_CHARDEV]);
	reply->shared = attrs[RDMA_NLDEV_SYS_ATTR_NETNS_MODE] &&
			nla_get_u8(attrs[RDMA_NLDEV_SYS_ATTR_NETNS_MODE]);
}

static struct nl_msg *new_request(enum rdma_nldev_command command, int flags, int64_t index)
{
	struct nl_msg *request = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
						    flags);

	netlink_check(request ? 0 : -NLE_NOMEM);
	if (index >= 0)
		netlink_check(nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index));
	return request;
}

static int run(struct nl_msg *request, struct reply *reply)
{
	return netlink_run(NETLINK_RDMA, request, reply ? on_reply : NULL, reply);
}

int nldev_add(const char *name, const char *netdev)
{
	struct nl_msg *request = new_request(RDMA_NLDEV_CMD_NEWLINK, 0, -1);

	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, name));
	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_LINK_TYPE, "mu"));
	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev));
	return run(request, NULL);
}

int nldev_delete(uint32_t index)
{
	return run(new_request(RDMA_NLDEV_CMD_DELLINK, 0, index), NULL);
}

int64_t nldev_index(const char *name)
{
	struct reply reply = { .wanted = name, .index = -1 };

	run(new_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, -1), &reply);
	return reply.index;
}

bool nldev_name(uint32_t index, char name[DEVICE_NAME_SIZE])
{
	struct reply reply = {};
	int error = run(new_request(RDMA_NLDEV_CMD_GET, 0, index), &reply);

	memcpy(name, reply.name, sizeof(reply.name));
	return !error;
}

bool nldev_node(const char *kind, int64_t index, struct node *node)
{
	struct nl_msg *request = new_request(RDMA_NLDEV_CMD_GET_CHARDEV, 0, index);
	struct reply reply = {};
	int error;

	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, kind));
	error = run(request, &reply);
	snprintf(node->path, sizeof(node->path), "/dev/infiniband/%s", reply.node);
	node->number = reply.number;
	return !error;
}

bool nldev_is_shared(void)
{
	struct reply reply = {};

	run(new_request(RDMA_NLDEV_CMD_SYS_GET, 0, -1), &reply);
	return reply.shared;
}
