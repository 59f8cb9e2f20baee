/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_mu

#if !defined(MU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MU_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

#include "core/reason.h"

#define MU_TRACE_REASON_SIZE	24

/* Something was wrong at this QP. A request may be tried again after it. */
TRACE_EVENT(mu_fault,
	    TP_PROTO(const struct ib_qp *qp, enum mu_reason reason),
	    TP_ARGS(qp, reason),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __array(char, reason, MU_TRACE_REASON_SIZE)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   strscpy(__entry->reason, mu_reasons[reason].name,
				   MU_TRACE_REASON_SIZE);),
	    TP_printk("dev=%u qpn=%u reason=%s", __entry->dev, __entry->qpn, __entry->reason));

/* A request completes with an error. */
TRACE_EVENT(mu_request_failed,
	    TP_PROTO(const struct ib_qp *qp, const struct mu_cqe *cqe),
	    TP_ARGS(qp, cqe),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __field(u32, index)
			     __field(bool, recv)
			     __field(u8, status)
			     __array(char, reason, MU_TRACE_REASON_SIZE)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   __entry->index = cqe->index;
			   __entry->recv = cqe->opcode & MU_CQE_OP_RECV;
			   __entry->status = cqe->status;
			   strscpy(__entry->reason, mu_reasons[cqe->reason].name,
				   MU_TRACE_REASON_SIZE);),
	    TP_printk("dev=%u qpn=%u %s=%u status=%u reason=%s", __entry->dev, __entry->qpn,
		      __entry->recv ? "recv" : "send", __entry->index, __entry->status,
		      __entry->reason));

TRACE_EVENT(mu_qp_state,
	    TP_PROTO(const struct ib_qp *qp, enum ib_qp_state from, enum ib_qp_state to),
	    TP_ARGS(qp, from, to),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __field(u8, from)
			     __field(u8, to)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   __entry->from = from;
			   __entry->to = to;),
	    TP_printk("dev=%u qpn=%u from=%u to=%u", __entry->dev, __entry->qpn,
		      __entry->from, __entry->to));

#endif /* MU_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
