// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The other kinds of MR: zero-based, imported, in device memory, and in a dma-buf. */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <kselftest_harness.h>

#include "ends.h"

#define SIZE (128 * KIB)

ENDS_FIXTURE(memory)

/* Returns the status of a request from the start of @a's buffer to @address of @mr. */
static enum ibv_wc_status access_mr(struct end *a, struct end *b, enum ibv_wr_opcode opcode,
				    struct ibv_mr *mr, uint64_t address, uint32_t length)
{
	struct request request;

	request_init(&request, a, b, opcode, length);
	request.wr.wr.rdma.remote_addr = address;
	request.wr.wr.rdma.rkey = mr->rkey;
	post(a, &request);
	return next_wc(a->send_cq).status;
}

/* Has @b send @length bytes at @address of @mr to the start of @a's buffer. */
static void send_from(struct end *b, struct end *a, struct ibv_mr *mr, uint64_t address,
		      uint32_t length)
{
	struct request request;

	request_init(&request, b, a, IBV_WR_SEND, length);
	request.sge[0] = (struct ibv_sge){ address, length, mr->lkey };
	post_recv(a, 0, 0, length);
	post(b, &request);
	next_success(a->recv_cq);
	next_success(b->send_cq);
}

TEST_F(memory, zero_based)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int on_demand = 0; on_demand < 2; on_demand++) {
		struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf + 1234, 9000, ALL_ACCESS |
					       IBV_ACCESS_ZERO_BASED | on_demand * IBV_ACCESS_ON_DEMAND);

		ASSERT_NE(NULL, mr);
		fill_random(a->buf, 8990);
		ASSERT_EQ(IBV_WC_SUCCESS, access_mr(a, b, IBV_WR_RDMA_WRITE, mr, 10, 8990));
		EXPECT_EQ(0, memcmp(a->buf, b->buf + 1244, 8990));
		send_from(b, a, mr, 100, 16);
		EXPECT_EQ(0, memcmp(a->buf, b->buf + 1334, 16));
		EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, access_mr(a, b, IBV_WR_RDMA_READ, mr, 8993, 8));
		EXPECT_EQ(0, ibv_dereg_mr(mr));
		ends_reconnect(a, b);
	}
}

static struct ibv_dm *alloc_dm(struct end *end, size_t length)
{
	return ibv_alloc_dm(end->context, &(struct ibv_alloc_dm_attr){ .length = length });
}

TEST_F(memory, device_memory_is_sent_and_written)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_dm *dm = alloc_dm(b, SIZE);
	struct ibv_mr *mr;

	ASSERT_NE(NULL, dm);
	EXPECT_REFUSED(EINVAL, ibv_reg_dm_mr(b->pd, dm, 8, SIZE, IBV_ACCESS_ZERO_BASED));
	mr = ibv_reg_dm_mr(b->pd, dm, 64, SIZE - 64, ALL_ACCESS | IBV_ACCESS_ZERO_BASED);
	ASSERT_NE(NULL, mr);
	ends_connect(a, b);

	fill_random(a->buf, SIZE);
	ASSERT_EQ(IBV_WC_SUCCESS, access_mr(a, b, IBV_WR_RDMA_WRITE, mr, 0, SIZE - 64));
	ASSERT_EQ(0, ibv_memcpy_from_dm(b->buf, dm, 0, SIZE));
	EXPECT_TRUE(all_equal(b->buf, 64, 0));
	EXPECT_EQ(0, memcmp(a->buf, b->buf + 64, SIZE - 64));

	ASSERT_EQ(0, ibv_memcpy_to_dm(dm, 72, "the message", 12));
	send_from(b, a, mr, 8, 12);
	EXPECT_STREQ("the message", (char *)a->buf);

	EXPECT_EQ(EINVAL, ibv_memcpy_to_dm(dm, SIZE - 4, b->buf, 8));
	EXPECT_EQ(EINVAL, ibv_memcpy_to_dm(dm, 1, b->buf, 4));
	EXPECT_EQ(EINVAL, ibv_memcpy_from_dm(b->buf, dm, UINT64_MAX - 3, 8));
	EXPECT_EQ(EINVAL, ibv_memcpy_from_dm(b->buf, dm, 0, 3));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, access_mr(a, b, IBV_WR_RDMA_READ, mr, SIZE - 71, 8));
	EXPECT_EQ(EBUSY, ibv_free_dm(dm));
	EXPECT_EQ(0, ibv_dereg_mr(mr) | ibv_free_dm(dm));
}

TEST_F(memory, device_memory_has_its_stated_size)
{
	struct ibv_device_attr_ex device;
	struct ibv_dm *all;

	ASSERT_EQ(0, ibv_query_device_ex(self->a.context, NULL, &device));
	EXPECT_REFUSED(EINVAL, alloc_dm(&self->a, device.max_dm_size + 1));
	for (int round = 0; round < 2; round++) {
		all = alloc_dm(&self->a, device.max_dm_size);
		ASSERT_NE(NULL, all);
		EXPECT_REFUSED(ENOMEM, alloc_dm(&self->a, 1));
		EXPECT_EQ(0, ibv_free_dm(all));
	}
}

/* The importer sends from its parent's MR and device memory, and then deregisters the MR. */
static void import_all(struct end *owner, struct ibv_mr *mr, struct ibv_dm *dm)
{
	struct ibv_context *context = ibv_import_device(dup(owner->context->cmd_fd));
	struct end own = *owner;
	char text[8];

	REQUIRE(context);
	own.context = context;
	own.pd = ibv_import_pd(context, owner->pd->handle);
	REQUIRE(own.pd);
	mr = ibv_import_mr(own.pd, mr->handle);
	dm = ibv_import_dm(context, dm->handle);
	own.send_cq = own.recv_cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	REQUIRE(mr && dm && own.send_cq && mr->length == SIZE);
	REQUIRE(!ibv_memcpy_from_dm(text, dm, 0, 8) && !strcmp(text, "sharing"));

	end_remake_qp(&own, IBV_QPT_RC);
	end_aim(&own, &own);
	end_connect(&own);
	send_from(&own, &own, mr, (uintptr_t)owner->buf + SIZE, 8);
	REQUIRE(!ibv_destroy_qp(own.qp) && !ibv_destroy_cq(own.send_cq) && !ibv_dereg_mr(mr));
	ibv_unimport_dm(dm);
	ibv_unimport_pd(own.pd);
	_exit(ibv_close_device(context));
}

TEST_F(memory, another_process_imports_them)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf + SIZE, SIZE, ALL_ACCESS);
	struct ibv_dm *dm = alloc_dm(b, 8);
	struct request request;
	pid_t child;
	int status;

	ASSERT_TRUE(mr && dm && !ibv_memcpy_to_dm(dm, 0, "sharing", 8));
	ends_connect(a, b);
	memset(b->buf + SIZE, 7, 8);
	send_from(b, a, mr, (uintptr_t)mr->addr, 8);
	child = fork();
	if (!child)
		import_all(b, mr, dm);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_TRUE(all_equal(b->buf, 8, 7));

	/* This process was not told that the MR has gone. */
	request_init(&request, b, a, IBV_WR_SEND, 8);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)mr->addr, 8, mr->lkey };
	post_recv(a, 0, 0, 8);
	post(b, &request);
	EXPECT_EQ(IBV_WC_LOC_PROT_ERR, next_wc(b->send_cq).status);
	ibv_unimport_mr(mr);
	EXPECT_EQ(0, ibv_free_dm(dm));
}

static int udmabuf_of(int memory, off_t size, off_t offset)
{
	REQUIRE(!ftruncate(memory, size) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	return ioctl(open("/dev/udmabuf", O_RDWR), UDMABUF_CREATE,
		     &(struct udmabuf_create){ .memfd = memory, .offset = offset, .size = SIZE });
}

static int from_udmabuf(void)
{
	return udmabuf_of(memfd_create("dmabuf", MFD_ALLOW_SEALING), SIZE, 0);
}

static int from_the_heap(void)
{
	struct dma_heap_allocation_data data = { .len = SIZE, .fd_flags = O_RDWR };

	REQUIRE(!ioctl(open("/dev/dma_heap/system", O_RDWR), DMA_HEAP_IOCTL_ALLOC, &data));
	return (int)data.fd;
}

FIXTURE(dmabuf) { struct end a, b; };
FIXTURE_VARIANT(dmabuf) { int (*make)(void); const char *path; };
FIXTURE_VARIANT_ADD(dmabuf, udmabuf) { from_udmabuf, "/dev/udmabuf" };
FIXTURE_VARIANT_ADD(dmabuf, heap) { from_the_heap, "/dev/dma_heap/system" };

static int allow_dmabuf(const struct end *end, const char *value)
{
	return shell("muctl set %s dmabuf %s", ibv_get_device_name(end->context->device), value);
}

FIXTURE_SETUP(dmabuf)
{
	if (access(variant->path, F_OK))
		SKIP(return, "this kernel has no %s", variant->path);
	ends_open(&self->a, &self->b, (struct end_options){});
}

FIXTURE_TEARDOWN(dmabuf)
{
	EXPECT_EQ(0, allow_dmabuf(&self->b, "off"));
	end_close(&self->a);
	end_close(&self->b);
}

TEST_F(dmabuf, works_once_it_is_allowed)
{
	struct end *a = &self->a, *b = &self->b;
	int fd = variant->make();
	uint8_t *view = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct ibv_mr *mr;

	ASSERT_NE(MAP_FAILED, view);
	EXPECT_REFUSED(EOPNOTSUPP, ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, fd, ALL_ACCESS));
	ASSERT_EQ(0, allow_dmabuf(b, "on"));
	EXPECT_REFUSED(EINVAL, ibv_reg_dmabuf_mr(b->pd, 8, SIZE, 8, fd, ALL_ACCESS));
	EXPECT_REFUSED(EBADF, ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, -1, ALL_ACCESS));
	EXPECT_REFUSED(EINVAL, ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, b->context->cmd_fd, ALL_ACCESS));
	mr = ibv_reg_dmabuf_mr(b->pd, 100, SIZE - 100, MIB + 100, fd, ALL_ACCESS);
	ASSERT_NE(NULL, mr);
	close(fd);

	ends_connect(a, b);
	fill_random(a->buf, SIZE);
	ASSERT_EQ(IBV_WC_SUCCESS, access_mr(a, b, IBV_WR_RDMA_WRITE, mr, MIB + 100, SIZE - 100));
	EXPECT_EQ(0, memcmp(a->buf, view + 100, SIZE - 100));
	memset(view + 200, 7, 8);
	send_from(b, a, mr, MIB + 200, 8);
	EXPECT_TRUE(all_equal(a->buf, 8, 7));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, access_mr(a, b, IBV_WR_RDMA_READ, mr, MIB + SIZE - 7, 8));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

/* Some kernels map such a buffer wrongly. */
TEST_F(memory, a_udmabuf_of_huge_pages_is_right_or_refused)
{
	off_t huge = read_number("/proc/meminfo", "Hugepagesize:") * (off_t)KIB;
	int memory = memfd_create("dmabuf", MFD_ALLOW_SEALING | MFD_HUGETLB);
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr;
	int err;

	if (access("/dev/udmabuf", F_OK))
		SKIP(return, "this kernel has no /dev/udmabuf");
	ASSERT_EQ(0, allow_dmabuf(b, "on") | shell("echo 1 >/proc/sys/vm/nr_hugepages"));
	mr = ibv_reg_dmabuf_mr(b->pd, 0, SIZE, 0, udmabuf_of(memory, huge, SIZE), ALL_ACCESS);
	err = errno;
	EXPECT_EQ(0, allow_dmabuf(b, "off") | shell("echo 0 >/proc/sys/vm/nr_hugepages"));
	if (!mr) {
		EXPECT_EQ(EOPNOTSUPP, err);
		return;
	}

	ends_connect(a, b);
	fill_random(a->buf, SIZE);
	EXPECT_EQ(IBV_WC_SUCCESS, access_mr(a, b, IBV_WR_RDMA_WRITE, mr, 0, SIZE));
	EXPECT_EQ(SIZE, pread(memory, b->buf, SIZE, SIZE));
	EXPECT_EQ(0, memcmp(a->buf, b->buf, SIZE));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

TEST_HARNESS_MAIN
