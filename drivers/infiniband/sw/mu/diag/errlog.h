/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The error log: a device's recent errors, each with a readable message. */
#ifndef MU_DIAG_ERRLOG_H
#define MU_DIAG_ERRLOG_H

#include <rdma/mu-abi.h>

#include "core/qp.h"

struct mu_error {
	struct mu_creator creator;
	u32 qpn;		/* 0 for a packet that reached no QP */
	enum mu_queue_kind queue;
	enum mu_reason reason;
	u32 index;		/* the WQE's index in its FIFO, if known */
	bool last_try;		/* the request will fail with this error after a timeout */
};

/* An entry is open, and counts repeats, until a request or a call fails with its error. */
struct mu_errlog_entry {
	struct list_head node;
	struct mu_error error;
	bool closed;
	enum ib_wc_status status;	/* of the CQE that closed the entry, or 0 */
	bool named;			/* the process has told @wr_id */
	u64 wr_id;
	u64 times;			/* occurrences; 0 if the entry is unused */
	ktime_t time;			/* wall-clock time of the latest occurrence */
	unsigned long written_at;	/* when @text was written, in jiffies */
	char text[MU_ERROR_TEXT_SIZE];
};

static inline struct mu_error mu_error_of(const struct mu_qp *qp, enum mu_queue_kind queue,
					  enum mu_reason reason, u32 index)
{
	return (struct mu_error){ qp->creator, qp->ibqp.qp_num, queue, reason, index };
}

struct mu_errlog *mu_errlog_create(void);
void mu_errlog_destroy(struct mu_errlog *errlog);

bool mu_errlog_repeat(struct mu_errlog *errlog, const struct mu_error *error);
void mu_errlog_add(struct mu_errlog *errlog, const struct mu_error *error, const char *text);
bool mu_errlog_close(struct mu_errlog *errlog, const struct mu_error *error,
		     enum ib_wc_status status, const char *text);

bool mu_errlog_name(struct mu_errlog *errlog, const struct mu_error *error, bool failed, u64 wr_id);
enum mu_reason mu_errlog_read(struct mu_errlog *errlog, const struct mu_error *error, bool failed,
			      char *text);
int mu_errlog_walk(struct mu_errlog *errlog, unsigned long *cursor,
		   int (*visit)(const struct mu_errlog_entry *entry, void *arg), void *arg);

#endif /* MU_DIAG_ERRLOG_H */
