// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Opening and connecting the two ends, posting requests, and waiting for their results. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ends.h"

const char *test_device(void)
{
	return getenv("MU_TEST_DEV") ?: "mu0";
}

struct ibv_context *device_open(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context;

	REQUIRE(list);
	while (*device && name && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	REQUIRE(*device);
	context = ibv_open_device(*device);
	REQUIRE(context);
	ibv_free_device_list(list);
	return context;
}

void end_open(struct end *end, const char *device, struct end_options options)
{
	uint32_t depth = options.depth ?: 64;
	int cq_depth = options.cq_depth ?: 2 * (int)depth;
	bool on_demand = options.on_demand || getenv("MU_TEST_ON_DEMAND");

	*end = (struct end){ .context = device_open(device), .size = options.size ?: 256 * KIB };
	end->gid_index = (int)strtol(getenv("MU_TEST_GID") ?: "1", NULL, 0);
	REQUIRE(!ibv_query_gid(end->context, 1, end->gid_index, &end->gid));

	end->pd = ibv_alloc_pd(end->context);
	REQUIRE(end->pd);
	end->buf = mmap(NULL, end->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(end->buf != MAP_FAILED);
	end->access = ALL_ACCESS | (on_demand ? IBV_ACCESS_ON_DEMAND : 0);
	end->mr = ibv_reg_mr(end->pd, end->buf, end->size, end->access);
	REQUIRE(end->mr);

	if (options.channel) {
		end->channel = ibv_create_comp_channel(end->context);
		REQUIRE(end->channel);
	}
	end->send_cq = ibv_create_cq(end->context, cq_depth, end, end->channel, 0);
	end->recv_cq = options.one_cq ? end->send_cq :
		       ibv_create_cq(end->context, cq_depth, end, end->channel, 0);
	REQUIRE(end->send_cq && end->recv_cq);

	if (options.type == IBV_QPT_XRC_SEND) {
		end->xrcd = ibv_open_xrcd(end->context, &(struct ibv_xrcd_init_attr){
			IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT });
		REQUIRE(end->xrcd);
	}
	if (options.srq || end->xrcd)
		end_remake_srq(end, depth);
	end->cap = (struct ibv_qp_cap){ depth, depth, MAX_SGE, MAX_SGE, 512 };
	end_remake_qp(end, options.type ?: IBV_QPT_RC);

	end->attr = (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ALL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		/* The first PSN is close to the wrap, so that most tests cross it. */
		.sq_psn = 0xffffff - random_below(4),
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

void end_remake_srq(struct end *end, uint32_t depth)
{
	struct ibv_srq_init_attr basic = { .attr = { depth, MAX_SGE, 0 } };
	struct ibv_srq_init_attr_ex xrc = {
		.attr = basic.attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
			     IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->pd,
		.xrcd = end->xrcd,
		.cq = end->recv_cq,
	};

	end->srq = end->xrcd ? ibv_create_srq_ex(end->context, &xrc) : ibv_create_srq(end->pd, &basic);
	REQUIRE(end->srq);
}

void end_remake_qp(struct end *end, enum ibv_qp_type type)
{
	bool xrc = type == IBV_QPT_XRC_SEND;
	struct ibv_qp_init_attr init = {
		.send_cq = end->send_cq,
		.recv_cq = xrc ? NULL : end->recv_cq,
		.srq = xrc ? NULL : end->srq,
		.cap = end->cap,
		.qp_type = type,
	};

	end->qp = ibv_create_qp(end->pd, &init);
	REQUIRE(end->qp);
	end->cap = init.cap;
	if (!xrc)
		return;

	end->target = ibv_create_qp_ex(end->context, &(struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = end->xrcd,
	});
	REQUIRE(end->target);
}

void end_clone(struct end *end, const struct end *owner)
{
	*end = *owner;
	end->ah = NULL;
	end_remake_qp(end, owner->qp->qp_type);
}

#if MU_RDMA_CORE >= 45
void end_allow_flush(struct end *end)
{
	REQUIRE(!ibv_destroy_qp(end->qp) && !ibv_dereg_mr(end->mr));
	end->qp = ibv_create_qp_ex(end->context, &(struct ibv_qp_init_attr_ex){
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = end->cap,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = IBV_QP_EX_WITH_FLUSH,
	});
	end->access |= IBV_ACCESS_FLUSH_GLOBAL;
	end->attr.qp_access_flags |= IBV_ACCESS_FLUSH_GLOBAL;
	end->mr = ibv_reg_mr(end->pd, end->buf, end->size, end->access);
	REQUIRE(end->qp && end->mr);
}
#endif

void end_aim(struct end *end, const struct end *peer)
{
	end->attr.dest_qp_num = end_responder(peer)->qp_num;
	end->initiator = peer->qp->qp_num;
	end->attr.rq_psn = peer->attr.sq_psn;
	end->attr.ah_attr = (struct ibv_ah_attr){
		.is_global = 1,
		.port_num = 1,
		.grh = { .dgid = peer->gid, .sgid_index = end->gid_index, .hop_limit = 64 },
	};
	if (end->qp->qp_type == IBV_QPT_UD) {
		REQUIRE(!end->ah || !ibv_destroy_ah(end->ah));
		end->ah = ibv_create_ah(end->pd, &end->attr.ah_attr);
		REQUIRE(end->ah);
	}
}

/* Goes to @state with just the attributes that the step needs. */
static int qp_step(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	bool serves = qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_XRC_RECV;
	bool asks = qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_XRC_SEND;
	bool ud = qp->qp_type == IBV_QPT_UD;
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && !ud)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && serves)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && asks)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;

	attr->qp_state = state;
	return ibv_modify_qp(qp, attr, mask);
}

/* An XRC target stays in RTR. */
int end_step(struct end *end, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = end->attr;
	int err = qp_step(end->qp, &end->attr, state);

	attr.dest_qp_num = end->initiator;
	return err || !end->target || state == IBV_QPS_RTS ? err : qp_step(end->target, &attr, state);
}

void end_connect(struct end *end)
{
	REQUIRE(!end_step(end, IBV_QPS_INIT));
	REQUIRE(!end_step(end, IBV_QPS_RTR));
	REQUIRE(!end_step(end, IBV_QPS_RTS));
}

/* A test that destroys one of the objects itself sets it to NULL. */
void end_close(struct end *end)
{
	if (!end->context)
		return;
	REQUIRE(!end->qp || !ibv_destroy_qp(end->qp));
	REQUIRE(!end->target || !ibv_destroy_qp(end->target));
	REQUIRE(!end->srq || !ibv_destroy_srq(end->srq));
	REQUIRE(!end->xrcd || !ibv_close_xrcd(end->xrcd));
	REQUIRE(!end->ah || !ibv_destroy_ah(end->ah));
	REQUIRE(!end->mr || !ibv_dereg_mr(end->mr));
	REQUIRE(end->recv_cq == end->send_cq || !ibv_destroy_cq(end->recv_cq));
	REQUIRE(!ibv_destroy_cq(end->send_cq));
	REQUIRE(!end->channel || !ibv_destroy_comp_channel(end->channel));
	REQUIRE(!ibv_dealloc_pd(end->pd));
	REQUIRE(!ibv_close_device(end->context));
	munmap(end->buf, end->size);
	end->context = NULL;
}

enum ibv_qp_state qp_state(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	REQUIRE(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

enum ibv_qp_state end_state(struct end *end)
{
	return qp_state(end->qp);
}

struct ibv_qp *end_responder(const struct end *end)
{
	return end->target ?: end->qp;
}

void ends_open(struct end *a, struct end *b, struct end_options options)
{
	end_open(a, test_device(), options);
	end_open(b, getenv("MU_TEST_PEER") ?: test_device(), options);
	end_aim(a, b);
	end_aim(b, a);
}

void ends_connect(struct end *a, struct end *b)
{
	end_connect(a);
	end_connect(b);
}

void ends_renumber(struct end *a, struct end *b)
{
	a->attr.sq_psn = (a->attr.sq_psn + 0x345678) & 0xffffff;
	b->attr.sq_psn = (b->attr.sq_psn + 0x345678) & 0xffffff;
	end_aim(a, b);
	end_aim(b, a);
}

void ends_reconnect(struct end *a, struct end *b)
{
	REQUIRE(!end_step(a, IBV_QPS_RESET) && !end_step(b, IBV_QPS_RESET));
	ends_renumber(a, b);
	ends_connect(a, b);
}

struct ibv_sge sge_of(const struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buf + offset, length, end->mr->lkey };
}

void request_init(struct request *request, struct end *from, struct end *to,
		  enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_send_wr *wr = &request->wr;

	request->sge[0] = sge_of(from, 0, length);
	*wr = (struct ibv_send_wr){
		.sg_list = request->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};
	if (from->xrcd)
		REQUIRE(!ibv_get_srq_num(to->srq, &wr->qp_type.xrc.remote_srqn));
	if (from->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = from->ah;
		wr->wr.ud.remote_qpn = from->attr.dest_qp_num;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = (uintptr_t)to->buf;
		wr->wr.atomic.rkey = to->mr->rkey;
	} else {
		wr->wr.rdma.remote_addr = (uintptr_t)to->buf;
		wr->wr.rdma.rkey = to->mr->rkey;
	}
}

int try_post(struct end *end, struct request *request)
{
	struct ibv_send_wr *bad = NULL;
	int err = ibv_post_send(end->qp, &request->wr, &bad);

	REQUIRE(!err || bad == &request->wr);
	return err;
}

void post(struct end *end, struct request *request)
{
	REQUIRE(!try_post(end, request));
}

void post_simple(struct end *from, struct end *to, enum ibv_wr_opcode opcode, uint32_t length)
{
	struct request request;

	request_init(&request, from, to, opcode, length);
	post(from, &request);
}

void post_recv_list(struct end *end, uint64_t wr_id, struct ibv_sge *sge, int count)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id, .sg_list = sge, .num_sge = count };

	REQUIRE(!(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			     ibv_post_recv(end->qp, &wr, &bad)));
}

void post_recv(struct end *end, uint64_t wr_id, size_t offset, uint32_t length)
{
	struct ibv_sge sge = sge_of(end, offset, length);

	post_recv_list(end, wr_id, &sge, 1);
}

struct ibv_wc next_wc(struct ibv_cq *cq)
{
	double deadline = 0;
	struct ibv_wc wc;
	int polled;

	while (!(polled = ibv_poll_cq(cq, 1, &wc))) {
		if (deadline == 0)
			deadline = seconds() + TIMEOUT_S;
		REQUIRE(seconds() < deadline);
		sched_yield();
	}
	REQUIRE(polled == 1);
	return wc;
}

struct ibv_wc next_success(struct ibv_cq *cq)
{
	struct ibv_wc wc = next_wc(cq);

	if (wc.status != IBV_WC_SUCCESS)
		fprintf(stderr, "# %s, reason %u\n", ibv_wc_status_str(wc.status), wc.vendor_err);
	REQUIRE(wc.status == IBV_WC_SUCCESS);
	return wc;
}

int next_event(struct ibv_context *context, int timeout_ms)
{
	struct pollfd fd = { .fd = context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	do {
		if (poll(&fd, 1, timeout_ms) != 1)
			return -1;
		REQUIRE(!ibv_get_async_event(context, &event));
		ibv_ack_async_event(&event);
		/* The core raises this whenever an address comes or goes. */
	} while (event.event_type == IBV_EVENT_GID_CHANGE);
	return event.event_type;
}

bool take_interrupt(struct end *end, int timeout_ms)
{
	struct pollfd fd = { .fd = end->channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *context;

	if (poll(&fd, 1, timeout_ms) != 1)
		return false;
	REQUIRE(!ibv_get_cq_event(end->channel, &cq, &context) && context == end);
	ibv_ack_cq_events(cq, 1);
	return true;
}

/*
 * The driver's short timers, such as the mailbox's tick and the delayed ACK, expire within
 * 20 ms. A CPU that has woken this thread since then has also run its own expired timers.
 */
static void outwait_timers(void)
{
	cpu_set_t allowed;

	usleep(20000);
	REQUIRE(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		pin(cpu);
		usleep(100);
	}
	REQUIRE(!sched_setaffinity(0, sizeof(allowed), &allowed));
}

/*
 * The marker starts with no receive posted, so the wake-up workqueue has to resume it. It is
 * longer than two of the driver's 64 KiB sections, so on the local path the bulk workqueue has to
 * finish it, and on the wire it is striped over the rails. Those queues are first in, first out.
 */
void device_sync(const char *device)
{
	struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct end marker;

	outwait_timers();
	end_open(&marker, device, (struct end_options){ .size = 132 * KIB, .depth = 1 });
	marker.attr.timeout = 18;
	marker.attr.min_rnr_timer = 1;
	end_aim(&marker, &marker);
	end_connect(&marker);

	post_simple(&marker, &marker, IBV_WR_SEND, marker.size);
	post_recv(&marker, 0, 0, marker.size);
	next_success(marker.recv_cq);
	next_success(marker.send_cq);

	/* Asynchronous events have a workqueue of their own. */
	REQUIRE(!ibv_modify_qp(marker.qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	REQUIRE(next_event(marker.context, TIMEOUT_S * 1000) == IBV_EVENT_SQ_DRAINED);
	end_close(&marker);
}

int add_doomed_device(void)
{
	return shell("ip link add doomed up type dummy &&"
		     "ip address add 198.51.100.1/24 dev doomed &&"
		     "rdma link add mu_doomed type mu netdev doomed");
}

int remove_doomed_device(void)
{
	return shell("rdma link del mu_doomed && ip link del doomed");
}

bool is_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	return !ibv_poll_cq(cq, 1, &wc);
}

bool stays_empty(struct ibv_cq *cq)
{
	device_sync(ibv_get_device_name(cq->context->device));
	return is_empty(cq);
}

bool no_event(struct ibv_context *context)
{
	device_sync(ibv_get_device_name(context->device));
	return next_event(context, 0) == -1;
}

bool no_interrupt(struct end *end)
{
	device_sync(ibv_get_device_name(end->context->device));
	return !take_interrupt(end, 0);
}

bool on_the_wire(void)
{
	return getenv("MU_TEST_WIRE");
}

uint32_t reason_seen(const struct ibv_wc *wc, uint32_t reason)
{
	if (!on_the_wire() || wc->opcode & IBV_WC_RECV)
		return reason;

	switch (wc->status) {
	case IBV_WC_REM_ACCESS_ERR:
		return MU_REASON_NAK_ACCESS;
	case IBV_WC_REM_INV_REQ_ERR:
		return MU_REASON_NAK_INVALID;
	case IBV_WC_REM_OP_ERR:
		return MU_REASON_NAK_OPERATION;
	case IBV_WC_RETRY_EXC_ERR:
		return reason == MU_REASON_PORT_MTU ? reason : MU_REASON_NO_ANSWER;
	default:
		return reason;
	}
}

uint64_t counter_now(struct ibv_context *context, const char *name)
{
	char path[512];

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", context->device->ibdev_path,
		 name);
	return read_number(path, "");
}

uint64_t counter(struct ibv_context *context, const char *name)
{
	/* The core serves the values that it read last until the next tick. */
	usleep(11000);
	return counter_now(context, name);
}
