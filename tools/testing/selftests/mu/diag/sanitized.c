// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A correct program for valgrind and the sanitizers, which receives into memory that it never
 * wrote. With an argument it reads one byte past the message, which they should still notice.
 */
#include <pthread.h>

#include "bugs/setup.h"

#define LENGTH		100
#define MESSAGES	50

void __msan_scoped_disable_interceptor_checks(void) __attribute__((weak));

/* libnl is not built with MemorySanitizer, which would stop in its constructor. */
static void trust_libraries(void)
{
	if (__msan_scoped_disable_interceptor_checks)
		__msan_scoped_disable_interceptor_checks();
}

static void (*const before_libraries)(void) __attribute__((used, section(".preinit_array"))) =
	trust_libraries;

static void *receive(void *past)
{
	trust_libraries();
	for (int i = 0; i < MESSAGES; i++) {
		complete(&b, i);
		MUST(b.buf[i * 128 + LENGTH - 1] == 'a');
	}
	if (past && b.buf[LENGTH] == 'a')
		puts("by chance");
	return NULL;
}

static void use_heap(struct end *end, int access)
{
	deregister_buffer(end);
	end->buf = malloc(4 * SIZE);
	end->mr = ibv_reg_mr(end->pd, end->buf, 4 * SIZE, access);
	MUST(end->mr);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	b.cap = (struct ibv_qp_cap){ 8, MESSAGES, 1, 1, 0 };
	b.cqe = MESSAGES;
	connect_ends(argc, argv);
	use_heap(&a, ACCESS);
	use_heap(&b, IBV_ACCESS_LOCAL_WRITE);
	memset(a.buf, 'a', SIZE);

	MUST(!pthread_create(&thread, NULL, receive, argv[1]));
	for (int i = 0; i < MESSAGES; i++) {
		post_recv(&b, i, b.buf + i * 128L, 128);
		post(&a, IBV_WR_SEND, i, a.buf, LENGTH, IBV_SEND_SIGNALED);
		complete(&a, i);
	}
	MUST(!pthread_join(thread, NULL));

	post(&b, IBV_WR_RDMA_READ, 1, b.buf + 2 * SIZE, LENGTH, IBV_SEND_SIGNALED);
	complete(&b, 1);
	expect(b.buf + 2 * SIZE + LENGTH - 1, 'a');
	close_ends();
	free(a.buf);
	free(b.buf);
	return 0;
}
