// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Simple versions of the kernel's allocators, bitmaps, xarray and mutexes. */
#include <linux/crc32.h>
#include <linux/nsproxy.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/seq_buf.h>
#include <linux/vmalloc.h>

#include "core/alloc.h"
#include "fuzz.h"

static struct cred cred = { .euid = { -1 } };
static struct signal_struct signal;
static struct nsproxy nsproxy;
static struct mm_struct mm;

/* The one task is the kernel's, and has no PID. An XRC target looks at the rest. */
static struct task_struct task = {
	.flags = PF_KTHREAD,
	.group_leader = &task,
	.cred = &cred,
	.signal = &signal,
	.nsproxy = &nsproxy,
	.mm = &mm,
};

struct pcpu_hot pcpu_hot = { .current_task = &task };
kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];
unsigned int allocation_to_fail;
static u64 random_count;

void die(const char *file, int line, const char *what)
{
	dprintf(2, "%s:%d: failed: %s\n", file, line, what);
	__builtin_trap();
}

void kernel_reset(void)
{
	require(!preempt_count());
	random_count = 0;
}

void *allocate(size_t size, gfp_t flags)
{
	if (allocation_to_fail && !--allocation_to_fail)
		return NULL;
	return memset(malloc(size), flags & __GFP_ZERO ? 0 : UNWRITTEN, size);
}

void *__kmalloc_noprof(size_t size, gfp_t flags)
{
	return allocate(size, flags);
}

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t flags, size_t size)
{
	return allocate(size, flags);
}

void *__kvmalloc_node_noprof(size_t size, gfp_t flags, int node)
{
	return allocate(size, flags);
}

void *mu_vmalloc(size_t size, gfp_t flags)
{
	return allocate(size, flags);
}

unsigned long get_free_pages_noprof(gfp_t flags, unsigned int order)
{
	return (unsigned long)allocate(PAGE_SIZE << order, flags);
}

void __percpu *pcpu_alloc_noprof(size_t size, size_t align, bool reserved, gfp_t flags)
{
	return calloc(1, size);
}

size_t kmalloc_size_roundup(size_t size)
{
	return size;
}

void kfree(const void *block)
{
	free((void *)block);
}

void kvfree(const void *block) __alias(kfree);
void vfree(const void *block) __alias(kfree);

void free_pages(unsigned long address, unsigned int order)
{
	free((void *)address);
}

u64 get_random_u64(void)
{
	u64 value = ++random_count * GOLDEN_RATIO_64;

	return (value ^ value >> 29) * GOLDEN_RATIO_64;
}

u32 get_random_u32(void)
{
	return get_random_u64() >> 32;
}

u8 get_random_u8(void)
{
	return get_random_u64() >> 56;
}

unsigned long int_sqrt(unsigned long value)
{
	unsigned long root = value;

	while (root && root > value / root)
		root = (root + value / root) / 2;
	return root;
}

/* Every packet's ICRC is then zero, so that a corrupted packet passes the check. */
u32 crc32_le(u32 crc, const u8 *data, size_t size)
{
	require(!__asan_region_is_poisoned(data, size));
	return crc;
}

void *memchr_inv(const void *start, int value, size_t size)
{
	for (; size; size--, start++)
		if (*(const u8 *)start != value)
			return (void *)start;
	return NULL;
}

/* No error message may be truncated. */
ssize_t sized_strscpy(char *to, const char *from, size_t size)
{
	require(snprintf(to, size, "%s", from) < size);
	return strlen(to);
}

int seq_buf_printf(struct seq_buf *s, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	s->len += vsnprintf(s->buffer + s->len, s->size - s->len, fmt, args);
	va_end(args);
	require(s->len < s->size);
	return 0;
}

/* Every QP is the kernel's. */
void put_pid(struct pid *pid)
{
	require(!pid);
}

char *__get_task_comm(char *to, size_t size, struct task_struct *of)
{
	return memset(to, 0, size);
}

unsigned long _find_next_bit(const unsigned long *map, unsigned long bits, unsigned long bit)
{
	while (bit < bits && !(map[BIT_WORD(bit)] & BIT_MASK(bit)))
		bit = map[BIT_WORD(bit)] ? bit + 1 : ALIGN(bit + 1, BITS_PER_LONG);
	return min(bit, bits);
}

unsigned long _find_first_bit(const unsigned long *map, unsigned long bits)
{
	return _find_next_bit(map, bits, 0);
}

unsigned long _find_next_zero_bit(const unsigned long *map, unsigned long bits, unsigned long bit)
{
	while (bit < bits && map[BIT_WORD(bit)] & BIT_MASK(bit))
		bit = ~map[BIT_WORD(bit)] ? bit + 1 : ALIGN(bit + 1, BITS_PER_LONG);
	return min(bit, bits);
}

void __bitmap_set(unsigned long *map, unsigned int bit, int count)
{
	for (require(count >= 0); count--; bit++)
		map[BIT_WORD(bit)] |= BIT_MASK(bit);
}

void __bitmap_clear(unsigned long *map, unsigned int bit, int count)
{
	for (require(count >= 0); count--; bit++)
		map[BIT_WORD(bit)] &= ~BIT_MASK(bit);
}

/* The callers of __sw_hweight64 expect it to preserve every other register. */
asm(".globl __sw_hweight64; __sw_hweight64: popcnt %rdi, %rax; ret");

/* The driver gives these two only whole words. */
bool __bitmap_andnot(unsigned long *to, const unsigned long *a, const unsigned long *b,
		     unsigned int bits)
{
	unsigned long any = 0;

	for (; bits; bits -= BITS_PER_LONG)
		any |= *to++ = *a++ & ~*b++;
	return any;
}

void __bitmap_shift_right(unsigned long *to, const unsigned long *from, unsigned int by,
			  unsigned int bits)
{
	for (; bits; bits -= BITS_PER_LONG) {
		unsigned int word = BIT_WORD(by), words = BIT_WORD(bits);
		u128 pair = word + 1 < words ? from[word + 1] : 0;

		pair = pair << BITS_PER_LONG | (word < words ? from[word] : 0);
		*to++ = pair >> by % BITS_PER_LONG;
		from++;
	}
}

#define XARRAY_SLOTS	1024

/* An xarray is a short array from its first id on. A reserved slot holds the array. */
struct slots {
	unsigned long first;
	void *entries[XARRAY_SLOTS];
};

void *xa_load(struct xarray *xa, unsigned long id)
{
	struct slots *slots = xa->xa_head;

	if (!slots || id - slots->first >= ARRAY_SIZE(slots->entries))
		return NULL;
	id -= slots->first;
	return slots->entries[id] == slots ? NULL : slots->entries[id];
}

void *xa_store(struct xarray *xa, unsigned long id, void *entry, gfp_t flags)
{
	struct slots *slots = xa->xa_head;

	return xchg(&slots->entries[id - slots->first], entry);
}

void *xa_erase(struct xarray *xa, unsigned long id)
{
	return xa_store(xa, id, NULL, 0);
}

int __xa_alloc(struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, gfp_t flags)
{
	struct slots *slots = xa->xa_head;

	if (!slots) {
		slots = calloc(1, sizeof(*slots));
		slots->first = limit.min;
		xa->xa_head = slots;
	}
	for (*id = limit.min; slots->entries[*id - slots->first];)
		++*id;
	xa_store(xa, *id, entry ?: slots, flags);
	return 0;
}

int __xa_alloc_cyclic(struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, u32 *next,
		      gfp_t flags)
{
	return __xa_alloc(xa, id, entry, limit, flags);
}

/* Each simulated host may use any QP number. */
int ida_alloc_range(struct ida *ida, unsigned int min, unsigned int max, gfp_t flags)
{
	return min;
}

void ida_free(struct ida *ida, unsigned int id)
{
}

void xa_destroy(struct xarray *xa)
{
	free(xa->xa_head);
}

void __local_bh_enable_ip(unsigned long ip, unsigned int count)
{
	preempt_count_sub(count);
}

/* Every call that may sleep comes here, to check that its context is not atomic. */
int __cond_resched(void)
{
	require(!preempt_count());
	return 0;
}

void mutex_lock(struct mutex *mutex)
{
	__cond_resched();
	require(atomic_long_inc_return(&mutex->owner) == 1);
}

void mutex_unlock(struct mutex *mutex)
{
	require(atomic_long_dec_and_test(&mutex->owner));
}

void __mutex_init(struct mutex *mutex, const char *name, struct lock_class_key *key)
{
	atomic_long_set(&mutex->owner, 0);
}

bool __do_once_start(bool *done, unsigned long *flags)
{
	return false;
}

bool ib_modify_qp_is_ok(enum ib_qp_state from, enum ib_qp_state to, enum ib_qp_type type,
			enum ib_qp_attr_mask mask)
{
	return from != IB_QPS_ERR || to == IB_QPS_ERR;
}
