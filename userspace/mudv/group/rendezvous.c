// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <unistd.h>

#include "rendezvous.h"

/* Beyond this the oldest is dropped, so that strangers cannot use up our files. */
#define MU_MAX_STRANGERS 128

/* Closes @socket if it fails. */
static int mu_roll_add(struct mu_roll *roll, int socket, enum mu_party party, uint64_t nonce)
{
	struct pollfd *sockets = reallocarray(roll->sockets, roll->count + 1, sizeof(*sockets));
	struct mu_peer *peers = reallocarray(roll->peers, roll->count + 1, sizeof(*peers));

	roll->sockets = sockets ?: roll->sockets;
	roll->peers = peers ?: roll->peers;
	if (!sockets || !peers) {
		close(socket);
		return ENOMEM;
	}

	sockets[roll->count] = (struct pollfd){ .fd = socket, .events = POLLIN };
	peers[roll->count++] = (struct mu_peer){ party, nonce };
	return 0;
}

/* Its entry stays until the next sweep. */
static void mu_roll_drop(struct mu_roll *roll, size_t i)
{
	close(roll->sockets[i].fd);
	roll->sockets[i] = (struct pollfd){ .fd = -1 };
}

static void mu_roll_sweep(struct mu_roll *roll)
{
	size_t kept = 0, strangers = 0;

	for (size_t i = roll->count; i--;)
		if (roll->sockets[i].fd >= 0 && roll->peers[i].party == MU_STRANGER &&
		    ++strangers > MU_MAX_STRANGERS)
			mu_roll_drop(roll, i);

	for (size_t i = 0; i < roll->count; i++) {
		roll->sockets[kept] = roll->sockets[i];
		roll->peers[kept] = roll->peers[i];
		kept += roll->sockets[i].fd >= 0;
	}
	roll->count = kept;
}

int mu_roll_next(const struct mu_roll *roll, enum mu_party party, size_t *cursor)
{
	while (*cursor < roll->count) {
		size_t i = (*cursor)++;

		if (roll->peers[i].party == party && roll->sockets[i].fd >= 0)
			return roll->sockets[i].fd;
	}
	return -1;
}

static int mu_roll_admit(struct mu_roll *roll, int door, bool local)
{
	int socket = accept4(door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	uint64_t nonce = 0;

	/* Any other error is the caller's. */
	if (socket < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS ?
		       errno : 0;

	if (local ? mu_local_is_ours(socket) : !mu_remote_challenge(roll->meeting, socket, &nonce))
		return mu_roll_add(roll, socket, local ? MU_NEWCOMER : MU_STRANGER, nonce);
	close(socket);
	return 0;
}

static int mu_roll_mark(struct mu_roll *roll, const struct mu_note *note)
{
	if (note->member.size != roll->meeting->attr.size || note->member.rank >= note->member.size)
		return EINVAL;
	if (roll->present[note->member.rank])
		return EEXIST;

	roll->present[note->member.rank] = true;
	roll->ranks++;
	return 0;
}

/* A member of this host has been marked. */
static int mu_roll_report(struct mu_roll *roll, struct mu_note note)
{
	roll->members++;
	return roll->chair < 0 ? 0 : mu_note_send(roll->meeting, roll->chair, note, -1);
}

/* One that does not fit is turned away alone. */
static int mu_roll_hear_newcomer(struct mu_roll *roll, size_t i)
{
	int socket = roll->sockets[i].fd, err;
	struct mu_note note;

	err = mu_note_receive(roll->meeting, socket, MU_NOTE_MEMBER, &note, NULL) ?:
	      mu_roll_mark(roll, &note);
	if (err) {
		mu_note_send_failure(socket, err);
		mu_roll_drop(roll, i);
		return 0;
	}
	roll->peers[i].party = MU_MEMBER;
	return mu_roll_report(roll, note);
}

static int mu_roll_hear_leader(struct mu_roll *roll, size_t i)
{
	struct mu_note note;
	int err = mu_note_receive(roll->meeting, roll->sockets[i].fd, MU_NOTE_MEMBER, &note, NULL);

	/* It may only have lost patience with this call, and be about to make another. */
	if (err && roll->peers[i].party == MU_CALLER) {
		mu_roll_drop(roll, i);
		return 0;
	}
	roll->hosts += roll->peers[i].party == MU_CALLER;
	roll->peers[i].party = MU_LEADER;
	return err ?: mu_roll_mark(roll, &note);
}

static int mu_roll_hear_chair(struct mu_roll *roll)
{
	struct mu_note note;
	int err = mu_note_receive(roll->meeting, roll->chair, MU_NOTE_PLACE, &note, NULL);

	if (err)
		return err;
	if (!note.place.number || note.place.number >= note.place.count ||
	    note.place.count > roll->meeting->attr.size)
		return EPROTO;

	roll->host = note.place.number;
	roll->hosts = note.place.count;
	return 0;
}

static int mu_roll_hear(struct mu_roll *roll, size_t i)
{
	struct mu_peer *peer = &roll->peers[i];
	int socket = roll->sockets[i].fd;

	switch (peer->party) {
	case MU_LOCAL_DOOR:
	case MU_REMOTE_DOOR:
		return mu_roll_admit(roll, socket, peer->party == MU_LOCAL_DOOR);
	case MU_NEWCOMER:
		return mu_roll_hear_newcomer(roll, i);
	case MU_STRANGER:
		if (mu_remote_verify(roll->meeting, socket, peer->nonce))
			mu_roll_drop(roll, i);
		else
			peer->party = MU_CALLER;
		return 0;
	case MU_CALLER:
	case MU_LEADER:
		return mu_roll_hear_leader(roll, i);
	case MU_CHAIR:
		return mu_roll_hear_chair(roll);
	default:
		/* A member has nothing more to say, so it has died or given up. */
		return ECONNRESET;
	}
}

static bool mu_roll_is_complete(const struct mu_roll *roll)
{
	return roll->chair < 0 ? roll->ranks == roll->meeting->attr.size : roll->host;
}

static int mu_roll_begin(struct mu_roll *roll)
{
	const struct mu_meeting *meeting = roll->meeting;
	struct mu_note own = mu_note(MU_NOTE_MEMBER);
	int err = 0, socket = -1;

	roll->present = calloc(meeting->attr.size, sizeof(*roll->present));
	if (!roll->present)
		return ENOMEM;

	if (meeting->attr.address && mu_address_is_ours(&meeting->address)) {
		err = mu_remote_listen(meeting, &socket) ?:
		      mu_roll_add(roll, socket, MU_REMOTE_DOOR, 0);
	} else if (meeting->attr.address) {
		err = mu_remote_call(meeting, &socket) ?: mu_roll_add(roll, socket, MU_CHAIR, 0);
		roll->chair = socket;
	}

	own.member.rank = meeting->attr.rank;
	own.member.size = meeting->attr.size;
	return err ?: mu_roll_mark(roll, &own) ?: mu_roll_report(roll, own);
}

int mu_roll_call(struct mu_roll *roll, const struct mu_meeting *meeting, int door)
{
	int err;

	*roll = (struct mu_roll){ .meeting = meeting, .chair = -1, .hosts = 1 };
	err = mu_roll_add(roll, door, MU_LOCAL_DOOR, 0) ?: mu_roll_begin(roll);
	while (!err && !mu_roll_is_complete(roll)) {
		err = mu_meeting_poll(meeting, roll->sockets, roll->count);
		for (size_t i = 0; i < roll->count && !err && !mu_roll_is_complete(roll); i++)
			if (roll->sockets[i].revents)
				err = mu_roll_hear(roll, i);
		mu_roll_sweep(roll);
	}

	/* Whoever comes now is early for the next group of this name. */
	for (size_t i = 0; i < roll->count; i++) {
		enum mu_party party = roll->peers[i].party;

		if (party != MU_MEMBER && party != MU_LEADER && party != MU_CHAIR)
			mu_roll_drop(roll, i);
	}
	mu_roll_sweep(roll);
	return err;
}

void mu_roll_end(struct mu_roll *roll, int err)
{
	for (size_t i = 0; i < roll->count; i++) {
		if (err)
			mu_note_send_failure(roll->sockets[i].fd, err);
		close(roll->sockets[i].fd);
	}
	free(roll->sockets);
	free(roll->peers);
	free(roll->present);
}

/* No leader writes before all are ready: a request to a QP that is not costs a time-out. */

struct mu_host {
	int socket;
	struct mu_note contact;
};

static int mu_introduce_leader(const struct mu_roll *roll, struct mu_segment *segment,
			       struct mu_links **links)
{
	const struct mu_meeting *meeting = roll->meeting;
	struct mu_note note = mu_note(MU_NOTE_CONTACT);
	union mu_address own;
	socklen_t size = sizeof(own);
	int err;

	/* The address that leads to the chair is the likeliest to lead to the others. */
	if (getsockname(roll->chair, &own.any, &size))
		return errno;
	err = mu_links_open(links, segment, &own, roll->host, roll->hosts);
	if (err)
		return err;

	note.contact = (*links)->contact;
	err = mu_note_send(meeting, roll->chair, note, -1);
	for (uint32_t edge = 0; edge < MU_EDGES && !err; edge++)
		if ((*links)->edges[edge].qp)
			err = mu_note_receive(meeting, roll->chair, MU_NOTE_CONTACT, &note, NULL) ?:
			      mu_link_connect(*links, edge, &note.contact);

	return err ?: mu_note_send(meeting, roll->chair, mu_note(MU_NOTE_READY), -1) ?:
	       mu_note_receive(meeting, roll->chair, MU_NOTE_READY, &note, NULL);
}

/* The chair is host 0, and comes last so that the others connect meanwhile. */
static int mu_introduce_neighbours(const struct mu_roll *roll, struct mu_host *hosts,
				   struct mu_links *links)
{
	struct mu_edge_end far;
	int err = 0;

	for (uint32_t host = roll->hosts; host--;) {
		for (uint32_t edge = 0; edge < MU_EDGES && !err; edge++) {
			if (!mu_tree_follow(host, roll->hosts, edge, &far))
				continue;
			err = host ? mu_note_send(roll->meeting, hosts[host].socket,
						  hosts[far.node].contact, -1) :
				     mu_link_connect(links, edge, &hosts[far.node].contact.contact);
		}
	}
	return err;
}

static int mu_introduce_chair(const struct mu_roll *roll, struct mu_host *hosts,
			      struct mu_segment *segment, struct mu_links **links)
{
	const struct mu_meeting *meeting = roll->meeting;
	struct mu_note note = mu_note(MU_NOTE_PLACE);
	size_t cursor = 0;
	int err;

	err = mu_links_open(links, segment, &meeting->address, 0, roll->hosts);
	if (err)
		return err;
	hosts[0].contact = mu_note(MU_NOTE_CONTACT);
	hosts[0].contact.contact = (*links)->contact;

	note.place.count = roll->hosts;
	for (uint32_t host = 1; host < roll->hosts && !err; host++) {
		hosts[host].socket = mu_roll_next(roll, MU_LEADER, &cursor);
		note.place.number = host;
		err = mu_note_send(meeting, hosts[host].socket, note, -1);
	}
	for (uint32_t host = 1; host < roll->hosts && !err; host++)
		err = mu_note_receive(meeting, hosts[host].socket, MU_NOTE_CONTACT,
				      &hosts[host].contact, NULL);

	err = err ?: mu_introduce_neighbours(roll, hosts, *links);
	for (uint32_t host = 1; host < roll->hosts && !err; host++)
		err = mu_note_receive(meeting, hosts[host].socket, MU_NOTE_READY, &note, NULL);
	for (uint32_t host = 1; host < roll->hosts && !err; host++)
		err = mu_note_send(meeting, hosts[host].socket, mu_note(MU_NOTE_READY), -1);
	return err;
}

int mu_introduce(const struct mu_roll *roll, struct mu_segment *segment, struct mu_links **links)
{
	struct mu_host *hosts;
	int err;

	if (roll->chair >= 0)
		return mu_introduce_leader(roll, segment, links);

	hosts = calloc(roll->hosts, sizeof(*hosts));
	err = hosts ? mu_introduce_chair(roll, hosts, segment, links) : ENOMEM;
	free(hosts);
	return err;
}
