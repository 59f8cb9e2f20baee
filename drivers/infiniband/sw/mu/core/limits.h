/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The limits that the device advertises and enforces. */
#ifndef MU_CORE_LIMITS_H
#define MU_CORE_LIMITS_H

#include <linux/sizes.h>
#include <rdma/mu-fifo.h>

#define MU_VERSION_MAJOR	0
#define MU_VERSION_MINOR	2
#define MU_VERSION_PATCH	0

#define MU_PORT			1
#define MU_MAX_GIDS		1024
/* An address vector has 8 bits for the index of its source GID: see mu_gid_source(). */
#define MU_GID_INDICES		256

#define MU_MAX_PD		SZ_1M
#define MU_MAX_MR		SZ_1M
#define MU_MAX_MW		SZ_1M
#define MU_MAX_AH		SZ_1M
#define MU_MAX_CQ		SZ_128K
#define MU_MAX_QP		SZ_128K
#define MU_MAX_SRQ		SZ_128K
#define MU_MAX_XRCD		SZ_128K
#define MU_MAX_COUNTERS		SZ_128K
#define MU_MAX_MCAST_GROUPS	SZ_8K
/* The bytes of device memory, of which each allocation takes whole pages. */
#define MU_DM_SIZE		SZ_64M
/* The datagrams that may wait for a page fault, at one QP and on the device. */
#define MU_MAX_QP_PARKED	SZ_1K
#define MU_MAX_PARKED		SZ_16K
/* Beyond this number of peers, QPs use the standard wire. */
#define MU_MAX_PEERS		SZ_4K
#define MU_MAX_IDLE_PEERS	64
/* Each open mailbox runs a timer at every tick, on the CPU that opened it. */
#define MU_MAX_CPU_MAILBOXES	SZ_1K

/* The error log's entries, the most that one UID may have, and the most of its transient ones. */
#define MU_ERRLOG_SIZE		256
#define MU_ERRLOG_USER_MAX	128
#define MU_ERRLOG_USER_TRANSIENTS	64

/* The default floor under the ACK timeout: 268 ms, as on ConnectX adapters. */
#define MU_MIN_TIMEOUT		16

#define MU_MAX_CQE		SZ_4M
#define MU_MAX_WR		SZ_16K
#define MU_MAX_SGE		32
#define MU_MAX_RD_ATOMIC	128
#define MU_MAX_MCAST_QPS	64
#define MU_MAX_FRMR_PAGES	512
#define MU_MAX_MSG_SIZE		SZ_2G
/* This limit keeps an MR's page list within what kvmalloc() can allocate. */
#define MU_MAX_MR_SIZE		(512ULL * SZ_1G)

/* The most bytes that are copied at a time with softirqs off. */
#define MU_CHUNK		SZ_64K
/* The most WQEs that the data path flushes at a time, since one datagram can fail many QPs. */
#define MU_FLUSH_BATCH		256

#endif /* MU_CORE_LIMITS_H */
