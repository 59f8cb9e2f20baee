/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One RDMA round trip to a host that runs nothing for it. */
#ifndef MUCTL_PROBE_H
#define MUCTL_PROBE_H

#include <netinet/in.h>

enum probe_result {
	PROBE_ANSWERED,
	PROBE_NO_ARP,
	PROBE_NO_ANSWER,
	PROBE_FAILED,	/* on this host; errno says why */
};

/* @peer may also hold an address of IPv4. *@seconds is set if it answers. */
enum probe_result probe(const struct sockaddr_in6 *peer, unsigned int timeout_ms, double *seconds);

#endif /* MUCTL_PROBE_H */
