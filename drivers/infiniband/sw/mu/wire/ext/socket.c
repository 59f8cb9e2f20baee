// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The extended wire's UDP sockets in one network namespace, and the NAPI that drains them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/udp.h>

#include "compat.h"
#include "wire/ext/conn.h"
#include "wire/ext/ext.h"

#define MU_SOCKET_BUFFER	SZ_16M

struct mu_ext_sockets {
	struct socket *socket[2];	/* for IPv4 and IPv6; either may be NULL */
	/* Unlike a tasklet, NAPI runs in the same softirq that delivered the frames. */
	struct napi_struct napi;
	struct net_device *napi_dev;
};

/* The caller may hold one of UDP's shared busylocks, so the work is deferred to NAPI. */
static void mu_ext_socket_ready(struct sock *sk)
{
	struct mu_ext_sockets *sockets;

	rcu_read_lock();
	sockets = rcu_dereference_sk_user_data(sk);
	if (sockets)
		napi_schedule(&sockets->napi);
	rcu_read_unlock();
}

static int mu_ext_sockets_poll(struct napi_struct *napi, int budget)
{
	struct mu_ext_sockets *sockets = container_of(napi, struct mu_ext_sockets, napi);
	bool more = false;
	int i;

	for (i = 0; i < 2; i++) {
		/* Pairs with the release in mu_ext_socket_open(). */
		struct socket *socket = smp_load_acquire(&sockets->socket[i]);

		more |= socket && mu_ext_rx_poll(socket->sk);
	}
	if (more)
		return budget;

	napi_complete(napi);
	return 0;
}

/* Opens a plain UDP socket, because the stack would split GSO batches for a tunnel socket. */
static int mu_ext_socket_open(struct mu_ext_sockets *sockets, struct net *net, bool ipv6)
{
	struct socket *socket;
	int on = 1, off = 0;
	int err = mu_socket_bind(net, ipv6, mu_extended_port, &socket);

	if (err) {
		pr_warn_ratelimited("cannot have UDP port %u in this network namespace (%pe), so its devices keep to the standard wire\n",
				    mu_extended_port, ERR_PTR(err));
		return err;
	}

	/* Errors are harmless: GRO is optional, and a kernel without SO_BUSY_POLL never polls. */
	socket->ops->setsockopt(socket, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	sock_setsockopt(socket, SOL_SOCKET, SO_BUSY_POLL, KERNEL_SOCKPTR(&off), sizeof(off));
	sock_set_rcvbuf(socket->sk, MU_SOCKET_BUFFER / 2);

	/* Pairs with the acquire in mu_ext_sockets_poll(). */
	smp_store_release(&sockets->socket[ipv6], socket);
	rcu_assign_sk_user_data(socket->sk, sockets);
	WRITE_ONCE(socket->sk->sk_data_ready, mu_ext_socket_ready);
	return 0;
}

void mu_ext_sockets_close(struct mu_ext_sockets *sockets)
{
	int i;

	if (!sockets)
		return;
	for (i = 0; i < 2; i++)
		if (sockets->socket[i])
			rcu_assign_sk_user_data(sockets->socket[i]->sk, NULL);
	synchronize_net();
	napi_disable(&sockets->napi);
	netif_napi_del(&sockets->napi);
	mu_free_netdev_dummy(sockets->napi_dev);
	for (i = 0; i < 2; i++)
		if (sockets->socket[i])
			sock_release(sockets->socket[i]);
	kfree(sockets);
}

/* Return: the sockets; NULL if the extended port is 0 or in use; or ERR_PTR(-ENOMEM). */
struct mu_ext_sockets *mu_ext_sockets_open(struct net *net)
{
	struct mu_ext_sockets *sockets;

	if (!mu_extended_port)
		return NULL;

	sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	if (sockets)
		sockets->napi_dev = alloc_netdev_dummy(0);
	if (!sockets || !sockets->napi_dev) {
		kfree(sockets);
		return ERR_PTR(-ENOMEM);
	}

	/* No socket can busy-poll a transmit NAPI. */
	netif_napi_add_tx(sockets->napi_dev, &sockets->napi, mu_ext_sockets_poll);
	napi_enable(&sockets->napi);
	if (!mu_ext_socket_open(sockets, net, false) &&
	    !(ipv6_mod_enabled() && mu_ext_socket_open(sockets, net, true)))
		return sockets;
	mu_ext_sockets_close(sockets);
	return NULL;
}
