/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Soft-MU's direct verbs: byte counters, raw injection and groups. See mudv(7).
 *
 * A call that creates an object returns NULL and sets errno if it fails. A call that
 * returns an int returns 0 or an errno.
 */
#ifndef MUDV_H
#define MUDV_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <infiniband/verbs.h>
#include <rdma/mu-fifo.h>

#ifdef __cplusplus
extern "C" {
#endif

bool mudv_is_supported(struct ibv_context *context);

/* Byte counters. */

struct mudv_counter {
	struct ibv_context *context;
	const struct mu_counts *counts;
};

enum mudv_counted {
	MUDV_COUNT_ARRIVALS	= 1 << 0,
	MUDV_COUNT_PUTS		= 1 << 1,
	MUDV_COUNT_GETS		= 1 << 2,
};

struct mudv_counter *mudv_create_counter(struct ibv_context *context);
int mudv_destroy_counter(struct mudv_counter *counter);
int mudv_bind_mr_counter(struct ibv_mr *mr, struct mudv_counter *counter);
int mudv_bind_qp_counter(struct ibv_qp *qp, uint32_t counted, struct mudv_counter *counter);
int mudv_counter_wait(struct mudv_counter *counter, uint64_t bytes, uint64_t failures,
		      int timeout_ms);

static inline uint64_t mudv_counter_bytes(const struct mudv_counter *counter)
{
	/* Barrier (S), which pairs with (R): see <rdma/mu-fifo.h>. */
	return __atomic_load_n(&counter->counts->bytes, __ATOMIC_ACQUIRE);
}

static inline uint64_t mudv_counter_failures(const struct mudv_counter *counter)
{
	/* Barrier (S) again, so that the bytes counted before a failure are visible. */
	return __atomic_load_n(&counter->counts->failures, __ATOMIC_ACQUIRE);
}

/* Raw injection. */

#define MUDV_MAX_INLINE 16

/* A send WQE: a struct mu_desc, followed by one SGE or by inline data. */
struct mudv_desc {
	unsigned char bytes[sizeof(struct mu_desc) + MUDV_MAX_INLINE] __attribute__((aligned(8)));
};

/* A program may read @qp. The other members are private. */
struct mudv_injector {
	struct ibv_qp *qp;
	int (*prepare)(struct ibv_qp *qp, const struct ibv_send_wr *wr, struct mu_desc *desc);
	int (*begin)(struct ibv_qp *qp, uint32_t *head);
	int (*end)(struct ibv_qp *qp, uint32_t head);
	char *slots;
	uint64_t *wr_ids;
	const uint32_t *tail;
	uint32_t head;
	uint32_t mask;
	uint32_t stride;
	uint32_t reserved;
};

int mudv_init_injector(struct ibv_qp *qp, struct mudv_injector *injector, size_t size);
int mudv_prepare_desc(const struct mudv_injector *injector, const struct ibv_send_wr *wr,
		      struct mudv_desc *desc);

static inline int mudv_inject_begin(struct mudv_injector *injector)
{
	return injector->begin(injector->qp, &injector->head);
}

/*
 * Queues a copy of @desc and returns the copy, which the caller may patch until
 * mudv_inject_end(). Returns NULL if the send queue is full.
 */
static inline struct mudv_desc *mudv_inject(struct mudv_injector *injector,
					    const struct mudv_desc *desc, uint64_t wr_id)
{
	uint32_t head = injector->head, index = head & injector->mask;
	struct mudv_desc *slot;

	/* This acquire pairs with the release by which polling the CQ frees a slot. */
	if (__builtin_expect(head - __atomic_load_n(injector->tail, __ATOMIC_ACQUIRE) >
			     injector->mask, 0))
		return NULL;

	slot = (struct mudv_desc *)(void *)(injector->slots + (size_t)index * injector->stride);
	injector->wr_ids[index] = wr_id;
	injector->head = head + 1;
	*slot = *desc;
	return slot;
}

static inline int mudv_inject_end(struct mudv_injector *injector)
{
	return injector->end(injector->qp, injector->head);
}

static inline void mudv_desc_set_local(struct mudv_desc *desc, uint64_t addr, uint32_t length)
{
	unsigned char *sge = desc->bytes + sizeof(struct mu_desc);

	memcpy(sge + offsetof(struct mu_sge, addr), &addr, sizeof(addr));
	memcpy(sge + offsetof(struct mu_sge, length), &length, sizeof(length));
}

static inline int mudv_desc_set_inline(struct mudv_desc *desc, const void *data, size_t length)
{
	uint16_t stored = (uint16_t)length;

	if (length > MUDV_MAX_INLINE)
		return EINVAL;
	memcpy(desc->bytes + offsetof(struct mu_desc, inline_length), &stored, sizeof(stored));
	memcpy(desc->bytes + sizeof(struct mu_desc), data, length);
	return 0;
}

static inline void mudv_desc_set_remote(struct mudv_desc *desc, uint64_t addr)
{
	memcpy(desc->bytes + offsetof(struct mu_desc, rdma.remote_addr), &addr, sizeof(addr));
}

static inline void mudv_desc_set_imm(struct mudv_desc *desc, __be32 imm)
{
	memcpy(desc->bytes + offsetof(struct mu_desc, imm), &imm, sizeof(imm));
}

static inline void mudv_desc_set_signaled(struct mudv_desc *desc, bool signaled)
{
	unsigned char *flags = desc->bytes + offsetof(struct mu_desc, flags);

	*flags = (unsigned char)(signaled ? *flags | MU_DESC_SIGNALED : *flags & ~MU_DESC_SIGNALED);
}

/* Groups. */

#define MUDV_GROUP_MAX_NAME	255
#define MUDV_GROUP_MAX_SIZE	65536
#define MUDV_GROUP_KEY_SIZE	16
#define MUDV_GROUP_ADDRESS_SIZE	46

struct mudv_group;

/* A member that is left zero gets its default. */
struct mudv_group_attr {
	const char *name;
	uint32_t rank;
	uint32_t size;
	int32_t timeout_ms;
	int32_t join_timeout_ms;
	void (*progress)(void *arg);
	void *progress_arg;

	/* Only a group that spans hosts needs the next three. */
	uint8_t key[MUDV_GROUP_KEY_SIZE];
	const char *address;
	uint16_t port;

	uint16_t reserved[3];
};

int mudv_group_address(char *address, size_t size);
struct mudv_group *mudv_group_join(const struct mudv_group_attr *attr, size_t size);
void mudv_group_leave(struct mudv_group *group);

int mudv_barrier(struct mudv_group *group);
int mudv_barrier_enter(struct mudv_group *group);
int mudv_barrier_test(struct mudv_group *group);
int mudv_barrier_wait(struct mudv_group *group);
int mudv_broadcast(struct mudv_group *group, void *buf, size_t length, uint32_t root);

#ifdef __cplusplus
}
#endif

#endif /* MUDV_H */
