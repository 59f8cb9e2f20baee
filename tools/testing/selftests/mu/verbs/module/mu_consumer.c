// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A kernel consumer that posts from each context that real ones do. It runs its
 * tests on mu0 as it is loaded, and fails to load if any of them fails.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/random.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define DEPTH		8
#define PAGES		3
#define SKIP		100
#define LENGTH		(PAGES * PAGE_SIZE - 2 * SKIP)
#define TIMEOUT	(20 * HZ)

#define CHECK(condition) check(condition, #condition)

enum context { TASK, SOFTIRQS_OFF, IRQS_OFF, SOFTIRQ, HARDIRQ, CONTEXTS };

static int transfers = 20 * CONTEXTS;
module_param(transfers, int, 0);
MODULE_PARM_DESC(transfers, "How many transfers to make, from each context in turn");

static struct ib_device *device;
static struct ib_pd *pd;
static struct ib_cq *cq;
static struct ib_srq *srq;
static struct ib_qp *qp;	/* connected to itself */
static struct ib_mr *mr;
static u8 *source;
static u8 *pages[PAGES];
static int failures;

static DECLARE_COMPLETION(interrupt);
static DECLARE_COMPLETION(posted);
static DECLARE_COMPLETION(last_wqe);
static const struct ib_send_wr *pending;
/* This lock guards nothing. It stands for one that a consumer's posts share with its handler. */
static DEFINE_SPINLOCK(irq_lock);

static bool check(bool holds, const char *what)
{
	if (!holds) {
		pr_err("failed: %s\n", what);
		failures++;
	}
	return holds;
}

static void on_interrupt(struct ib_cq *unused, void *context)
{
	unsigned long flags;

	spin_lock_irqsave(&irq_lock, flags);
	complete(&interrupt);
	spin_unlock_irqrestore(&irq_lock, flags);
}

static void on_event(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED)
		complete(&last_wqe);
}

/* A completion that does not come is returned as a general error. */
static struct ib_wc next_wc(void)
{
	struct ib_wc wc;

	while (ib_poll_cq(cq, 1, &wc) != 1)
		if (!ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) &&
		    !wait_for_completion_timeout(&interrupt, TIMEOUT))
			return (struct ib_wc){ .status = IB_WC_GENERAL_ERR };
	return wc;
}

static void post_pending(void)
{
	struct ib_recv_wr recv = { .wr_id = 7 };

	CHECK(!ib_post_srq_recv(srq, &recv, NULL));
	CHECK(!ib_post_send(qp, pending, NULL));
	complete(&posted);
}

static void post_in_softirq(struct tasklet_struct *unused)
{
	post_pending();
}

static void post_in_hardirq(struct irq_work *unused)
{
	post_pending();
}

static DECLARE_TASKLET(softirq, post_in_softirq);
static DEFINE_IRQ_WORK(hardirq, post_in_hardirq);

/* Posts a receive, and then @wr. PREEMPT_RT runs both interrupt contexts in threads. */
static void post_from(enum context context, const struct ib_send_wr *wr)
{
	pending = wr;
	if (context == TASK) {
		post_pending();
	} else if (context == SOFTIRQS_OFF) {
		local_bh_disable();
		post_pending();
		local_bh_enable();
	} else if (context == IRQS_OFF) {
		spin_lock_irq(&irq_lock);
		post_pending();
		CHECK(irqs_disabled() != IS_ENABLED(CONFIG_PREEMPT_RT));
		spin_unlock_irq(&irq_lock);
	} else if (context == SOFTIRQ) {
		tasklet_schedule(&softirq);
	} else {
		irq_work_queue(&hardirq);
	}
	wait_for_completion(&posted);
	tasklet_kill(&softirq);
	irq_work_sync(&hardirq);
}

static bool connect(void)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(device, 1, 1);
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.timeout = 18,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 },
	};
	const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	int err = 0;

	if (!CHECK(!IS_ERR(gid)))
		return false;

	attr.sq_psn = get_random_u16() << 8;
	attr.rq_psn = attr.sq_psn;
	rdma_ah_set_grh(&attr.ah_attr, (union ib_gid *)&gid->gid, 0, 1, 64, 0);
	for (attr.qp_state = IB_QPS_RESET; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	rdma_put_gid_attr(gid);
	return CHECK(!err);
}

/* Maps the pages in reverse, less SKIP bytes at each end, under a new key and address. */
static struct ib_reg_wr stage(void)
{
	struct scatterlist list[PAGES];
	int i;

	sg_init_table(list, PAGES);
	for (i = 0; i < PAGES; i++) {
		memset(pages[i], 0, PAGE_SIZE);
		sg_set_buf(&list[i], pages[PAGES - 1 - i] + (i ? 0 : SKIP),
			   PAGE_SIZE - (i == 0 || i == PAGES - 1 ? SKIP : 0));
	}
	CHECK(ib_dma_map_sg(device, list, PAGES, DMA_BIDIRECTIONAL) == PAGES);
	CHECK(ib_map_mr_sg(mr, list, PAGES, NULL, PAGE_SIZE) == PAGES && mr->length == LENGTH);
	mr->iova = (u32)mr->iova;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));

	return (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
}

/* Does what a storage protocol does: register, have the data written, have the key invalidated. */
static void test_transfer(enum context context)
{
	struct ib_sge sge = { (uintptr_t)source + SKIP, LENGTH, pd->local_dma_lkey };
	struct ib_reg_wr reg = stage();
	struct ib_send_wr send = { .opcode = IB_WR_SEND_WITH_INV, .send_flags = IB_SEND_SIGNALED,
				   .ex.invalidate_rkey = mr->rkey };
	struct ib_rdma_wr write = {
		.wr = { .next = &send, .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = mr->iova,
		.rkey = mr->rkey,
	};
	struct ib_wc wc;
	int i;

	memset(source, 0, PAGES * PAGE_SIZE);
	get_random_bytes(source + SKIP, LENGTH);
	reg.wr.next = &write.wr;
	post_from(context, &reg.wr);

	wc = next_wc();
	CHECK(!wc.status && wc.opcode == IB_WC_RECV && wc.wr_id == 7 && wc.qp == qp);
	CHECK(wc.wc_flags == IB_WC_WITH_INVALIDATE && wc.ex.invalidate_rkey == mr->rkey);
	wc = next_wc();
	CHECK(!wc.status && wc.opcode == IB_WC_SEND);
	for (i = 0; i < PAGES; i++)
		CHECK(!memcmp(pages[PAGES - 1 - i], source + i * PAGE_SIZE, PAGE_SIZE));
}

static enum ib_wc_status run(struct ib_send_wr *wr)
{
	wr->send_flags |= IB_SEND_SIGNALED;
	return CHECK(!ib_post_send(qp, wr, NULL)) ? next_wc().status : IB_WC_GENERAL_ERR;
}

/* The source is invalidated right behind the request that reads it. */
static void test_local_key(void)
{
	struct ib_reg_wr reg = stage();
	struct ib_sge sge = { mr->iova, 8, mr->lkey };
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = mr->lkey,
	};
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = mr->iova + 8,
		.rkey = mr->rkey,
	};
	struct ib_wc wc;

	reg.wr.next = &write.wr;
	write.wr.next = &invalidate;
	CHECK(!ib_post_send(qp, &reg.wr, NULL));
	wc = next_wc();
	CHECK(!wc.status && wc.opcode == IB_WC_LOCAL_INV);
}

static void test_inline_and_atomics(void)
{
	u64 *word = (u64 *)(pages[PAGES - 1] + round_up(SKIP, 8)), *fetched = (u64 *)source;
	u64 value = 40;
	struct ib_sge sge = { (uintptr_t)&value, 8 };
	struct ib_reg_wr reg = stage();
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
			.send_flags = IB_SEND_INLINE },
		.remote_addr = round_up(mr->iova, 8),
		.rkey = mr->rkey,
	};
	struct ib_atomic_wr atomic = {
		.wr = { .opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = write.remote_addr,
		.rkey = mr->rkey,
		.compare_add = 2,
		.swap = 9,
	};
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = mr->rkey,
	};

	reg.access |= IB_ACCESS_REMOTE_ATOMIC;
	CHECK(!run(&reg.wr) && !run(&write.wr) && *word == 40);

	sge = (struct ib_sge){ (uintptr_t)fetched, 8, pd->local_dma_lkey };
	CHECK(!run(&atomic.wr) && *fetched == 40 && *word == 42);
	atomic.wr.opcode = IB_WR_ATOMIC_CMP_AND_SWP;
	atomic.compare_add = 42;
	CHECK(!run(&atomic.wr) && *fetched == 42 && *word == 9);
	CHECK(!run(&invalidate));
}

/* What comes before a bad request is posted all the same. */
static void test_bad_requests(void)
{
	struct ib_sge sge = { (uintptr_t)source, PAGE_SIZE };
	struct ib_rdma_wr bad = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
			.send_flags = IB_SEND_INLINE },
	};
	struct ib_rdma_wr good = {
		.wr = { .next = &bad.wr, .opcode = IB_WR_RDMA_WRITE,
			.send_flags = IB_SEND_SIGNALED },
	};
	struct ib_recv_wr recv = { .sg_list = &sge, .num_sge = -1 };
	const struct ib_send_wr *bad_send = NULL;
	const struct ib_recv_wr *bad_recv = NULL;

	CHECK(ib_post_send(qp, &good.wr, &bad_send) == -EINVAL && bad_send == &bad.wr);
	CHECK(next_wc().status == IB_WC_SUCCESS);
	bad.wr = (struct ib_send_wr){ .opcode = IB_WR_BIND_MW };
	CHECK(ib_post_send(qp, &bad.wr, NULL) == -EINVAL);

	CHECK(ib_post_srq_recv(srq, &recv, &bad_recv) == -EINVAL && bad_recv == &recv);
	recv.num_sge = 1;
	CHECK(ib_post_recv(qp, &recv, NULL) == -EINVAL);
}

static void test_refusals(void)
{
	struct ib_sge sge = { (uintptr_t)source, 8, pd->local_dma_lkey };
	struct ib_reg_wr reg = stage();
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = mr->rkey,
	};
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = mr->iova,
		.rkey = mr->rkey,
	};

	CHECK(run(&reg.wr) == IB_WC_SUCCESS);
	CHECK(run(&reg.wr) == IB_WC_MW_BIND_ERR);
	CHECK(wait_for_completion_timeout(&last_wqe, TIMEOUT));
	CHECK(run(&write.wr) == IB_WC_WR_FLUSH_ERR);

	CHECK(connect() && run(&write.wr) == IB_WC_SUCCESS);
	/* The QP is its own responder, and its failure in that role may flush the request. */
	write.remote_addr = 0;
	CHECK(run(&write.wr) != IB_WC_SUCCESS);
	write.remote_addr = mr->iova;
	CHECK(connect() && run(&invalidate) == IB_WC_SUCCESS);
	CHECK(run(&write.wr) != IB_WC_SUCCESS);

	mr->length += 2 * SKIP;
	CHECK(connect() && run(&reg.wr) == IB_WC_MW_BIND_ERR);

	/* A peer cannot have the key that stands for all of the kernel's memory. */
	write.remote_addr = (uintptr_t)pages[0];
	write.rkey = pd->local_dma_lkey;
	memset(source, 1, 8);
	CHECK(connect() && run(&write.wr) != IB_WC_SUCCESS && !pages[0][0]);
}

/* The CQ is too small for a flush of unsignalled requests, and is seldom polled. */
static void test_flushes(void)
{
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	int round, i;

	for (round = 0; round < 10 && connect(); round++) {
		CHECK(!ib_modify_qp(qp, &error, IB_QP_STATE));
		for (i = 0; i < DEPTH; i++)
			CHECK(!ib_post_send(qp, &send, NULL));
		/* Leave time for the flush, which the next reset then discards. */
		msleep(20);
	}
	for (i = 0; i < DEPTH && !failures; i++)
		CHECK(next_wc().status == IB_WC_WR_FLUSH_ERR);
}

static void test_with_qp(void)
{
	struct ib_qp_init_attr init = {
		.event_handler = on_event,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { .max_send_wr = DEPTH, .max_send_sge = 1, .max_inline_data = 8 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int i;

	qp = ib_create_qp(pd, &init);
	if (!CHECK(!IS_ERR(qp)))
		return;

	if (connect()) {
		for (i = 0; i < transfers && !failures; i++)
			test_transfer(i % CONTEXTS);
		test_local_key();
		test_inline_and_atomics();
		test_bad_requests();
		test_refusals();
		test_flushes();
	}
	CHECK(!ib_destroy_qp(qp));
}

static void test_address_handle(void)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 }, got = {};
	struct ib_ah *ah;
	union ib_gid gid;

	if (!CHECK(!rdma_query_gid(device, 1, 1, &gid)))
		return;
	rdma_ah_set_grh(&attr, &gid, 0, 1, 9, 4);
	ah = rdma_create_ah(pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	if (!CHECK(!IS_ERR(ah)))
		return;

	CHECK(!rdma_query_ah(ah, &got) && !memcmp(&got.grh.dgid, &gid, sizeof(gid)));
	CHECK(got.grh.sgid_index == 1 && got.grh.hop_limit == 9 && got.grh.traffic_class == 4);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void test_with_pd(void)
{
	struct ib_srq_init_attr shared = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ib_cq_init_attr entries = { .cqe = DEPTH / 2 };

	cq = ib_create_cq(device, on_interrupt, NULL, NULL, &entries);
	srq = ib_create_srq(pd, &shared);
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, PAGES);
	if (CHECK(!IS_ERR(cq) && !IS_ERR(srq) && !IS_ERR(mr)))
		test_with_qp();

	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
	if (!IS_ERR(srq))
		ib_destroy_srq(srq);
	if (!IS_ERR(cq))
		ib_destroy_cq(cq);
}

static int client_add(struct ib_device *added)
{
	u8 *memory;
	int i;

	if (strcmp(added->name, "mu0"))
		return -EOPNOTSUPP;

	device = added;
	memory = kmalloc_array(2 * PAGES, PAGE_SIZE, GFP_KERNEL);
	pd = ib_alloc_pd(device, 0);
	if (CHECK(memory && !IS_ERR(pd))) {
		source = memory + PAGES * PAGE_SIZE;
		for (i = 0; i < PAGES; i++)
			pages[i] = memory + i * PAGE_SIZE;
		test_address_handle();
		test_with_pd();
	}
	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	kfree(memory);
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = client_add };

static int __init consumer_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_unregister_client(&client);
	return CHECK(device) && !failures ? 0 : -EIO;
}

static void __exit consumer_exit(void)
{
}

module_init(consumer_init);
module_exit(consumer_exit);

MODULE_DESCRIPTION("Tests of Soft-MU's kernel verbs");
MODULE_LICENSE("Dual BSD/GPL");
