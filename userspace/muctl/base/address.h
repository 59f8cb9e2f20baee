/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* IP addresses, which are held as GIDs are: those of IPv4 mapped into IPv6. */
#ifndef MUCTL_ADDRESS_H
#define MUCTL_ADDRESS_H

#include <arpa/inet.h>

static inline const char *address_text(const struct in6_addr *address, char *text)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

/* The text lasts to the end of the block. */
#define ADDRESS_TEXT(address)	address_text(address, (char[INET6_ADDRSTRLEN]){})

#endif /* MUCTL_ADDRESS_H */
