// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libfabric's verbs provider, with two reliable datagram endpoints. Its start-up
 * is slow, so it is done once and these tests share a process.
 */
#include <sys/mman.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <kselftest.h>

#include "ends.h"

#define SIZE	MIB
#define ACCESS	(FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

struct side {
	struct fid_ep *ep;
	struct fid_cq *cq;
	struct fid_cntr *writes;
	struct fid_mr *mr;
	void *desc;
	uint8_t *buf;
	fi_addr_t addr;
};

static struct fid_domain *domain;
static struct side a, b;

static void progress(void)
{
	fi_cq_read(a.cq, NULL, 0);
	fi_cq_read(b.cq, NULL, 0);
}

/* The first post to a peer waits for a connection. */
#define POST(call) do {							\
		double deadline_ = seconds() + TIMEOUT_S;		\
		ssize_t err_;						\
									\
		while ((err_ = (call)) == -FI_EAGAIN && seconds() < deadline_) \
			progress();					\
		REQUIRE(!err_);						\
	} while (0)

static ssize_t await(struct side *side, struct fi_cq_tagged_entry *entry)
{
	double deadline = seconds() + TIMEOUT_S;
	ssize_t count;

	while ((count = fi_cq_read(side->cq, entry, 1)) == -FI_EAGAIN && seconds() < deadline)
		progress();
	return count;
}

static struct fi_cq_tagged_entry completion(struct side *side)
{
	struct fi_cq_tagged_entry entry;

	REQUIRE(await(side, &entry) == 1);
	return entry;
}

static uint8_t *map(void *at)
{
	void *memory = mmap(at, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED && (!at || memory == at));
	return memory;
}

static struct fid_mr *enrol(void *buf)
{
	struct fid_mr *mr;

	REQUIRE(!fi_mr_reg(domain, buf, SIZE, ACCESS, 0, 0, 0, &mr, NULL));
	return mr;
}

static void side_open(struct side *side, struct fi_info *info, struct fid_av *av)
{
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC };
	char name[128];
	size_t size = sizeof(name);

	REQUIRE(!fi_endpoint(domain, info, &side->ep, NULL));
	REQUIRE(!fi_cq_open(domain, &cq, &side->cq, NULL));
	REQUIRE(!fi_cntr_open(domain, &(struct fi_cntr_attr){}, &side->writes, NULL));
	REQUIRE(!fi_ep_bind(side->ep, &av->fid, 0));
	REQUIRE(!fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
	REQUIRE(!fi_ep_bind(side->ep, &side->writes->fid, FI_WRITE));
	REQUIRE(!fi_enable(side->ep) && !fi_getname(&side->ep->fid, name, &size));
	REQUIRE(fi_av_insert(av, name, 1, &side->addr, 0, NULL) == 1);

	side->buf = map(NULL);
	side->mr = enrol(side->buf);
	side->desc = fi_mr_desc(side->mr);
}

static void set_up(void)
{
	struct fi_info *info, *hints = fi_allocinfo();
	struct fid_fabric *fabric;
	struct fid_av *av;

	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
	hints->ep_attr->type = FI_EP_RDM;
	hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
	hints->domain_attr->name = strdup(test_device());
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
				      FI_MR_PROV_KEY;
	REQUIRE(!fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
	REQUIRE(!fi_fabric(info->fabric_attr, &fabric, NULL));
	REQUIRE(!fi_domain(fabric, info, &domain, NULL));
	REQUIRE(!fi_av_open(domain, &(struct fi_av_attr){}, &av, NULL));
	side_open(&a, info, av);
	side_open(&b, info, av);
}

static void tags_match_in_any_order(void)
{
	static const size_t sizes[] = { 1, 20000, 300000 };
	const size_t room = SIZE / 3;

	fill_random(a.buf, SIZE);
	/* The first message is expected, under a mask. The others arrive unexpected. */
	POST(fi_trecv(b.ep, b.buf, room, b.desc, FI_ADDR_UNSPEC, 0x00, 0xf0, NULL));
	for (int i = 2; i >= 0; i--)
		POST(fi_tsend(a.ep, a.buf + i * room, sizes[i], a.desc, b.addr, 0x50 + i, NULL));

	for (uint64_t i = 0; i < 3; i++) {
		struct fi_cq_tagged_entry entry;

		if (i)
			POST(fi_trecv(b.ep, b.buf + i * room, room, b.desc, FI_ADDR_UNSPEC,
				      0x50 + i, 0, NULL));
		entry = completion(&b);
		REQUIRE(entry.tag == 0x50 + i && entry.len == sizes[i]);
		REQUIRE(!memcmp(a.buf + i * room, b.buf + i * room, sizes[i]));
	}
	for (int i = 0; i < 3; i++)
		completion(&a);
}

static void write_all(void *to, struct fid_mr *mr)
{
	fill_random(a.buf, SIZE);
	POST(fi_write(a.ep, a.buf, SIZE, a.desc, b.addr, (uintptr_t)to, fi_mr_key(mr), NULL));
	completion(&a);
	REQUIRE(!memcmp(a.buf, to, SIZE));
}

static void rma_writes_and_reads(void)
{
	write_all(b.buf, b.mr);
	fill_random(b.buf, SIZE);
	POST(fi_read(a.ep, a.buf, SIZE, a.desc, b.addr, (uintptr_t)b.buf, fi_mr_key(b.mr), NULL));
	completion(&a);
	REQUIRE(!memcmp(a.buf, b.buf, SIZE));
}

static void atomics_add_and_swap(void)
{
	uint64_t *own = (uint64_t *)a.buf, *word = (uint64_t *)b.buf;

	*word = 40;
	own[0] = 2;
	POST(fi_fetch_atomic(a.ep, &own[0], 1, a.desc, &own[1], a.desc, b.addr, (uintptr_t)word,
			     fi_mr_key(b.mr), FI_UINT64, FI_SUM, NULL));
	completion(&a);
	REQUIRE(own[1] == 40 && *word == 42);

	own[2] = 42;
	POST(fi_compare_atomic(a.ep, &own[0], 1, a.desc, &own[2], a.desc, &own[1], a.desc, b.addr,
			       (uintptr_t)word, fi_mr_key(b.mr), FI_UINT64, FI_CSWAP, NULL));
	completion(&a);
	REQUIRE(own[1] == 42 && *word == 2);
}

static void counter_counts_writes(void)
{
	uint64_t before = fi_cntr_read(a.writes);

	for (int i = 0; i < 3; i++)
		write_all(b.buf, b.mr);
	REQUIRE(fi_cntr_read(a.writes) == before + 3 && !fi_cntr_readerr(a.writes));
}

static void truncation_comes_by_the_error_queue(void)
{
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;

	memset(a.buf, 1, 100);
	memset(b.buf, 0, 100);
	POST(fi_trecv(b.ep, b.buf, 60, b.desc, FI_ADDR_UNSPEC, 9, 0, &error));
	POST(fi_tsend(a.ep, a.buf, 100, a.desc, b.addr, 9, NULL));
	completion(&a);

	REQUIRE(await(&b, &entry) == -FI_EAVAIL && fi_cq_readerr(b.cq, &error, 0) == 1);
	REQUIRE(abs(error.err) == FI_ETRUNC && error.olen == 40 && error.op_context == &error);
	REQUIRE(all_equal(b.buf, 60, 1) && all_equal(b.buf + 60, 40, 0));
}

static void blocking_read_times_out_and_then_succeeds(void)
{
	struct fi_cq_tagged_entry entry;
	double start = seconds();

	POST(fi_trecv(b.ep, b.buf, 8, b.desc, FI_ADDR_UNSPEC, 3, 0, NULL));
	REQUIRE(fi_cq_sread(b.cq, &entry, 1, NULL, 200) == -FI_EAGAIN);
	REQUIRE(seconds() - start >= 0.19);

	POST(fi_tinject(a.ep, a.buf, 8, b.addr, 3));
	REQUIRE(fi_cq_sread(b.cq, &entry, 1, NULL, TIMEOUT_S * 1000) == 1 && entry.tag == 3);
}

/* The device never gives a key twice in a row, so the same key shows a hit. */
static void cache_keeps_a_registration_until_its_memory_goes(void)
{
	uint8_t *buf = map(NULL);
	uint64_t keys[3];

	for (int i = 0; i < 3; i++) {
		struct fid_mr *mr;

		if (i == 2)
			REQUIRE(!munmap(buf, SIZE) && map(buf));
		mr = enrol(buf);
		keys[i] = fi_mr_key(mr);
		write_all(buf, mr);
		REQUIRE(!fi_close(&mr->fid));
	}
	REQUIRE(keys[0] == keys[1] && keys[1] != keys[2]);
}

#define RUN(test) do {								\
		uint64_t before_ = counter(context, "served_requests");		\
										\
		test();								\
		ksft_test_result(counter(context, "served_requests") > before_, "%s\n", #test); \
	} while (0)

int main(void)
{
	struct ibv_context *context = device_open(test_device());

	ksft_print_header();
	ksft_set_plan(7);
	set_up();
	RUN(tags_match_in_any_order);
	RUN(rma_writes_and_reads);
	RUN(atomics_add_and_swap);
	RUN(counter_counts_writes);
	RUN(truncation_comes_by_the_error_queue);
	RUN(blocking_read_times_out_and_then_succeeds);
	RUN(cache_keeps_a_registration_until_its_memory_goes);
	ksft_finished();
}
