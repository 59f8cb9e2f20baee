// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A socket hears only one VRF, so several may need one port. SO_REUSEPORT lets them share it, and
 * since they belong to root, no other user's socket can join them.
 */
#include <net/ip.h>
#include <net/ipv6.h>

#include "wire/listen.h"

/* @vrf is an ifindex, or 0 for the default VRF. On success, the caller releases *@socket. */
int mu_listen_create(struct net *net, int vrf, bool ipv6, struct socket **socket)
{
	int err = sock_create_kern(net, ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM, 0, socket);

	if (err)
		return err;
	SOCK_INODE(*socket)->i_uid = GLOBAL_ROOT_UID;
	(*socket)->sk->sk_uid = GLOBAL_ROOT_UID;
	(*socket)->sk->sk_bound_dev_if = vrf;
	sock_set_reuseport((*socket)->sk);
	return 0;
}

void mu_listen_share(struct socket *socket, bool share)
{
	lock_sock(socket->sk);
	socket->sk->sk_reuseport = share;
	release_sock(socket->sk);
}

int mu_listen_bind(struct socket *socket, u16 port)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (socket->sk->sk_family == AF_INET)
		return kernel_bind(socket, (void *)&any4, sizeof(any4));
	return ip6_sock_set_v6only(socket->sk) ?: kernel_bind(socket, (void *)&any6, sizeof(any6));
}
