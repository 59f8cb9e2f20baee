#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Two network namespaces as two hosts, on networks good and bad.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
TRACING=/sys/kernel/tracing

test_every_path_mtu() {
	make_hosts
	for mtu in 256 512 1024 2048 4096; do
		exchanges -m $mtu -u -n 8
	done
	counts mua extended_packets
	rping_to "$ADDRESS"
}

test_ipv6() {
	make_hosts
	MU_TEST_GID=0 exchanges -u
	counts mua extended_packets
	in_both ip address add 2001:db8::NUMBER/64 dev veth
	eventually gid_of mua ^2001
	eventually gid_of mub ^2001
	MU_TEST_GID=$(gid_of mua ^2001) exchanges -u
	rping_to 2001:db8::1
}

test_vlan() {
	make_cable
	in_both ip link add vlan up link veth type vlan id 7
	make_devices vlan veth
	MU_TEST_GID=$(gid_of mua c633:6401) exchanges -u
	counts mua extended_packets
	rping_to "$ADDRESS"
}

# Usage: over_master ARGUMENT_OF_IP_LINK...
over_master() {
	make_cable
	in_both ip link add upper up "$@"
	in_both ip link set veth down
	in_both ip link set veth master upper
	in_both ip link set veth up
	make_devices upper
	eventually grep ACTIVE /sys/class/infiniband/mua/ports/1/state
	eventually grep ACTIVE /sys/class/infiniband/mub/ports/1/state
	exchanges -u
	rping_to "$ADDRESS"
}

test_bond() {
	over_master type bond mode active-backup
}

# The core takes the bond's GIDs away for a moment when its active link changes.
test_bond_fails_over_under_traffic() {
	local cable

	make_cable
	ip link add spare netns a mtu 9000 type veth peer spare netns b mtu 9000
	in_both ip link add upper up mtu 9000 type bond mode active-backup miimon 10
	for cable in veth spare; do
		in_both ip link set $cable down
		in_both ip link set $cable master upper
	done
	make_devices upper
	in_both muctl set muNAME extended off
	eventually says 'state active' squeezed muctl show mua
	eventually says 'state active' squeezed muctl show mub

	start_steady both
	unplug veth
	eventually says 'active_slave spare' ip -n b -details link show upper
	goes_on
}

# The stream of start_steady() is still flowing, and every byte of it has been right.
goes_on() {
	eventually has_served_more $(($(counter mua served_requests) + 100))
	stop_steady
}

has_served_more() {
	[ "$(counter mua served_requests)" -gt "$1" ]
}

test_address_comes_back_under_traffic() {
	make_hosts
	in_both muctl set muNAME extended off
	MU_TEST_TIMEOUT=18 start_steady both
	ip -n b address del 198.51.100.2/24 dev veth
	eventually counts mub sgid_gone
	ip -n b address add 198.51.100.2/24 dev veth
	goes_on
}

# The RTT is 2 ms here, which is 30 of the QP's own timeouts.
test_tiny_timeout() {
	make_hosts
	in_both tc qdisc add dev veth root netem delay 1ms
	MU_TEST_TIMEOUT=4 start_steady both 4096
	goes_on
}

test_bridge() {
	over_master type bridge
}

# Usage: on_a_bad_network EXTENDED COUNTER...
on_a_bad_network() {
	make_hosts_without_arp
	in_both muctl set muNAME extended "$1"
	in_both /usr/bin/python3 "$(dirname "$0")/netem.py" veth "${MU_TEST_SEED-1}NUMBER"
	says 'delay 1ms +(299|300)us loss 5% duplicate 5% reorder 5% corrupt 2%' \
		tc -n a qdisc show dev veth
	# The programs meet over a link of their own, where TCP has an easier time.
	ip link add meet netns a type veth peer meet netns b
	in_both ip address add 203.0.113.NUMBER/24 dev meet
	in_both ip link set meet up

	ADDRESS=203.0.113.1 exchanges -n 40
	MU_TEST_DEV=mub MU_TEST_PEER=mua "$MU_TEST_BIN/counter_test" \
		-t each_byte_of_many_senders_counts_once | grep 'PASSED: 1 / 1'
	for name in resent_packets duplicates probes "${@:2}"; do
		counts mua "$name"
	done
}

test_bad_network() {
	on_a_bad_network off icrc sequence_naks missed_responses
}

test_bad_network_extended() {
	local damaged

	on_a_bad_network on reordered_packets
	# The kernel checks the UDP checksum before the device sees a frame, so the count is the
	# kernel's. frame_test shows that a damaged frame is not placed.
	damaged=$(ip netns exec a nstat -asz UdpInCsumErrors | awk '/^Udp/ { print $2 }')
	[ "$damaged" -gt 0 ]
}

test_two_writers_on_a_lossy_network() {
	make_hosts_without_arp
	in_both muctl set muNAME extended off
	for loss in 0.1% 1%; do
		in_both tc qdisc replace dev veth root netem loss $loss
		"${AT_SERVER[@]}" ib_write_bw -d mua -F -n 150 -p 18601 &
		local first=$!
		"${AT_SERVER[@]}" ib_write_bw -d mua -F -n 150 -p 18602 &
		local second=$!
		eventually says '1860.*1860' "${AT_SERVER[@]}" ss -ltn

		"${AT_CLIENT[@]}" timeout "$PAIR_TIMEOUT" \
			ib_write_bw -d mub -F -n 150 -p 18601 "$ADDRESS" &
		"${AT_CLIENT[@]}" timeout "$PAIR_TIMEOUT" \
			ib_write_bw -d mub -F -n 150 -p 18602 "$ADDRESS"
		wait $!
		wait $first
		wait $second
	done
	counts mub resent_packets
	[ "$(counter mub send_errors)" -eq 0 ]
}

test_ipvlan() {
	make_hosts
	"${AT_CLIENT[@]}" ip link add ipvlan up link veth type ipvlan mode l3
	"${AT_CLIENT[@]}" ip link add other link veth type ipvlan mode l3
	"${AT_CLIENT[@]}" ip link set other netns a up
	"${AT_SERVER[@]}" ip address add 203.0.113.1/24 dev other
	"${AT_CLIENT[@]}" ip address add 203.0.113.2/24 dev ipvlan
	rdma link del mua
	rdma link del mub
	"${AT_SERVER[@]}" rdma link add mua type mu netdev other
	"${AT_CLIENT[@]}" rdma link add mub type mu netdev ipvlan
	ADDRESS=203.0.113.1 exchanges -u
}

test_no_route_exhausts_the_retries() {
	trap remove_hosts EXIT
	ip netns add a
	ip netns add b
	in_both ip link add veth up type dummy
	make_devices veth
	MU_TEST_DEV=mua MU_TEST_PEER=mub says 'retry counter exceeded' \
		"$MU_TEST_BIN/reliable_test" -r rc.atomics
	counts mua no_answer
	fails counts mub received_packets
}

# Usage: stream_ends_when PATTERN COMMAND...; the writer must fail, and say so.
stream_ends_when() {
	local pattern=$1

	shift
	make_hosts
	in_both muctl set muNAME min_timeout 0
	each ib_write_bw -F -D 60 -u 12 >/tmp/stream &
	eventually counts mua served_requests
	"$@"
	eventually grep -E "$pattern" /tmp/stream || {
		cat /tmp/stream
		return 1
	}
	fails wait $!
}

delete_server_namespace() {
	empty_namespace a
	ip netns del a
}

test_namespace_deleted_under_traffic() {
	stream_ends_when 'Completion with error' delete_server_namespace
	eventually fails test -e /sys/class/infiniband/mua
}

# The writer's own end goes too, in steps, and it may meet any of them first: no
# answer (12), the flush (5), or EIO from a post.
test_netdev_deleted_under_traffic() {
	stream_ends_when "Failed status (12|5):|Couldn't post send" \
		"${AT_SERVER[@]}" ip link del veth
}

change_server_address() {
	"${AT_SERVER[@]}" ip address flush dev veth
	"${AT_SERVER[@]}" ip address add 198.51.100.3/24 dev veth
}

test_address_changed_under_traffic() {
	stream_ends_when 'Failed status 12' change_server_address
}

test_mtu_lowered_under_traffic() {
	stream_ends_when 'Failed status 12' "${AT_CLIENT[@]}" ip link set veth mtu 1500
	counts mub port_mtu
	exchanges -m 1024
}

test_traffic_outlives_a_short_outage() {
	make_hosts
	each ib_write_bw -F -D 4 -u 17 &
	eventually counts mua served_requests
	"${AT_SERVER[@]}" ip link set veth down
	"${AT_SERVER[@]}" ip link set veth up mtu 8000
	wait $!
}

exclusive_mode() {
	eventually rdma system set netns exclusive
	make_hosts
	trap 'remove_hosts; eventually rdma system set netns shared' EXIT
	only_mu0
	says '^\[\{"device": "mua", [^{]*$' "${AT_SERVER[@]}" muctl --json show
	AT_SERVER=(ip netns exec a)
	AT_CLIENT=(ip netns exec b)
	each "$MU_TEST_BIN/exchange" -n 5
}

test_port_held_by_rxe_is_named() {
	rdma link del mu0
	trap 'rmmod rdma_rxe; ip link del rxe; rdma link add mu0 type mu netdev eth0' EXIT
	# The newer rxe takes the port only for a link.
	ip link add rxe type dummy
	rdma link add rxe0 type rxe netdev rxe
	says 'Address already in use' rdma link add mu0 type mu netdev eth0
	says 'UDP port 4791 is taken.*rxe' dmesg
}

test_tracepoints() {
	make_hosts_without_arp
	in_both muctl set muNAME extended off
	"${AT_CLIENT[@]}" tc qdisc add dev veth root netem loss 5% corrupt 5%
	echo >$TRACING/trace
	echo 1 >$TRACING/events/rdma_mu/enable
	exchanges -n 10
	echo 0 >$TRACING/events/rdma_mu/enable
	cp $TRACING/trace /tmp/trace
	grep -m 1 'mu_packet_out: .* opcode=0x11 ' /tmp/trace
	grep -m 1 'mu_packet_in: .* payload=1024' /tmp/trace
	grep -m 1 'mu_retry: .* why=sequence_naks' /tmp/trace
	grep -m 1 'mu_packet_dropped: .* from=::ffff:198.51.100.2 reason=icrc' /tmp/trace
	says 'sent_packets [1-9]' rdma statistic show link mua/1
}

# This test comes first: it needs the only namespace, and a TCP socket can keep an old one alive.
check exclusive_mode exclusive_mode
check_all
finish
