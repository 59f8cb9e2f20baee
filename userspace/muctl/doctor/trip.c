// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's round trip with plain verbs. It uses dlsym(), since muctl links no libibverbs. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "doctor/trip.h"

#define CALL(function)	((typeof(&(function)))dlsym(loop->library, #function))

#define TRIP_SECONDS	10
#define MESSAGE		"Soft-MU"

struct loop {
	void *library;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	char buffers[2][sizeof(MESSAGE)];
};

static const char *failed(const char *step, const char *why)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s gives \"%s\"", step, why);
	return text;
}

static const char *create(struct loop *loop, struct ibv_context *context)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	loop->pd = CALL(ibv_alloc_pd)(context);
	if (!loop->pd)
		return failed("ibv_alloc_pd()", strerror(errno));
	loop->cq = CALL(ibv_create_cq)(context, 2, NULL, NULL, 0);
	if (!loop->cq)
		return failed("ibv_create_cq()", strerror(errno));
	loop->mr = CALL(ibv_reg_mr)(loop->pd, loop->buffers, sizeof(loop->buffers),
				    IBV_ACCESS_LOCAL_WRITE);
	if (!loop->mr)
		return failed("ibv_reg_mr()", strerror(errno));
	init.send_cq = loop->cq;
	init.recv_cq = loop->cq;
	loop->qp = CALL(ibv_create_qp)(loop->pd, &init);
	return loop->qp ? NULL : failed("ibv_create_qp()", strerror(errno));
}

static const char *connect_to_itself(struct loop *loop, const struct gid *gid)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.path_mtu = IBV_MTU_256,
		.dest_qp_num = loop->qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.sgid_index = gid->index },
		.timeout = 16,
		.retry_cnt = 3,
	};
	int error = 0;

	memcpy(&attr.ah_attr.grh.dgid, &gid->address, sizeof(gid->address));
	for (attr.qp_state = IBV_QPS_INIT; !error && attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		error = CALL(ibv_modify_qp)(loop->qp, &attr, IBV_QP_STATE | masks[attr.qp_state]);
	return error ? failed("ibv_modify_qp()", strerror(error)) : NULL;
}

static const char *exchange(struct loop *loop)
{
	struct ibv_sge from = { (uintptr_t)loop->buffers[0], sizeof(MESSAGE), loop->mr->lkey };
	struct ibv_sge to = { (uintptr_t)loop->buffers[1], sizeof(MESSAGE), loop->mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &to, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr *bad_send, send = {
		.sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	double deadline = clock_seconds(CLOCK_MONOTONIC) + TRIP_SECONDS;
	int error = ibv_post_recv(loop->qp, &recv, &bad_recv) ?:
		    ibv_post_send(loop->qp, &send, &bad_send);
	struct ibv_wc wc;

	if (error)
		return failed("the post", strerror(error));
	for (int left = 2; left;) {
		if (ibv_poll_cq(loop->cq, 1, &wc) == 1 && left-- && wc.status)
			return failed("the completion", CALL(ibv_wc_status_str)(wc.status));
		if (clock_seconds(CLOCK_MONOTONIC) > deadline)
			return "no completion comes";
	}
	return strcmp(loop->buffers[1], MESSAGE) != 0 ? "the data is wrong" : NULL;
}

static void destroy(struct loop *loop)
{
	if (loop->qp)
		CALL(ibv_destroy_qp)(loop->qp);
	if (loop->mr)
		CALL(ibv_dereg_mr)(loop->mr);
	if (loop->cq)
		CALL(ibv_destroy_cq)(loop->cq);
	if (loop->pd)
		CALL(ibv_dealloc_pd)(loop->pd);
}

const char *trip(void *library, struct ibv_context *context, const struct gid *gid)
{
	struct loop loop = { library, .buffers = { MESSAGE } };
	const char *step = create(&loop, context) ?: connect_to_itself(&loop, gid) ?:
			   exchange(&loop);

	destroy(&loop);
	return step;
}
