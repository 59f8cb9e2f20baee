// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Congestion control for the standard wire: slow start and AIMD (RFC 5681), in packets. */
#include <linux/minmax.h>

#include "wire/rc/cwnd.h"

#define MU_CWND_MIN		2
#define MU_CWND_INIT		16
/* One loss among few packets says little about congestion, so ssthresh has a floor. */
#define MU_SSTHRESH_MIN		4

#define MU_PTO_MIN_NS		(2 * NSEC_PER_MSEC)
#define MU_PTO_INIT_NS		(10 * NSEC_PER_MSEC)
#define MU_PTO_MAX_NS		NSEC_PER_SEC
#define MU_BACKOFF_MAX		10

void mu_cc_init(struct mu_cc *cc)
{
	*cc = (struct mu_cc){ .cwnd = MU_CWND_INIT, .ssthresh = MU_CWND_MAX };
}

/* Starts an RTT sample, unless one is running. @psn is a first transmission with AckReq set. */
void mu_cc_start_rtt(struct mu_cc *cc, u32 psn, ktime_t now)
{
	if (cc->rtt_start)
		return;
	cc->rtt_psn = psn;
	cc->rtt_start = now;
}

void mu_cc_on_ack(struct mu_cc *cc, u32 packets, u32 psn_una, ktime_t now)
{
	cc->backoff = 0;
	if (cc->rtt_start && (s32)(psn_una - cc->rtt_psn) > 0) {
		u64 sample = ktime_sub(now, cc->rtt_start);

		if (cc->rtt.srtt)
			mu_rtt_update(&cc->rtt, sample);
		else
			mu_rtt_init(&cc->rtt, sample);
		cc->rtt_start = 0;
	}

	if (cc->cwnd < cc->ssthresh) {
		cc->cwnd = min(cc->cwnd + packets, cc->ssthresh);
	} else if (cc->cwnd < MU_CWND_MAX) {
		cc->cwnd_cnt += packets;
		if (cc->cwnd_cnt >= cc->cwnd) {
			cc->cwnd_cnt = 0;
			cc->cwnd++;
		}
	}
}

/* Multiplicative decrease: a packet is lost, but later packets are still arriving. */
void mu_cc_on_loss(struct mu_cc *cc)
{
	cc->ssthresh = max_t(u32, cc->cwnd / 2, MU_SSTHRESH_MIN);
	cc->cwnd = min(cc->cwnd, cc->ssthresh);
	cc->prior_cwnd = 0;
	cc->cwnd_cnt = 0;
	cc->rtt_start = 0;
}

/* No ACKs are arriving. Probes with the minimum cwnd, and backs off exponentially. */
void mu_cc_on_timeout(struct mu_cc *cc)
{
	if (!cc->backoff) {
		cc->prior_cwnd = cc->cwnd;
		cc->ssthresh = max_t(u32, cc->cwnd / 2, MU_SSTHRESH_MIN);
	}
	cc->cwnd = MU_CWND_MIN;
	cc->cwnd_cnt = 0;
	cc->rtt_start = 0;
	cc->backoff = min(cc->backoff + 1, MU_BACKOFF_MAX);
}

/* Restores cwnd after a spurious timeout: the original packets were only late. */
void mu_cc_undo(struct mu_cc *cc)
{
	cc->cwnd = max(cc->cwnd, cc->prior_cwnd);
	cc->prior_cwnd = 0;
}

/* Return: the probe timeout (PTO), after which a tail-loss probe is sent, in ns. */
u64 mu_cc_pto(const struct mu_cc *cc)
{
	u64 ns = MU_PTO_INIT_NS;

	if (cc->rtt.srtt)
		ns = max_t(u64, 2 * cc->rtt.srtt + 4 * cc->rtt.rttvar, MU_PTO_MIN_NS);
	return min_t(u64, ns << cc->backoff, MU_PTO_MAX_NS);
}
