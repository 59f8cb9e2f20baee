// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Routes and UDP between two hosts. Each program decides what becomes of a datagram. */
#include <linux/if_arp.h>
#include <net/ip6_route.h>
#include <net/udp.h>
#include <rdma/ib_cache.h>

#include "fuzz.h"
#include "wire/ext/rx.h"
#include "wire/flow.h"
#include "wire/roce/roce.h"

bool corrupted;

const u8 ip_tos2prio[16];

static unsigned int route_mtu(const struct dst_entry *dst)
{
	return dst->dev->mtu;
}

/* A route is stale while its rail is down. */
static struct dst_entry *route_check(struct dst_entry *dst, u32 cookie)
{
	return dst->dev->mtu ? dst : NULL;
}

/* Does once what loading the module would. */
static void network_start(void)
{
	static bool started;

	if (!xchg(&started, true))
		require(!mu_route_cache_init() && !mu_gso_init());
}

void site_init(struct site *site, struct site *other, u64 cookie)
{
	static const u32 metrics[RTAX_MAX] = { [RTAX_HOPLIMIT - 1] = 64 };
	static struct dst_ops ops = { .mtu = route_mtu, .check = route_check };
	static struct fib_table table;
	static struct hlist_head tables[] = { { &table.tb_hlist }, { &table.tb_hlist } };
	int i;

	network_start();
	site->other = other;
	site->net.net_cookie = cookie;
	site->net.ipv4.fib_table_hash = tables;
	refcount_set(&site->net.ns.count, 1);
	sock_net_set(&site->sk, &site->net);
	__skb_queue_head_init(&site->sk.sk_receive_queue);
	__skb_queue_head_init(&site->udp.reader_queue);

	for (i = 0; i < RAILS; i++) {
		struct dst_entry *dst = &site->route[i].ipv4.dst;

		site->ndev[i].ifindex = i + 1;
		site->ndev[i].mtu = 9000;
		site->ndev[i].type = ARPHRD_ETHER;
		dev_net_set(&site->ndev[i], &site->net);
		site->route[i].ipv4.rt_type = RTN_UNICAST;
		dst->dev = &site->ndev[i];
		dst->ops = &ops;
		dst->obsolete = DST_OBSOLETE_FORCE_CHK;
		dst->_metrics = (unsigned long)metrics;
		rcuref_init(&dst->__rcuref, 1);
	}
}

void site_check_unused(struct site *site)
{
	int i;

	mu_route_cache_flush(&site->net);
	for (i = 0; i < RAILS; i++)
		require(rcuref_read(&site->route[i].ipv4.dst.__rcuref) == 1);
}

static struct dst_entry *route(struct net *net, int oif)
{
	struct site *site = container_of(net, struct site, net);

	require(oif > 0 && oif <= RAILS);
	return site->ndev[oif - 1].mtu ? dst_clone(&site->route[oif - 1].ipv4.dst) :
					 ERR_PTR(-ENETUNREACH);
}

struct rtable *ip_route_output_flow(struct net *net, struct flowi4 *key, const struct sock *sk)
{
	return (struct rtable *)route(net, key->flowi4_oif);
}

int dst_discard_out(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	kfree_skb(skb);
	return 0;
}

int fib_table_lookup(struct fib_table *table, const struct flowi4 *key, struct fib_result *result,
		     int flags)
{
	return 0;
}

struct dst_entry *ip6_dst_lookup_flow(struct net *net, const struct sock *sk, struct flowi6 *key,
				      const struct in6_addr *last)
{
	return route(net, key->flowi6_oif);
}

int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan_id, u8 *mac)
{
	*vlan_id = MU_NO_VLAN;
	return 0;
}

bool ipv6_mod_enabled(void)
{
	return true;
}

int ip6_dst_hoplimit(struct dst_entry *dst)
{
	return dst_metric_raw(dst, RTAX_HOPLIMIT);
}

void dst_release(struct dst_entry *dst)
{
	if (dst)
		atomic_dec(&dst->__rcuref.refcnt);
}

/* The socket and its sock are one block, which lasts until nothing is charged to it. */
int sock_create_kern(struct net *net, int family, int type, int protocol, struct socket **socket)
{
	struct sock *sk = allocate(sizeof(*sk) + sizeof(**socket), __GFP_ZERO);

	if (!sk)
		return -ENOMEM;
	refcount_set(&sk->sk_wmem_alloc, 1);
	*socket = (struct socket *)(sk + 1);
	(*socket)->sk = sk;
	return 0;
}

void socket_charge(struct sock *sk, int bytes)
{
	if (!atomic_add_return(bytes, &sk->sk_wmem_alloc.refs))
		free(sk);
}

void sock_release(struct socket *socket)
{
	socket_charge(socket->sk, -1);
}

void ip_send_check(struct iphdr *ip)
{
}

__sum16 csum_ipv6_magic(const struct in6_addr *from, const struct in6_addr *to, u32 size,
			u8 protocol, __wsum sum)
{
	return 0;
}

int ip_local_out(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	static const u8 unwritten[] = { [0 ... 5] = UNWRITTEN };
	struct datagram *datagram = malloc(sizeof(*datagram) + skb->len);

	*datagram = (struct datagram){
		.from = container_of(net, struct site, net),
		.to = container_of(net, struct site, net)->other,
		.owner = skb->sk,
		.ifindex = skb_dst(skb)->dev->ifindex,
		.headers = skb_transport_offset(skb) + sizeof(struct udphdr),
		.gso_size = skb_shinfo(skb)->gso_size,
		.size = skb->len,
	};
	require(skb->len <= U16_MAX && !skb_copy_bits(skb, 0, datagram->bytes, skb->len));
	require(corrupted || !memmem(datagram->bytes, skb->len, unwritten, sizeof(unwritten)));
	kfree_skb(skb);
	return network_output(datagram);
}

int ip6_local_out(struct net *net, struct sock *sk, struct sk_buff *skb) __alias(ip_local_out);

struct sk_buff *__skb_recv_udp(struct sock *sk, unsigned int flags, int *offset, int *err)
{
	return __skb_dequeue(&sk->sk_receive_queue);
}

/* Return: a datagram with @size bytes of @old's payload from offset @from, padded with zeros. */
struct datagram *datagram_slice(const struct datagram *old, u32 from, u32 size)
{
	struct datagram *new = calloc(1, sizeof(*new) + old->headers + size);

	memcpy(new, old, sizeof(*old) + old->headers);
	memcpy(new->bytes + old->headers, old->bytes + old->headers + from,
	       min(size, old->size - old->headers - from));
	new->size = old->headers + size;
	if (size <= new->gso_size)
		new->gso_size = 0;
	return new;
}

/* Sets CE, as a congested switch would. Return: false if @datagram is not ECN-capable. */
bool datagram_mark(struct datagram *datagram)
{
	/* In IPv6, the traffic class begins four bits earlier. */
	u8 ce = datagram->bytes[0] >> 4 == 4 ? INET_ECN_CE : INET_ECN_CE << 4;

	if (!(datagram->bytes[1] & ce))
		return false;
	datagram->bytes[1] |= ce;
	return true;
}

/* @datagram arrives, in fragments of @frag_size bytes, or as a linear skb if that is 0. */
void network_input(const struct datagram *datagram, u32 frag_size)
{
	struct sock *sk = &datagram->to->sk;
	static struct mu_ext_rx rx;
	struct sk_buff *skb;

	skb = skb_of(datagram->bytes, datagram->size,
		     frag_size ? datagram->headers : datagram->size, frag_size);
	if (!skb)
		return;
	skb_reset_network_header(skb);
	__skb_pull(skb, datagram->headers - sizeof(struct udphdr));
	skb_reset_transport_header(skb);
	skb_shinfo(skb)->gso_size = datagram->gso_size;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->skb_iif = datagram->ifindex;
	IP6CB(skb)->iif = datagram->ifindex;

	if (udp_hdr(skb)->dest == htons(ROCE_V2_UDP_DPORT)) {
		mu_roce_rx(sk, skb);
		return;
	}
	udp_hdr(skb)->check = CSUM_MANGLED_0;
	__skb_pull(skb, sizeof(struct udphdr));
	__skb_queue_tail(&sk->sk_receive_queue, skb);
	require(!mu_ext_rx_poll(&rx, sk));
}
