/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The driver's tracepoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_mu

#if !defined(MU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MU_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>
#include <rdma/mu-fifo.h>

#include "core/stats.h"

#ifndef MU_TRACE_NAME_SIZE
#define MU_TRACE_NAME_SIZE	24

static inline u64 mu_trace_bytes(const struct ib_sge *sges, int count)
{
	u64 bytes = 0;

	while (count-- > 0)
		bytes += sges[count].length;
	return bytes;
}
#endif

/* An error was found at this QP. The request may still be retried. */
TRACE_EVENT(mu_fault,
	    TP_PROTO(const struct ib_qp *qp, enum mu_reason reason),
	    TP_ARGS(qp, reason),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __array(char, reason, MU_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   strscpy(__entry->reason, mu_reasons[reason].name, MU_TRACE_NAME_SIZE);),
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
			     __array(char, reason, MU_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   __entry->index = cqe->index;
			   __entry->recv = cqe->opcode & MU_CQE_OP_RECV;
			   __entry->status = cqe->status;
			   strscpy(__entry->reason, mu_reasons[cqe->reason].name,
				   MU_TRACE_NAME_SIZE);),
	    TP_printk("dev=%u qpn=%u %s=%u status=%u reason=%s", __entry->dev, __entry->qpn,
		      __entry->recv ? "recv" : "send", __entry->index, __entry->status,
		      __entry->reason));

/* A kernel consumer posts a request. Its wr_id is usually an address, and is hashed like one. */
TRACE_EVENT(mu_post,
	    TP_PROTO(const struct ib_device *dev, u32 qpn, u64 wr_id, int opcode,
		     const struct ib_sge *sges, int count),
	    TP_ARGS(dev, qpn, wr_id, opcode, sges, count),
	    TP_STRUCT__entry(__field(const void *, wr_id)
			     __field(u64, bytes)
			     __field(u32, dev)
			     __field(u32, qpn)
			     __field(int, opcode)),
	    TP_fast_assign(__entry->dev = dev->index;
			   __entry->qpn = qpn;
			   __entry->wr_id = (const void *)(uintptr_t)wr_id;
			   __entry->opcode = opcode;
			   __entry->bytes = mu_trace_bytes(sges, count);),
	    TP_printk("dev=%u qpn=%u wr_id=%p opcode=%s bytes=%llu", __entry->dev, __entry->qpn,
		      __entry->wr_id,
		      __print_symbolic(__entry->opcode, { -1, "RECV" }, { 0, "WRITE" },
				       { 1, "WRITE_IMM" }, { 2, "SEND" }, { 3, "SEND_IMM" },
				       { 4, "READ" }, { 5, "CMP_SWAP" }, { 6, "FETCH_ADD" },
				       { 7, "LOCAL_INV" }, { 9, "SEND_INV" }, { 32, "REG_MR" }),
		      __entry->bytes));

/* A kernel consumer polls a completion. */
TRACE_EVENT(mu_completion,
	    TP_PROTO(const struct ib_wc *wc),
	    TP_ARGS(wc),
	    TP_STRUCT__entry(__field(const void *, wr_id)
			     __field(u32, dev)
			     __field(u32, qpn)
			     __field(u32, bytes)
			     __field(bool, recv)
			     __field(u8, status)),
	    TP_fast_assign(__entry->dev = wc->qp->device->index;
			   __entry->qpn = wc->qp->qp_num;
			   __entry->wr_id = wc->wr_cqe;
			   __entry->bytes = wc->byte_len;
			   __entry->recv = wc->opcode & IB_WC_RECV;
			   __entry->status = wc->status;),
	    TP_printk("dev=%u qpn=%u wr_id=%p queue=%s status=%u bytes=%u", __entry->dev,
		      __entry->qpn, __entry->wr_id, __entry->recv ? "recv" : "send",
		      __entry->status, __entry->bytes));

/* An asynchronous event is raised. @qpn is 0 unless it is a QP's. */
TRACE_EVENT(mu_event,
	    TP_PROTO(const struct ib_device *dev, u32 qpn, enum ib_event_type event),
	    TP_ARGS(dev, qpn, event),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __array(char, event, MU_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->dev = dev->index;
			   __entry->qpn = qpn;
			   strscpy(__entry->event, ib_event_msg(event), MU_TRACE_NAME_SIZE);),
	    TP_printk("dev=%u qpn=%u event=%s", __entry->dev, __entry->qpn, __entry->event));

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

DECLARE_EVENT_CLASS(mu_packet,
		    TP_PROTO(const struct ib_device *dev, u8 opcode, u32 qpn, u32 psn, u32 len),
		    TP_ARGS(dev, opcode, qpn, psn, len),
		    TP_STRUCT__entry(__field(u32, dev)
				     __field(u32, qpn)
				     __field(u32, psn)
				     __field(u32, len)
				     __field(u8, opcode)),
		    TP_fast_assign(__entry->dev = dev->index;
				   __entry->qpn = qpn;
				   __entry->psn = psn;
				   __entry->len = len;
				   __entry->opcode = opcode;),
		    TP_printk("dev=%u opcode=%#x dest_qpn=%u psn=%u payload=%u", __entry->dev,
			      __entry->opcode, __entry->qpn, __entry->psn, __entry->len));

DEFINE_EVENT(mu_packet, mu_packet_out,
	     TP_PROTO(const struct ib_device *dev, u8 opcode, u32 qpn, u32 psn, u32 len),
	     TP_ARGS(dev, opcode, qpn, psn, len));

DEFINE_EVENT(mu_packet, mu_packet_in,
	     TP_PROTO(const struct ib_device *dev, u8 opcode, u32 qpn, u32 psn, u32 len),
	     TP_ARGS(dev, opcode, qpn, psn, len));

/* A packet was dropped before it reached a QP. */
TRACE_EVENT(mu_packet_dropped,
	    TP_PROTO(const struct ib_device *dev, const void *sgid, enum mu_reason reason),
	    TP_ARGS(dev, sgid, reason),
	    TP_STRUCT__entry(__field(u32, dev)
			     __array(u8, sgid, sizeof(union ib_gid))
			     __array(char, reason, MU_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->dev = dev->index;
			   memcpy(__entry->sgid, sgid, sizeof(union ib_gid));
			   strscpy(__entry->reason, mu_reasons[reason].name, MU_TRACE_NAME_SIZE);),
	    TP_printk("dev=%u from=%pI6c reason=%s", __entry->dev, __entry->sgid, __entry->reason));

/* The requester retransmits from @psn. @why is the statistic that counts the cause. */
TRACE_EVENT(mu_retry,
	    TP_PROTO(const struct ib_qp *qp, u32 psn, u32 window, unsigned int why),
	    TP_ARGS(qp, psn, window, why),
	    TP_STRUCT__entry(__field(u32, dev)
			     __field(u32, qpn)
			     __field(u32, psn)
			     __field(u32, window)
			     __array(char, why, MU_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->dev = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   __entry->psn = psn;
			   __entry->window = window;
			   strscpy(__entry->why, mu_stats_name(why), MU_TRACE_NAME_SIZE);),
	    TP_printk("dev=%u qpn=%u psn=%u window=%u why=%s", __entry->dev, __entry->qpn,
		      __entry->psn, __entry->window, __entry->why));

/* A path to a peer comes up with frames of @frame_size, or goes down if that is 0. */
TRACE_EVENT(mu_track,
	    TP_PROTO(const struct ib_device *dev, const void *from, const void *to, u32 frame_size),
	    TP_ARGS(dev, from, to, frame_size),
	    TP_STRUCT__entry(__field(u32, dev)
			     __array(u8, from, sizeof(union ib_gid))
			     __array(u8, to, sizeof(union ib_gid))
			     __field(u32, frame_size)),
	    TP_fast_assign(__entry->dev = dev->index;
			   memcpy(__entry->from, from, sizeof(union ib_gid));
			   memcpy(__entry->to, to, sizeof(union ib_gid));
			   __entry->frame_size = frame_size;),
	    TP_printk("dev=%u from=%pI6c to=%pI6c frame_size=%u", __entry->dev, __entry->from,
		      __entry->to, __entry->frame_size));

#endif /* MU_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
