// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Joining and leaving. A group that has formed keeps no socket. */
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
	return ms < 0 ? MU_FOR_EVER : (ms ?: MU_DEFAULT_TIMEOUT_MS) * MU_NS_PER_MS;
}

/* Not a host's name: on that host itself, it often stands for a loopback address. */
static int mu_join_parse(const char *text, union mu_address *address)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };

	if (getaddrinfo(text, NULL, &hints, &found))
		return EINVAL;
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static int mu_join_prepare(struct mu_meeting *meeting, const struct mudv_group_attr *attr,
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

	*meeting = (struct mu_meeting){
		.attr = *attr,
		.patience = { mu_timeout_ns(attr->timeout_ms), attr->progress, attr->progress_arg },
		.deadline = mu_now() + mu_timeout_ns(attr->join_timeout_ms ?: attr->timeout_ms),
	};
	if (!attr->address)
		return attr->port ? EINVAL : 0;

	/* Between hosts, nothing else tells one user from another. */
	if (mu_is_zero(attr->key, sizeof(attr->key)))
		return ENOKEY;
	return mu_join_parse(attr->address, &meeting->address);
}

static int mu_join_seat_members(const struct mudv_group *group, const struct mu_roll *roll)
{
	struct mu_note note = mu_note(MU_NOTE_PLACE);
	size_t cursor = 0;
	int err = 0;

	note.place.count = group->members;
	note.place.hosts = group->hosts;
	while (++note.place.number < group->members && !err)
		err = mu_note_send(roll->meeting, mu_roll_next(roll, MU_MEMBER, &cursor), note,
				   group->segment_fd);
	return err;
}

static int mu_join_lead(struct mudv_group *group, const struct mu_meeting *meeting, int door)
{
	struct mu_roll roll;
	int err = mu_roll_call(&roll, meeting, door);

	group->members = roll.members;
	group->hosts = roll.hosts;
	err = err ?: mu_segment_create(group->members, &group->segment_fd) ?:
	      mu_segment_map(group->segment_fd, group->members, 0, &group->segment);
	if (!err && group->hosts > 1)
		err = mu_introduce(&roll, group->segment, &group->links);
	err = err ?: mu_join_seat_members(group, &roll);

	if (err == EPIPE)
		err = ECONNRESET;
	mu_roll_end(&roll, err);
	return err;
}

/* Returns EPIPE if the leader has closed its door without a word. */
static int mu_join_follow(struct mudv_group *group, const struct mu_meeting *meeting, int socket)
{
	struct mu_note note = mu_note(MU_NOTE_MEMBER);
	int err;

	note.member.rank = group->rank;
	note.member.size = group->size;
	err = mu_note_send(meeting, socket, note, -1) ?:
	      mu_note_receive(meeting, socket, MU_NOTE_PLACE, &note, &group->segment_fd);
	close(socket);
	if (err)
		return err;
	if (!note.place.number || note.place.number >= note.place.count ||
	    note.place.count > group->size)
		return EPROTO;

	group->member = note.place.number;
	group->members = note.place.count;
	group->hosts = note.place.hosts;
	return mu_segment_map(group->segment_fd, group->members, group->member, &group->segment);
}

static int mu_join_meet(struct mudv_group *group, const struct mu_meeting *meeting)
{
	int err, socket;
	bool leads = false;

	do {
		err = mu_local_meet(meeting, &socket, &leads) ?:
		      leads ? mu_join_lead(group, meeting, socket) :
			      mu_join_follow(group, meeting, socket);
	} while (err == EPIPE && group->segment_fd < 0 && !(err = mu_meeting_pause(meeting)));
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
			mu_join_add_neighbour(group, &segment->window.inbox, edge)->number = edge;
	group->leaf = group->all == 1 && group->local;
}

/* A first barrier shows that every member has its segment, and that every link works. */
static int mu_join_settle(struct mudv_group *group, const struct mu_meeting *meeting)
{
	uint64_t now = mu_now();
	int err;

	group->status = &group->segment->members[group->member].status;
	mu_join_find_neighbours(group);

	group->patience = meeting->patience;
	group->patience.timeout_ns = now < meeting->deadline ? meeting->deadline - now : 0;
	mu_wait_configure(group, true);
	err = mudv_barrier(group);

	group->patience = meeting->patience;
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

/* It has a page to itself, for mu_group_is_inherited(). */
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
	struct mu_meeting meeting;
	struct mudv_group *group;
	int err = mu_join_prepare(&meeting, attr, size);

	if (err)
		return mu_refuse(err);
	group = mu_group_alloc();
	if (!group)
		return NULL;
	*group = (struct mudv_group){ .rank = attr->rank, .size = attr->size, .segment_fd = -1 };

	err = mu_join_meet(group, &meeting) ?: mu_join_settle(group, &meeting);
	if (!err)
		return group;
	mu_group_free(group);
	return mu_refuse(err);
}

void mudv_group_leave(struct mudv_group *group)
{
	if (!group || mu_group_is_inherited(group))
		return;

	/* Each request ends within the QP's own retries. */
	mu_segment_limit(group->segment, group->steps);
	while (group->links && !mu_links_leave(group->links, group->steps)) {
		mu_progress(&group->patience);
		mu_nap();
	}
	mu_group_free(group);
}
