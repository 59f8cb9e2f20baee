// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The extended wire's UDP sockets in one namespace or VRF. Each CPU has a receive queue: a pair of
 * SO_REUSEPORT sockets, to which the stack steers what that CPU receives, and a NAPI to drain them.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/ip.h>
#include <net/udp.h>

#include "compat.h"
#include "wire/ext/ext.h"
#include "wire/ext/rx.h"
#include "wire/listen.h"

#define MU_SOCKET_BUFFER	SZ_16M
/* Further CPUs share the queues by a hash of the flow. */
#define MU_MAX_RX_QUEUES	64U

struct mu_rx_queue {
	struct socket *socket[2];	/* for IPv4 and IPv6; either may be NULL */
	/* Unlike a tasklet, NAPI runs in the same softirq that delivered the frames. */
	struct napi_struct napi;
	struct mu_ext_rx rx;
} ____cacheline_aligned_in_smp;

struct mu_ext_sockets {
	struct net_device *napi_dev;
	unsigned int count;
	struct mu_rx_queue queues[];
};

/* The caller may hold one of UDP's shared busylocks, so the work is deferred to NAPI. */
static void mu_ext_socket_ready(struct sock *sk)
{
	struct mu_rx_queue *queue;

	rcu_read_lock();
	queue = rcu_dereference_sk_user_data(sk);
	if (queue)
		napi_schedule(&queue->napi);
	rcu_read_unlock();
}

static int mu_rx_queue_poll(struct napi_struct *napi, int budget)
{
	struct mu_rx_queue *queue = container_of(napi, struct mu_rx_queue, napi);
	bool more = false;
	int i;

	for (i = 0; i < 2; i++) {
		/* Pairs with the release in mu_ext_socket_open(). */
		struct socket *socket = smp_load_acquire(&queue->socket[i]);

		more |= socket && mu_ext_rx_poll(&queue->rx, socket->sk);
	}
	if (more)
		return budget;

	napi_complete(napi);
	return 0;
}

static void mu_socket_set(struct socket *socket, int level, int option, int value)
{
	sockptr_t pointer = KERNEL_SOCKPTR(&value);

	if (level == SOL_SOCKET)
		sock_setsockopt(socket, level, option, pointer, sizeof(value));
	else
		socket->ops->setsockopt(socket, level, option, pointer, sizeof(value));
}

/* Opens a plain UDP socket, because the stack would split GSO batches for a tunnel socket. */
static int mu_ext_socket_open(struct mu_rx_queue *queue, struct net *net, int vrf, bool ipv6,
			      int cpu)
{
	struct socket *socket;
	int err = mu_listen_create(net, vrf, ipv6, &socket);

	if (err)
		return err;

	/* Errors are harmless: GRO is optional, and a kernel without SO_BUSY_POLL never polls. */
	mu_socket_set(socket, SOL_UDP, UDP_GRO, 1);
	mu_socket_set(socket, SOL_SOCKET, SO_BUSY_POLL, 0);
	mu_socket_set(socket, SOL_SOCKET, SO_INCOMING_CPU, cpu);
	sock_set_rcvbuf(socket->sk, MU_SOCKET_BUFFER / 2);
	if (vrf && !ipv6)
		ip_sock_set_pktinfo(socket->sk);

	/* Pairs with the acquire in mu_rx_queue_poll(). */
	smp_store_release(&queue->socket[ipv6], socket);
	rcu_assign_sk_user_data(socket->sk, queue);
	WRITE_ONCE(socket->sk->sk_data_ready, mu_ext_socket_ready);
	return mu_listen_bind(socket, mu_extended_port);
}

void mu_ext_sockets_close(struct mu_ext_sockets *sockets)
{
	struct mu_rx_queue *queue;
	int i;

	if (!sockets)
		return;
	for (queue = sockets->queues; queue != sockets->queues + sockets->count; queue++)
		for (i = 0; i < 2; i++)
			if (queue->socket[i])
				rcu_assign_sk_user_data(queue->socket[i]->sk, NULL);
	synchronize_net();

	for (queue = sockets->queues; queue != sockets->queues + sockets->count; queue++) {
		napi_disable(&queue->napi);
		__netif_napi_del(&queue->napi);
		for (i = 0; i < 2; i++)
			if (queue->socket[i])
				sock_release(queue->socket[i]);
	}
	/* One grace period serves all of the NAPIs. */
	synchronize_net();
	mu_free_netdev_dummy(sockets->napi_dev);
	kvfree(sockets);
}

static int mu_rx_queue_open(struct mu_ext_sockets *sockets, struct net *net, int vrf)
{
	int cpu = cpumask_local_spread(sockets->count, NUMA_NO_NODE);
	struct mu_rx_queue *queue = &sockets->queues[sockets->count++];

	/* No socket can busy-poll a transmit NAPI. */
	netif_napi_add_tx(sockets->napi_dev, &queue->napi, mu_rx_queue_poll);
	napi_enable(&queue->napi);
	return mu_ext_socket_open(queue, net, vrf, false, cpu) ?:
	       ipv6_mod_enabled() ? mu_ext_socket_open(queue, net, vrf, true, cpu) : 0;
}

/* Return: the sockets; NULL if the extended port is 0 or in use; or ERR_PTR(-ENOMEM). */
struct mu_ext_sockets *mu_ext_sockets_open(struct net *net, int vrf)
{
	unsigned int count = min(num_online_cpus(), MU_MAX_RX_QUEUES);
	struct mu_ext_sockets *sockets;
	int err = 0;

	if (!mu_extended_port)
		return NULL;

	sockets = kvzalloc(struct_size(sockets, queues, count), GFP_KERNEL);
	if (sockets)
		sockets->napi_dev = alloc_netdev_dummy(0);
	if (!sockets || !sockets->napi_dev) {
		kvfree(sockets);
		return ERR_PTR(-ENOMEM);
	}

	while (sockets->count < count && !err)
		err = mu_rx_queue_open(sockets, net, vrf);
	if (!err)
		return sockets;

	pr_warn_ratelimited("cannot have UDP port %u in this network namespace (%pe), so its devices keep to the standard wire\n",
			    mu_extended_port, ERR_PTR(err));
	mu_ext_sockets_close(sockets);
	return NULL;
}
