/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Tests of the RC protocol on the virtual clock. The hosts take no time, so each packet and
 * completion has an exact time, which a case derives from the IBA or from the algorithm.
 * Times are in ns from the end of start(), and PSNs count from the connection's first.
 */
#ifndef MU_FUZZ_PROTOCOL_H
#define MU_FUZZ_PROTOCOL_H

#include "host.h"

#define US	1000LL
#define MS	(1000 * US)
#define SEC	(1000 * MS)
#define TICK	(SEC / HZ)

/* Unless a case changes them, these are each link's RTT, and the QPs' path MTU. */
#define RTT	MS
#define MTU	1024

/* What a datagram holds. The first two also name the wires. */
enum format {
	STANDARD	= BIT(0),
	EXTENDED	= BIT(1),
	HELLO		= BIT(2),
	BOTH_WIRES	= STANDARD | EXTENDED,
	EXTENDED_PORT	= EXTENDED | HELLO,
	EVERYTHING	= BOTH_WIRES | HELLO,
};

/* The ICRC of a FLUSH on the standard wire. */
enum flush_icrc {
	ICRC_STANDARD	= BIT(0),
	ICRC_RXE	= BIT(1),
};

/* main.c */
void add_case(const char *file, const char *name, enum format wires, void (*run)(void));
void expect_range(const char *file, int line, const char *what, s64 value, s64 least, s64 most);
void expect_value(const char *file, int line, const char *what, s64 value, s64 expected);

/* Defines a case, which runs once on each of @wires, in a process of its own. */
#define CASE(wires, name)							\
	static void run_##name(void);						\
	static void __attribute__((constructor)) add_##name(void)		\
	{									\
		add_case(__FILE_NAME__, #name, wires, run_##name);		\
	}									\
	static void run_##name(void)

#define expect_eq(value, expected) expect_value(__FILE__, __LINE__, #value, value, expected)
#define expect_in(value, least, most) expect_range(__FILE__, __LINE__, #value, value, least, most)
#define expect_le(value, most) expect_range(__FILE__, __LINE__, #value, value, 0, most)
#define expect_ge(value, least) expect_range(__FILE__, __LINE__, #value, value, least, S64_MAX)

/* link.c */

/* One rail's cable and switch. Each direction has its own queue. */
struct link {
	u16 mtu;		/* 0 if the hosts have no such rail, or it has no carrier */
	s64 rtt;
	u32 mbps;		/* 0 for no limit */
	s64 max_queue;		/* a packet that would wait longer is lost; 0 for no limit */
	bool queue_in_host;	/* the queue is the sender's qdisc, and not a switch's */
	bool marks;		/* each ECN-capable packet gets CE */
	u32 max_size;		/* a larger packet is lost; 0 for no limit */
	u32 loss_percent[2];	/* of a's and of b's packets */
	u32 duplicate_percent;
	enum format blocked;	/* these formats are lost */
	enum flush_icrc refused;	/* a FLUSH with this ICRC is lost */
};

/* A packet, frame or hello that a host has sent. */
struct packet {
	const struct host *from;
	s64 time;
	s64 queued;		/* how long it waited for the link */
	enum format format;
	u8 rail;
	bool lost;
	bool marked;
	u32 size;		/* with its IP header */
	u16 sport;

	/* A hello has only @flags. A frame has its first opcode, and each PSN that it touches. */
	u8 flags;		/* of a frame's header */
	u8 opcode;		/* if @xrc, the same one of RC */
	bool xrc;
	u32 srqn;		/* of an XRCETH */
	u32 feth;
	enum flush_icrc icrc;	/* 0 for any other packet */
	u8 syndrome;		/* of an AETH */
	bool request;
	bool ack_req;
	bool retransmit;	/* a request whose PSN has been sent before */
	int psn;
	u32 bth_psn;
	u32 psns;
	u32 payload;		/* of a frame */
};

#define FLAG_ECHO	1
#define FLAG_DSACK	4
#define SYNDROME_RNR	0x20
#define SYNDROME_NAK_SEQUENCE	0x60

#define ANY_PSN		INT_MIN
#define ALWAYS		U32_MAX

extern struct link links[RAILS];
extern u32 loss_seed;
extern bool trace_packets;
/* This host has no room, and drops all that it sends. */
extern const struct host *congested;
/* Everything sent since start(), in order. */
extern struct packet packets[];
extern unsigned int packet_count;

/* Each rule applies to the next packets or frames of @from that hold @psn. */
void lose(const struct host *from, int psn, u32 times);
void delay(const struct host *from, int psn, s64 ns);
void duplicate(const struct host *from, int psn);
void clear_rules(void);
void link_reset(void);
void link_update_hosts(ktime_t time);
ktime_t link_next_arrival(void);
void link_deliver(void);
const struct packet *sent(const struct host *from, int psn, unsigned int nth);

/* In these three, @condition is about the packet "p". */
#define sum_packets(value, condition) ({					\
		const struct packet *p;						\
		s64 sum_ = 0;							\
										\
		for (p = packets; p != packets + packet_count; p++)		\
			sum_ += (condition) ? (value) : 0;			\
		sum_;								\
	})
#define count_packets(condition) sum_packets(1, condition)
#define first_packet(condition) ({						\
		const struct packet *p = packets;				\
										\
		while (p != packets + packet_count && !(condition))		\
			p++;							\
		require(p != packets + packet_count);				\
		p;								\
	})

/* connection.c: a further pair of RC QPs. Each request completes on @cq. */
struct connection {
	struct mu_qp requester;
	struct mu_qp responder;
	struct mu_cq cq;
};

void connection_open(struct connection *conn, struct host *from, struct host *to,
		     const struct setup *setup);
void connection_close(struct connection *conn);

/* incast.c: many hosts, whose QPs keep a switch's port to one more host full. */
struct incast {
	unsigned int hosts;
	unsigned int qps;	/* of each host */
	unsigned int dead;	/* so many of each host's QPs have a peer in the error state */
	enum ib_wr_opcode opcode;	/* for a READ, the one host is the requester */
	u16 mtu;
	u8 more_rails;		/* each host has these beyond the first, all on its one link */
	u32 mbps;		/* of every link */
	s64 rtt;
	u32 queue;		/* the port's limit, in bytes */
	u32 mark;		/* the queue length from which packets get CE; 0 for never */
	bool acks_only;		/* the outage drops only what the hub sends back */
	/* These times follow each other, and the results are those of the last. */
	s64 warm_up;
	s64 outage;		/* the switch drops every packet */
	s64 recovery;
	s64 duration;
};

struct incast_result {
	u32 goodput_percent;	/* of the link's rate */
	u32 busy_percent;
	u32 jain_percent;	/* Jain's fairness index of the QPs */
	u32 resent_permille;	/* of all packets, from the start */
	u32 probes;
	u32 timeouts;
	u32 fallbacks;
	u32 failed;		/* QPs */
};

struct incast_result run_incast(const struct incast *incast);
int switch_output(struct datagram *datagram);

/* hosts.c */
extern struct host *a, *b;
extern struct setup setup;
/* While this is set, which is the default, both receive queues are kept full. */
extern bool post_receives;
/* The longest time that a's send queue has waited for a CQE. A case may reset it. */
extern s64 longest_stall;

void start(void);
void stop(void);
s64 now(void);
void run_until(s64 time);
void run_for(s64 ns);
s64 finish(struct host *host);
s64 fail(struct host *host, enum ib_wc_status status);
void post(struct host *host, enum ib_wr_opcode opcode, u32 length);
void stream(enum ib_wr_opcode opcode, u32 length, u32 count);
void end_stream(void);
int settle_rtt(void);
void set_carrier(unsigned int rail, u16 mtu);
void post_mixed(struct host *host, u32 seed);
u64 counter(const struct host *host, const char *name);

/* The IBA's local ACK timeout. */
static inline s64 ack_timeout(u8 timeout)
{
	return 4096LL << timeout;
}

#endif /* MU_FUZZ_PROTOCOL_H */
