// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sets up a leader's links, and carries barriers and broadcasts over them. Flow control is
 * by credits, and a fragment takes the same ring slot on every host.
 */
#include <sys/random.h>

#include "links.h"

/* Eight tries of 0.5 s. The driver repairs a loss far sooner, so this only detects dead peers. */
#define MU_LINK_TIMEOUT	17
#define MU_LINK_RETRIES	7

static int mu_link_create(struct mu_links *links, uint32_t edge)
{
	struct mu_link *link = &links->edges[edge];
	struct ibv_qp_init_attr init = {
		.send_cq = links->cq,
		.recv_cq = links->cq,
		.cap = { MU_LINK_DEPTH, 0, 1, 0, sizeof(uint64_t) },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	link->qp = ibv_create_qp(links->pd, &init);
	if (!link->qp)
		return errno;

	link->granted = MU_SLOTS;
	links->segment->area.credit[edge] = MU_SLOTS;
	links->info.qpns[edge] = link->qp->qp_num;
	return 0;
}

static int mu_links_register(struct mu_links *links)
{
	struct mu_remote_area *area = &links->segment->area;
	struct mu_link_info *info = &links->info;

	links->pd = ibv_alloc_pd(links->port.context);
	if (!links->pd)
		return errno;
	links->cq = ibv_create_cq(links->port.context, MU_EDGES * MU_LINK_DEPTH, NULL, NULL, 0);
	if (!links->cq)
		return errno;
	links->mr = ibv_reg_mr(links->pd, area, sizeof(*area),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!links->mr || getrandom(&info->psn, sizeof(info->psn), 0) < 0)
		return errno;

	memcpy(info->gid, &links->port.gid.gid, sizeof(info->gid));
	info->area_addr = (uintptr_t)area;
	info->rkey = links->mr->rkey;
	info->mtu = links->port.mtu;
	return 0;
}

int mu_links_open(struct mu_links **made, struct mu_segment *segment,
		  const union mu_address *address, uint32_t host, uint32_t hosts)
{
	struct mu_links *links = calloc(1, sizeof(*links));
	int err;

	*made = links;
	if (!links)
		return ENOMEM;

	links->segment = segment;
	err = mu_port_open(&links->port, address) ?: mu_links_register(links);
	for (uint32_t edge = 0; edge < MU_EDGES && !err; edge++)
		if (mu_tree_follow(host, hosts, edge, &links->edges[edge].far))
			err = mu_link_create(links, edge);
	return err;
}

static int mu_link_modify(struct mu_link *link, struct ibv_qp_attr *attr, enum ibv_qp_state state,
			  int mask)
{
	int err, tries = 3;

	/* Retry, since the RDMA core gives up on resolving a MAC address after one lost packet. */
	attr->qp_state = state;
	do
		err = ibv_modify_qp(link->qp, attr, IBV_QP_STATE | mask);
	while (err == ETIMEDOUT && --tries);
	return err;
}

int mu_link_connect(struct mu_links *links, uint32_t edge, const struct mu_link_info *far)
{
	struct mu_link *link = &links->edges[edge];
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = far->mtu < links->info.mtu ? far->mtu : links->info.mtu,
		.dest_qp_num = far->qpns[link->far.edge],
		.rq_psn = far->psn,
		.sq_psn = links->info.psn,
		.timeout = MU_LINK_TIMEOUT,
		.retry_cnt = MU_LINK_RETRIES,
		.ah_attr = {
			.is_global = 1,
			.port_num = 1,
			.grh = { .sgid_index = links->port.gid.gid_index, .hop_limit = 64 },
		},
	};

	memcpy(&attr.ah_attr.grh.dgid, far->gid, sizeof(far->gid));
	link->area_addr = far->area_addr;
	link->rkey = far->rkey;
	return mu_link_modify(link, &attr, IBV_QPS_INIT,
			      IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) ?:
	       mu_link_modify(link, &attr, IBV_QPS_RTR,
			      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ?:
	       mu_link_modify(link, &attr, IBV_QPS_RTS,
			      IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC);
}

void mu_links_close(struct mu_links *links)
{
	if (!links)
		return;

	for (uint32_t edge = 0; edge < MU_EDGES; edge++)
		if (links->edges[edge].qp)
			ibv_destroy_qp(links->edges[edge].qp);
	if (links->mr)
		ibv_dereg_mr(links->mr);
	if (links->cq)
		ibv_destroy_cq(links->cq);
	if (links->pd)
		ibv_dealloc_pd(links->pd);
	if (links->port.context)
		ibv_close_device(links->port.context);
	free(links);
}

/* A wr_id holds the edge, above the slot that the WRITE reads or MU_NO_SLOT. */
#define MU_NO_SLOT	0xff
#define MU_EDGE_SHIFT	8

static bool mu_link_has_left(const struct mu_links *links, uint32_t edge)
{
	return mu_load_acquire(&links->segment->area.left[edge]);
}

/*
 * A leader announces that it has left before it destroys its QPs. So a WRITE that fails
 * after that announcement is harmless, and any other failure ends the group.
 */
static void mu_link_break(struct mu_links *links, uint32_t edge)
{
	links->edges[edge].broken = true;
	if (!mu_link_has_left(links, edge))
		mu_segment_limit(links->segment, 0);
}

static void mu_link_done(struct mu_links *links, uint64_t wr_id, bool failed)
{
	uint32_t edge = wr_id >> MU_EDGE_SHIFT, slot = wr_id & MU_NO_SLOT;

	links->edges[edge].outstanding--;
	if (slot != MU_NO_SLOT)
		links->sending[slot]--;
	if (failed)
		mu_link_break(links, edge);
}

void mu_links_poll(struct mu_links *links)
{
	struct ibv_wc wcs[16];
	int count;

	while ((count = ibv_poll_cq(links->cq, sizeof(wcs) / sizeof(*wcs), wcs)) > 0)
		for (int i = 0; i < count; i++)
			mu_link_done(links, wcs[i].wr_id, wcs[i].status != IBV_WC_SUCCESS);

	for (uint32_t edge = 0; edge < MU_EDGES; edge++) {
		uint64_t left = mu_load_acquire(&links->segment->area.left[edge]);

		if (left)
			mu_segment_limit(links->segment, left - 1);
	}
}

/* Posts a @list of one or two WRs. Returns false if the send queue has no room. */
static bool mu_link_post(struct mu_links *links, uint32_t edge, struct ibv_send_wr *list)
{
	struct mu_link *link = &links->edges[edge];
	struct ibv_send_wr *bad = NULL;

	if (link->outstanding + 2 > MU_LINK_DEPTH)
		mu_links_poll(links);
	if (link->outstanding + 2 > MU_LINK_DEPTH)
		return false;
	if (link->broken)
		return true;

	if (ibv_post_send(link->qp, list, &bad))
		mu_link_break(links, edge);
	for (; list != bad; list = list->next) {
		link->outstanding++;
		if ((list->wr_id & MU_NO_SLOT) != MU_NO_SLOT)
			links->sending[list->wr_id & MU_NO_SLOT]++;
	}
	return true;
}

/* Builds a WRITE of @sge to the offset in the neighbour's remote area that @addr has in ours. */
static struct ibv_send_wr mu_link_write(const struct mu_links *links, uint32_t edge,
					const void *addr, struct ibv_sge *sge, uint32_t slot)
{
	const struct mu_link *link = &links->edges[edge];

	return (struct ibv_send_wr){
		.wr_id = edge << MU_EDGE_SHIFT | slot,
		.sg_list = sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = slot == MU_NO_SLOT ? IBV_SEND_INLINE : 0,
		.wr.rdma.remote_addr = link->area_addr + ((uintptr_t)addr - links->info.area_addr),
		.wr.rdma.rkey = link->rkey,
	};
}

/*
 * Writes @value to our entry in the neighbour's copy of @words, an array with an entry of
 * @size bytes for each edge. The WR @before, if there is one, is posted first.
 */
static bool mu_link_put(struct mu_links *links, uint32_t edge, const void *words,
			const void *value, uint32_t size, struct ibv_send_wr *before)
{
	const char *addr = (const char *)words + (size_t)links->edges[edge].far.edge * size;
	struct ibv_sge sge = { (uintptr_t)value, size, 0 };
	struct ibv_send_wr wr = mu_link_write(links, edge, addr, &sge, MU_NO_SLOT), first;

	if (!before)
		return mu_link_post(links, edge, &wr);
	first = *before;
	first.next = &wr;
	return mu_link_post(links, edge, &first);
}

bool mu_link_send_barrier(struct mu_links *links, uint32_t edge, uint32_t number)
{
	return mu_link_put(links, edge, links->segment->area.inbox.barriers, &number,
			   sizeof(number), NULL);
}

bool mu_link_send_fragment(struct mu_links *links, uint32_t edge, uint64_t number, size_t length)
{
	struct mu_remote_area *area = &links->segment->area;
	struct mu_slot *slot = &area->ring[number % MU_SLOTS];
	struct ibv_sge sge = { (uintptr_t)slot, offsetof(struct mu_slot, data) + length,
			       links->mr->lkey };
	struct ibv_send_wr wr = mu_link_write(links, edge, slot, &sge, number % MU_SLOTS);
	uint64_t count = number + 1;

	return number < mu_load_acquire(&area->credit[edge]) &&
	       mu_link_put(links, edge, area->inbox.fragments, &count, sizeof(count), &wr);
}

/*
 * Grants credit for the fragments from @next on. Any neighbour may be the one to send them,
 * so each gets credit. Credit goes out in a few large steps, unless a neighbour has none
 * left.
 */
void mu_links_grant(struct mu_links *links, uint64_t next, uint32_t members)
{
	uint64_t room = 0;

	for (uint32_t edge = 0; edge < MU_EDGES; edge++) {
		struct mu_link *link = &links->edges[edge];

		if (!link->qp || link->granted > next + MU_SLOTS / 2)
			continue;

		room = room ?: mu_segment_room(links->segment, members);
		if (room >= link->granted + (link->granted > next ? MU_SLOTS / 4 : 1) &&
		    mu_link_put(links, edge, links->segment->area.credit, &room, sizeof(room),
				NULL))
			link->granted = room;
	}
}

/* A keepalive: a zero-length WRITE fails like any other if the neighbour has died. */
void mu_links_probe(struct mu_links *links)
{
	for (uint32_t edge = 0; edge < MU_EDGES; edge++)
		if (links->edges[edge].qp && !links->edges[edge].outstanding &&
		    !mu_link_has_left(links, edge))
			mu_link_put(links, edge, links->segment->area.left, "", 0, NULL);
}

/* Announces that we have left. Returns true once no neighbour needs anything more from us. */
bool mu_links_leave(struct mu_links *links, uint64_t steps)
{
	uint64_t word = steps + 1;
	bool done = true;

	mu_links_poll(links);
	for (uint32_t edge = 0; edge < MU_EDGES; edge++) {
		struct mu_link *link = &links->edges[edge];

		if (!link->qp)
			continue;
		if (!link->leave_sent)
			link->leave_sent = mu_link_put(links, edge, links->segment->area.left,
						       &word, sizeof(word), NULL);
		done &= link->broken || mu_link_has_left(links, edge) ||
			(link->leave_sent && !link->outstanding);
	}
	return done;
}
