/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The standard wire: RoCEv2 on UDP port 4791. */
#ifndef MU_WIRE_ROCE_ROCE_H
#define MU_WIRE_ROCE_ROCE_H

#include "wire/flow.h"
#include "wire/xmit.h"

/* The RoCEv2 transmitter, which sends each packet in an skb of its own. */
struct mu_roce_tx {
	struct mu_xmit xmit;
	struct mu_flow flow;
	struct sk_buff *skb;	/* the reserved packet, or NULL */
	void *payload;		/* where its payload and ICRC go */
	void *icrc;
	struct mu_seg room;	/* @payload, for the caller to consume */
	u32 dest_qpn;
	u32 port_payload;	/* the largest payload that both ports accept */
	bool sends_src_qpn;	/* packets carry the source QP number; see source.c */
	enum mu_reason error;	/* why there is no route, or MU_REASON_NONE */
};

extern const struct mu_xmit_ops mu_roce_xmit;

void mu_roce_tx_open(struct mu_roce_tx *tx, struct mu_qp *qp, const struct mu_av *av, u32 dest_qpn);
enum mu_reason mu_unreliable_sent(struct mu_qp *qp, enum mu_reason reason);
int mu_roce_rx(struct sock *sk, struct sk_buff *skb);

void mu_cnp_on_mark(struct mu_qp *qp, const struct mu_packet *packet);
void mu_cnp_receive(struct mu_qp *qp);

void mu_roce_set_src_qpn(struct sk_buff *skb, u32 qpn);
u32 mu_roce_get_src_qpn(const struct sk_buff *skb);

void mu_icrc_init(void);
void mu_icrc_exit(void);
u32 mu_icrc_begin(const void *ip, size_t ip_size);
u32 mu_icrc_add(u32 crc, const void *data, size_t len);

static inline __le32 mu_icrc_end(u32 crc)
{
	return cpu_to_le32(~crc);
}

#endif /* MU_WIRE_ROCE_ROCE_H */
