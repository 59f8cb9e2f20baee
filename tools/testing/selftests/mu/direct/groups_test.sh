#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# libmudv's examples; and groups over namespaces, on a network that loses packets.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
HOSTS=(0 1 2 3 4 5)

# Each host knows the others' MAC addresses, since a lost ARP request costs a second.
make_host() {
	local other

	ip netns add "host$1"
	ip link add "to$1" up mtu 9000 master switch type veth \
		peer eth0 netns "host$1" mtu 9000 address "02:00:00:00:00:0$1"
	nsenter "--net=/run/netns/host$1" bash -ec "ip -batch - &&
		tc qdisc add dev eth0 root netem loss 2% duplicate 1% &&
		rdma link add mu_host$1 type mu netdev eth0" <<-EOF
		link set lo up
		link set eth0 up
		address add 198.51.100.1$1/24 dev eth0
		address add 2001:db8::1$1/64 dev eth0 nodad
		$(for other in "${HOSTS[@]}"; do
			echo "neighbour add 198.51.100.1$other lladdr 02:00:00:00:00:0$other dev eth0"
		done)
	EOF
}

make_hosts() {
	ip link add switch up type bridge
	for host in "${HOSTS[@]}"; do
		make_host "$host"
	done
	# This way, both wires carry some of the traffic.
	muctl set mu_host3 extended off
}

# Usage: greet RANK [ADDRESS]; on the host of that number, if there is an address.
greet() {
	${2:+nsenter "--net=/run/netns/host$1"} "$MU_TEST_BIN/example_group" demo "$1" 2 "${@:2}"
}

# Usage: greetings [ADDRESS]
greetings() {
	says '1 heard: hello from 0.1 heard: hello from 1' greet 1 "$@" &
	says '0 heard: hello from 0.0 heard: hello from 1' greet 0 "$@"
	wait $!
}

examples() {
	says '^16000 bytes landed, and their words add up to 2002000$' "$MU_TEST_BIN/example_counter"
	says '^many requests with one doorbell $' "$MU_TEST_BIN/example_inject"
	greetings
	GROUP_KEY=0123456789abcdef greetings 2001:db8::10
}

packets_were_lost() {
	for host in 0 1 2 3; do
		[ "$(<"/sys/class/infiniband/mu_host$host/ports/1/hw_counters/resent_packets")" -gt 0 ]
	done
}

host_without_a_device() {
	rdma link del mu_host1
	export GROUP_KEY=0123456789abcdef
	says 'No such device' greet 1 198.51.100.10 &
	says 'No such device' greet 0 198.51.100.10
	wait $!
}

nothing_is_left() {
	fails grep mu_host.*RC <(rdma resource show qp)
	fails grep mu_host <(rdma resource show mr)
	for host in "${HOSTS[@]}"; do
		fails grep -E 'mudv|198' <(ip netns exec "host$host" ss -Hlxt)
	done
	[ -z "$(ls /dev/shm)" ]
}

check "six hosts" make_hosts
check examples examples
MU_TEST_HOSTS=198.51.100.10 "$MU_TEST_BIN/group_test" -F one_host || tap_failed=1
MU_TEST_HOSTS=198.51.100.10 "$MU_TEST_BIN/join_test" -f join -f hosts || tap_failed=1
check "packets were lost" packets_were_lost
check "a host without a device" host_without_a_device
check "nothing is left" nothing_is_left
ip -all netns del
ip link del switch
finish
