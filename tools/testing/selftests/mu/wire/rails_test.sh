#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One QP over several cables between two namespaces, with every byte checked.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

make_two_rails() {
	make_hosts_without_arp
	add_rail 1
	limit veth 80
	limit rail1 80
}

# Usage: rail NETDEV KEY; what mub has to say of that rail and its peer.
rail() {
	"${AT_CLIENT[@]}" muctl --json rail show mub | tr -d '",[]{' | tr '}' '\n' |
		awk -v netdev="$1" -v key="$2:" '$4 == netdev && $5 == "peer:" {
			for (i = 1; i < NF; i += 2) if ($i == key) print $(i + 1)
		}'
}

is() {
	[ "$(rail "$1" state)" = "$2" ]
}

exceeds() {
	[ "$("${@:2}")" -gt "$1" ]
}

# Usage: grows BY COMMAND...; waits for the number that it prints to.
grows() {
	eventually exceeds $(($("${@:2}") + $1)) "${@:2}"
}

flows() {
	grows 40 counter mub sent_requests
}

carries() {
	grows 500000 rail "$1" "${2-sent_bytes}"
}

# Usage: carries_little NETDEV; while forty requests of 4 KiB or more are done.
carries_little() {
	local before

	flows
	before=$(rail "$1" sent_bytes)
	flows
	[ $(($(rail "$1" sent_bytes) - before)) -lt 50000 ]
}

# Drops packets as they arrive, so that the sender is not told. The rule must come before the local
# table.
drop_port() {
	in_both ip rule add preference 1 iif veth ipproto udp dport "$1" blackhole
	in_both ip rule add preference 2 lookup local
	in_both ip rule del preference 0
}

open_ports() {
	in_both ip rule add preference 0 lookup local
	in_both ip rule del preference 1
	in_both ip rule del preference 2
}

test_each_rail_is_left_and_taken_back() {
	make_two_rails
	start_steady both
	for cut in unplug silence; do
		for netdev in veth rail1; do
			carries $netdev
			carries $netdev received_bytes
			$cut $netdev
			eventually is $netdev down
			flows
			grep ACTIVE /sys/class/infiniband/mub/ports/1/state
			mend $netdev
			limit $netdev 80
			eventually is $netdev up
		done
	done
	carries rail1
	stop_steady
	fails exceeds 0 counter mub send_errors

	start_steady write
	silence veth
	silence rail1
	eventually grep 'retry counter exceeded' /tmp/steady
	fails stop_steady
}

test_a_rail_returns_when_no_other_is_left_to_say_so() {
	make_two_rails
	MU_TEST_TIMEOUT=20 start_steady write
	carries rail1
	unplug rail1
	eventually is rail1 down
	unplug veth
	eventually grep DOWN /sys/class/infiniband/mub/ports/1/state
	ip -n a link set rail1 up
	carries rail1
	stop_steady
}

test_link_local_rails_may_share_an_address() {
	make_hosts_without_arp
	for id in 1 2; do
		in_both ip link add vlan$id up link veth type vlan id $id
		in_both muctl rail add muNAME vlan$id
	done
	limit veth 80
	start_steady write
	carries vlan1
	carries vlan2
	stop_steady
}

test_rails_come_and_go_under_traffic() {
	local text

	make_hosts_without_arp
	limit veth 80
	start_steady both
	add_rail 1
	carries rail1

	# The peer learns that the rail has gone.
	"${AT_SERVER[@]}" muctl rail del mua rail1
	eventually fails says '"remote": "10\.0\.1\.1"' muctl --json rail show mub
	flows
	is rail1 unanswered

	# Given routes, the rail that is left over leads to the peer's other.
	ip -n b route add 198.51.100.1 via 10.0.1.1 metric 9
	ip -n b route add 198.51.100.1 dev veth metric 1
	ip -n a route add 10.0.1.2 via 198.51.100.2
	carries rail1
	ip -n a route del 10.0.1.2
	"${AT_SERVER[@]}" muctl rail add mua rail1
	eventually is rail1 up

	# With no other address left, the rail uses its link-local one.
	in_both ip -4 address flush dev rail1
	eventually says '^fe80' rail rail1 remote
	carries rail1

	ip -n a link del rail1
	flows
	[ "$(muctl --json rail show mub | grep -o '"device"' | wc -l)" -eq 2 ]
	text='^DEVICE NETDEV STATE mub veth up Paths from mub to 198.51.100.1: '
	text+='NETDEV LOCAL REMOTE STATE RTT SENT RECEIVED PACKETS LOST '
	text+='veth 198.51.100.2 198.51.100.1 up [0-9.]+ [mu]s [0-9.]+ [KMG]iB [0-9.]+ [KMG]?i?B [0-9]+ [0-9]+$'
	says "$text" squeezed "${AT_CLIENT[@]}" muctl rail show mub
	stop_steady
}

test_policies() {
	make_two_rails
	"${AT_CLIENT[@]}" muctl set mub policy fixed
	start_steady write
	carries_little rail1
	for policy in round-robin 4096:fixed,striping; do
		"${AT_CLIENT[@]}" muctl set mub policy $policy
		carries veth
		carries rail1
	done
	"${AT_CLIENT[@]}" muctl set mub policy 65536:fixed,striping
	carries_little rail1
	stop_steady
}

# Usage: retransmits_few STEP DIVISOR DEVICE COUNTER
#
# Each time that the counter has grown by STEP, mub's retransmissions are compared with that growth
# over DIVISOR. The median of five intervals decides, since a host that stops the guest causes
# timeouts in one interval, and a wrong algorithm retransmits too much in all of them.
retransmits_few() {
	local few=0 many=0 resent base

	while ((few < 3 && many < 3)); do
		resent=$(counter mub resent_packets) base=$(counter "${@:3}")
		grows "$1" counter "${@:3}"
		resent=$(($(counter mub resent_packets) - resent)) base=$(($(counter "${@:3}") - base))
		echo "$resent resent_packets for $base $4"
		if ((resent < base / $2)); then few=$((few + 1)); else many=$((many + 1)); fi
	done
	((few == 3))
}

test_a_slow_rail_is_not_a_lossy_one() {
	make_two_rails
	in_both tc qdisc replace dev veth root netem delay 10ms
	start_steady both
	retransmits_few 350 10 mua reordered_packets
	stop_steady
	exceeds 20000000 rail veth round_trip_ns

	# Small messages avoid the slow rail.
	local before
	before=$(rail veth sent_packets)
	each ibv_rc_pingpong -g 1 -e -c -s 64 -n 300
	[ $(($(rail veth sent_packets) - before)) -lt 100 ]
}

test_only_what_is_lost_is_retransmitted() {
	make_hosts_without_arp
	ip -n b link set veth gso_max_segs 1
	in_both tc qdisc replace dev veth root netem delay 2ms loss 2%
	start_steady write
	eventually counts mub extended_packets
	# Go-back-N would retransmit a whole cwnd for each loss.
	retransmits_few 1000 8 mub extended_packets
	stop_steady
	exceeds 0 rail veth lost_packets
}

test_a_rail_that_drops_large_frames_is_not_used() {
	make_two_rails
	in_both tc qdisc replace dev rail1 root tbf rate 80mbit burst 3000 latency 50ms
	start_steady both
	flows
	is rail1 unanswered
	[ "$(rail rail1 sent_bytes)" -eq 0 ]
	stop_steady
}

falls_back() {
	grows 1000 counter mua received_packets
	eventually fails is veth up
	local before
	before=$(counter mub extended_packets)
	flows
	[ "$(counter mub extended_packets)" -eq "$before" ]
}

test_falling_back_and_returning() {
	make_hosts_without_arp
	limit veth 200
	drop_port 855
	start_steady both
	falls_back
	is veth unanswered

	open_ports
	carries veth
	drop_port 855
	falls_back
	open_ports

	for host in a b; do
		carries veth
		muctl set mu$host extended off
		falls_back
		muctl set mu$host extended on
	done

	# On the extended wire, the standard port is not needed.
	carries veth
	drop_port 4791
	flows
	stop_steady
	counts mub fallbacks

	# The peer restarts, with a new token.
	open_ports
	rdma link del mua
	"${AT_SERVER[@]}" rdma link add mua type mu netdev veth
	start_steady both
	carries veth
	stop_steady
}

test_the_port_is_an_option() {
	rdma link del mu0
	rmmod rdma_mu
	fails modprobe rdma_mu extended_port=4791
	modprobe rdma_mu extended_port=5000
	rdma link add mu0 type mu netdev eth0
	make_hosts_without_arp
	trap 'remove_hosts; rmmod rdma_mu; rdma link add mu0 type mu netdev eth0' EXIT
	drop_port 855
	start_steady write
	carries veth
	stop_steady
	says ':5000 ' ss -Hlun

	# A namespace in which the port is taken keeps to the standard wire.
	rdma link del mua
	"${AT_SERVER[@]}" /usr/bin/python3 -c 'import os, socket
holder = socket.socket(type=socket.SOCK_DGRAM)
holder.bind(("", 5000))
os.system("rdma link add mua type mu netdev veth")'
	says 'extended off' squeezed muctl show mua
	says 'was taken' muctl set mua extended on
	start_steady write
	stop_steady
}

check_all
finish
