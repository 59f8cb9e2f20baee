#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Many QPs behind narrow links, with the kernel's own qdiscs. The virtual clock's tests have the
# rates and shares.

# shellcheck source=tools/testing/lib/switch.sh
. "$(dirname "$0")/../../../lib/switch.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

# Usage: survives ARGUMENT_OF_CROWD...
survives() {
	says '^[0-9.]*[1-9][0-9.]* [0-9.]+ 0$' "$MU_TEST_BIN/crowd" "$@"
}

test_no_qp_fails_in_an_incast() {
	make_switch 4 9000
	narrow_port drop
	for extended in on off; do
		set_all extended $extended
		survives write 32 2 h0 "${SENDERS[@]}"
	done
	says 'dropped [1-9]' tc -n switch -s qdisc show dev h0

	narrow_port mark
	MU_TEST_TCLASS=106 survives write 32 1 h0 "${SENDERS[@]}"
	counts muh0 sent_cnps
	[ "$(total received_cnps)" -gt 0 ]
	[ "$(total malformed)" -eq 0 ]

	local marked
	marked=$(counter muh0 marked_packets)
	set_all extended on
	survives write 32 1 h0 "${SENDERS[@]}"
	[ "$(counter muh0 marked_packets)" -gt "$marked" ]
}

# Each QP waits for its turn for several times its timeout, and the queue would hold minutes.
test_qps_that_wait_for_their_own_host_spend_no_retry() {
	make_switch 1 9000
	tc -n h1 qdisc add dev eth0 root tbf rate 40mbit burst 20k limit 1g
	for extended in on off; do
		set_all extended $extended
		survives write 300 2 h0 h1
	done
	[ "$(total timeouts)" -eq 0 ]
	[ "$(total fallbacks)" -eq 0 ]
}

test_qps_spread_over_the_transmit_queues() {
	trap remove_hosts EXIT
	ip netns add a
	ip netns add b
	ip link add veth netns a numtxqueues 4 numrxqueues 4 type veth \
		peer veth netns b numtxqueues 4 numrxqueues 4
	in_both ip link set veth up
	in_both tc qdisc add dev veth root mq
	make_devices veth
	survives write 16 0.3 a b
	# Each end has a line for each queue and one for their sum, with hundreds of packets.
	[ "$(in_both tc -s qdisc show dev veth | grep -cE 'bytes [0-9]{2,} pkt')" -eq 10 ]
}

check_all
finish
