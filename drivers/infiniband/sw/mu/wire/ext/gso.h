/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Frames of one size, built into one skb that GSO takes apart. Under the guard. */
#ifndef MU_WIRE_EXT_GSO_H
#define MU_WIRE_EXT_GSO_H

#include "wire/flow.h"
#include "wire/ext/frame.h"

/* It stays within an IP datagram, and within an skb's fragments of one page each. */
#define MU_TRAIN_BYTES		(60 * SZ_1K)
#define MU_TRAIN_FRAMES		64
/* The pieces that the payload of a frame may be in. */
#define MU_TRAIN_SEGS		(MU_FRAME_MAX_PAYLOAD / SZ_4K + 2)

struct mu_train {
	struct mu_flow flow;
	struct sock *owner;	/* counts its bytes until they leave our host; or NULL */
	struct sk_buff *skb;
	void *last;		/* the latest frame's headers; NULL after a failure */
	u32 frame_size;		/* of all but the last */
	u32 frames;
};

extern ushort mu_extended_port;

static inline u32 mu_train_bytes(const struct mu_train *train)
{
	return train->frames ? train->skb->len : 0;
}

/* Whether a frame of @size can come next. Only the last may be short. */
static inline bool mu_train_fits(const struct mu_train *train, u32 size)
{
	return !train->frames ||
	       (size <= train->frame_size && train->frames < MU_TRAIN_FRAMES &&
		train->skb->len == train->frames * train->frame_size &&
		train->skb->len + size <= MU_TRAIN_BYTES &&
		skb_shinfo(train->skb)->nr_frags + MU_TRAIN_SEGS <= MAX_SKB_FRAGS);
}

bool mu_train_open(struct mu_train *train, struct net *net, const struct in6_addr *from,
		   const struct in6_addr *to, int oif, const struct mu_av *av);
u32 mu_train_max_frame(const struct mu_train *train);
void *mu_train_add(struct mu_train *train, u32 headers, u32 len, struct mu_seg *room);
void mu_train_undo(struct mu_train *train, u32 size);
enum mu_reason mu_train_send(struct mu_train *train);
void mu_train_close(struct mu_train *train);
void mu_trains_exit(void);

#endif /* MU_WIRE_EXT_GSO_H */
