// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/netns/generic.h>
#include <net/udp.h>
#include <net/udp_tunnel.h>

#include "compat.h"
#include "core/gid.h"
#include "wire/filter.h"
#include "wire/ext/rx.h"
#include "wire/roce/rx.h"
#include "netns.h"
#include "wire/ext/gso.h"

/* What may wait at an extended socket. */
#define MU_SOCKET_BUFFER	SZ_16M

/* It does not hold its namespace, and a device may keep it for longer. */
struct mu_sockets {
	struct net *net;	/* NULL once the sockets are closed */
	/* For IPv4 and IPv6. Any may be NULL. */
	struct socket *standard[2];
	struct socket *extended[2];
	/* Unlike a tasklet, it runs in the very softirq that brought the frames. */
	struct napi_struct napi;
	struct net_device *napi_dev;
	unsigned int users;
};

/* Guards every struct mu_sockets, and each namespace's pointer to its own. */
static DEFINE_MUTEX(mu_sockets_lock);
static unsigned int mu_net_id __ro_after_init;

static struct mu_sockets **mu_sockets_of(const struct net *net)
{
	return net_generic(net, mu_net_id);
}

/* The standard port takes a UDP checksum of zero, as RoCEv2 sends it. */
static int mu_socket_bind(struct net *net, bool ipv6, u16 port, struct socket **socket)
{
	struct udp_port_cfg config = {
		.family = ipv6 ? AF_INET6 : AF_INET,
		.local_udp_port = htons(port),
		.use_udp6_rx_checksums = port != ROCE_V2_UDP_DPORT,
		.ipv6_v6only = true,
	};
	int err = udp_sock_create(net, &config, socket);

	if (err)
		*socket = NULL;
	return err;
}

static int mu_socket_open_standard(struct mu_sockets *sockets, bool ipv6)
{
	struct udp_tunnel_sock_cfg tunnel = { .encap_type = 1, .encap_rcv = mu_roce_rx };
	int err = mu_socket_bind(sockets->net, ipv6, ROCE_V2_UDP_DPORT, &sockets->standard[ipv6]);

	if (!err)
		setup_udp_tunnel_sock(sockets->net, sockets->standard[ipv6]->sk, &tunnel);
	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is taken in this network namespace; if rxe has it, run \"rmmod rdma_rxe\"\n",
				   ROCE_V2_UDP_DPORT);
	return err;
}

/* The caller may hold a lock that all UDP sockets share, so the work is put off. */
static void mu_socket_ready(struct sock *sk)
{
	struct mu_sockets *sockets;

	rcu_read_lock();
	sockets = rcu_dereference_sk_user_data(sk);
	if (sockets)
		napi_schedule(&sockets->napi);
	rcu_read_unlock();
}

static int mu_sockets_poll(struct napi_struct *napi, int budget)
{
	struct mu_sockets *sockets = container_of(napi, struct mu_sockets, napi);
	bool more = false;
	int i;

	for (i = 0; i < 2; i++) {
		/* Pairs with the release in mu_socket_open_extended(). */
		struct socket *socket = smp_load_acquire(&sockets->extended[i]);

		more |= socket && mu_ext_rx_poll(socket->sk);
	}
	if (more)
		return budget;

	napi_complete(napi);
	return 0;
}

/* It is a plain socket, because the stack takes trains apart for a tunnel's. */
static void mu_socket_open_extended(struct mu_sockets *sockets, bool ipv6)
{
	struct socket *socket;
	int on = 1, off = 0;
	int err = mu_socket_bind(sockets->net, ipv6, mu_extended_port, &socket);

	if (err) {
		pr_warn_ratelimited("cannot have UDP port %u in this network namespace (%pe), so its devices keep to the standard wire\n",
				    mu_extended_port, ERR_PTR(err));
		return;
	}

	/* It works without the first, and a kernel that refuses the second never polls. */
	socket->ops->setsockopt(socket, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	sock_setsockopt(socket, SOL_SOCKET, SO_BUSY_POLL, KERNEL_SOCKPTR(&off), sizeof(off));
	sock_set_rcvbuf(socket->sk, MU_SOCKET_BUFFER / 2);

	/* Pairs with the acquire in mu_sockets_poll(). */
	smp_store_release(&sockets->extended[ipv6], socket);
	rcu_assign_sk_user_data(socket->sk, sockets);
	WRITE_ONCE(socket->sk->sk_data_ready, mu_socket_ready);
}

static void mu_sockets_close(struct mu_sockets *sockets)
{
	int i;

	if (!sockets->net)
		return;

	mu_filter_close(sockets->net);
	*mu_sockets_of(sockets->net) = NULL;
	sockets->net = NULL;
	for (i = 0; i < 2; i++) {
		struct socket *socket = sockets->extended[i];

		if (sockets->standard[i])
			udp_tunnel_sock_release(sockets->standard[i]->sk);
		if (socket)
			rcu_assign_sk_user_data(socket->sk, NULL);
	}

	synchronize_net();
	napi_disable(&sockets->napi);
	netif_napi_del(&sockets->napi);
	mu_free_netdev_dummy(sockets->napi_dev);
	for (i = 0; i < 2; i++)
		if (sockets->extended[i])
			sock_release(sockets->extended[i]);
}

static int mu_sockets_open(struct net *net)
{
	struct mu_sockets *sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	int err, ipv6;

	if (!sockets)
		return -ENOMEM;
	sockets->napi_dev = alloc_netdev_dummy(0);
	err = sockets->napi_dev ? mu_filter_open(net) : -ENOMEM;
	if (err) {
		if (sockets->napi_dev)
			mu_free_netdev_dummy(sockets->napi_dev);
		kfree(sockets);
		return err;
	}

	sockets->net = net;
	/* Of that kind, no socket can busy-poll it. */
	netif_napi_add_tx(sockets->napi_dev, &sockets->napi, mu_sockets_poll);
	napi_enable(&sockets->napi);

	for (ipv6 = 0; ipv6 <= ipv6_mod_enabled() && !err; ipv6++) {
		err = mu_socket_open_standard(sockets, ipv6);
		if (!err && mu_extended_port)
			mu_socket_open_extended(sockets, ipv6);
	}
	if (err) {
		mu_sockets_close(sockets);
		kfree(sockets);
		return err;
	}

	*mu_sockets_of(net) = sockets;
	return 0;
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

bool mu_sockets_take_frames(const struct mu_sockets *sockets)
{
	return sockets->extended[0] && !sockets->extended[1] == !sockets->standard[1];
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

/* This waits for a grace period, and so for the last call of mu_roce_rx(). */
void mu_sockets_exit(void)
{
	unregister_pernet_subsys(&mu_net_ops);
}
