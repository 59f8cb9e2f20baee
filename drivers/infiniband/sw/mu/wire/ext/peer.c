// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life cycle of peers, and the tables that find a peer by token or by GID. */
#include <linux/random.h>

#include "wire/ext/ext.h"
#include "wire/ext/peer.h"

/* The most path probes per second to one peer, however many QPs connect or rails change. */
#define MU_PEER_PROBES	256

struct mu_peers {
	struct list_head all;
	/* Peers that no QP uses, oldest first. They are cached so that a new QP finds paths up. */
	struct list_head idle;
	unsigned int count;
	unsigned int idle_count;
	unsigned long last_id;
};

/* Guards each struct mu_peers, and changes to the hash tables. It nests inside the RTNL. */
static DEFINE_MUTEX(mu_peers_lock);
static DEFINE_HASHTABLE(mu_peer_tokens, 10);
static DEFINE_HASHTABLE(mu_peer_gids, 10);

#define mu_peers_are_safe()	(mu_guard_held() || lockdep_is_held(&mu_peers_lock))

static u32 mu_peer_hash(const struct in6_addr *gid)
{
	static u32 seed __read_mostly;

	net_get_random_once(&seed, sizeof(seed));
	return __ipv6_addr_jhash(gid, seed);
}

struct mu_peer *mu_peer_by_token(__be64 token)
{
	struct mu_peer *peer;

	hash_for_each_possible_rcu(mu_peer_tokens, peer, by_token, (__force u64)token,
				   mu_peers_are_safe())
		if (peer->own_token == token)
			return peer;
	return NULL;
}

static bool mu_peer_joins(const struct mu_peer *peer, const struct mu_gid *own,
			  const struct in6_addr *gid)
{
	return peer->net_cookie == own->net_cookie && peer->ifindex == own->ifindex &&
	       mu_gid_equal(&peer->own_gid, &own->gid) && ipv6_addr_equal(&peer->gid, gid);
}

#define mu_for_each_peer_near(peer, gid) \
	hash_for_each_possible_rcu(mu_peer_gids, peer, by_gid, mu_peer_hash(gid), \
				   mu_peers_are_safe())

/* Several devices may have the address of @own. A peer that QPs use comes first. */
struct mu_peer *mu_peer_by_gid(const struct mu_gid *own, const struct in6_addr *gid)
{
	struct mu_peer *peer, *best = NULL;

	mu_for_each_peer_near(peer, gid)
		if (mu_peer_joins(peer, own, gid) && (!best || READ_ONCE(peer->users)))
			best = peer;
	return best;
}

static struct mu_peer *mu_peer_of_device(const struct mu_gid *own, const struct in6_addr *gid)
{
	struct mu_peer *peer;

	mu_for_each_peer_near(peer, gid)
		if (peer->dev == own->dev && mu_peer_joins(peer, own, gid))
			return peer;
	return NULL;
}

/* Follows a change in whether QPs use @changed. @joining counts one that is about to. */
static void mu_peers_contest(const struct mu_peer *changed, bool joining)
{
	struct mu_gid own = { .net_cookie = changed->net_cookie, .ifindex = changed->ifindex };
	unsigned int used = joining;
	struct mu_peer *peer;

	memcpy(&own.gid, &changed->own_gid, sizeof(own.gid));
	mu_for_each_peer_near(peer, &changed->gid)
		used += mu_peer_joins(peer, &own, &changed->gid) && peer->users;

	mu_for_each_peer_near(peer, &changed->gid) {
		bool contested = used > (peer->users || (joining && peer == changed));

		if (!mu_peer_joins(peer, &own, &changed->gid) || contested == peer->contested)
			continue;
		WRITE_ONCE(peer->contested, contested);
		mu_hello_update(peer);
	}
}

/* Makes *@spare an idle peer. Return: the peer; NULL if there is no spare or too many peers. */
static struct mu_peer *mu_peer_init(const struct mu_gid *own, const struct in6_addr *gid,
				    struct mu_peer **spare)
{
	struct mu_peers *peers = own->dev->peers;
	struct mu_peer *peer = *spare;
	int i;

	if (!peer || peers->count == MU_MAX_PEERS)
		return NULL;

	*spare = NULL;
	peer->dev = own->dev;
	memcpy(&peer->own_gid, &own->gid, sizeof(peer->own_gid));
	peer->gid = *gid;
	peer->net_cookie = own->net_cookie;
	peer->ifindex = own->ifindex;
	peer->guest = own->net_cookie != READ_ONCE(own->dev->net_cookie);
	peer->tunnel = own->tunnel;
	peer->id = ++peers->last_id;
	do
		peer->own_token = (__force __be64)get_random_u64();
	while (!peer->own_token || mu_peer_by_token(peer->own_token));

	spin_lock_init(&peer->lock);
	for (i = 0; i < MU_MAX_PATHS; i++)
		mu_macroflow_init(&peer->macroflows[i], peer->dev);
	timer_setup(&peer->timer, mu_hello_timer, 0);
	ratelimit_state_init(&peer->probe_limit, HZ, MU_PEER_PROBES);
	ratelimit_set_flags(&peer->probe_limit, RATELIMIT_MSG_ON_RELEASE);

	list_add_tail(&peer->node, &peers->all);
	list_add_tail(&peer->idle, &peers->idle);
	peers->count++;
	peers->idle_count++;
	hash_add_rcu(mu_peer_tokens, &peer->by_token, (__force u64)peer->own_token);
	hash_add_rcu(mu_peer_gids, &peer->by_gid, mu_peer_hash(gid));
	return peer;
}

/* Only received frames and its own timers can reach an idle peer, so wait for those. */
static void mu_peer_free(struct mu_peer *peer)
{
	struct mu_peers *peers = peer->dev->peers;
	int i;

	for (i = 0; i < MU_MAX_PATHS; i++)
		mu_macroflow_stop(&peer->macroflows[i]);
	hash_del_rcu(&peer->by_token);
	hash_del_rcu(&peer->by_gid);
	list_del(&peer->node);
	list_del(&peer->idle);
	peers->count--;
	peers->idle_count--;

	mu_guard_sync();
	timer_delete_sync(&peer->timer);
	kfree(peer);
}

static void mu_peer_free_oldest(struct mu_peers *peers)
{
	mu_peer_free(list_first_entry(&peers->idle, struct mu_peer, idle));
}

/* Whether the device has lost its last address in the peer's namespace, as when a pod ends. */
static bool mu_peer_is_stranded(const struct mu_peer *peer)
{
	bool stranded;

	mu_guard_enter();
	stranded = peer->net_cookie != READ_ONCE(peer->dev->net_cookie) &&
		   !mu_gid_find_in_net(peer->dev, peer->net_cookie);
	mu_guard_exit();
	return stranded;
}

/* Adds a user. A quiet peer may have restarted or lost its addresses, so its paths go down. */
static void mu_peer_start_probing(struct mu_peer *peer, int oif, bool same_net)
{
	bool quiet = jiffies - READ_ONCE(peer->used_at) > HZ;
	struct mu_path *first = &peer->paths[0];
	int i;

	mu_guard_enter();
	spin_lock(&peer->lock);
	if (!first->exists || peer->oif != oif || peer->same_net != same_net) {
		peer->oif = oif;
		WRITE_ONCE(peer->same_net, same_net);
		mu_paths_pair(peer);
	}
	for (i = 0; i < MU_MAX_PATHS && !peer->users && quiet; i++) {
		mu_path_down(peer, &peer->paths[i]);
		mu_path_probe_now(&peer->paths[i]);
	}
	if (!peer->users || !first->forced)
		mu_path_probe_now(first);
	WRITE_ONCE(peer->users, peer->users + 1);
	mu_hello_run(peer);
	spin_unlock(&peer->lock);
	mu_guard_exit();
}

/* Return: the peer at @av, held and with path probes started; or NULL to stay on RoCEv2. */
struct mu_peer *mu_peer_get(const struct mu_qp *qp, const struct mu_av *av)
{
	const struct in6_addr *gid = (const struct in6_addr *)av->dgid;
	struct mu_dev *dev = qp->dev;
	struct mu_gid own = { .dev = dev };
	struct mu_peer *peer, *spare;
	struct mu_route route;
	bool usable;
	int oif;

	mu_guard_enter();
	usable = mu_rail_of(dev, 0) &&
		 !mu_route_lacks_source(mu_route_find(dev, qp->home, av, 0, &route)) &&
		 !READ_ONCE(route.src->deaf);
	if (usable) {
		own.gid = route.src->gid;
		own.net_cookie = route.src->net_cookie;
		own.ifindex = route.src->ifindex;
		own.tunnel = route.src->tunnel;
		oif = mu_route_oif(&route);
	}
	mu_guard_exit();
	if (!usable)
		return NULL;

	/* Allocate first, so that a cgroup that is short of memory cannot stall the mutex. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	mutex_lock(&mu_peers_lock);
	peer = mu_peer_of_device(&own, gid) ?: mu_peer_init(&own, gid, &spare);
	if (peer && !peer->users) {
		list_del(&peer->idle);
		dev->peers->idle_count--;
		mu_peers_contest(peer, true);
	}
	if (peer)
		mu_peer_start_probing(peer, oif, route.dst);
	mutex_unlock(&mu_peers_lock);
	kfree(spare);
	return peer;
}

void mu_peer_put(struct mu_peer *peer)
{
	struct mu_peers *peers = peer->dev->peers;

	mutex_lock(&mu_peers_lock);
	spin_lock_bh(&peer->lock);
	WRITE_ONCE(peer->users, peer->users - 1);
	spin_unlock_bh(&peer->lock);
	if (!peer->users) {
		list_add_tail(&peer->idle, &peers->idle);
		peers->idle_count++;
		mu_peers_contest(peer, false);
		if (mu_peer_is_stranded(peer))
			mu_peer_free(peer);
		else if (peers->idle_count > MU_MAX_IDLE_PEERS)
			mu_peer_free_oldest(peers);
	}
	mutex_unlock(&mu_peers_lock);
}

/* Frees the idle peers that are stranded, after @dev has lost a GID. */
void mu_peers_prune(struct mu_dev *dev)
{
	struct mu_peer *peer, *next;

	mutex_lock(&mu_peers_lock);
	list_for_each_entry_safe(peer, next, &dev->peers->idle, idle)
		if (mu_peer_is_stranded(peer))
			mu_peer_free(peer);
	mutex_unlock(&mu_peers_lock);
}

/* Tells each peer about a change to the device's rails or settings. */
void mu_peers_update(struct mu_dev *dev)
{
	struct mu_peer *peer;

	mutex_lock(&mu_peers_lock);
	list_for_each_entry(peer, &dev->peers->all, node) {
		mu_hello_update(peer);
		cond_resched();
	}
	mutex_unlock(&mu_peers_lock);
}

/* Calls @visit, under the guard and peer->lock, for each peer after *@cursor until one fails. */
int mu_peers_walk(struct mu_dev *dev, unsigned long *cursor,
		  int (*visit)(const struct mu_peer *peer, void *arg), void *arg)
{
	struct mu_peer *peer;
	int err = 0;

	mutex_lock(&mu_peers_lock);
	list_for_each_entry(peer, &dev->peers->all, node) {
		if (peer->id <= *cursor)
			continue;

		mu_guard_enter();
		spin_lock(&peer->lock);
		err = visit(peer, arg);
		spin_unlock(&peer->lock);
		mu_guard_exit();
		if (err)
			break;
		*cursor = peer->id;
	}
	mutex_unlock(&mu_peers_lock);
	return err;
}

int mu_peers_create(struct mu_dev *dev)
{
	dev->peers = kzalloc(sizeof(*dev->peers), GFP_KERNEL);
	if (!dev->peers)
		return -ENOMEM;

	INIT_LIST_HEAD(&dev->peers->all);
	INIT_LIST_HEAD(&dev->peers->idle);
	return 0;
}

/* The device has no QP left, so all its peers are idle. */
void mu_peers_destroy(struct mu_dev *dev)
{
	if (!dev->peers)
		return;

	mutex_lock(&mu_peers_lock);
	while (dev->peers->idle_count)
		mu_peer_free_oldest(dev->peers);
	mutex_unlock(&mu_peers_lock);
	kfree(dev->peers);
}
