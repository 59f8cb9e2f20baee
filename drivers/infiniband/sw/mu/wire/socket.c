// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "core/gid.h"
#include "wire/receive.h"
#include "wire/socket.h"

/* It does not hold its namespace, and a device may keep it for longer. */
struct mu_sockets {
	struct net *net;	/* NULL once the sockets are closed */
	struct socket *ipv4;
	struct socket *ipv6;
	unsigned int users;
};

/* Guards every struct mu_sockets, and each namespace's pointer to its own. */
static DEFINE_MUTEX(mu_sockets_lock);
static unsigned int mu_net_id __ro_after_init;

static struct mu_sockets **mu_sockets_of(const struct net *net)
{
	return net_generic(net, mu_net_id);
}

static int mu_socket_open(struct net *net, int family, struct socket **socket)
{
	/* The defaults take a UDP checksum of zero, as RoCEv2 sends it. */
	struct udp_port_cfg port = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = mu_receive };
	int err = udp_sock_create(net, &port, socket);

	if (err) {
		*socket = NULL;
		return err;
	}
	setup_udp_tunnel_sock(net, *socket, &tunnel);
	return 0;
}

static void mu_sockets_close(struct mu_sockets *sockets)
{
	if (!sockets->net)
		return;

	*mu_sockets_of(sockets->net) = NULL;
	sockets->net = NULL;
	if (sockets->ipv4)
		udp_tunnel_sock_release(sockets->ipv4);
	if (sockets->ipv6)
		udp_tunnel_sock_release(sockets->ipv6);
}

static int mu_sockets_open(struct net *net)
{
	struct mu_sockets *sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	int err;

	if (!sockets)
		return -ENOMEM;
	sockets->net = net;

	err = mu_socket_open(net, AF_INET, &sockets->ipv4);
	if (!err && ipv6_mod_enabled())
		err = mu_socket_open(net, AF_INET6, &sockets->ipv6);
	if (!err) {
		*mu_sockets_of(net) = sockets;
		return 0;
	}

	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is taken in this network namespace; if rxe has it, run \"rmmod rdma_rxe\"\n",
				   ROCE_V2_UDP_DPORT);
	mu_sockets_close(sockets);
	kfree(sockets);
	return err;
}

/* Takes the sockets of @ndev's namespace, which the caller need not hold. */
int mu_sockets_get(struct net_device *ndev, struct mu_sockets **sockets)
{
	struct net *net;
	int err = 0;

	rcu_read_lock();
	net = maybe_get_net(dev_net(ndev));
	rcu_read_unlock();
	if (!net)
		return -ENODEV;

	mutex_lock(&mu_sockets_lock);
	if (!*mu_sockets_of(net))
		err = mu_sockets_open(net);
	if (!err) {
		*sockets = *mu_sockets_of(net);
		(*sockets)->users++;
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

/* Before any other part of the namespace goes, stop sending and receiving. */
static void __net_exit mu_net_pre_exit(struct net *net)
{
	mu_gids_forget_net(net);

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
	return register_pernet_subsys(&mu_net_ops);
}

/* This waits for a grace period, and so for the last call of mu_receive(). */
void mu_sockets_exit(void)
{
	unregister_pernet_subsys(&mu_net_ops);
}
