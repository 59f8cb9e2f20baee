// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/range.h"
#include "core/reason.h"

#define MU_LOCAL(_name, _send)		{ _name, IB_WC_##_send }
#define MU_DROPPED(_name)		{ _name, IB_WC_RETRY_EXC_ERR }
#define MU_REFUSED(_name, _send, _recv)	{ _name, IB_WC_##_send, IB_WC_##_recv }

#define MU_BAD_RKEY(_name)	MU_REFUSED(_name, REM_ACCESS_ERR, LOC_ACCESS_ERR)
#define MU_INVALID(_name)	MU_REFUSED(_name, REM_INV_REQ_ERR, REM_INV_REQ_ERR)
#define MU_BAD_RECV_KEY(_name)	MU_REFUSED(_name, REM_OP_ERR, LOC_PROT_ERR)

const struct mu_reason_info mu_reasons[MU_REASON_COUNT] = {
	[MU_REASON_NONE] = MU_LOCAL("none", SUCCESS),
	[MU_REASON_FLUSHED] = MU_REFUSED("flushed", WR_FLUSH_ERR, WR_FLUSH_ERR),

	[MU_REASON_BAD_DESCRIPTOR] = MU_LOCAL("bad_descriptor", LOC_QP_OP_ERR),
	[MU_REASON_BAD_OPCODE] = MU_LOCAL("bad_opcode", LOC_QP_OP_ERR),
	[MU_REASON_TOO_LONG] = MU_LOCAL("too_long", LOC_LEN_ERR),
	[MU_REASON_ATOMIC_LENGTH] = MU_LOCAL("atomic_length", LOC_LEN_ERR),
	[MU_REASON_NO_READ_DEPTH] = MU_LOCAL("no_read_depth", LOC_QP_OP_ERR),
	[MU_REASON_BAD_SGID] = MU_LOCAL("bad_sgid", LOC_QP_OP_ERR),
	[MU_REASON_LKEY_UNKNOWN] = MU_LOCAL("lkey_unknown", LOC_PROT_ERR),
	[MU_REASON_LKEY_PD] = MU_LOCAL("lkey_pd", LOC_PROT_ERR),
	[MU_REASON_LKEY_RIGHTS] = MU_LOCAL("lkey_rights", LOC_PROT_ERR),
	[MU_REASON_LKEY_BOUNDS] = MU_LOCAL("lkey_bounds", LOC_PROT_ERR),

	[MU_REASON_PORT_DOWN] = MU_DROPPED("port_down"),
	[MU_REASON_NO_ROUTE] = MU_DROPPED("no_route"),
	[MU_REASON_NO_QP] = MU_DROPPED("no_qp"),
	[MU_REASON_PEER_STATE] = MU_DROPPED("peer_state"),
	[MU_REASON_WRONG_PEER] = MU_DROPPED("wrong_peer"),
	[MU_REASON_PSN] = MU_DROPPED("psn"),
	[MU_REASON_PORT_MTU] = MU_DROPPED("port_mtu"),
	[MU_REASON_QKEY] = MU_DROPPED("qkey"),
	[MU_REASON_NO_RECEIVE] = MU_LOCAL("no_receive", RNR_RETRY_EXC_ERR),

	[MU_REASON_RKEY_UNKNOWN] = MU_BAD_RKEY("rkey_unknown"),
	[MU_REASON_RKEY_PD] = MU_BAD_RKEY("rkey_pd"),
	[MU_REASON_RKEY_RIGHTS] = MU_BAD_RKEY("rkey_rights"),
	[MU_REASON_RKEY_BOUNDS] = MU_BAD_RKEY("rkey_bounds"),
	[MU_REASON_QP_RIGHTS] = MU_INVALID("qp_rights"),
	[MU_REASON_NO_RESPONDER_DEPTH] = MU_INVALID("no_responder_depth"),
	[MU_REASON_ATOMIC_ALIGNMENT] = MU_INVALID("atomic_alignment"),
	[MU_REASON_PATH_MTU] = MU_INVALID("path_mtu"),
	[MU_REASON_SEQUENCE] = MU_INVALID("sequence"),

	[MU_REASON_RECV_DESCRIPTOR] = MU_REFUSED("recv_descriptor", REM_OP_ERR, LOC_QP_OP_ERR),
	[MU_REASON_RECV_TOO_SHORT] = MU_REFUSED("recv_too_short", REM_INV_REQ_ERR, LOC_LEN_ERR),
	[MU_REASON_RECV_LKEY_UNKNOWN] = MU_BAD_RECV_KEY("recv_lkey_unknown"),
	[MU_REASON_RECV_LKEY_PD] = MU_BAD_RECV_KEY("recv_lkey_pd"),
	[MU_REASON_RECV_LKEY_RIGHTS] = MU_BAD_RECV_KEY("recv_lkey_rights"),
	[MU_REASON_RECV_LKEY_BOUNDS] = MU_BAD_RECV_KEY("recv_lkey_bounds"),

	[MU_REASON_BAD_INDEX] = MU_REFUSED("bad_index", REM_OP_ERR, LOC_QP_OP_ERR),
	[MU_REASON_CQ_OVERRUN] = MU_REFUSED("cq_overrun", REM_OP_ERR, LOC_QP_OP_ERR),

	[MU_REASON_NO_ANSWER] = MU_DROPPED("no_answer"),
	[MU_REASON_NAK_INVALID] = MU_LOCAL("nak_invalid", REM_INV_REQ_ERR),
	[MU_REASON_NAK_ACCESS] = MU_LOCAL("nak_access", REM_ACCESS_ERR),
	[MU_REASON_NAK_OPERATION] = MU_LOCAL("nak_operation", REM_OP_ERR),
	[MU_REASON_BAD_RESPONSE] = MU_LOCAL("bad_response", BAD_RESP_ERR),

	[MU_REASON_BAD_LENGTH] = MU_INVALID("bad_length"),
	[MU_REASON_MALFORMED] = MU_DROPPED("malformed"),
	[MU_REASON_ICRC] = MU_DROPPED("icrc"),
	[MU_REASON_WRONG_ADDRESS] = MU_DROPPED("wrong_address"),
	[MU_REASON_PKEY] = MU_DROPPED("pkey"),
	[MU_REASON_STALE_RESPONSE] = MU_DROPPED("stale_response"),
	[MU_REASON_BACKLOG_FULL] = MU_DROPPED("backlog_full"),
	[MU_REASON_HOST_CONGESTED] = MU_DROPPED("host_congested"),
	[MU_REASON_HOST_REFUSED] = MU_DROPPED("host_refused"),

	[MU_REASON_KEY_UNKNOWN] = MU_LOCAL("key_unknown", MW_BIND_ERR),
	[MU_REASON_KEY_PD] = MU_LOCAL("key_pd", MW_BIND_ERR),
	[MU_REASON_KEY_KIND] = MU_LOCAL("key_kind", MW_BIND_ERR),
	[MU_REASON_KEY_IN_USE] = MU_LOCAL("key_in_use", MW_BIND_ERR),
	[MU_REASON_BIND_UNKNOWN] = MU_LOCAL("bind_unknown", MW_BIND_ERR),
	[MU_REASON_BIND_PD] = MU_LOCAL("bind_pd", MW_BIND_ERR),
	[MU_REASON_BIND_RIGHTS] = MU_LOCAL("bind_rights", MW_BIND_ERR),
	[MU_REASON_BIND_BOUNDS] = MU_LOCAL("bind_bounds", MW_BIND_ERR),

	[MU_REASON_RKEY_QP] = MU_BAD_RKEY("rkey_qp"),
	[MU_REASON_RKEY_INVALIDATE] = MU_BAD_RKEY("rkey_invalidate"),

	[MU_REASON_MODIFY_REFUSED] = MU_LOCAL("modify_refused", GENERAL_ERR),

	[MU_REASON_INJECTED_DROP] = MU_DROPPED("injected_drop"),
	[MU_REASON_INJECTED_RNR] = MU_LOCAL("injected_rnr", RNR_RETRY_EXC_ERR),
	[MU_REASON_INJECTED_ERROR] = MU_REFUSED("injected_error", REM_OP_ERR, LOC_QP_OP_ERR),

	[MU_REASON_SGID_GONE] = MU_DROPPED("sgid_gone"),
	[MU_REASON_KEY_QP] = MU_LOCAL("key_qp", MW_BIND_ERR),
};

/* mu_key_reason() counts from the first reason of each group. */
static_assert(MU_REASON_LKEY_BOUNDS ==
	      MU_REASON_LKEY_UNKNOWN + MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_BIND_BOUNDS ==
	      MU_REASON_BIND_UNKNOWN + MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_RKEY_BOUNDS ==
	      MU_REASON_RKEY_UNKNOWN + MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_RECV_LKEY_BOUNDS ==
	      MU_REASON_RECV_LKEY_UNKNOWN + MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
