// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The UDP sockets that all devices of a network namespace share, and that namespace's exit. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "compat.h"
#include "core/gid.h"
#include "device.h"
#include "wire/ext/ext.h"
#include "wire/roce/roce.h"

/* A namespace's sockets. They hold no reference to it, and a device may keep this past its exit. */
struct mu_sockets {
	struct net *net;			/* NULL once the sockets are closed */
	struct socket *standard[2];		/* for IPv4 and IPv6; either may be NULL */
	struct mu_ext_sockets *extended;	/* NULL without the extended wire */
	unsigned int users;
};

/* Guards every struct mu_sockets, and each namespace's pointer to its own. */
static DEFINE_MUTEX(mu_sockets_lock);
static unsigned int mu_net_id __ro_after_init;

static struct mu_sockets **mu_sockets_of(const struct net *net)
{
	return net_generic(net, mu_net_id);
}

static int mu_socket_open_standard(struct mu_sockets *sockets, bool ipv6)
{
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = mu_roce_rx };
	/* This accepts the zero UDP checksum that RoCEv2 sends. */
	struct udp_port_cfg config = {
		.family = ipv6 ? AF_INET6 : AF_INET,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	struct socket *socket;
	int err = udp_sock_create(sockets->net, &config, &socket);

	if (!err) {
		setup_udp_tunnel_sock(sockets->net, socket->sk, &tunnel);
		sockets->standard[ipv6] = socket;
	}
	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is taken in this network namespace; if rxe has it, run \"rmmod rdma_rxe\"\n",
				   ROCE_V2_UDP_DPORT);
	return err;
}

static void mu_sockets_close(struct mu_sockets *sockets)
{
	int i;

	if (!sockets->net)
		return;

	mu_filter_close(sockets->net);
	*mu_sockets_of(sockets->net) = NULL;
	sockets->net = NULL;
	for (i = 0; i < 2; i++)
		if (sockets->standard[i])
			udp_tunnel_sock_release(sockets->standard[i]->sk);
	mu_ext_sockets_close(sockets->extended);
}

static int mu_sockets_open(struct net *net)
{
	struct mu_sockets *sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	struct mu_ext_sockets *extended;
	int err, ipv6;

	if (!sockets)
		return -ENOMEM;
	err = mu_filter_open(net);
	if (err) {
		kfree(sockets);
		return err;
	}

	sockets->net = net;
	for (ipv6 = 0; ipv6 <= ipv6_mod_enabled() && !err; ipv6++)
		err = mu_socket_open_standard(sockets, ipv6);
	extended = err ? NULL : mu_ext_sockets_open(net);
	if (IS_ERR(extended))
		err = PTR_ERR(extended);
	else
		sockets->extended = extended;
	if (err) {
		mu_sockets_close(sockets);
		kfree(sockets);
		return err;
	}

	*mu_sockets_of(net) = sockets;
	return 0;
}

/* Takes a reference to the sockets of the device's namespace, which may be exiting. */
int mu_sockets_get(struct mu_dev *dev)
{
	struct net *net;
	int err = 0;

	rcu_read_lock();
	net = maybe_get_net(dev_net(dev->ndev));
	rcu_read_unlock();
	if (!net)
		return -ENODEV;

	mutex_lock(&mu_sockets_lock);
	if (!*mu_sockets_of(net))
		err = mu_sockets_open(net);
	if (!err) {
		dev->sockets = *mu_sockets_of(net);
		dev->sockets->users++;
		dev->has_extended = dev->sockets->extended;
	}
	mutex_unlock(&mu_sockets_lock);
	put_net(net);
	return err;
}

void mu_sockets_put(struct mu_sockets *sockets)
{
	if (!sockets)
		return;

	mutex_lock(&mu_sockets_lock);
	if (!--sockets->users) {
		mu_sockets_close(sockets);
		kfree(sockets);
	}
	mutex_unlock(&mu_sockets_lock);
}

/* Stops sending and receiving before any other part of the namespace is torn down. */
static void __net_exit mu_net_pre_exit(struct net *net)
{
	mu_gids_unpublish_net(net);
	mu_route_cache_flush(net);

	mutex_lock(&mu_sockets_lock);
	if (*mu_sockets_of(net))
		mu_sockets_close(*mu_sockets_of(net));
	mutex_unlock(&mu_sockets_lock);
}

static struct pernet_operations mu_net_ops = {
	.pre_exit = mu_net_pre_exit,
	.id = &mu_net_id,
	.size = sizeof(struct mu_sockets *),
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
	unregister_pernet_subsys(&mu_net_ops);
	mu_route_cache_exit();
}
