/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel and network services on which the driver runs in user space. */
#ifndef MU_FUZZ_H
#define MU_FUZZ_H

#include <linux/skbuff.h>
#include <linux/udp.h>
#include <net/ip6_fib.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

/* The C library's headers cannot be mixed with the kernel's. */
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void free(void *block);
void *memmem(const void *where, size_t size, const void *what, size_t what_size);
int dprintf(int fd, const char *format, ...);
int fork(void);
int waitpid(int pid, int *status, int options);
unsigned int alarm(unsigned int seconds);
void __noreturn exit(int status);
void __noreturn _exit(int status);
const char *__asan_default_options(void);
void __asan_poison_memory_region(const void *start, size_t size);
void *__asan_region_is_poisoned(const void *start, size_t size);

#define require(condition) ((condition) ? (void)0 : die(__FILE__, __LINE__, #condition))

/* New allocations are filled with this byte, so that a packet that leaks them is seen. */
#define UNWRITTEN	0xbe

/* kernel.c */
extern unsigned int allocation_to_fail;		/* 1 fails the next, and 0 none */

void __noreturn die(const char *file, int line, const char *what);
void *allocate(size_t size, gfp_t flags);
void kernel_reset(void);

/* clock.c */
void clock_reset(void);
void clock_advance(u64 ns);
ktime_t clock_next_event(void);
bool clock_add(void *object, void (*run)(void *object), ktime_t due);
bool clock_cancel(const void *object);

/* skb.c */
struct sk_buff *skb_of(const void *data, u32 size, u32 linear, u32 frag_size);

/* network.c */
#define RAILS		3

/* A host's namespace, socket and netdevs. A rail's ifindex is its index plus one. */
struct site {
	struct net net;
	union {
		struct sock sk;
		struct udp_sock udp;
	};
	struct net_device ndev[RAILS];
	union {
		struct rtable ipv4;
		struct rt6_info ipv6;
	} route[RAILS];
	struct site *other;
};

/* A packet, a frame or a GSO batch that a host has sent. */
struct datagram {
	struct site *from;
	struct site *to;
	struct sock *owner;	/* may be charged while network_output() runs, or is NULL */
	int ifindex;
	u32 headers;		/* the size of the IP and UDP headers */
	u32 gso_size;		/* 0 unless the datagram is a GSO batch */
	u32 size;
	u8 bytes[];
};

/* Once a packet has been corrupted, wrong data and results are not the driver's error. */
extern bool corrupted;

void site_init(struct site *site, struct site *other, u64 cookie);
void site_check_unused(struct site *site);
void socket_charge(struct sock *sk, int bytes);
struct datagram *datagram_slice(const struct datagram *old, u32 from, u32 size);
bool datagram_mark(struct datagram *datagram);
void network_input(const struct datagram *datagram, u32 frag_size);
/* Each program defines this, and frees @datagram. Return: as ip_local_out(). */
int network_output(struct datagram *datagram);

#endif /* MU_FUZZ_H */
