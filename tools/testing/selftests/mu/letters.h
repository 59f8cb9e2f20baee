/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* For tests that need a mailbox to be open, and look into the provider to see it. */
#ifndef MU_TEST_LETTERS_H
#define MU_TEST_LETTERS_H

#include "ends.h"
#include "mailbox.h"

static inline bool outbox_is_open(const struct end *end)
{
	return mu_end_word(&to_mu_qp(end->qp)->sq.ctrl->outbox) & MU_MAILBOX_OPEN;
}

/* One message there, with both of its completions. */
static inline void pass_one(struct end *from, struct end *to)
{
	post_recv(to, 0, 0, 8);
	post_simple(from, to, IBV_WR_SEND, 8);
	next_success(to->recv_cq);
	next_success(from->send_cq);
}

/* It stays open for a tick or more, so what follows meets it open as a rule. */
static inline void open_outbox(struct end *from, struct end *to)
{
	double deadline = seconds() + PATIENCE_S;

	do {
		REQUIRE(seconds() < deadline);
		to_mu_qp(from->qp)->run_needed = 1;
		pass_one(from, to);
	} while (!outbox_is_open(from));
}

#endif /* MU_TEST_LETTERS_H */
