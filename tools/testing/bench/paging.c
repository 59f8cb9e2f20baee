// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: paging SUBJECT
 *
 * Times WRITEs to on-demand memory that nothing has touched, and the registration of such memory.
 * Each figure is a mean. See sample.sh for the output.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "ends.h"

#define ON_DEMAND	(ALL_ACCESS | IBV_ACCESS_ON_DEMAND)
#define REGISTRATIONS	2000

static uint8_t *untouched(size_t size)
{
	uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	/* With huge pages, most of the writes would find their page already cleared. */
	REQUIRE(memory != MAP_FAILED && !madvise(memory, size, MADV_NOHUGEPAGE));
	return memory;
}

static double first_write_us(struct end *a, struct end *b, uint32_t length, size_t count)
{
	uint8_t *memory = untouched(length * count);
	struct ibv_mr *mr = ibv_reg_mr(b->pd, memory, length * count, ON_DEMAND);
	struct request request;
	double start = seconds(), took;

	REQUIRE(mr);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, length);
	request.wr.wr.rdma.rkey = mr->rkey;
	for (size_t i = 0; i < count; i++) {
		request.wr.wr.rdma.remote_addr = (uintptr_t)memory + i * length;
		post(a, &request);
		next_success(a->send_cq);
	}
	took = seconds() - start;
	REQUIRE(!ibv_dereg_mr(mr) && !munmap(memory, length * count));
	return took * 1e6 / (double)count;
}

static double registration_us(struct end *end, size_t size)
{
	uint8_t *memory = untouched(size);
	double took = 0;
	int count = 0;

	for (; count < REGISTRATIONS && took < 2; count++) {
		double start = seconds();
		struct ibv_mr *mr = ibv_reg_mr(end->pd, memory, size, ON_DEMAND);

		took += seconds() - start;
		REQUIRE(mr && !ibv_dereg_mr(mr));
	}
	munmap(memory, size);
	return took * 1e6 / count;
}

int main(int argc, char **argv)
{
	struct end a, b;

	REQUIRE(argc == 2);
	ends_open(&a, &b, (struct end_options){ .size = MIB });
	a.attr.path_mtu = b.attr.path_mtu = IBV_MTU_4096;
	ends_connect(&a, &b);
	printf("%s touch_page %f\n", argv[1], first_write_us(&a, &b, getpagesize(), 4000));
	printf("%s touch_mib %f\n", argv[1], first_write_us(&a, &b, MIB, 64));
	printf("%s odp_reg_page %f\n", argv[1], registration_us(&b, getpagesize()));
	printf("%s odp_reg_gib %f\n", argv[1], registration_us(&b, 1024 * MIB));
	return 0;
}
