/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The make-believe kernel and network that the fuzzed driver runs on. */
#ifndef MU_FUZZ_H
#define MU_FUZZ_H

#include <linux/skbuff.h>
#include <linux/udp.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

/* The C library's headers cannot be mixed with the kernel's. */
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void free(void *block);
void *memmem(const void *where, size_t size, const void *what, size_t what_size);
int dprintf(int fd, const char *format, ...);
void __asan_poison_memory_region(const void *start, size_t size);
void *__asan_region_is_poisoned(const void *start, size_t size);

#define require(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

/* What fresh memory holds. No packet may. */
#define UNWRITTEN	0xbe

/* kernel.c */
extern unsigned int allocation_to_fail;		/* counts down */

void __noreturn give_up(const char *file, int line, const char *what);
void *allocate(size_t size, gfp_t flags);
void kernel_reset(void);

/* clock.c */
void clock_reset(void);
void clock_advance(u64 ns);
bool clock_is_idle(void);

/* skb.c */
struct sk_buff *skb_of(const void *data, u32 size, u32 linear, u32 piece);

/* network.c */
#define RAILS		3
#define MAX_DATAGRAMS	256

/* A host's side of the cables. The ifindex of a rail is its index plus one. */
struct site {
	struct net net;
	union {
		struct sock sk;
		struct udp_sock udp;
	};
	struct net_device ndev[RAILS];
	struct rtable route[RAILS];
	struct site *other;
};

/* A packet, or a train, on its way. */
struct datagram {
	struct site *to;
	int ifindex;
	u32 headers;		/* IP and UDP */
	u32 frame_size;		/* 0 unless it is a train */
	u32 size;
	u8 bytes[];
};

extern struct datagram *datagrams[MAX_DATAGRAMS];
extern unsigned int datagram_count;
extern int next_output_error;
/* Once a packet has been falsified, wrong data and results are the peer's doing. */
extern bool falsified;

void site_init(struct site *site, struct site *other, u64 cookie);
void site_check_unused(struct site *site);
void network_copy(unsigned int index, u32 from, u32 size);
void network_drop(unsigned int index);
void network_deliver(unsigned int index, u32 piece);

#endif /* MU_FUZZ_H */
