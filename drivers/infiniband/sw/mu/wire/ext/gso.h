/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A GSO batch: frames of one size in one skb. A batch lives within one guard section. */
#ifndef MU_WIRE_EXT_GSO_H
#define MU_WIRE_EXT_GSO_H

#include "wire/ext/frame.h"
#include "wire/flow.h"

/* A batch must fit in one IP datagram, and in an skb whose fragments are single pages. */
#define MU_GSO_BYTES		62400
#define MU_GSO_FRAMES		64
/* The most segments that the payload of one batch has. */
#define MU_GSO_SEGS		(MU_GSO_FRAMES + MAX_SKB_FRAGS + 1)

struct mu_path_ends {
	struct in6_addr from;
	struct in6_addr to;
	int oif;
	u16 mtu;		/* the smaller of the two rails' MTUs; 0 if either is down */
	u8 rail;		/* the index of the local rail */
	bool needs_gateway;	/* an IPv4 route must go through a gateway */
};

struct mu_gso {
	struct mu_flow flow;
	struct sk_buff *skb;
	u32 frame_size;		/* the size of each frame but the last, which the caller sets */
};

extern ushort mu_extended_port;

static inline u32 mu_gso_bytes(const struct mu_gso *gso)
{
	return gso->skb ? gso->skb->len : 0;
}

static inline u32 mu_gso_frames(const struct mu_gso *gso)
{
	return DIV_ROUND_UP(mu_gso_bytes(gso), gso->frame_size);
}

void mu_gso_init_flow(struct mu_gso *gso, struct net *net, const struct mu_path_ends *ends,
		      const struct mu_av *av, u16 sport);
u32 mu_gso_max_frame(const struct mu_gso *gso);
struct mu_seg *mu_gso_segs(void);
void *mu_gso_add(struct mu_gso *gso, u32 headers, u32 len, struct mu_seg **room);
void mu_gso_trim(struct mu_gso *gso, u32 bytes);
enum mu_reason mu_gso_send(struct mu_gso *gso, struct mu_tsq *tsq);
void mu_gso_close(struct mu_gso *gso);
int mu_gso_init(void);
void mu_gso_exit(void);

#endif /* MU_WIRE_EXT_GSO_H */
