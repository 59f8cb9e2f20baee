// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* No leader writes before all are ready: a request to a QP that is not costs a time-out. */
#include "introduce.h"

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
