// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Explains failed and waiting requests and refused connections, with the kernel's error log. */
#include <arpa/inet.h>
#include <stdio.h>

#include "cq.h"
#include "lid.h"
#include "queue.h"
#include "refuse.h"
#include "say.h"

/* The ioctls here may fail, but a poll must not change errno. */
static void mu_ask(const struct mu_qp *qp, unsigned long command, void *argument)
{
	int saved = errno;

	ioctl(qp->doorbell, command, argument);
	errno = saved;
}

/* Called while the error CQE @cqe is being polled. Only the checker makes the indices differ. */
void mu_explain_completion(const struct mu_cqe *cqe, uint32_t kernel_index)
{
	struct mu_qp *qp = mu_cqe_qp(cqe);
	bool recv = cqe->opcode & MU_CQE_OP_RECV;
	const struct mu_queue *queue = recv ? qp->receives : &qp->sq;
	uint64_t wr_id = mu_queue_wr_id(queue, cqe->index);
	struct mu_explanation req;

	if (cqe->reason == MU_REASON_FLUSHED)
		return;

	req = (struct mu_explanation){
		.qpn = mu_cqe_qp_num(cqe),
		.subject = recv ? MU_QUEUE_RECV : MU_QUEUE_SEND,
		.index = kernel_index,
	};
	snprintf(req.text, sizeof(req.text), "%s, for reason %u; the details are forgotten",
		 ibv_wc_status_str(cqe->status), cqe->reason);
	mu_ask(qp, MU_DOORBELL_NAME,
	       &(struct mu_wr_name){ req.qpn, req.subject, req.index, true, wr_id });
	mu_ask(qp, MU_DOORBELL_EXPLAIN, &req);
	mu_say_failure(qp->verbs.qp.context, req.qpn, "wr_id 0x%" PRIx64 ": %s%s", wr_id, req.text,
		       mu_cure(cqe->reason));
}

/* Returns the errno of a poll that has found @cq overrun. */
int mu_explain_overrun(struct mu_cq *cq)
{
	if (!__atomic_exchange_n(&cq->overrun_explained, true, __ATOMIC_RELAXED))
		mu_say_failure(cq->verbs.cq.context, 0,
			       "a CQ of %d entries has overrun, and its QPs have failed%s",
			       cq->verbs.cq.cqe, mu_cure(MU_REASON_CQ_OVERRUN));
	return EOVERFLOW;
}

void mu_explain_wait(struct mu_qp *qp, const struct mu_qp_status *status, uint64_t wr_id)
{
	mu_ask(qp, MU_DOORBELL_NAME,
	       &(struct mu_wr_name){ status->qpn, MU_QUEUE_SEND, status->oldest, false, wr_id });
	mu_say_failure(qp->verbs.qp.context, status->qpn,
		       "wr_id 0x%" PRIx64 " has waited for over a second: %s%s", wr_id,
		       status->text, mu_cure(status->reason));
}

/* The kernel logs only a text that begins like this. */
#define MU_MODIFY	"modify_qp "
#define MU_CAUSE_SIZE	(MU_ERROR_TEXT_SIZE - sizeof(MU_MODIFY) + 1)

#define say(text, fmt, ...) (snprintf(text, MU_CAUSE_SIZE, fmt, ##__VA_ARGS__) > 0)

/* If the address vector explains @err, writes why into @text and returns true. */
static bool mu_explain_av(struct ibv_context *context, struct ibv_ah_attr path, int err, char *text)
{
	const char *unroutable = mu_lid_route(context, &path);
	const union ibv_gid *dgid = &path.grh.dgid;
	const struct ibv_ah_attr *av = &path;
	char address[INET6_ADDRSTRLEN];
	struct ibv_gid_entry source;
	bool ours;

	inet_ntop(AF_INET6, dgid, address, sizeof(address));
	if (unroutable)
		return say(text, "%s", unroutable);
	if (av->port_num != 1)
		return say(text, "has ah_attr.port_num %u, and the only port is 1", av->port_num);
	ours = mu_gid_at(context, av->grh.sgid_index, &source);
	if (!ours && ibv_query_gid_ex(context, 1, av->grh.sgid_index, &source, 0))
		return say(text, "has ah_attr.grh.sgid_index %u, where there is no GID; \"ibv_devinfo -v\" lists them",
			   av->grh.sgid_index);
	if (err == EINVAL && !ours)
		return say(text, "has ah_attr.grh.sgid_index %u, whose GID is another network namespace's; \"muctl doctor\" names yours",
			   av->grh.sgid_index);
	if (!dgid->global.subnet_prefix && !dgid->global.interface_id)
		return say(text, "has an ah_attr.grh.dgid of zero");
	if (mu_gid_is_ipv4(dgid) != mu_gid_is_ipv4(&source.gid))
		return say(text, "has ah_attr.grh.dgid %s, and GID %u is of the other IP version",
			   address, av->grh.sgid_index);
	return (err == ETIMEDOUT || err == ENETUNREACH || err == EHOSTUNREACH) &&
	       say(text, "has ah_attr.grh.dgid %s, for which %s", address,
		   err == ENETUNREACH ? "there is no route" : "no neighbour answers");
}

/* Like mu_explain_av(), for the other attributes that are checked before the driver is called. */
static bool mu_explain_attr(const struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask,
			    int err, char *text)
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
	if (mask & IBV_QP_AV && qp->sq.depth && mu_queue_state(&qp->sq) == IBV_QPS_RESET)
		return say(text, "has IBV_QP_AV, but the QP is in RESET and must go to INIT first");
	return mask & IBV_QP_QKEY && err == EPERM &&
	       say(text, "has qkey %#x, whose top bit needs CAP_NET_RAW", attr->qkey);
}

/* Explains why ibv_modify_qp() failed with @err, and has the kernel add that to its error log. */
void mu_explain_refusal(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask, int err)
{
	struct ibv_qp *ibv = &qp->verbs.qp;
	struct mu_explanation req = { ibv->qp_num, MU_QUEUE_MODIFY, .text = MU_MODIFY };
	char *cause = req.text + strlen(MU_MODIFY);

	if (!mu_explain_attr(qp, attr, mask, err, cause) &&
	    !(mask & IBV_QP_AV && mu_explain_av(ibv->context, attr->ah_attr, err, cause)))
		snprintf(cause, MU_CAUSE_SIZE, "with mask %#x failed with errno %d", mask, err);
	mu_ask(qp, MU_DOORBELL_EXPLAIN, &req);
	mu_say_failure(ibv->context, req.qpn, "%s", req.text);
}

void mu_explain_ah(struct ibv_context *context, const struct ibv_ah_attr *attr, int err)
{
	char cause[MU_CAUSE_SIZE];

	if (mu_explain_av(context, *attr, err, cause))
		mu_say_failure(context, 0, "ibv_create_ah() %s", cause);
	else
		mu_refuse_call(context, "ibv_create_ah()", err, NULL);
}
