// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The UDP sockets of each network namespace and VRF, and a namespace's exit. A device and each GID
 * have a binding, which keeps open the sockets that hear their netdev, wherever that is moved.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/l3mdev.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "compat.h"
#include "core/gid.h"
#include "device.h"
#include "wire/ext/ext.h"
#include "wire/listen.h"
#include "wire/roce/roce.h"

/* A bond's failover deletes every GID and adds it again. Closing sockets would prolong that. */
#define MU_SOCKETS_LINGER	(2 * HZ)

/* These hold no reference to their namespace, and a binding may keep this past its exit. */
struct mu_sockets {
	struct hlist_node node;			/* in the namespace's list, until closed */
	struct net *net;			/* NULL once the sockets are closed */
	int vrf;
	struct socket *standard[2];		/* for IPv4 and IPv6; either may be NULL */
	struct mu_ext_sockets *extended;	/* NULL without the extended wire */
	unsigned int users;
	struct hlist_node idle;			/* in mu_idle_sockets, while @users is 0 */
};

struct mu_binding {
	struct hlist_node node;
	const struct net_device *ndev;	/* is only compared */
	struct mu_sockets *sockets;	/* NULL if they could not be opened */
};

/* Guards all sockets and bindings, and their lists. It nests inside the RTNL and a GID table's. */
static DEFINE_MUTEX(mu_sockets_lock);
static DEFINE_HASHTABLE(mu_bindings, 8);
static HLIST_HEAD(mu_idle_sockets);
static unsigned int mu_net_id __ro_after_init;

static struct hlist_head *mu_sockets_of(const struct net *net)
{
	return net_generic(net, mu_net_id);
}

/* Port 4791 needs no privilege, so it is shared only while another VRF's socket is being bound. */
static void mu_sockets_share(const struct net *net, bool ipv6, bool share)
{
	const struct mu_sockets *sockets;

	hlist_for_each_entry(sockets, mu_sockets_of(net), node)
		if (sockets->standard[ipv6])
			mu_listen_share(sockets->standard[ipv6], share);
}

static int mu_socket_open_standard(struct mu_sockets *sockets, bool ipv6)
{
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = mu_roce_rx };
	struct socket *socket;
	int err = mu_listen_create(sockets->net, sockets->vrf, ipv6, &socket);

	if (err)
		return err;

	/* RoCEv2 sends a UDP checksum of zero. */
	udp_set_no_check6_rx(socket->sk, true);
	mu_sockets_share(sockets->net, ipv6, true);
	err = mu_listen_bind(socket, ROCE_V2_UDP_DPORT);
	mu_sockets_share(sockets->net, ipv6, false);
	mu_listen_share(socket, false);
	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is taken in this network namespace; if rxe has it, run \"rmmod rdma_rxe\"\n",
				   ROCE_V2_UDP_DPORT);
	if (err) {
		sock_release(socket);
		return err;
	}
	setup_udp_tunnel_sock(sockets->net, socket->sk, &tunnel);
	sockets->standard[ipv6] = socket;
	return 0;
}

static void mu_sockets_close(struct mu_sockets *sockets)
{
	int i;

	if (!sockets->net)
		return;

	hlist_del(&sockets->node);
	if (hlist_empty(mu_sockets_of(sockets->net)))
		mu_filter_close(sockets->net);
	sockets->net = NULL;
	for (i = 0; i < 2; i++)
		if (sockets->standard[i])
			udp_tunnel_sock_release(sockets->standard[i]->sk);
	mu_ext_sockets_close(sockets->extended);
}

static void mu_sockets_put(struct mu_sockets *sockets)
{
	if (sockets && !--sockets->users) {
		mu_sockets_close(sockets);
		kfree(sockets);
	}
}

static void mu_idle_worker(struct work_struct *work)
{
	struct mu_sockets *sockets;
	bool more;

	do {
		mutex_lock(&mu_sockets_lock);
		sockets = hlist_entry_safe(mu_idle_sockets.first, struct mu_sockets, idle);
		if (sockets) {
			hlist_del(&sockets->idle);
			mu_sockets_close(sockets);
		}
		more = !hlist_empty(&mu_idle_sockets);
		mutex_unlock(&mu_sockets_lock);
		kfree(sockets);
	} while (more);
}

static DECLARE_DELAYED_WORK(mu_idle_work, mu_idle_worker);

static void mu_sockets_put_later(struct mu_sockets *sockets)
{
	if (sockets && !--sockets->users) {
		hlist_add_head(&sockets->idle, &mu_idle_sockets);
		queue_delayed_work(system_long_wq, &mu_idle_work, MU_SOCKETS_LINGER);
	}
}

static struct mu_sockets *mu_sockets_open(struct net *net, int vrf)
{
	struct mu_sockets *sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	struct mu_ext_sockets *extended;
	int err, ipv6;

	if (!sockets)
		return ERR_PTR(-ENOMEM);
	err = hlist_empty(mu_sockets_of(net)) ? mu_filter_open(net) : 0;
	if (err) {
		kfree(sockets);
		return ERR_PTR(err);
	}

	*sockets = (struct mu_sockets){ .net = net, .vrf = vrf, .users = 1 };
	hlist_add_head(&sockets->node, mu_sockets_of(net));
	for (ipv6 = 0; ipv6 <= ipv6_mod_enabled() && !err; ipv6++)
		err = mu_socket_open_standard(sockets, ipv6);
	extended = err ? ERR_PTR(err) : mu_ext_sockets_open(net, vrf);
	if (IS_ERR(extended)) {
		mu_sockets_put(sockets);
		return ERR_CAST(extended);
	}
	sockets->extended = extended;
	return sockets;
}

/* Takes a reference to the sockets that hear @ndev, whose namespace may be exiting. */
static struct mu_sockets *mu_sockets_get(const struct net_device *ndev)
{
	struct mu_sockets *sockets;
	struct net *net;
	int vrf;

	rcu_read_lock();
	net = maybe_get_net(dev_net(ndev));
	vrf = l3mdev_master_ifindex_rcu(ndev);
	rcu_read_unlock();
	if (!net)
		return ERR_PTR(-ENODEV);

	hlist_for_each_entry(sockets, mu_sockets_of(net), node)
		if (sockets->vrf == vrf)
			break;
	if (!sockets)
		sockets = mu_sockets_open(net, vrf);
	else if (!sockets->users++)
		hlist_del(&sockets->idle);
	put_net(net);
	return sockets;
}

static int mu_binding_refresh(struct mu_binding *binding, const struct net_device *ndev)
{
	struct mu_sockets *sockets = mu_sockets_get(ndev);

	lockdep_assert_held(&mu_sockets_lock);
	mu_sockets_put(binding->sockets);
	binding->sockets = IS_ERR(sockets) ? NULL : sockets;
	return PTR_ERR_OR_ZERO(sockets);
}

/* Unless *@result is NULL, it must be given to mu_unbind(), even after an error. */
int mu_bind(const struct net_device *ndev, struct mu_binding **result)
{
	struct mu_binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	int err;

	*result = binding;
	if (!binding)
		return -ENOMEM;
	binding->ndev = ndev;

	mutex_lock(&mu_sockets_lock);
	hash_add(mu_bindings, &binding->node, (unsigned long)ndev);
	err = mu_binding_refresh(binding, ndev);
	mutex_unlock(&mu_sockets_lock);
	return err;
}

/* If @linger, sockets that are left unused stay open for a while. If not, all such close. */
void mu_unbind(struct mu_binding *binding, bool linger)
{
	if (!binding)
		return;

	mutex_lock(&mu_sockets_lock);
	hash_del(&binding->node);
	if (linger)
		mu_sockets_put_later(binding->sockets);
	else
		mu_sockets_put(binding->sockets);
	mutex_unlock(&mu_sockets_lock);
	kfree(binding);
	if (!linger)
		flush_delayed_work(&mu_idle_work);
}

bool mu_binding_has_extended(const struct mu_binding *binding)
{
	bool extended;

	mutex_lock(&mu_sockets_lock);
	extended = binding->sockets && binding->sockets->extended;
	mutex_unlock(&mu_sockets_lock);
	return extended;
}

/*
 * @ndev may be in another namespace or VRF now, or a port that was taken may be free.
 *
 * Return: 0, or why it has no sockets.
 */
int mu_bindings_follow(const struct net_device *ndev)
{
	struct mu_binding *binding;
	int err = 0;

	mutex_lock(&mu_sockets_lock);
	hash_for_each_possible(mu_bindings, binding, node, (unsigned long)ndev)
		if (binding->ndev == ndev)
			err = mu_binding_refresh(binding, ndev);
	mutex_unlock(&mu_sockets_lock);
	return err;
}

/* Stops sending and receiving before any other part of the namespace is torn down. */
static void __net_exit mu_net_pre_exit(struct net *net)
{
	struct mu_sockets *sockets;
	struct hlist_node *next;

	mu_gids_unpublish_net(net);
	mu_route_cache_flush(net);

	mutex_lock(&mu_sockets_lock);
	hlist_for_each_entry_safe(sockets, next, mu_sockets_of(net), node)
		mu_sockets_close(sockets);
	mutex_unlock(&mu_sockets_lock);
}

static struct pernet_operations mu_net_ops = {
	.pre_exit = mu_net_pre_exit,
	.id = &mu_net_id,
	.size = sizeof(struct hlist_head),
};

int __init mu_sockets_init(void)
{
	int err = mu_route_cache_init();

	if (err)
		return err;
	err = register_pernet_subsys(&mu_net_ops);
	if (err)
		mu_route_cache_exit();
	return err;
}

/* Unregistering waits for an RCU grace period, and so for the last call of mu_roce_rx(). */
void mu_sockets_exit(void)
{
	flush_delayed_work(&mu_idle_work);
	unregister_pernet_subsys(&mu_net_ops);
	mu_route_cache_exit();
}
