// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Formats an error message, which gives the request, its remote end, and what went wrong. */
#include "diag/explain.h"

static const char *const mu_op_names[MU_OP_LAST + 1] = {
	[MU_OP_WRITE] = "RDMA WRITE",
	[MU_OP_WRITE_IMM] = "RDMA WRITE WITH IMM",
	[MU_OP_SEND] = "SEND",
	[MU_OP_SEND_IMM] = "SEND WITH IMM",
	[MU_OP_READ] = "RDMA READ",
	[MU_OP_CMP_SWAP] = "COMPARE AND SWAP",
	[MU_OP_FETCH_ADD] = "FETCH AND ADD",
	[MU_OP_LOCAL_INV] = "LOCAL INV",
	[MU_OP_BIND_MW] = "BIND MW",
	[MU_OP_SEND_INV] = "SEND WITH INV",
	[MU_OP_REG_MR] = "REG MR",
	[MU_OP_FLUSH] = "FLUSH",
	[MU_OP_ATOMIC_WRITE] = "ATOMIC WRITE",
};

const char *mu_state_name(enum ib_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "no state";
}

const char *mu_type_name(const struct mu_qp *qp)
{
	if (mu_qp_is_datagram(qp))
		return "UD";
	if (mu_qp_is_xrc(qp))
		return qp->xrcd ? "XRC_RECV" : "XRC_SEND";
	return mu_qp_is_reliable(qp) ? "RC" : "UC";
}

static void mu_explain_end(struct seq_buf *s, const char *lead, u32 qpn, const void *gid)
{
	const struct in6_addr *address = gid;

	seq_buf_printf(s, " %s ", lead);
	if (qpn)
		seq_buf_printf(s, "QP %u at ", qpn);
	if (mu_gid_is_ipv4(gid))
		seq_buf_printf(s, "%pI4", &address->s6_addr32[3]);
	else
		seq_buf_printf(s, "%pI6c", address);
}

static void mu_explain_request(struct seq_buf *s, enum mu_reason reason,
			       const struct mu_err_info *info)
{
	const struct mu_request *request = info->request;
	const struct mu_desc *desc = info->desc;
	u8 opcode = request->opcode;

	seq_buf_printf(s, "%s", mu_op_names[opcode]);
	if (opcode == MU_OP_LOCAL_INV) {
		seq_buf_printf(s, " of key %#x", request->invalidate_key);
	} else if (mu_op_in(opcode, MU_OPS_KEY)) {
		seq_buf_printf(s, " for key %#x", desc->bind.key);
		mu_explain_range(s, info, desc->bind.length, desc->bind.addr);
	} else if (info->partial) {
		seq_buf_printf(s, " of several packets");
	} else {
		u64 length = opcode == MU_OP_FLUSH ? request->flush_length :
			     reason == MU_REASON_TOO_LONG ? mu_desc_length(desc) : request->length;
		/* A misdirected request's address may belong to another user, so it is hidden. */
		bool misdirected = !info->outgoing && (reason == MU_REASON_PEER_STATE ||
						       reason == MU_REASON_WRONG_PEER);

		mu_explain_range(s, info, length,
				 misdirected || mu_op_in(opcode, MU_OPS_SEND) ? 0 : request->addr);
	}

	if (reason == MU_REASON_RKEY_INVALIDATE)
		seq_buf_printf(s, " for key %#x", request->invalidate_key);
	else if (reason == MU_REASON_SRQN)
		seq_buf_printf(s, " for SRQ %u", request->srqn);
	else if (mu_remote_access(request) &&
		 (reason == MU_REASON_NAK_ACCESS || reason == MU_REASON_RKEY_QP) &&
		 !mu_op_in(opcode, MU_OPS_KEY))
		seq_buf_printf(s, " with rkey %#x", request->rkey);
}

/* Ends the message with the sender's numbers. Return: false if they do not explain @reason. */
static bool mu_explain_sender(struct seq_buf *s, enum mu_reason reason,
			      const struct mu_err_info *info)
{
	const struct mu_desc *desc = info->desc;
	const struct mu_qp *qp = info->sender;

	switch (reason) {
	case MU_REASON_BAD_DESCRIPTOR:
		seq_buf_printf(s,
			       " is malformed: opcode %u, flags %#x, %u of %u SGEs, %u of %u inline",
			       desc->opcode, desc->flags, desc->num_sge, qp->cap.max_send_sge,
			       desc->inline_length, qp->cap.max_inline_data);
		return true;
	case MU_REASON_BAD_OPCODE:
		seq_buf_printf(s, " has opcode %u, which %s lacks", desc->opcode, mu_type_name(qp));
		return true;
	case MU_REASON_TOO_LONG:
		seq_buf_printf(s, " is longer than the %llu that %s allows",
			       mu_qp_max_length(qp),
			       mu_qp_is_datagram(qp) ? "the port's MTU" : "a message");
		return true;
	default:
		return false;
	}
}

/* Ends the message with the target's numbers. Return: false if they do not explain @reason. */
static bool mu_explain_target(struct seq_buf *s, enum mu_reason reason,
			      const struct mu_err_info *info)
{
	const struct mu_qp *qp = info->target;
	u32 qpn = qp->ibqp.qp_num;

	switch (reason) {
	case MU_REASON_PEER_STATE:
		seq_buf_printf(s, " found QP %u in %s", qpn, mu_state_name(READ_ONCE(qp->state)));
		return true;
	case MU_REASON_WRONG_PEER:
		mu_explain_end(s, "found", qpn, &qp->attrs.sgid);
		mu_explain_end(s, qp->conn ? "connected by the wire to" : "connected to",
			       qp->attrs.dest_qpn, qp->attrs.av.dgid);
		return true;
	case MU_REASON_PSN:
		if (qp->rx.mbox.copying)
			seq_buf_printf(s, " found QP %u still copying an earlier message", qpn);
		else
			seq_buf_printf(s, " has PSN %u, but QP %u expects %u%s", info->psn, qpn,
				       qp->rx.psn,
				       mu_qp_is_reliable(qp) ? "" : "; UC has lost a message");
		return true;
	case MU_REASON_STALE_RESPONSE:
		seq_buf_printf(s, " has PSN %u, which answers nothing outstanding; the next is %lu",
			       info->psn, qp->tx.psn & MU_PSN_MASK);
		return true;
	case MU_REASON_QKEY:
		/* The sender's Q_Key stays secret, because anyone may join a multicast group. */
		seq_buf_printf(s, " lacks the Q_Key of QP %u, %#x", qpn, qp->attrs.qkey);
		return true;
	case MU_REASON_NO_RECEIVE:
		seq_buf_printf(s, " found no receive posted to %sQP %u",
			       qp->rx.srq ? "the SRQ of " : "", qpn);
		return true;
	case MU_REASON_QP_RIGHTS:
		if (info->request)
			seq_buf_printf(s, " needs %s in the qp_access_flags of QP %u, now %#x",
				       mu_access_name(mu_remote_access(info->request) &
						      ~qp->attrs.access),
				       qpn, qp->attrs.access);
		return info->request;
	case MU_REASON_PATH_MTU:
		seq_buf_printf(s, " was cut for another path MTU than the %u of QP %u",
			       mu_qp_mtu(qp), qpn);
		return true;
	case MU_REASON_RECV_TOO_SHORT:
		seq_buf_printf(s, " does not fit the receive of QP %u (%u bytes%s)", qpn,
			       qp->rx.capacity,
			       mu_qp_is_datagram(qp) ? ", less 40 for the GRH" : "");
		return true;
	case MU_REASON_CQ_OVERRUN:
		seq_buf_printf(s, " overran the CQ of QP %u (%d entries)", qpn,
			       READ_ONCE(qp->rx.cq->ibcq.cqe));
		return true;
	default:
		return false;
	}
}

/* Adds the QP attributes that limit an RC sender's retries. */
static void mu_explain_retries(struct seq_buf *s, enum mu_reason reason, const struct mu_qp *qp)
{
	if (mu_reasons[reason].send_status == IB_WC_RNR_RETRY_EXC_ERR)
		seq_buf_printf(s, "; rnr_retry is %u", qp->attrs.rnr_retry);
	else if (qp->attrs.timeout)
		seq_buf_printf(s, "; retry_cnt is %u, and the timeout %llu us",
			       qp->attrs.retry_cnt, mu_qp_timeout(qp) / NSEC_PER_USEC);
	else
		seq_buf_printf(s, "; timeout is 0, so it waits for ever");
}

/* Return: true if @reason means that a request was lost in transit, or refused by a remote host. */
static bool mu_reason_is_remote(enum mu_reason reason)
{
	return mu_reason_is_transient(reason) ||
	       (reason >= MU_REASON_NO_ANSWER && reason <= MU_REASON_BAD_RESPONSE);
}

void mu_explain(struct seq_buf *s, enum mu_reason reason, const struct mu_err_info *info)
{
	if (info->request)
		mu_explain_request(s, reason, info);
	else
		seq_buf_printf(s, "A %s", info->sender ? "request" : "packet");

	if (!info->outgoing)
		mu_explain_end(s, "from", info->qpn, info->gid);
	else if (info->gid && !info->target && mu_reason_is_remote(reason))
		mu_explain_end(s, "to", info->qpn, info->gid);
	if (info->dest_qpn)
		seq_buf_printf(s, " to QP %u", info->dest_qpn);

	if (!mu_explain_key(s, reason, info) &&
	    !(info->desc && mu_explain_sender(s, reason, info)) &&
	    !(info->target && mu_explain_target(s, reason, info)))
		seq_buf_printf(s, " %s", mu_reasons[reason].message ?: mu_reasons[reason].name);

	if (info->sender && mu_qp_is_reliable(info->sender) && mu_reason_is_transient(reason))
		mu_explain_retries(s, reason, info->sender);
}

/* Formats the message for a QP that fails with no request to blame. */
void mu_explain_fatal(struct seq_buf *s, const struct mu_qp *qp, enum mu_reason reason)
{
	if (reason == MU_REASON_CQ_OVERRUN)
		seq_buf_printf(s, "The QP overran its send CQ (%d entries)",
			       READ_ONCE(qp->ibqp.send_cq->cqe));
	else if (reason == MU_REASON_BAD_INDEX)
		seq_buf_printf(s, "The send queue's producer index went back or too far: %u of %u",
			       mu_fifo_peek(&qp->tx.fifo), qp->tx.fifo.depth);
	else if (reason == MU_REASON_INJECTED_ERROR)
		seq_buf_printf(s, "The QP was failed by fault injection");
	else
		seq_buf_printf(s, "The QP has failed: %s", mu_reasons[reason].name);
}
