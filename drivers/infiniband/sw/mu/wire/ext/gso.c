// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "wire/ext/gso.h"

/* A first frame of up to this size lies in the skb's head. */
#define MU_GSO_LINEAR	512

/* The guard keeps a CPU's to one user at a time. */
static DEFINE_PER_CPU(struct page_frag, mu_gso_pages);

/* @av gives the traffic class and the like, if it is not NULL. Return: if it is open. */
bool mu_gso_open(struct mu_gso *gso, struct net *net, const struct in6_addr *from,
		 const struct in6_addr *to, int oif, const struct mu_av *av)
{
	/* One pair of ports for all, so that a hello tries the way that data takes. */
	*gso = (struct mu_gso){
		.flow = { .net = net, .sport = mu_extended_port, .dport = mu_extended_port },
	};
	if (av)
		gso->flow.av = *av;
	memcpy(&gso->flow.from, from, sizeof(*from));
	memcpy(gso->flow.av.dgid, to, sizeof(*to));
	return mu_flow_open(&gso->flow, oif);
}

/* The largest that its route takes. */
u32 mu_gso_max_frame(const struct mu_gso *gso)
{
	u32 headers = mu_flow_ip_size(&gso->flow) + sizeof(struct udphdr);

	return max(dst_mtu(gso->flow.dst), headers) - headers;
}

/* Appends from @least to *@len bytes that lie side by side. Return: them, or NULL. */
static void *mu_gso_grow(struct sk_buff *skb, u32 least, u32 *len)
{
	struct page_frag *pages = this_cpu_ptr(&mu_gso_pages);
	int next = skb_shinfo(skb)->nr_frags;
	void *data;

	if (!skb_page_frag_refill(least, pages, GFP_ATOMIC | __GFP_NOWARN))
		return NULL;

	*len = min(*len, pages->size - pages->offset);
	if (skb_can_coalesce(skb, next, pages->page, pages->offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[next - 1], *len);
	} else {
		get_page(pages->page);
		skb_fill_page_desc(skb, next, pages->page, pages->offset, *len);
	}
	skb_len_add(skb, *len);

	data = page_address(pages->page) + pages->offset;
	pages->offset += *len;
	return data;
}

static void *mu_gso_add_paged(struct sk_buff *skb, u32 headers, u32 len, struct mu_seg *room)
{
	void *frame = mu_gso_grow(skb, headers, &headers);

	while (frame && len) {
		u32 part = len;
		void *data = mu_gso_grow(skb, 1, &part);

		if (!data)
			return NULL;
		*room++ = mu_seg_linear(data, part);
		len -= part;
	}
	return frame;
}

/**
 * mu_gso_add() - append a frame, which the caller must fill or undo
 * @gso: one that the frame fits
 * @headers: the size of its headers
 * @len: that of its payload, at most MU_FRAME_MAX_PAYLOAD
 * @room: MU_GSO_SEGS entries, to list where the payload goes
 *
 * Return: where the headers go, or NULL if there is no memory.
 */
void *mu_gso_add(struct mu_gso *gso, u32 headers, u32 len, struct mu_seg *room)
{
	u32 size = headers + len, before = mu_gso_bytes(gso);
	bool linear = !gso->skb && size <= MU_GSO_LINEAR;
	void *frame;

	if (!gso->skb) {
		size_t headroom = mu_flow_headroom(&gso->flow);

		gso->skb = alloc_skb(headroom + (linear ? size : 0), GFP_ATOMIC | __GFP_NOWARN);
		if (!gso->skb)
			return NULL;
		skb_reserve(gso->skb, headroom);
	}

	if (linear) {
		frame = __skb_put(gso->skb, size);
		*room = mu_seg_linear(frame + headers, len);
	} else {
		frame = mu_gso_add_paged(gso->skb, headers, len, room);
	}
	if (unlikely(!frame)) {
		/* That may move the frames before it. */
		pskb_trim_unique(gso->skb, before);
		gso->last = NULL;
		return NULL;
	}

	if (!gso->frames++)
		gso->frame_size = size;
	gso->last = frame;
	return frame;
}

/* Takes off the latest frame, which is of @size. */
void mu_gso_undo(struct mu_gso *gso, u32 size)
{
	pskb_trim_unique(gso->skb, gso->skb->len - size);
	gso->frames--;
	gso->last = NULL;
}

static void mu_gso_offload(const struct mu_gso *gso, struct sk_buff *skb)
{
	struct udphdr *udp = udp_hdr(skb);

	if (mu_skb_is_ipv4(skb))
		udp->check = ~udp_v4_check(ntohs(udp->len), ip_hdr(skb)->saddr,
					   ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(ntohs(udp->len), &ipv6_hdr(skb)->saddr,
					   &ipv6_hdr(skb)->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (gso->frames > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = gso->frame_size;
		skb_shinfo(skb)->gso_segs = gso->frames;
	}
}

/* Sends its frames, and leaves it empty. Return: why our own host dropped them, or 0. */
enum mu_reason mu_gso_send(struct mu_gso *gso)
{
	struct sk_buff *skb = gso->skb;

	if (!gso->frames)
		return MU_REASON_HOST_CONGESTED;

	mu_flow_wrap(&gso->flow, skb, 0);
	mu_gso_offload(gso, skb);
	gso->skb = NULL;
	gso->frames = 0;
	if (unlikely(gso->frame_size > mu_gso_max_frame(gso))) {
		kfree_skb(skb);
		return MU_REASON_PORT_MTU;
	}

	if (gso->owner)
		skb_set_owner_w(skb, gso->owner);
	return mu_flow_output(&gso->flow, skb);
}

void mu_gso_close(struct mu_gso *gso)
{
	if (gso->skb)
		kfree_skb(gso->skb);
	mu_flow_close(&gso->flow);
}

void mu_gso_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(mu_gso_pages, cpu).page)
			put_page(per_cpu(mu_gso_pages, cpu).page);
}
