// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Joining and leaving a group. A group that has formed keeps no socket open. */
#include <netdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rendezvous.h"
#include "wait.h"

#define MU_DEFAULT_TIMEOUT_MS 60000

static bool mu_is_zero(const void *bytes, size_t size)
{
	const uint8_t *byte = bytes;

	while (size && !byte[size - 1])
		size--;
	return !size;
}

static uint64_t mu_timeout_ns(int32_t ms)
{
	return ms < 0 ? MU_NO_TIMEOUT : (ms ?: MU_DEFAULT_TIMEOUT_MS) * MU_NS_PER_MS;
}

/* Takes only a numeric address: on its own host, a name often resolves to a loopback address. */
static int mu_join_parse(const char *text, union mu_address *address)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };

	if (getaddrinfo(text, NULL, &hints, &found))
		return EINVAL;
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static int mu_join_prepare(struct mu_join_ctx *ctx, const struct mudv_group_attr *attr,
			   size_t size)
{
	if (!attr || size < sizeof(*attr))
		return EINVAL;
	if (!mu_is_zero(attr->reserved, sizeof(attr->reserved)) ||
	    !mu_is_zero(attr + 1, size - sizeof(*attr)))
		return EOPNOTSUPP;
	if (!attr->name || !*attr->name || strlen(attr->name) > MUDV_GROUP_MAX_NAME ||
	    attr->rank >= attr->size || attr->size > MUDV_GROUP_MAX_SIZE)
		return EINVAL;

	*ctx = (struct mu_join_ctx){
		.attr = *attr,
		.wait = { mu_timeout_ns(attr->timeout_ms), attr->progress, attr->progress_arg },
		.deadline = mu_now_ns() + mu_timeout_ns(attr->join_timeout_ms ?: attr->timeout_ms),
	};
	if (!attr->address)
		return attr->port ? EINVAL : 0;

	/* Between hosts, only the key tells one user from another. */
	if (mu_is_zero(attr->key, sizeof(attr->key)))
		return ENOKEY;
	return mu_join_parse(attr->address, &ctx->address);
}

static int mu_join_assign_members(const struct mudv_group *group, const struct mu_rendezvous *rv)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_ASSIGN);
	size_t cursor = 0;
	int err = 0;

	msg.assign.count = group->members;
	msg.assign.hosts = group->hosts;
	while (++msg.assign.number < group->members && !err)
		err = mu_ctrl_send(rv->ctx, mu_rv_next(rv, MU_CONN_MEMBER, &cursor), msg,
				   group->segment_fd);
	return err;
}

static int mu_join_lead(struct mudv_group *group, const struct mu_join_ctx *ctx, int listener)
{
	struct mu_rendezvous rv;
	int err = mu_rv_collect(&rv, ctx, listener);

	group->members = rv.members;
	group->hosts = rv.hosts;
	err = err ?: mu_segment_create(group->members, &group->segment_fd) ?:
	      mu_segment_map(group->segment_fd, group->members, 0, &group->segment);
	if (!err && group->hosts > 1)
		err = mu_rv_connect(&rv, group->segment, &group->links);
	err = err ?: mu_join_assign_members(group, &rv);

	if (err == EPIPE)
		err = ECONNRESET;
	mu_rv_end(&rv, err);
	return err;
}

/* Returns EPIPE if the leader closed the connection without a reply. */
static int mu_join_follow(struct mudv_group *group, const struct mu_join_ctx *ctx, int socket)
{
	struct mu_ctrl_msg msg = mu_ctrl_msg(MU_CTRL_MEMBER);
	int err;

	msg.member.rank = group->rank;
	msg.member.size = group->size;
	err = mu_ctrl_send(ctx, socket, msg, -1) ?:
	      mu_ctrl_recv(ctx, socket, MU_CTRL_ASSIGN, &msg, &group->segment_fd);
	close(socket);
	if (err)
		return err;
	if (!msg.assign.number || msg.assign.number >= msg.assign.count ||
	    msg.assign.count > group->size)
		return EPROTO;

	group->member = msg.assign.number;
	group->members = msg.assign.count;
	group->hosts = msg.assign.hosts;
	return mu_segment_map(group->segment_fd, group->members, group->member, &group->segment);
}

static int mu_join_rendezvous(struct mudv_group *group, const struct mu_join_ctx *ctx)
{
	int err, socket;
	bool leads = false;

	do {
		err = mu_local_open(ctx, &socket, &leads) ?:
		      leads ? mu_join_lead(group, ctx, socket) :
			      mu_join_follow(group, ctx, socket);
	} while (err == EPIPE && group->segment_fd < 0 && !(err = mu_ctrl_pause(ctx)));
	return err;
}

static struct mu_neighbour *mu_join_add_neighbour(struct mudv_group *group,
						  const struct mu_inbox *inbox, uint32_t edge)
{
	struct mu_neighbour *neighbour = &group->neighbours[__builtin_popcount(group->all)];

	group->all = group->all << 1 | 1;
	neighbour->barriers = &inbox->barriers[edge];
	neighbour->fragments = &inbox->fragments[edge];
	return neighbour;
}

static void mu_join_find_neighbours(struct mudv_group *group)
{
	struct mu_segment *segment = group->segment;
	const struct mu_inbox *inbox = &segment->members[group->member].inbox;
	struct mu_neighbour *neighbour;
	struct mu_edge_end far;

	for (uint32_t edge = 0; edge < MU_EDGES; edge++) {
		if (!mu_tree_follow(group->member, group->members, edge, &far))
			continue;
		neighbour = mu_join_add_neighbour(group, inbox, edge);
		neighbour->our_barriers = &segment->members[far.node].inbox.barriers[far.edge];
		neighbour->our_fragments = &segment->members[far.node].inbox.fragments[far.edge];
		neighbour->number = far.node;
	}
	group->local = group->all;

	for (uint32_t edge = 0; group->links && edge < MU_EDGES; edge++)
		if (group->links->edges[edge].qp)
			mu_join_add_neighbour(group, &segment->area.inbox, edge)->number = edge;
	group->leaf = group->all == 1 && group->local;
}

/* A first barrier proves that every member has mapped its segment and that every link works. */
static int mu_join_first_barrier(struct mudv_group *group, const struct mu_join_ctx *ctx)
{
	uint64_t now = mu_now_ns();
	int err;

	group->status = &group->segment->members[group->member].status;
	mu_join_find_neighbours(group);

	group->wait = ctx->wait;
	group->wait.timeout_ns = now < ctx->deadline ? ctx->deadline - now : 0;
	mu_wait_configure(group, true);
	err = mudv_barrier(group);

	group->wait = ctx->wait;
	mu_wait_configure(group, group->members > (uint32_t)CPU_COUNT(&group->segment->cpus));
	return err;
}

static void mu_group_free(struct mudv_group *group)
{
	mu_links_close(group->links);
	if (group->segment) {
		mu_segment_limit(group->segment, group->steps);
		mu_segment_unmap(group->segment, group->members);
	}
	if (group->segment_fd >= 0)
		close(group->segment_fd);
	munmap(group, sizeof(*group));
}

/* The group gets its own page, which is wiped on fork(): see mu_group_is_inherited(). */
static struct mudv_group *mu_group_alloc(void)
{
	struct mudv_group *group = mmap(NULL, sizeof(*group), PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (group == MAP_FAILED)
		return NULL;
	if (!madvise(group, sizeof(*group), MADV_WIPEONFORK))
		return group;
	munmap(group, sizeof(*group));
	return NULL;
}

struct mudv_group *mudv_group_join(const struct mudv_group_attr *attr, size_t size)
{
	struct mu_join_ctx ctx;
	struct mudv_group *group;
	int err = mu_join_prepare(&ctx, attr, size);

	if (err)
		return mu_fail_with(err);
	group = mu_group_alloc();
	if (!group)
		return NULL;
	*group = (struct mudv_group){ .rank = attr->rank, .size = attr->size, .segment_fd = -1 };

	err = mu_join_rendezvous(group, &ctx) ?: mu_join_first_barrier(group, &ctx);
	if (!err)
		return group;
	mu_group_free(group);
	return mu_fail_with(err);
}

void mudv_group_leave(struct mudv_group *group)
{
	if (!group || mu_group_is_inherited(group))
		return;

	/* The loop is bounded, since each WRITE completes or fails within the QP's retries. */
	mu_segment_limit(group->segment, group->steps);
	while (group->links && !mu_links_leave(group->links, group->steps)) {
		mu_progress(&group->wait);
		mu_sleep_briefly();
	}
	mu_group_free(group);
}
