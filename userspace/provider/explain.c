// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the kernel why a WR or ibv_modify_qp() failed, and prints the text if MU_DEBUG=1. */
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "queue.h"

/* The texts contain addresses, which the caller of a set-user-ID program must not see. */
static bool mu_debugging(void)
{
	const char *value = secure_getenv("MU_DEBUG");

	return value && *value && strcmp(value, "0") != 0;
}

/* If the kernel has no text of its own, the text in @req is used. */
static void mu_explain(struct mu_qp *qp, struct mu_explanation *req)
{
	struct ibv_qp *ibv = &qp->verbs.qp;
	int saved = errno;

	req->qpn = ibv->qp_num;
	ioctl(qp->doorbell, MU_DOORBELL_EXPLAIN, req);
	if (mu_debugging())
		fprintf(stderr, "%s: QP %u: %s\n", ibv->context->device->name, ibv->qp_num,
			req->text);
	errno = saved;
}

/* Called while the error CQE @cqe is being polled. */
void mu_explain_completion(struct mu_qp *qp, const struct mu_cqe *cqe)
{
	bool recv = cqe->opcode & MU_CQE_OP_RECV;
	const struct mu_queue *queue = recv ? qp->receives : &qp->sq;
	struct mu_wr_name name = {
		.qpn = qp->verbs.qp.qp_num,
		.queue = recv ? MU_QUEUE_RECV : MU_QUEUE_SEND,
		.index = cqe->index,
		.wr_id = queue->wr_ids[cqe->index & (queue->depth - 1)],
	};
	struct mu_explanation req;

	if (cqe->reason == MU_REASON_FLUSHED)
		return;
	ioctl(qp->doorbell, MU_DOORBELL_NAME, &name);
	if (!mu_debugging())
		return;

	req = (struct mu_explanation){
		.subject = cqe->opcode & MU_CQE_OP_RECV ? MU_QUEUE_RECV : MU_QUEUE_SEND,
		.index = cqe->index,
	};
	snprintf(req.text, sizeof(req.text), "%s, for reason %u; the details are forgotten",
		 ibv_wc_status_str(cqe->status), cqe->reason);
	mu_explain(qp, &req);
}

#define say(text, fmt, ...) \
	(snprintf(text, MU_ERROR_TEXT_SIZE, "modify_qp " fmt, ##__VA_ARGS__) > 0)

/* If the address vector explains @err, writes why into @text and returns true. */
static bool mu_explain_av(struct mu_qp *qp, const struct ibv_ah_attr *av, int err, char *text)
{
	struct ibv_context *context = qp->verbs.qp.context;
	const union ibv_gid *dgid = &av->grh.dgid;
	char address[INET6_ADDRSTRLEN];
	struct ibv_gid_entry source;

	inet_ntop(AF_INET6, dgid, address, sizeof(address));
	if (mu_queue_state(&qp->sq) == IBV_QPS_RESET)
		return say(text, "has IBV_QP_AV, but the QP is in RESET and must go to INIT first");
	if (!av->is_global)
		return say(text, "has ah_attr.is_global 0, and RoCE needs a GID");
	if (av->port_num != 1)
		return say(text, "has ah_attr.port_num %u, and the only port is 1", av->port_num);
	if (ibv_query_gid_ex(context, 1, av->grh.sgid_index, &source, 0))
		return say(text, "has ah_attr.grh.sgid_index %u, where there is no GID",
			   av->grh.sgid_index);
	if (IN6_IS_ADDR_UNSPECIFIED(dgid))
		return say(text, "has an ah_attr.grh.dgid of zero");
	if (IN6_IS_ADDR_V4MAPPED(dgid) != IN6_IS_ADDR_V4MAPPED(&source.gid))
		return say(text, "has ah_attr.grh.dgid %s, and GID %u is of the other IP version",
			   address, av->grh.sgid_index);
	return (err == ETIMEDOUT || err == ENETUNREACH || err == EHOSTUNREACH) &&
	       say(text, "has ah_attr.grh.dgid %s, for which %s", address,
		   err == ENETUNREACH ? "there is no route" : "no neighbour answers");
}

/* Like mu_explain_av(), for the other attributes that are checked before the driver is called. */
static bool mu_explain_attr(const struct ibv_qp_attr *attr, int mask, int err, char *text)
{
	if (mask & (IBV_QP_RATE_LIMIT | IBV_QP_ALT_PATH))
		return say(text, "has %s, which is not supported",
			   mask & IBV_QP_ALT_PATH ? "IBV_QP_ALT_PATH" : "IBV_QP_RATE_LIMIT");
	if (mask & IBV_QP_PORT && attr->port_num != 1)
		return say(text, "has port_num %u, and the only port is 1", attr->port_num);
	if (mask & IBV_QP_STATE && attr->qp_state > IBV_QPS_ERR)
		return say(text, "has qp_state %u, which is no state", attr->qp_state);
	if (mask & IBV_QP_CUR_STATE && attr->cur_qp_state > IBV_QPS_ERR)
		return say(text, "has cur_qp_state %u, which is no state", attr->cur_qp_state);
	return mask & IBV_QP_QKEY && err == EPERM &&
	       say(text, "has qkey %#x, whose top bit needs CAP_NET_RAW", attr->qkey);
}

/* Explains why ibv_modify_qp() failed with @err, and has the kernel add that to its error log. */
void mu_explain_refusal(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask, int err)
{
	struct mu_explanation req = { .subject = MU_QUEUE_MODIFY };

	if (!mu_explain_attr(attr, mask, err, req.text) &&
	    !(mask & IBV_QP_AV && mu_explain_av(qp, &attr->ah_attr, err, req.text)))
		snprintf(req.text, sizeof(req.text), "modify_qp with mask %#x failed with errno %d",
			 mask, err);
	mu_explain(qp, &req);
}
