// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building GSO batches in page fragments, and sending them with UDP checksum offload. */
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "wire/ext/gso.h"
#include "wire/frags.h"

/* Guard sections exclude each other on a CPU, so this needs no lock. */
struct mu_gso_cpu {
	struct mu_seg segs[MU_GSO_SEGS];
};

static struct mu_gso_cpu __percpu *mu_gso_cpus __read_mostly;

/* Makes an empty batch, yet to be routed. @av, if any, gives the traffic class and hop limit. */
void mu_gso_init_flow(struct mu_gso *gso, struct net *net, const struct mu_path_ends *ends,
		      const struct mu_av *av, u16 sport)
{
	*gso = (struct mu_gso){
		.flow = { .net = net, .sport = sport, .dport = mu_extended_port },
		.frame_size = MU_FRAME_MAX,
	};
	if (av)
		gso->flow.av = *av;
	/* Hellos are ECN-capable too, or a queue that marks the data would drop all of them. */
	gso->flow.av.traffic_class = (gso->flow.av.traffic_class & ~INET_ECN_MASK) | INET_ECN_ECT_0;
	memcpy(&gso->flow.from, &ends->from, sizeof(ends->from));
	memcpy(gso->flow.av.dgid, &ends->to, sizeof(ends->to));
}

u32 mu_gso_max_frame(const struct mu_gso *gso)
{
	u32 headers = mu_flow_ip_size(&gso->flow) + sizeof(struct udphdr);

	return max(dst_mtu(gso->flow.dst), headers) - headers;
}

/* Return: this CPU's array of MU_GSO_SEGS segments, for mu_gso_add(). */
struct mu_seg *mu_gso_segs(void)
{
	return this_cpu_ptr(mu_gso_cpus)->segs;
}

static void *mu_gso_add_paged(struct sk_buff *skb, u32 headers, u32 len, struct mu_seg **room)
{
	u32 part = headers + len;
	void *start = mu_frags_append(skb, headers + !!len, &part), *data;

	if (!start)
		return NULL;
	for (data = start + headers, part -= headers; len; ) {
		*(*room)++ = mu_seg_linear(data, part);
		len -= part;
		part = len;
		data = len ? mu_frags_append(skb, 1, &part) : data;
		if (!data)
			return NULL;
	}
	return start;
}

/*
 * Appends @headers contiguous bytes, and then @len bytes whose segments are stored from *@room on.
 * The caller must fill or trim all of them, even after a failure.
 *
 * Return: the first bytes, or NULL if memory is short.
 */
void *mu_gso_add(struct mu_gso *gso, u32 headers, u32 len, struct mu_seg **room)
{
	u32 linear = headers + len <= MU_SKB_LINEAR ? headers + len : 0;
	size_t headroom;
	void *start;

	if (gso->skb)
		return mu_gso_add_paged(gso->skb, headers, len, room);

	headroom = mu_flow_headroom(&gso->flow);
	gso->skb = alloc_skb(headroom + linear, GFP_ATOMIC | __GFP_NOWARN);
	if (!gso->skb)
		return NULL;
	skb_reserve(gso->skb, headroom);
	if (!linear)
		return mu_gso_add_paged(gso->skb, headers, len, room);

	start = __skb_put(gso->skb, linear);
	if (len)
		*(*room)++ = mu_seg_linear(start + headers, len);
	return start;
}

/* Cuts the batch back to @bytes. That may move what stays, so pointers into it become invalid. */
void mu_gso_trim(struct mu_gso *gso, u32 bytes)
{
	if (bytes) {
		pskb_trim_unique(gso->skb, bytes);
	} else {
		kfree_skb(gso->skb);
		gso->skb = NULL;
	}
}

static void mu_gso_offload(const struct mu_gso *gso, struct sk_buff *skb, u32 frames)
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

	if (frames > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = gso->frame_size;
		skb_shinfo(skb)->gso_segs = frames;
	}
}

/* Sends the batch, charged to @tsq if any, and empties @gso. Return: why it was dropped, or 0. */
enum mu_reason mu_gso_send(struct mu_gso *gso, struct mu_tsq *tsq)
{
	u32 frames = mu_gso_frames(gso), size = min(mu_gso_bytes(gso), gso->frame_size);
	struct sk_buff *skb = gso->skb;

	if (!skb)
		return MU_REASON_HOST_CONGESTED;

	gso->skb = NULL;
	if (unlikely(size > mu_gso_max_frame(gso))) {
		kfree_skb(skb);
		return MU_REASON_PORT_MTU;
	}
	mu_flow_wrap(&gso->flow, skb);
	mu_gso_offload(gso, skb, frames);
	return mu_flow_output(&gso->flow, skb, tsq);
}

void mu_gso_close(struct mu_gso *gso)
{
	if (gso->skb)
		kfree_skb(gso->skb);
	mu_flow_close(&gso->flow);
}

int __init mu_gso_init(void)
{
	mu_gso_cpus = alloc_percpu(struct mu_gso_cpu);
	return mu_gso_cpus ? 0 : -ENOMEM;
}

void mu_gso_exit(void)
{
	free_percpu(mu_gso_cpus);
}
