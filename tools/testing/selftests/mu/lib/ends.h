/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Two ends of a connection, for tests that use only public verbs.
 *
 * Nothing here assumes the local engine: each wait has a timeout, and the
 * environment names the devices.
 *
 *   MU_TEST_DEV, MU_TEST_PEER  the devices of ends a and b (mu0, and the same)
 *   MU_TEST_GID                the GID index on both (1)
 *   MU_TEST_WIRE               "standard" or "extended", if their traffic takes the wire
 *   MU_TEST_LOSSY              set if that wire loses packets
 *   MU_TEST_ON_DEMAND          set to make every end's MR on demand
 *   MU_TEST_SEED               the seed of all random choices
 *
 * A helper that cannot do its job ends the test with a message.
 */
#ifndef MU_TEST_ENDS_H
#define MU_TEST_ENDS_H

#include <errno.h>
#include <stdbool.h>
#include <infiniband/verbs.h>
#include <rdma/mu-fifo.h>

#include "util.h"

#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |	\
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define QKEY		0x11223344
#define GRH_SIZE	40
#define MAX_SGE		32

/* Zero gives a default. */
struct end_options {
	enum ibv_qp_type type;		/* IBV_QPT_XRC_SEND also gives a target and an SRQ */
	size_t size;
	uint32_t depth;
	int cq_depth;
	bool channel;
	bool one_cq;
	bool srq;
	bool on_demand;
};

struct end {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_xrcd *xrcd;
	struct ibv_qp *target;		/* XRC: serves the other end's @qp */
	uint32_t initiator;		/* the number of that QP */
	struct ibv_qp_cap cap;
	int gid_index;
	int access;			/* that @mr was made with */
	struct ibv_ah *ah;		/* UD: leads to the other end */
	struct ibv_mr *mr;
	uint8_t *buf;			/* shared with children */
	size_t size;
	union ibv_gid gid;
	/* What end_connect() will apply; a test may change it first. */
	struct ibv_qp_attr attr;
};

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge[MAX_SGE];
};

const char *test_device(void);
/* With no name, opens the first device. */
struct ibv_context *device_open(const char *name);
/* The device mu_doomed, on a dummy netdev, is for a test to remove. Each returns 0 on success. */
int add_doomed_device(void);
int remove_doomed_device(void);

void end_open(struct end *end, const char *device, struct end_options options);
/* Gives @end a new SRQ, and leaves the old one alone. */
void end_remake_srq(struct end *end, uint32_t depth);
/* Gives @end a new QP, and leaves the old one alone. */
void end_remake_qp(struct end *end, enum ibv_qp_type type);
/* Makes another QP with @owner's PD, memory, CQs and SRQ. Only that QP is to be destroyed. */
void end_clone(struct end *end, const struct end *owner);
#if MU_RDMA_CORE >= 45
/* Replaces the QP, which is in RESET, with one that can FLUSH, and lets the peer flush the MR. */
void end_allow_flush(struct end *end);
#endif
void end_aim(struct end *end, const struct end *peer);
int end_step(struct end *end, enum ibv_qp_state state);
void end_connect(struct end *end);
void end_close(struct end *end);
enum ibv_qp_state qp_state(struct ibv_qp *qp);
enum ibv_qp_state end_state(struct end *end);
/* Returns the QP that serves the other end's requests. */
struct ibv_qp *end_responder(const struct end *end);

/* ends_open() points the ends at each other, and ends_connect() takes both to RTS. */
void ends_open(struct end *a, struct end *b, struct end_options options);
void ends_connect(struct end *a, struct end *b);
void ends_reconnect(struct end *a, struct end *b);
/* Picks new PSNs, so that no packet of the old connection is taken for one of the new. */
void ends_renumber(struct end *a, struct end *b);

/* Makes a signalled request between the starts of the two buffers. */
void request_init(struct request *request, struct end *from, struct end *to,
		  enum ibv_wr_opcode opcode, uint32_t length);
int try_post(struct end *end, struct request *request);
void post(struct end *end, struct request *request);
void post_simple(struct end *from, struct end *to, enum ibv_wr_opcode opcode, uint32_t length);
void post_recv_list(struct end *end, uint64_t wr_id, struct ibv_sge *sge, int count);
void post_recv(struct end *end, uint64_t wr_id, size_t offset, uint32_t length);
struct ibv_sge sge_of(const struct end *end, size_t offset, uint32_t length);

struct ibv_wc next_wc(struct ibv_cq *cq);
struct ibv_wc next_success(struct ibv_cq *cq);
/* Returns the next asynchronous event's type, or -1 after @timeout_ms. */
int next_event(struct ibv_context *context, int timeout_ms);
/* Returns whether the end's channel had an event within @timeout_ms. */
bool take_interrupt(struct end *end, int timeout_ms);

/*
 * A test that expects nothing to happen must know that the device has had its chance, and on
 * a busy machine no pause proves that. So this waits until a marker request has come through
 * each queue of deferred work: see ends.c. The marker moves the port's counters, and needs a
 * device that can send to itself. Where a counter shows that the request under test has been
 * dealt with, wait for that counter and call is_empty() instead.
 */
void device_sync(const char *device);
/* Polls once. */
bool is_empty(struct ibv_cq *cq);
/* Each of these calls device_sync() first. */
bool stays_empty(struct ibv_cq *cq);
bool no_event(struct ibv_context *context);
bool no_interrupt(struct end *end);

bool on_the_wire(void);
/* Returns what @wc can tell of @reason: a NAK carries less than the target knows. */
uint32_t reason_seen(const struct ibv_wc *wc, uint32_t reason);
uint64_t counter(struct ibv_context *context, const char *name);
/* This one does not sleep, and so is right only if no counter has been read for 10 ms. */
uint64_t counter_now(struct ibv_context *context, const char *name);

#define EXPECT_REFUSED(err, call) do {		\
		void *object_ = (call);		\
		int errno_ = errno;		\
						\
		EXPECT_EQ(NULL, object_);	\
		EXPECT_EQ(err, errno_);		\
	} while (0)

#define EXPECT_EVENT(end, type) EXPECT_EQ(type, next_event((end)->context, TIMEOUT_S * 1000))

/* The fixture of most tests. */
#define ENDS_FIXTURE(name, ...)							\
	FIXTURE(name) { struct end a, b; };					\
	FIXTURE_SETUP(name) {							\
		ends_open(&self->a, &self->b, (struct end_options){ __VA_ARGS__ }); \
	}									\
	FIXTURE_TEARDOWN(name) {						\
		end_close(&self->a);						\
		end_close(&self->b);						\
	}

#define EXPECT_WC(cq, want_status, want_reason) do {				\
		struct ibv_wc wc_ = next_wc(cq);				\
										\
		EXPECT_EQ(want_status, wc_.status);				\
		EXPECT_EQ(reason_seen(&wc_, want_reason), wc_.vendor_err);	\
	} while (0)

#endif /* MU_TEST_ENDS_H */
