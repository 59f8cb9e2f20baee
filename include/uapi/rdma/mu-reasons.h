/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/* The reasons for errors. A failed request has its reason in the vendor_err of its CQE. */
#ifndef MU_REASONS_USER_H
#define MU_REASONS_USER_H

/*
 * This is the only list of reasons. It gives enum mu_reason, the names of the statistics, the
 * completion statuses, the default error messages and the manual's table. To add a reason,
 * append an entry, return it from the code that finds the error, and run "make reason-table".
 * The numbers are ABI, so never reorder or remove an entry. The driver tests for the lkey
 * reasons, and for those that only the wire gives, by their ranges of numbers.
 *
 * An entry is X(number, ID, name, status, message, meaning).
 *
 * @ID:      The enumerator is MU_REASON_ID.
 * @name:    The name of the statistic, which muctl and the tracepoints show too.
 * @status:  One of these, where s and r are completion statuses without IBV_WC_:
 *           SENDER(s)   The send completes with s. An RC QP first retries if s is
 *                       RETRY_EXC_ERR or RNR_RETRY_EXC_ERR.
 *           BOTH(s, r)  The send completes with s, and the receive that it was filling with r.
 *           DROPPED     The packet is discarded, and its sender sees only a loss.
 *           NO_CQE      The reason is not that of a request.
 *           A reason for which a target refuses a request must be BOTH, with a REM_ status.
 *           RC's responder sends a NAK for any reason that a target returns, so a packet that
 *           is DROPPED must go to mu_rxp_drop() instead.
 * @message: How the error message ends, after the words that describe the request, unless the
 *           driver has numbers to give instead. NULL stands for @name.
 * @meaning: The manual's description, in reStructuredText.
 */
#define MU_REASONS(X) \
	X(0, NONE, "none", SENDER(SUCCESS), NULL, "The request succeeded.") \
	X(1, FLUSHED, "flushed", BOTH(WR_FLUSH_ERR, WR_FLUSH_ERR), \
	  NULL, "The QP had already failed.") \
	\
	/* The request is wrong. */ \
	X(2, BAD_DESCRIPTOR, "bad_descriptor", SENDER(LOC_QP_OP_ERR), \
	  NULL, "The mapped WQE is malformed.") \
	X(3, BAD_OPCODE, "bad_opcode", SENDER(LOC_QP_OP_ERR), \
	  NULL, "The QP's type lacks the opcode.") \
	X(4, TOO_LONG, "too_long", SENDER(LOC_LEN_ERR), \
	  NULL, "Over 2 GiB; or on UD, over the port's MTU.") \
	X(5, ATOMIC_LENGTH, "atomic_length", SENDER(LOC_LEN_ERR), \
	  "must have exactly 8", "An atomic's list is not 8 bytes.") \
	X(6, NO_READ_DEPTH, "no_read_depth", SENDER(LOC_QP_OP_ERR), \
	  "needs a max_rd_atomic above 0", "READ or atomic with ``max_rd_atomic`` 0.") \
	X(7, BAD_SGID, "bad_sgid", SENDER(LOC_QP_OP_ERR), \
	  "has a source GID that is empty, or of the other IP version", \
	  "No such source GID, or wrong IP version.") \
	X(8, LKEY_UNKNOWN, "lkey_unknown", SENDER(LOC_PROT_ERR), \
	  "has an lkey that was just changed", "No MR has the lkey.") \
	X(9, LKEY_PD, "lkey_pd", SENDER(LOC_PROT_ERR), \
	  "has an lkey that was just changed", "The MR is in another PD.") \
	X(10, LKEY_RIGHTS, "lkey_rights", SENDER(LOC_PROT_ERR), \
	  "has an lkey that was just changed", "The MR lacks local write access.") \
	X(11, LKEY_BOUNDS, "lkey_bounds", SENDER(LOC_PROT_ERR), \
	  "has an lkey that was just changed", "The range is not inside the MR.") \
	\
	/* No target took the request. */ \
	X(12, PORT_DOWN, "port_down", SENDER(RETRY_EXC_ERR), \
	  "met a port that is down", "The port at either end is down.") \
	X(13, NO_ROUTE, "no_route", SENDER(RETRY_EXC_ERR), \
	  "found no route", "There is no route to the destination.") \
	X(14, NO_QP, "no_qp", SENDER(RETRY_EXC_ERR), \
	  "found no such QP of its type", "No QP of this type has the number.") \
	X(15, PEER_STATE, "peer_state", SENDER(RETRY_EXC_ERR), \
	  "found its target not yet in RTR, or failed", \
	  "The peer is not yet in RTR, or has failed.") \
	X(16, WRONG_PEER, "wrong_peer", SENDER(RETRY_EXC_ERR), \
	  "found its target connected to another QP or address", \
	  "The peer expects another QP or address.") \
	X(17, PSN, "psn", SENDER(RETRY_EXC_ERR), \
	  "has a PSN that its target does not expect", "A wrong starting PSN, or a packet lost.") \
	X(18, QKEY, "qkey", DROPPED, NULL, "A datagram has the wrong Q_Key.") \
	X(19, NO_RECEIVE, "no_receive", SENDER(RNR_RETRY_EXC_ERR), \
	  "found no receive posted", "The peer has no receive posted.") \
	\
	/* The target refused the request. */ \
	X(20, RKEY_UNKNOWN, "rkey_unknown", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "has an rkey that does not allow it", "No MR has the rkey.") \
	X(21, RKEY_PD, "rkey_pd", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "has an rkey that does not allow it", "The MR is not in the peer QP's PD.") \
	X(22, RKEY_RIGHTS, "rkey_rights", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "has an rkey that does not allow it", "The MR lacks that remote access.") \
	X(23, RKEY_BOUNDS, "rkey_bounds", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "has an rkey that does not allow it", "The range is not inside the MR.") \
	X(24, QP_RIGHTS, "qp_rights", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "is not allowed by its target's qp_access_flags", \
	  "The peer's ``qp_access_flags`` forbid it.") \
	X(25, NO_RESPONDER_DEPTH, "no_responder_depth", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "needs a max_dest_rd_atomic above 0 at its target", \
	  "The peer's ``max_dest_rd_atomic`` is 0.") \
	X(26, ATOMIC_ALIGNMENT, "atomic_alignment", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "is not aligned to 8 bytes", "The address is not a multiple of 8.") \
	X(27, PATH_MTU, "path_mtu", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "was cut for another path MTU than its target's", \
	  "The MTUs differ, and it exceeds one.") \
	X(28, SEQUENCE, "sequence", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "does not go on from what came before it; was one end reset?", \
	  "One end was reset in mid-message.") \
	\
	/* The receive that the request was to fill is wrong. */ \
	X(29, RECV_DESCRIPTOR, "recv_descriptor", BOTH(REM_OP_ERR, LOC_QP_OP_ERR), \
	  "met a receive whose descriptor is malformed", "The mapped receive is malformed.") \
	X(30, RECV_TOO_SHORT, "recv_too_short", BOTH(REM_INV_REQ_ERR, LOC_LEN_ERR), \
	  "does not fit its target's receive", "The message does not fit the receive.") \
	X(31, RECV_LKEY_UNKNOWN, "recv_lkey_unknown", BOTH(REM_OP_ERR, LOC_PROT_ERR), \
	  "met a receive whose lkey does not allow it", "As 8, in the receive.") \
	X(32, RECV_LKEY_PD, "recv_lkey_pd", BOTH(REM_OP_ERR, LOC_PROT_ERR), \
	  "met a receive whose lkey does not allow it", "As 9, in the receive.") \
	X(33, RECV_LKEY_RIGHTS, "recv_lkey_rights", BOTH(REM_OP_ERR, LOC_PROT_ERR), \
	  "met a receive whose lkey does not allow it", "As 10, in the receive.") \
	X(34, RECV_LKEY_BOUNDS, "recv_lkey_bounds", BOTH(REM_OP_ERR, LOC_PROT_ERR), \
	  "met a receive whose lkey does not allow it", "As 11, in the receive.") \
	\
	/* A queue is corrupt or full. */ \
	X(35, BAD_INDEX, "bad_index", BOTH(REM_OP_ERR, LOC_QP_OP_ERR), \
	  "met a receive queue whose producer index is impossible", \
	  "A mapped producer index is impossible.") \
	X(36, CQ_OVERRUN, "cq_overrun", BOTH(REM_OP_ERR, LOC_QP_OP_ERR), \
	  "overran its target's CQ", "The peer's CQ is full.") \
	\
	/* From here on, reasons are in the order in which they were added. */ \
	X(37, PORT_MTU, "port_mtu", SENDER(RETRY_EXC_ERR), \
	  "exceeds the MTU of a port or of the route", \
	  "Its packets exceed a port's or route's MTU.") \
	\
	/* A requester on the wire learns no more than these about its peer. */ \
	X(38, NO_ANSWER, "no_answer", SENDER(RETRY_EXC_ERR), \
	  "got no answer", "The ACK timeout passed on the wire.") \
	X(39, NAK_INVALID, "nak_invalid", SENDER(REM_INV_REQ_ERR), \
	  "was refused as invalid; \"muctl errors\" there says why", \
	  "The remote host found it invalid.") \
	X(40, NAK_ACCESS, "nak_access", SENDER(REM_ACCESS_ERR), \
	  "was refused access; \"muctl errors\" there says why", \
	  "The remote host refused the access.") \
	X(41, NAK_OPERATION, "nak_operation", SENDER(REM_OP_ERR), \
	  "could not be carried out; \"muctl errors\" there says why", \
	  "The remote host could not carry it out.") \
	X(42, BAD_RESPONSE, "bad_response", SENDER(BAD_RESP_ERR), \
	  "got a response of the wrong kind or size; check both path MTUs", \
	  "A response does not fit its request.") \
	\
	/* A packet is wrong, or was dropped. */ \
	X(43, BAD_LENGTH, "bad_length", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "has packets that disagree with its length", "The packets disagree with their length.") \
	X(44, MALFORMED, "malformed", DROPPED, \
	  "is truncated, oversized, damaged or of an unknown kind", \
	  "Truncated, oversized, damaged or unknown.") \
	X(45, ICRC, "icrc", DROPPED, \
	  "has a wrong ICRC, so it was damaged or translated on its way", \
	  "The packet was damaged or translated.") \
	X(46, WRONG_ADDRESS, "wrong_address", DROPPED, \
	  "is for an address that is no GID here, or is closed to it", \
	  "It is for no GID that its sender may reach.") \
	X(47, PKEY, "pkey", DROPPED, \
	  "has a P_Key other than the default", "Its P_Key is not the default one.") \
	X(48, STALE_RESPONSE, "stale_response", DROPPED, \
	  NULL, "Its PSN is not outstanding.") \
	X(49, BACKLOG_FULL, "backlog_full", DROPPED, \
	  "found too much waiting behind a READ or a gap", \
	  "Too much waits behind a READ or a gap.") \
	X(50, HOST_CONGESTED, "host_congested", SENDER(RETRY_EXC_ERR), \
	  "was dropped by this host, which had no room for it", \
	  "Our own host has no room for packets.") \
	X(51, HOST_REFUSED, "host_refused", SENDER(RETRY_EXC_ERR), \
	  "was dropped by this host, as by a firewall", "Our own host's firewall drops them.") \
	\
	/* The key that is to be bound, registered or invalidated is wrong. */ \
	X(52, KEY_UNKNOWN, "key_unknown", SENDER(MW_BIND_ERR), \
	  "names no MW or fast-registration MR", "No such key to bind or invalidate.") \
	X(53, KEY_PD, "key_pd", SENDER(MW_BIND_ERR), \
	  "names a key in another PD", "That key is in another PD.") \
	X(54, KEY_KIND, "key_kind", SENDER(MW_BIND_ERR), \
	  "is not possible with that kind of key", "That kind of key does not allow it.") \
	X(55, KEY_IN_USE, "key_in_use", SENDER(MW_BIND_ERR), \
	  "needs the key to be invalidated first", "That key must be invalidated first.") \
	\
	/* The memory that the key is to cover is wrong. */ \
	X(56, BIND_UNKNOWN, "bind_unknown", SENDER(MW_BIND_ERR), \
	  "is empty, or exceeds its pages", "The MR to bind to is gone.") \
	X(57, BIND_PD, "bind_pd", SENDER(MW_BIND_ERR), \
	  "is empty, or exceeds its pages", "The MR is in another PD.") \
	X(58, BIND_RIGHTS, "bind_rights", SENDER(MW_BIND_ERR), \
	  "is empty, or exceeds its pages", "It lacks ``MW_BIND``, or local write.") \
	X(59, BIND_BOUNDS, "bind_bounds", SENDER(MW_BIND_ERR), \
	  "is empty, or exceeds its pages", "The range is empty, or not inside it.") \
	\
	/* The target refused the key. */ \
	X(60, RKEY_QP, "rkey_qp", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "uses an MW that is bound to another QP", "The MW is bound to another QP.") \
	X(61, RKEY_INVALIDATE, "rkey_invalidate", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "has a key that its target cannot invalidate", "The peer cannot invalidate that key.") \
	\
	/* A call failed. */ \
	X(62, MODIFY_REFUSED, "modify_refused", NO_CQE, NULL, "A change to a QP was refused.") \
	\
	/* An administrator or the process injected a fault. */ \
	X(63, INJECTED_DROP, "injected_drop", SENDER(RETRY_EXC_ERR), \
	  "was dropped by fault injection", "Fault injection dropped it: see :ref:`faults`.") \
	X(64, INJECTED_RNR, "injected_rnr", SENDER(RNR_RETRY_EXC_ERR), \
	  "was told by fault injection that no receive is posted", \
	  "Fault injection feigned a lack of receives.") \
	X(65, INJECTED_ERROR, "injected_error", BOTH(REM_OP_ERR, LOC_QP_OP_ERR), \
	  "was made by fault injection to fail its target", \
	  "Fault injection failed the target's QP.") \
	\
	/* Later additions, of any kind. */ \
	X(66, SGID_GONE, "sgid_gone", SENDER(RETRY_EXC_ERR), \
	  "has a source address that has been removed", "The source address has been removed.") \
	X(67, KEY_QP, "key_qp", SENDER(MW_BIND_ERR), \
	  "names an MW that is bound to another QP", "That MW is bound to another QP.") \
	X(68, PAGE_FAULT, "page_fault", SENDER(RNR_RETRY_EXC_ERR), \
	  "waits for a page of on-demand memory", "It waited for a page; this is no error.") \
	X(69, LKEY_UNMAPPED, "lkey_unmapped", SENDER(LOC_PROT_ERR), \
	  "has an on-demand buffer that is unmapped, protected or left to a userfaultfd", \
	  "An on-demand MR has no usable page there.") \
	X(70, RKEY_UNMAPPED, "rkey_unmapped", BOTH(REM_ACCESS_ERR, LOC_ACCESS_ERR), \
	  "met on-demand memory that is unmapped, protected or left to a userfaultfd", \
	  "As 69, behind the rkey.") \
	X(71, RECV_UNMAPPED, "recv_unmapped", BOTH(REM_OP_ERR, LOC_PROT_ERR), \
	  "met an on-demand receive that is unmapped, protected or left to a userfaultfd", \
	  "As 69, in the receive.") \
	X(72, SRQN, "srqn", BOTH(REM_INV_REQ_ERR, REM_INV_REQ_ERR), \
	  "names no SRQ of its target's XRC domain", "The XRC domain has no such SRQ.") \
	X(73, UC_PAGE_FAULT, "uc_page_fault", DROPPED, \
	  "met an absent page of on-demand memory, and UC cannot wait; prefetch it or pin it", \
	  "A UC message met a page fault.")

#define MU_REASON_ENUMERATOR(number, id, ...)	MU_REASON_##id = (number),

enum mu_reason {
	MU_REASONS(MU_REASON_ENUMERATOR)
	MU_REASON_COUNT		/* A later release may have more. */
};

#endif /* MU_REASONS_USER_H */
