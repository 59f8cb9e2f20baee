/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Makes one RDMA round trip to a host, which needs no server program for it. */
#ifndef MUCTL_PROBE_H
#define MUCTL_PROBE_H

#include <netinet/in.h>

enum probe_result {
	PROBE_ANSWERED,
	PROBE_NO_ARP,
	PROBE_NO_ANSWER,
	PROBE_FAILED,	/* a local error, which errno gives */
};

/* These may also hold IPv4 addresses, and @from none. After an answer, *@seconds is the RTT. */
enum probe_result probe(const struct sockaddr_in6 *from, const struct sockaddr_in6 *peer,
			unsigned int timeout_ms, double *seconds);

#endif /* MUCTL_PROBE_H */
