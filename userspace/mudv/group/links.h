/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Links: a leader's RC QPs to the leaders of neighbouring hosts. They carry only RDMA WRITEs. */
#ifndef MUDV_LINKS_H
#define MUDV_LINKS_H

#include "port.h"
#include "segment.h"

/* Two WQEs for each slot of the ring (the fragment, then its count), and as many to spare. */
#define MU_LINK_DEPTH (4 * MU_SLOTS)

/* What a neighbour needs in order to connect to this leader and write to its remote area. */
struct mu_link_info {
	uint8_t gid[16];
	uint64_t area_addr;
	uint32_t rkey;
	uint32_t psn;
	uint32_t mtu;
	uint32_t qpns[MU_EDGES];
};

struct mu_link {
	struct ibv_qp *qp;	/* NULL where the tree has no edge */
	struct mu_edge_end far;
	uint64_t area_addr;
	uint32_t rkey;
	uint32_t outstanding;
	uint64_t granted;	/* the credit that we have given the neighbour */
	bool broken;
	bool leave_sent;		/* the neighbour has been told that we left */
};

struct mu_links {
	struct mu_port port;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct mu_segment *segment;
	struct mu_link_info info;
	struct mu_link edges[MU_EDGES];
	uint8_t sending[MU_SLOTS];	/* how many WRITEs are reading each slot */
};

/* Both return 0 or an errno. The caller must close *@links even if opening fails. */
int mu_links_open(struct mu_links **links, struct mu_segment *segment,
		  const union mu_address *address, uint32_t host, uint32_t hosts);
int mu_link_connect(struct mu_links *links, uint32_t edge, const struct mu_link_info *far);
void mu_links_close(struct mu_links *links);

/* Both return false if there is no room or credit yet, and the caller must retry. */
bool mu_link_send_barrier(struct mu_links *links, uint32_t edge, uint32_t number);
bool mu_link_send_fragment(struct mu_links *links, uint32_t edge, uint64_t number, size_t length);

void mu_links_grant(struct mu_links *links, uint64_t next, uint32_t members);
void mu_links_poll(struct mu_links *links);
void mu_links_probe(struct mu_links *links);
bool mu_links_leave(struct mu_links *links, uint64_t steps);

#endif /* MUDV_LINKS_H */
