// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the RDMA core and the rest of the module would do to make a device and a QP. */
#include <linux/nsproxy.h>

#include "diag/errlog.h"
#include "engine/helpers.h"
#include "host.h"
#include "wire/ext/ext.h"
#include "wire/ext/peer.h"

/* Only one allocation fails, so a call that fails by it must succeed the second time. */
#define retry(call) ({						\
		int err_, tries_ = 0;				\
								\
		while ((err_ = (call)))				\
			require(err_ == -ENOMEM && !tries_++);	\
	})

/* Host 1 has 10.0.0.1 or 2001:db8::1 on its first rail, then 10.0.1.1 or 2001:db8:1::1. */
static void address_of(const struct host *host, u8 rail, bool ipv6, void *address)
{
	if (ipv6)
		ipv6_addr_set(address, htonl(0x20010db8), htonl(rail << 16), 0,
			      htonl(host->number));
	else
		ipv6_addr_set_v4mapped(htonl(10 << 24 | host->number >> 8 << 16 | rail << 8 |
					     (host->number & 0xff)), address);
}

void mu_rails_describe(const struct mu_dev *dev, struct mu_hello_rail *list)
{
	const struct host *host = container_of(dev, struct host, dev);
	struct in6_addr ipv4;
	int i;

	memset(list, 0, MU_MAX_RAILS * sizeof(*list));
	for (i = 0; i < RAILS; i++) {
		address_of(host, i, true, list[i].ipv6);
		address_of(host, i, false, &ipv4);
		list[i].ipv4 = mu_gid_is_ipv4(&host->gid.gid) ? ipv4.s6_addr32[3] : 0;
		list[i].ipv6_prefix = 64;
		list[i].ipv4_prefix = 24;
		list[i].mtu = htons(host->site.ndev[i].mtu);
	}
}

/* A kernel QP has no helpers. */
struct mu_crew *mu_helpers_offer_copy(struct mu_qp *qp)
{
	return NULL;
}

/* A kernel QP has no mailbox. */
void mu_mailboxes_detach(struct mu_qp *qp)
{
}

static int create_errlog(struct mu_dev *dev)
{
	dev->errlog = mu_errlog_create();
	return dev->errlog ? 0 : -ENOMEM;
}

static int create_tsq(struct mu_tsq **tsq)
{
	*tsq = mu_tsq_create();
	return *tsq ? 0 : -ENOMEM;
}

static int add_gid(struct host *host)
{
	host->gid_entry = mu_gid_add(&host->gid, false);
	return host->gid_entry ? 0 : -ENOMEM;
}

static void open_device(struct host *host, const struct setup *setup)
{
	struct mu_dev *dev = &host->dev;
	int i;

	retry(mu_bat_init(&dev->bat));
	mu_table_init(&dev->qps, 0);
	mu_table_init(&dev->srqs, 0);
	for (i = 0; i < MU_OBJECT_KINDS; i++)
		atomic_set(&dev->objects_left[i], OBJECTS);
	dev->stats = &host->stats;
	dev->rails = &host->rails;
	dev->net_cookie = host->site.net.net_cookie;
	dev->port_up = true;
	dev->active_mtu = IB_MTU_4096;
	dev->use_extended = setup->extended;
	dev->min_timeout = setup->min_timeout;
	retry(create_errlog(dev));
	retry(mu_peers_create(dev));

	memcpy(host->rails.rules, setup->rules, sizeof(setup->rules));
	for (i = 0; i < RAILS; i++) {
		host->rail[i].ndev = &host->site.ndev[i];
		retry(create_tsq(&host->rail[i].tsq[MU_TSQ_REQUESTS]));
		retry(create_tsq(&host->rail[i].tsq[MU_TSQ_RESPONSES]));
		host->rails.rail[i] = &host->rail[i];
	}

	host->gid = (struct ib_gid_attr){ .ndev = host->site.ndev, .device = &dev->ibdev };
	address_of(host, 0, setup->ipv6, &host->gid.gid);
	retry(add_gid(host));
}

/* @start is a kernel address, or for an on-demand MR an address in the host's space. */
void host_add_mr(struct host *host, struct mu_mkey *entry, u64 start, u64 size, u32 access)
{
	u32 key;

	entry->range = (struct mu_range){
		.pd = &host->pd,
		.odp = access & IB_ACCESS_ON_DEMAND ? &host->space.odp : NULL,
		.start = start,
		.length = size,
		.access = access,
	};
	require(!mu_bat_insert(&host->dev.bat, entry, &key));
}

static void add_remote_mr(struct host *host, enum remote_mr kind, u32 size, u32 access)
{
	u8 *memory = calloc(1, size);
	u64 start = (uintptr_t)memory;

	if (host->on_demand) {
		start = space_map(&host->space, kind, memory, size, 1000);
		access |= IB_ACCESS_ON_DEMAND;
	}
	host->memory[kind] = memory;
	host_add_mr(host, &host->mrs[kind], start, size, access);
}

static void add_mrs(struct host *host)
{
	space_open(&host->space);
	host_add_mr(host, &host->dma_mr, 0, U64_MAX, IB_ACCESS_LOCAL_WRITE);
	add_remote_mr(host, SOURCE, MR_SIZE, IB_ACCESS_REMOTE_READ);
	add_remote_mr(host, SINK, MR_SIZE, IB_ACCESS_REMOTE_WRITE | IB_ACCESS_FLUSH_GLOBAL);
	add_remote_mr(host, WORD, sizeof(u64), IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_REMOTE_WRITE);
	if (host->on_demand)
		host_add_mr(host, &host->implicit_mr, 0, U64_MAX,
			    IB_ACCESS_LOCAL_WRITE | IB_ACCESS_ON_DEMAND);
}

/* The caller must destroy @cq before it closes @host. */
struct ib_cq *host_add_cq(struct host *host, struct mu_cq *cq)
{
	struct ib_cq_init_attr attr = { .cqe = DEPTH };

	cq->ibcq.device = &host->dev.ibdev;
	retry(mu_create_cq(&cq->ibcq, &attr, NULL));
	return &cq->ibcq;
}

static int create_srq(struct host *host, struct mu_srq *srq, enum ib_srq_type type)
{
	struct ib_srq_init_attr init = {
		.attr = { DEPTH, 1 },
		.srq_type = type,
		.ext = { .cq = &host->receives.cq.ibcq, .xrc.xrcd = &host->xrcd.ibxrcd },
	};

	*srq = (struct mu_srq){
		.ibsrq.device = &host->dev.ibdev,
		.ibsrq.pd = &host->pd,
		.ibsrq.srq_type = type,
		.ibsrq.ext = { .cq = init.ext.cq, .xrc.xrcd = init.ext.xrc.xrcd },
	};
	return mu_create_srq(&srq->ibsrq, &init, NULL);
}

static struct ib_srq *add_srq(struct host *host, enum ib_srq_type type)
{
	struct shared_queue *new = &host->srqs[host->srq_count++];

	retry(create_srq(host, &new->srq, type));
	new->queues.rq = new->srq.kernel;
	new->poller.kernel = &new->queues;
	new->poller.ibqp.device = &host->dev.ibdev;
	new->srq.cookie = (uintptr_t)&new->poller;
	return &new->srq.ibsrq;
}

static int create_qp(struct host *host, struct mu_qp *qp, struct ib_qp_init_attr *init)
{
	*qp = (struct mu_qp){
		.ibqp.device = &host->dev.ibdev,
		.ibqp.pd = init->xrcd ? NULL : &host->pd,
		.ibqp.srq = init->srq,
		.ibqp.send_cq = init->send_cq,
		.ibqp.recv_cq = init->recv_cq,
		.ibqp.qp_type = init->qp_type,
	};
	return mu_create_qp(&qp->ibqp, init, NULL);
}

/* The caller must destroy @qp before it closes @host. */
void host_add_qp(struct host *host, struct mu_qp *qp, struct ib_qp_init_attr *init)
{
	retry(create_qp(host, qp, init));
}

/* Only a process can create an XRC domain or initiator, so an RC QP is turned into the latter. */
static void open_xrc(struct host *host)
{
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_XRC_TGT, .xrcd = &host->xrcd.ibxrcd };

	host->qp.ibqp.qp_type = IB_QPT_XRC_INI;
	host->qp.peer_type = IB_QPT_XRC_TGT;
	mutex_init(&host->xrcd.lock);
	INIT_LIST_HEAD(&host->xrcd.targets);
	while (host->srq_count < MAX_SRQS)
		add_srq(host, IB_SRQT_XRC);

	current->nsproxy->net_ns = &host->site.net;
	host_add_qp(host, &host->target, &init);
	host->responder = &host->target;
}

/* The caller has zeroed @host. */
void host_open(struct host *host, struct host *other, u16 number, const struct setup *setup)
{
	bool xrc = setup->type == IB_QPT_XRC_INI;
	struct ib_qp_init_attr init = {
		.qp_type = xrc ? IB_QPT_RC : setup->type,
		.cap = { DEPTH, DEPTH, 1, 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
	};

	host->other = other;
	host->number = number;
	host->on_demand = setup->on_demand & number;
	host->responder = &host->qp;
	site_init(&host->site, &other->site, number);
	open_device(host, setup);
	add_mrs(host);

	init.send_cq = host_add_cq(host, &host->sends.cq);
	init.recv_cq = host_add_cq(host, &host->receives.cq);
	if (setup->srq && !xrc)
		init.srq = add_srq(host, IB_SRQT_BASIC);
	host_add_qp(host, &host->qp, &init);
	if (xrc)
		open_xrc(host);
}

/* Connects @qp of @host to the QP of @other that has the number @qpn. */
void qp_connect(struct host *host, struct mu_qp *qp, const struct host *other, u32 qpn,
		const struct setup *setup)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_RTS,
		.qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE |
				   IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_FLUSH_GLOBAL,
		.ah_attr.grh = {
			.dgid = other->gid.gid,
			.sgid_attr = &host->gid,
			.traffic_class = setup->traffic_class,
		},
		.dest_qp_num = qpn,
		.path_mtu = setup->mtu,
		.sq_psn = setup->psn,
		.rq_psn = setup->psn,
		.max_rd_atomic = setup->rd_atomic,
		.max_dest_rd_atomic = setup->rd_atomic,
		.timeout = setup->timeout,
		.retry_cnt = setup->retry_cnt,
		.rnr_retry = setup->rnr_retry,
		.min_rnr_timer = setup->min_rnr_timer,
	};
	int mask = IB_QP_STATE | IB_QP_SQ_PSN;

	if (setup->type != IB_QPT_UD)
		mask |= IB_QP_ACCESS_FLAGS | IB_QP_AV | IB_QP_DEST_QPN | IB_QP_PATH_MTU |
			IB_QP_RQ_PSN | IB_QP_MAX_QP_RD_ATOMIC | IB_QP_MAX_DEST_RD_ATOMIC |
			IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MIN_RNR_TIMER;
	mu_av_from_attr(&host->ah.av, &attr.ah_attr);
	retry(mu_modify_qp(&qp->ibqp, &attr, mask, NULL));
}

void host_connect(struct host *host, const struct setup *setup)
{
	const struct host *other = host->other;

	qp_connect(host, &host->qp, other, other->responder->ibqp.qp_num, setup);
	if (host->responder != &host->qp)
		qp_connect(host, host->responder, other, other->qp.ibqp.qp_num, setup);
}

/* The driver may refuse the transition. */
void host_move(struct host *host, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	mu_modify_qp(&host->qp.ibqp, &attr, IB_QP_STATE, NULL);
	if (host->responder != &host->qp)
		mu_modify_qp(&host->responder->ibqp, &attr, IB_QP_STATE, NULL);
}

/* Does what destroying an XRC SRQ does to its domain. The SRQ's CQEs can still be polled. */
void host_withdraw_srq(struct host *host, unsigned int index)
{
	struct mu_srq *srq = &host->srqs[index].srq;

	mu_table_remove(&host->dev.srqs, &srq->entry);
	mu_xrcd_forget_srq(srq);
}

/* An @mtu of 0 takes the rail down. */
void host_set_mtu(struct host *host, unsigned int rail, u16 mtu)
{
	host->site.ndev[rail].mtu = mtu;
	mu_routes_invalidate();
	mu_peers_update(&host->dev);
}

void host_set_extended(struct host *host, bool on)
{
	host->dev.use_extended = on;
	mu_peers_update(&host->dev);
}

/* Return: the cwnd that the QP reports, in packets or frames. */
u32 host_cwnd(const struct host *host)
{
	return mu_conn_state(host->qp.conn).cwnd;
}

void host_close(struct host *host)
{
	int i;

	mu_destroy_qp(&host->qp.ibqp, NULL);
	if (host->responder != &host->qp)
		mu_destroy_qp(&host->responder->ibqp, NULL);
	for (i = 0; i < host->srq_count; i++)
		mu_destroy_srq(&host->srqs[i].srq.ibsrq, NULL);
	space_close(&host->space);
	mu_destroy_cq(&host->sends.cq.ibcq, NULL);
	mu_destroy_cq(&host->receives.cq.ibcq, NULL);
	mu_gid_del(host->gid_entry);
	mu_peers_destroy(&host->dev);
	mu_errlog_destroy(host->dev.errlog);
	mu_bat_cleanup(&host->dev.bat);
	mu_table_cleanup(&host->dev.qps);
	mu_table_cleanup(&host->dev.srqs);
	for (i = 0; i < RAILS * MU_TSQ_KINDS; i++)
		mu_tsq_destroy(host->rail[i % RAILS].tsq[i / RAILS]);
	for (i = 0; i < REMOTE_MRS; i++)
		free(host_memory(host, i));

	for (i = 0; i < MU_OBJECT_KINDS; i++)
		require(atomic_read(&host->dev.objects_left[i]) == OBJECTS);
	require(!atomic_read(&host->dev.ooo_bytes));
	site_check_unused(&host->site);
}
