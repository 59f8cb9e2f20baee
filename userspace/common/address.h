/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* IP addresses as RoCEv2 GIDs. The GID of an IPv4 address is its IPv4-mapped IPv6 address. */
#ifndef MU_COMMON_ADDRESS_H
#define MU_COMMON_ADDRESS_H

#include <arpa/inet.h>

union mu_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline struct in6_addr mu_gid_of(const union mu_address *address)
{
	struct in6_addr gid = {};

	if (address->any.sa_family == AF_INET6)
		return address->v6.sin6_addr;
	gid.s6_addr32[2] = htonl(0xffff);
	gid.s6_addr32[3] = address->v4.sin_addr.s_addr;
	return gid;
}

/* @text has room for INET6_ADDRSTRLEN bytes. */
static inline const char *mu_gid_text(const struct in6_addr *gid, char *text)
{
	if (IN6_IS_ADDR_V4MAPPED(gid))
		return inet_ntop(AF_INET, &gid->s6_addr32[3], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, gid, text, INET6_ADDRSTRLEN);
}

#endif /* MU_COMMON_ADDRESS_H */
