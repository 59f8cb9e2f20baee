/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A host with a device and one QP, and the kernel consumer that uses it. */
#ifndef MU_FUZZ_HOST_H
#define MU_FUZZ_HOST_H

#include "core/qp.h"
#include "fuzz.h"
#include "kverbs/kverbs.h"
#include "paging.h"
#include "verbs/verbs.h"
#include "wire/ext/rail.h"

#define DEPTH	32
#define MR_SIZE	SZ_32K
/* The quota of each kind of object. */
#define OBJECTS	1024

/* The MRs that a host opens to its peer. */
enum remote_mr {
	SOURCE,		/* holds the pattern */
	SINK,		/* each byte is zero, or the pattern's */
	WORD,		/* counts the peer's fetch-and-adds */
	REMOTE_MRS,
};

/* An on-demand MR has the area of its number. Each slot of a queue has one too. */
#define SEND_AREAS	REMOTE_MRS
#define RECEIVE_AREAS	(SEND_AREAS + DEPTH)
static_assert(RECEIVE_AREAS + DEPTH == AREAS);

/* On XRC, messages go to these in turn. */
#define MAX_SRQS	2

struct setup {
	enum ib_qp_type type;	/* with IB_QPT_XRC_INI, each host has an XRC target too */
	bool srq;
	u8 on_demand;		/* the sum of the numbers of the hosts that pin no memory */
	enum ib_mtu mtu;
	bool ipv6;
	bool extended;
	u32 psn;
	u8 timeout;
	u8 min_timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 rd_atomic;
	u8 traffic_class;
	struct mu_rule rules[MU_MAX_RULES];
};

/* A posted WQE. Its buffer is freed on completion, so that ASan sees a later use. */
struct posted {
	u8 *buffer;
	enum ib_wr_opcode opcode;
	u32 offset;
	u32 length;
	bool signalled;
};

struct queue {
	struct mu_cq cq;
	struct posted posted[DEPTH];
	u32 head;
	u32 tail;
	enum ib_wc_status error;	/* of an RC QP's first failed WQE */
	ktime_t polled_at;		/* when the latest CQE was polled */
};

struct shared_queue {
	struct mu_srq srq;
	/* The CQE of an XRC SRQ names no QP, and so mu_poll_cq() is given this one. */
	struct mu_qp poller;
	struct mu_kernel_queues queues;
};

struct host {
	struct site site;
	struct host *other;
	u16 number;

	struct mu_dev dev;
	struct mu_stats stats;
	struct mu_rails rails;
	struct mu_rail rail[RAILS];
	struct ib_gid_attr gid;
	struct mu_gid *gid_entry;

	struct ib_pd pd;
	struct mu_ah ah;
	struct mu_mkey dma_mr;
	struct mu_mkey mrs[REMOTE_MRS];
	u8 *memory[REMOTE_MRS];
	struct mu_qp qp;
	struct mu_qp *responder;	/* @qp, or else @target */

	bool on_demand;
	struct space space;
	struct mu_mkey implicit_mr;

	struct mu_xrcd xrcd;
	struct mu_qp target;
	struct shared_queue srqs[MAX_SRQS];
	unsigned int srq_count;

	struct queue sends;
	struct queue receives;
	u32 messages;	/* posted requests that consume a receive */
	u64 atomics;	/* how many of its own have completed */
};

static inline u8 *host_memory(const struct host *host, enum remote_mr kind)
{
	return host->memory[kind];
}

/* host.c */
void host_open(struct host *host, struct host *other, u16 number, const struct setup *setup);
void host_connect(struct host *host, const struct setup *setup);
void host_add_mr(struct host *host, struct mu_mkey *entry, u64 start, u64 size, u32 access);
struct ib_cq *host_add_cq(struct host *host, struct mu_cq *cq);
void host_add_qp(struct host *host, struct mu_qp *qp, struct ib_qp_init_attr *init);
void qp_connect(struct host *host, struct mu_qp *qp, const struct host *other, u32 qpn,
		const struct setup *setup);
void host_move(struct host *host, enum ib_qp_state state);
void host_withdraw_srq(struct host *host, unsigned int index);
void host_set_mtu(struct host *host, unsigned int rail, u16 mtu);
void host_set_extended(struct host *host, bool on);
u32 host_cwnd(const struct host *host);
void host_close(struct host *host);

/* consumer.c */
void consumer_begin(struct host *host);
void consumer_send(struct host *host, enum ib_wr_opcode opcode, u32 offset, u32 length, u8 flags);
void consumer_receive(struct host *host, u32 length);
void consumer_poll(struct host *host);
void consumer_end(struct host *host);

#endif /* MU_FUZZ_HOST_H */
