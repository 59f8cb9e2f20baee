// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A netfilter hook against spoofing. A peer knows a device only by its IP address, which all UDP
 * sockets of the host share. So sending to the wires' ports needs CAP_NET_RAW, as forging does.
 */
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <net/ip.h>
#include <net/netfilter/nf_conntrack.h>

#include "wire/flow.h"

/* Return: the offset of the UDP header, or a negative number if there is none. */
static int mu_filter_udp_offset(const struct sk_buff *skb)
{
	int offset = skb_network_offset(skb);
	__be16 fragment;
	u8 protocol;

	if (mu_skb_is_ipv4(skb)) {
		protocol = ip_hdr(skb)->protocol;
		fragment = ip_hdr(skb)->frag_off & htons(IP_OFFSET);
		offset += ip_hdrlen(skb);
	} else {
		protocol = ipv6_hdr(skb)->nexthdr;
		offset = ipv6_skip_exthdr(skb, offset + sizeof(struct ipv6hdr), &protocol,
					  &fragment);
		fragment &= htons(IP6_OFFSET);
	}
	return protocol == IPPROTO_UDP && !fragment ? offset : -1;
}

/* The extended port, or 0. Peers send hellos to it even if this module has no extended wire. */
static u16 mu_filter_port __ro_after_init = MU_EXTENDED_PORT;

void __init mu_filter_set_port(u16 port)
{
	mu_filter_port = port;
}

static bool mu_filter_protects(__be16 port)
{
	return ntohs(port) == ROCE_V2_UDP_DPORT || (port && ntohs(port) == mu_filter_port);
}

static bool mu_socket_is_privileged(struct sock *sk, const struct net *net)
{
	bool privileged;

	if (!sk_fullsock(sk))
		return false;
	if (sk->sk_kern_sock)
		return true;

	read_lock_bh(&sk->sk_callback_lock);
	privileged = sk->sk_socket && sk->sk_socket->file &&
		     file_ns_capable(sk->sk_socket->file, net->user_ns, CAP_NET_RAW);
	read_unlock_bh(&sk->sk_callback_lock);
	return privileged;
}

/* SNAT gives a container the host's address. Valid RoCEv2 never uses NAT: it breaks the ICRC. */
static bool mu_skb_is_translated(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && READ_ONCE(ct->status) &
	       (CTINFO2DIR(info) == IP_CT_DIR_ORIGINAL ? IPS_SRC_NAT : IPS_DST_NAT);
}

static unsigned int mu_filter(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	int offset = mu_filter_udp_offset(skb);
	const struct udphdr *udp;
	struct udphdr copy;
	bool forged;

	udp = offset < 0 ? NULL : skb_header_pointer(skb, offset, sizeof(copy), &copy);
	if (!udp)
		return NF_ACCEPT;

	/*
	 * Soft-MU's own packets and forwarded packets have no socket. If NAT sent a packet out from
	 * port 4791, conntrack would divert a peer's packets to its sender as replies.
	 */
	if (state->sk)
		forged = mu_filter_protects(udp->dest) &&
			 !mu_socket_is_privileged(state->sk, state->net);
	else
		forged = mu_skb_is_translated(skb) &&
			 (mu_filter_protects(udp->dest) || ntohs(udp->source) == ROCE_V2_UDP_DPORT);
	return forged ? NF_DROP : NF_ACCEPT;
}

static const struct nf_hook_ops mu_filter_ops[] = {
	{
		.hook = mu_filter,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_POST_ROUTING,
		.priority = NF_IP_PRI_NAT_SRC + 1,
	},
#if IS_ENABLED(CONFIG_IPV6)
	{
		.hook = mu_filter,
		.pf = NFPROTO_IPV6,
		.hooknum = NF_INET_POST_ROUTING,
		.priority = NF_IP6_PRI_NAT_SRC + 1,
	},
#endif
};

int mu_filter_open(struct net *net)
{
	return nf_register_net_hooks(net, mu_filter_ops, ARRAY_SIZE(mu_filter_ops));
}

void mu_filter_close(struct net *net)
{
	nf_unregister_net_hooks(net, mu_filter_ops, ARRAY_SIZE(mu_filter_ops));
}
