/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The ordinary set-up that the programs in this folder share: two connected QPs on the first
 * device. Each program has one bug, or none if it is given the argument "fixed". Its first
 * comment has the report that checker_test.sh expects, and HERE marks the lines that it must name.
 */
#ifndef MU_BUGS_SETUP_H
#define MU_BUGS_SETUP_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#define SIZE	4096UL
#define ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |	\
		 IBV_ACCESS_REMOTE_ATOMIC)
#define QKEY	0x11111111
#define GID	1

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

struct end {
	/* A program may set these before connect_ends(). Zero gives a default. */
	enum ibv_qp_type type;
	struct ibv_qp_cap cap;
	int cqe;
	uint8_t max_dest_rd_atomic;
	bool has_srq;
	int access;	/* beyond ACCESS */

	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct end *peer;
	char *buf;	/* of 4 * SIZE bytes, aligned to a page */
};

static struct end a, b;
static bool fixed;

static inline char *map_buffer(char *where)
{
	char *buf = mmap(where, 4 * SIZE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);

	MUST(buf != MAP_FAILED);
	return buf;
}

static inline void register_buffer(struct end *end)
{
	end->mr = ibv_reg_mr(end->pd, end->buf, 4 * SIZE, ACCESS | end->access);
	MUST(end->mr);
}

static inline void deregister_buffer(struct end *end)
{
	MUST(!ibv_dereg_mr(end->mr));
	end->mr = NULL;
}

static inline void open_end(struct end *end)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_qp_init_attr init = { .qp_type = end->type ?: IBV_QPT_RC };

	MUST(list && *list);
	end->context = ibv_open_device(*list);
	MUST(end->context);
	ibv_free_device_list(list);
	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	end->cq = ibv_create_cq(end->context, end->cqe ?: 16, NULL, end->channel, 0);
	MUST(end->pd && end->channel && end->cq);
	if (end->has_srq)
		end->srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1, 0 } });

	init.send_cq = end->cq;
	init.recv_cq = end->cq;
	init.srq = end->srq;
	init.cap = end->cap.max_send_wr ? end->cap : (struct ibv_qp_cap){ 8, 8, 1, 1, 0 };
	end->qp = ibv_create_qp(end->pd, &init);
	MUST(end->qp);
	end->buf = map_buffer(NULL);
	register_buffer(end);
}

static inline void connect_end(struct end *end, struct end *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh = { .sgid_index = GID, .hop_limit = 1 } },
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = end->max_dest_rd_atomic ?: 4,
		.min_rnr_timer = 12,
		.timeout = 17,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	const int ud[] = { 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN };
	const int rc[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	const int *masks = end->type == IBV_QPT_UD ? ud : rc;

	end->peer = peer;
	MUST(!ibv_query_gid(peer->context, 1, GID, &attr.ah_attr.grh.dgid));
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | masks[attr.qp_state]));
	if (end->type == IBV_QPT_UD)
		end->ah = ibv_create_ah(end->pd, &attr.ah_attr);
}

static inline void connect_ends(int argc, char **argv)
{
	fixed = argc > 1 && !strcmp(argv[1], "fixed");
	open_end(&a);
	open_end(&b);
	connect_end(&a, &b);
	connect_end(&b, &a);
}

static inline void close_end(struct end *end)
{
	MUST(!ibv_destroy_qp(end->qp));
	MUST(!end->srq || !ibv_destroy_srq(end->srq));
	MUST(!end->ah || !ibv_destroy_ah(end->ah));
	MUST(!end->mr || !ibv_dereg_mr(end->mr));
	MUST(!ibv_destroy_cq(end->cq));
	MUST(!ibv_destroy_comp_channel(end->channel) && !ibv_dealloc_pd(end->pd));
	MUST(!ibv_close_device(end->context));
}

static inline int close_ends(void)
{
	close_end(&a);
	close_end(&b);
	return 0;
}

/* Posts a request between @buf and the start of the peer's buffer. */
static inline void post(struct end *end, enum ibv_wr_opcode opcode, uint64_t wr_id, char *buf,
			uint32_t length, unsigned int flags)
{
	struct ibv_sge sge = { (uintptr_t)buf, length, end->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = wr_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = flags,
	};

	if (end->ah) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->peer->qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = (uintptr_t)end->peer->buf;
		wr.wr.atomic.rkey = end->peer->mr->rkey;
	} else if (opcode != IBV_WR_SEND) {
		wr.wr.rdma.remote_addr = (uintptr_t)end->peer->buf;
		wr.wr.rdma.rkey = end->peer->mr->rkey;
	}
	MUST(!ibv_post_send(end->qp, &wr, &bad));
}

static inline void post_recv(struct end *end, uint64_t wr_id, char *buf, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)buf, length, end->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 };

	MUST(!(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) : ibv_post_recv(end->qp, &wr, &bad)));
}

/* Returns a completion with a status of -1 if the CQ has overrun. */
static inline struct ibv_wc next_wc(struct end *end)
{
	struct ibv_wc wc;
	int polled;

	while (!(polled = ibv_poll_cq(end->cq, 1, &wc)))
		;
	return polled > 0 ? wc : (struct ibv_wc){ .status = -1 };
}

static inline void complete(struct end *end, uint64_t wr_id)
{
	struct ibv_wc wc = next_wc(end);

	MUST(wc.status == IBV_WC_SUCCESS && wc.wr_id == wr_id);
}

/* Says whether the bug has done its harm. */
static inline void expect(const char *buf, char value)
{
	puts(__atomic_load_n(buf, __ATOMIC_ACQUIRE) == value ? "right data" : "wrong data");
}

#endif /* MU_BUGS_SETUP_H */
