/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A macroflow is the traffic that shares one congestion controller, as in the Congestion Manager
 * (RFC 3124): all RC requests on one path, or to one address on the standard wire. Each QP's part
 * of it is a stream. When cwnd, pacing or TSQ holds streams back, they queue and take turns.
 */
#ifndef MU_WIRE_MACROFLOW_H
#define MU_WIRE_MACROFLOW_H

#include <linux/hrtimer.h>

#include "core/qp.h"
#include "wire/cc.h"
#include "wire/tsq.h"

/* The guard keeps a macroflow alive. */
struct mu_macroflow {
	struct mu_dev *dev;
	struct hrtimer timer;	/* gives the next turn, if no ACK does */

	/* Guards the remaining fields, with softirqs off. It nests inside a QP's and a peer's. */
	spinlock_t lock;
	struct mu_cc cc;
	u32 inflight;
	ktime_t paced_at;	/* when all that has been sent will have left at the pacing rate */
	ktime_t resume_at;	/* when TSQ may have room again */
	ktime_t drained_at;	/* when the latest ACK came that was not marked after_probe */

	/* Streams with bulk data [0] and with a small request [1]. The queues alternate. */
	struct list_head queues[2];
	u8 last_queue;
	u32 waiting;		/* the number of queued streams */
	ktime_t waiting_since;
	u32 overdue;		/* so many streams get their turn regardless of cwnd */
};

/* A stream's copy of the shared state, which each call that takes the lock brings up to date. */
struct mu_stream_view {
	ktime_t delivered_at;
	ktime_t rack_sent_at;
	u64 pto;
	u32 srtt;
	u32 min_rtt;
	u32 latest_rtt;
	u32 reo_wnd;
	u32 cwnd;
	u32 inflight;		/* of all streams */
	u32 rate;
	u32 burst;
	bool lossy;
	bool crowded;		/* other streams need the room, so each burst asks for an ACK */
};

/* The QP's tx.lock guards a stream, but the macroflow's guards @node and @starved_at. */
struct mu_stream {
	struct mu_macroflow *mf;
	struct list_head node;
	u32 qpn;
	u32 inflight;		/* changes only under both locks */
	ktime_t sent_at;	/* when the latest burst was sent, not counting probes */
	ktime_t starved_at;	/* the end of the latest wait with nothing in flight */
	u8 backoff;		/* the PTO is doubled this many times, until the next RTT sample */
	bool forgiven;		/* a probe has ended the backoff since the last sample */
	struct mu_stream_view view;
};

enum mu_cc_event {
	MU_CC_LOSS,		/* data sent at the given time is lost */
	MU_CC_GONE_BACK,	/* the same, and all that followed it will be sent again */
	MU_CC_REPAIRED,		/* a probe sent at the given time has repaired a loss */
	MU_CC_TIMEOUT,		/* the stream has had no answer since the given time */
	MU_CC_SPURIOUS,		/* the latest loss or timeout was only a delay */
	MU_CC_REORDERED,	/* the same, and RACK needs a wider reordering window */
	MU_CC_LATE,		/* data sent at the given time was overtaken, and has arrived */
};

void mu_macroflow_init(struct mu_macroflow *mf, struct mu_dev *dev);
void mu_macroflow_restart(struct mu_macroflow *mf, u32 mss, u32 srtt);
void mu_macroflow_raise_mss(struct mu_macroflow *mf, u32 mss);
void mu_macroflow_stop(struct mu_macroflow *mf);
void mu_macroflow_marked(struct mu_macroflow *mf, u32 bytes);
ktime_t mu_macroflow_delivered_at(struct mu_macroflow *mf);
bool mu_macroflow_is_lossy(struct mu_macroflow *mf);
void mu_macroflows_plug(void);
void mu_macroflows_unplug(void);

void mu_stream_init(struct mu_stream *stream, struct mu_macroflow *mf, u32 qpn);
void mu_stream_refresh(struct mu_stream *stream, ktime_t now);
u32 mu_stream_admit(struct mu_stream *stream, struct mu_tsq *tsq, bool small, ktime_t now);
void mu_stream_sent(struct mu_stream *stream, u32 bytes, ktime_t now);
void mu_stream_adjust(struct mu_stream *stream, int bytes);
void mu_stream_leave(struct mu_stream *stream);
void mu_stream_acked(struct mu_stream *stream, const struct mu_cc_ack *ack);
void mu_stream_signal(struct mu_stream *stream, enum mu_cc_event event, ktime_t time, ktime_t now);
bool mu_stream_was_queued(struct mu_stream *stream, ktime_t since, ktime_t now);

/*
 * Return: whether an ACK or NAK at @now comes too soon to answer a packet sent at @sent_at.
 *
 * The limit is well under min_rtt, because that may have been timed only within bursts, and a lone
 * packet is quicker. To ignore a true answer costs a PTO for each lost packet. To take a false one
 * costs only one cut of cwnd, and for go-back-N one window of retransmissions.
 */
static inline bool mu_stream_too_soon(const struct mu_stream *stream, ktime_t sent_at, ktime_t now)
{
	return ktime_sub(now, sent_at) <= stream->view.min_rtt / 2;
}

#define MU_PTO_MAX_NS	NSEC_PER_SEC
#define MU_BACKOFF_MAX	15

static inline void mu_stream_back_off(struct mu_stream *stream)
{
	stream->backoff = min(stream->backoff + 1, MU_BACKOFF_MAX);
}

/* Return: the PTO, doubled @backoff times. Doubling stops at a second. */
static inline u64 mu_stream_pto(const struct mu_stream *stream, u8 backoff)
{
	return max(min_t(u64, stream->view.pto << backoff, MU_PTO_MAX_NS), stream->view.pto);
}

#endif /* MU_WIRE_MACROFLOW_H */
