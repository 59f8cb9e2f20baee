/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A GSO batch: frames of one size in one skb. A batch lives within one guard section. */
#ifndef MU_WIRE_EXT_GSO_H
#define MU_WIRE_EXT_GSO_H

#include "wire/ext/frame.h"
#include "wire/flow.h"

/* A batch must fit in one IP datagram, and in an skb whose fragments are single pages. */
#define MU_GSO_BYTES		(60 * SZ_1K)
#define MU_GSO_FRAMES		64
/* The most fragments that one frame's payload can span. */
#define MU_GSO_SEGS		(MU_FRAME_MAX_PAYLOAD / SZ_4K + 2)

struct mu_gso {
	struct mu_flow flow;
	struct sock *owner;	/* is charged for the skb until it leaves this host; or NULL */
	struct sk_buff *skb;
	void *last;		/* the last frame's headers; NULL after a failure */
	u32 frame_size;		/* the size of each frame but the last */
	u32 frames;
};

extern ushort mu_extended_port;

static inline u32 mu_gso_bytes(const struct mu_gso *gso)
{
	return gso->frames ? gso->skb->len : 0;
}

/* Return: whether a frame of @size can be appended. Only the last frame may be short. */
static inline bool mu_gso_fits(const struct mu_gso *gso, u32 size)
{
	return !gso->frames ||
	       (size <= gso->frame_size && gso->frames < MU_GSO_FRAMES &&
		gso->skb->len == gso->frames * gso->frame_size &&
		gso->skb->len + size <= MU_GSO_BYTES &&
		skb_shinfo(gso->skb)->nr_frags + MU_GSO_SEGS <= MAX_SKB_FRAGS);
}

bool mu_gso_open(struct mu_gso *gso, struct net *net, const struct in6_addr *from,
		 const struct in6_addr *to, int oif, const struct mu_av *av);
u32 mu_gso_max_frame(const struct mu_gso *gso);
void *mu_gso_add(struct mu_gso *gso, u32 headers, u32 len, struct mu_seg *room);
void mu_gso_undo(struct mu_gso *gso, u32 size);
enum mu_reason mu_gso_send(struct mu_gso *gso);
void mu_gso_close(struct mu_gso *gso);
void mu_gso_exit(void);

#endif /* MU_WIRE_EXT_GSO_H */
