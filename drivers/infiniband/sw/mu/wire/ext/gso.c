// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building GSO batches in page fragments, and sending them with UDP checksum offload. */
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "wire/ext/gso.h"

/* A first frame of up to this size goes in the skb's linear area. */
#define MU_GSO_LINEAR	512

/* Guard sections exclude each other on a CPU, so the page fragment needs no lock. */
static DEFINE_PER_CPU(struct page_frag, mu_gso_pages);

/* Routes an empty batch, or returns false. @av, if any, gives the traffic class and hop limit. */
bool mu_gso_open(struct mu_gso *gso, struct net *net, const struct in6_addr *from,
		 const struct in6_addr *to, int oif, const struct mu_av *av)
{
	/* All frames use the same ports, so a path probe tests the route that the data takes. */
	*gso = (struct mu_gso){
		.flow = { .net = net, .sport = mu_extended_port, .dport = mu_extended_port },
	};
	if (av)
		gso->flow.av = *av;
	memcpy(&gso->flow.from, from, sizeof(*from));
	memcpy(gso->flow.av.dgid, to, sizeof(*to));
	return mu_flow_open(&gso->flow, oif);
}

u32 mu_gso_max_frame(const struct mu_gso *gso)
{
	u32 headers = mu_flow_ip_size(&gso->flow) + sizeof(struct udphdr);

	return max(dst_mtu(gso->flow.dst), headers) - headers;
}

/* Appends between @min_len and *@len contiguous bytes, and sets *@len. Return: them, or NULL. */
static void *mu_gso_grow(struct sk_buff *skb, u32 min_len, u32 *len)
{
	struct page_frag *pages = this_cpu_ptr(&mu_gso_pages);
	int next = skb_shinfo(skb)->nr_frags;
	void *data;

	if (!skb_page_frag_refill(min_len, pages, GFP_ATOMIC | __GFP_NOWARN))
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

/*
 * Appends a frame that fits, which the caller must fill or undo. @len is at most
 * MU_FRAME_MAX_PAYLOAD, and the MU_GSO_SEGS entries of @room list where that payload goes.
 * Return: where the @headers bytes of headers go, or NULL if memory is short.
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
		/* Trimming may move the earlier frames, so @last becomes invalid. */
		pskb_trim_unique(gso->skb, before);
		gso->last = NULL;
		return NULL;
	}

	if (!gso->frames++)
		gso->frame_size = size;
	gso->last = frame;
	return frame;
}

/* Removes the last frame, which has @size bytes. */
void mu_gso_undo(struct mu_gso *gso, u32 size)
{
	pskb_trim_unique(gso->skb, gso->skb->len - size);
	gso->frames--;
	gso->last = NULL;
}

static void mu_gso_offload(const struct mu_gso *gso, struct sk_buff *skb)
{
	struct udphdr *udp = udp_hdr(skb);
	u16 len = ntohs(udp->len);

	if (mu_skb_is_ipv4(skb))
		udp->check = ~udp_v4_check(len, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(len, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (gso->frames > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = gso->frame_size;
		skb_shinfo(skb)->gso_segs = gso->frames;
	}
}

/* Sends the batch and leaves @gso empty. Return: why this host dropped the batch, or 0. */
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
