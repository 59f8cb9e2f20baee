// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and destroying a leader's links. */
#include <sys/random.h>

#include "links.h"

/* Eight tries of 0.5 s. A loss is repaired far sooner, so this only decides who is dead. */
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
	links->segment->window.credit[edge] = MU_SLOTS;
	links->contact.qpns[edge] = link->qp->qp_num;
	return 0;
}

static int mu_links_register(struct mu_links *links)
{
	struct mu_window *window = &links->segment->window;
	struct mu_contact *contact = &links->contact;

	links->pd = ibv_alloc_pd(links->port.context);
	if (!links->pd)
		return errno;
	links->cq = ibv_create_cq(links->port.context, MU_EDGES * MU_LINK_DEPTH, NULL, NULL, 0);
	if (!links->cq)
		return errno;
	links->mr = ibv_reg_mr(links->pd, window, sizeof(*window),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!links->mr || getrandom(&contact->psn, sizeof(contact->psn), 0) < 0)
		return errno;

	memcpy(contact->gid, &links->port.gid.gid, sizeof(contact->gid));
	contact->window = (uintptr_t)window;
	contact->rkey = links->mr->rkey;
	contact->mtu = links->port.mtu;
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

static int mu_link_move(struct mu_link *link, struct ibv_qp_attr *attr, enum ibv_qp_state state,
			int mask)
{
	int err, tries = 3;

	/* The RDMA core gives up on the neighbour's MAC address after one lost packet. */
	attr->qp_state = state;
	do
		err = ibv_modify_qp(link->qp, attr, IBV_QP_STATE | mask);
	while (err == ETIMEDOUT && --tries);
	return err;
}

int mu_link_connect(struct mu_links *links, uint32_t edge, const struct mu_contact *far)
{
	struct mu_link *link = &links->edges[edge];
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = far->mtu < links->contact.mtu ? far->mtu : links->contact.mtu,
		.dest_qp_num = far->qpns[link->far.edge],
		.rq_psn = far->psn,
		.sq_psn = links->contact.psn,
		.timeout = MU_LINK_TIMEOUT,
		.retry_cnt = MU_LINK_RETRIES,
		.ah_attr = {
			.is_global = 1,
			.port_num = 1,
			.grh = { .sgid_index = links->port.gid.gid_index, .hop_limit = 64 },
		},
	};

	memcpy(&attr.ah_attr.grh.dgid, far->gid, sizeof(far->gid));
	link->window = far->window;
	link->rkey = far->rkey;
	return mu_link_move(link, &attr, IBV_QPS_INIT,
			    IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) ?:
	       mu_link_move(link, &attr, IBV_QPS_RTR,
			    IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ?:
	       mu_link_move(link, &attr, IBV_QPS_RTS,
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
