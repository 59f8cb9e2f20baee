// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finds the IP route of a flow, and keeps the latest ones in a direct-mapped cache for each CPU.
 * The key has the ports and the DSCP, which ECMP and policy routing use. Like a socket's, a cached
 * route is checked on each use, so address, route and MTU changes need no notifier.
 */
#include <net/inet_dscp.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "compat.h"
#include "wire/flow.h"

#define MU_ROUTE_CACHE_BITS	8

struct mu_route_key {
	const struct net *net;
	struct in6_addr from;
	struct in6_addr to;
	int oif;
	u16 sport;
	u16 dport;
	u64 dscp;	/* is this wide so that the key has no padding */
};

struct mu_route_cache {
	/* Guards @entries, with softirqs off. Only a flush takes another CPU's. */
	spinlock_t lock;
	struct mu_route_entry {
		struct mu_route_key key;
		struct dst_entry *dst;
		u32 cookie;
	} entries[BIT(MU_ROUTE_CACHE_BITS)];
};

static struct mu_route_cache __percpu *mu_route_caches __read_mostly;

/* Given a netdev, IPv4 guesses that an address with no route is on its link. IPv6 does not. */
static bool mu_route_is_usable(struct net *net, struct flowi4 *flow, const struct rtable *rt)
{
	struct fib_result result;

	if (rt->rt_type == RTN_UNICAST)
		return rt->rt_uses_gateway || !fib_lookup(net, flow, &result, 0);
	return rt->rt_type == RTN_LOCAL || rt->rt_type == RTN_MULTICAST;
}

static struct dst_entry *mu_route_ipv4(struct net *net, const struct mu_route_key *key)
{
	struct flowi4 flow = {
		.flowi4_oif = key->oif,
		MU_FLOWI4_DSCP(inet_dsfield_to_dscp(key->dscp)),
		.flowi4_proto = IPPROTO_UDP,
		.saddr = key->from.s6_addr32[3],
		.daddr = key->to.s6_addr32[3],
		.fl4_sport = htons(key->sport),
		.fl4_dport = htons(key->dport),
	};
	struct rtable *rt = ip_route_output_key(net, &flow);

	if (IS_ERR(rt))
		return NULL;
	if (!mu_route_is_usable(net, &flow, rt)) {
		ip_rt_put(rt);
		return NULL;
	}
	return &rt->dst;
}

static struct dst_entry *mu_route_ipv6(struct net *net, const struct mu_route_key *key, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = key->oif,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = key->from,
		.daddr = key->to,
		.flowlabel = ip6_make_flowinfo(key->dscp, 0),
		.fl6_sport = htons(key->sport),
		.fl6_dport = htons(key->dport),
	};
	struct dst_entry *dst;

	if (!IS_REACHABLE(CONFIG_IPV6) || !ipv6_mod_enabled() || ipv6_addr_any(&key->to))
		return NULL;
	dst = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return NULL;
	*cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

/* Return: the route of @flow out of @oif, held; or NULL. The caller is in a guard section. */
struct dst_entry *mu_route_cache_get(const struct mu_flow *flow, int oif)
{
	struct mu_route_cache *cache = this_cpu_ptr(mu_route_caches);
	struct mu_route_key key = {
		.net = flow->net,
		.from = *(const struct in6_addr *)&flow->from,
		.to = *(const struct in6_addr *)flow->av.dgid,
		.oif = oif,
		.sport = flow->sport,
		.dport = flow->dport,
		.dscp = flow->av.traffic_class & INET_DSCP_MASK,
	};
	u32 hash = hash_32(ipv6_addr_hash(&key.to) + key.sport + (key.dport << 16),
			   MU_ROUTE_CACHE_BITS);
	struct mu_route_entry *entry = &cache->entries[hash];
	struct dst_entry *dst;
	u32 cookie = 0;

	spin_lock(&cache->lock);
	dst = entry->dst;
	rcu_read_lock();
	if (dst && !memcmp(&entry->key, &key, sizeof(key)) && dst_check(dst, entry->cookie)) {
		dst_hold(dst);
		goto out;
	}

	dst = ipv6_addr_v4mapped(&key.from) ? mu_route_ipv4(flow->net, &key) :
					      mu_route_ipv6(flow->net, &key, &cookie);
	/* A namespace that is exiting may have been flushed already. */
	if (dst && check_net(flow->net) && !mu_gid_is_multicast(&key.to)) {
		dst_release(entry->dst);
		*entry = (struct mu_route_entry){ key, dst_clone(dst), cookie };
	}
out:
	rcu_read_unlock();
	spin_unlock(&cache->lock);
	return dst;
}

/* Releases the routes of @net, when it exits or the module does. */
void mu_route_cache_flush(const struct net *net)
{
	struct mu_route_entry *entry;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct mu_route_cache *cache = per_cpu_ptr(mu_route_caches, cpu);

		spin_lock_bh(&cache->lock);
		for (entry = cache->entries; entry != cache->entries + ARRAY_SIZE(cache->entries);
		     entry++) {
			if (entry->key.net == net) {
				dst_release(entry->dst);
				*entry = (struct mu_route_entry){};
			}
		}
		spin_unlock_bh(&cache->lock);
	}
}

int __init mu_route_cache_init(void)
{
	int cpu;

	mu_route_caches = alloc_percpu(struct mu_route_cache);
	if (!mu_route_caches)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		spin_lock_init(&per_cpu_ptr(mu_route_caches, cpu)->lock);
	return 0;
}

/* Every namespace must have been flushed. */
void mu_route_cache_exit(void)
{
	free_percpu(mu_route_caches);
}
