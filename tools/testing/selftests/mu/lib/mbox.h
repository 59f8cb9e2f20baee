/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Helpers for tests that need a mailbox to be open, and look into the provider to see that it is.
 */
#ifndef MU_TEST_MBOX_H
#define MU_TEST_MBOX_H

#include "ends.h"
#include "mailbox.h"

/* A SEND of this length never takes a mailbox. */
#define TOO_LONG	(MU_MAILBOX_MSG_MAX + 1)

static inline bool outbox_is_open(const struct end *end)
{
	return mu_end_word(&to_mu_qp(end->qp)->sq.ctrl->outbox) & MU_MAILBOX_OPEN;
}

/* Sends one message, and polls both of its completions. */
static inline void pass_one(struct end *from, struct end *to)
{
	post_recv(to, 0, 0, 8);
	post_simple(from, to, IBV_WR_SEND, 8);
	next_success(to->recv_cq);
	next_success(from->send_cq);
}

/* A tick may close the outbox again at once: see UNTIL_MET. */
static inline void open_outbox(struct end *from, struct end *to)
{
	double deadline = seconds() + TIMEOUT_S;

	do {
		REQUIRE(seconds() < deadline);
		to_mu_qp(from->qp)->mbox.run_needed = 1;
		pass_one(from, to);
	} while (!outbox_is_open(from));
}

/*
 * Posts @request, and has the provider open the outbox again if a tick has closed it.
 * Returns whether the request found the outbox open.
 */
static inline bool post_to_outbox(struct end *from, struct request *request)
{
	struct mu_qp *qp = to_mu_qp(from->qp);

	qp->mbox.run_needed = 1;
	qp->mbox.msgs_tried = 0;
	post(from, request);
	return qp->mbox.msgs_tried;
}

/* The same for a SEND of 8 bytes. */
static inline bool send_to_outbox(struct end *from, struct end *to)
{
	struct request request;

	request_init(&request, from, to, IBV_WR_SEND, 8);
	return post_to_outbox(from, &request);
}

/* Polls one completion into @wc. Returns whether the process made it from a mailbox. */
static inline bool next_from_mailbox(struct ibv_cq *cq, struct ibv_wc *wc)
{
	uint32_t consumer = to_mu_cq(cq)->consumer;

	*wc = next_success(cq);
	return to_mu_cq(cq)->consumer == consumer;
}

/* Returns the alias through which @end's inbox writes to the start of its buffer, if it has one. */
static inline void *inbox_alias(struct end *end)
{
	struct mu_mailbox *box = to_mu_qp(end->qp)->mbox.inbox;

	return box && box->key.lkey == end->mr->lkey ? box->key.base : NULL;
}

/*
 * A tick may close a mailbox at any moment. So a test checks every round, and goes on
 * until @count of its rounds have met an open mailbox.
 */
#define UNTIL_MET(met, count)							\
	for (double deadline_ = seconds() + TIMEOUT_S;				\
	     REQUIRE(seconds() < deadline_), (met) < (count);)

/* Two connected ends. The port's counter must confirm each message that a test adds to "met". */
#define MAILBOX_FIXTURE(name)								\
	FIXTURE(name) { struct end a, b; uint64_t messages, met; };			\
	FIXTURE_SETUP(name) {								\
		ends_open(&self->a, &self->b, (struct end_options){});			\
		ends_connect(&self->a, &self->b);					\
		self->messages = counter(self->b.context, "mailbox_messages");		\
	}										\
	FIXTURE_TEARDOWN(name) {							\
		/* A reset closes the mailbox, which brings the counter up to date. */	\
		EXPECT_EQ(0, end_step(&self->a, IBV_QPS_RESET));			\
		EXPECT_GE(counter(self->b.context, "mailbox_messages"),			\
			  self->messages + self->met);					\
		end_close(&self->a);							\
		end_close(&self->b);							\
	}

#endif /* MU_TEST_MBOX_H */
