#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Links, namespaces, netdevs and rails are taken away under traffic, at seeded moments.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"

ROUNDS=$((MU_TEST_LONG ? 10 : 2))

# Usage: pause ROUND
pause() {
	RANDOM=$((${MU_TEST_SEED-1} * 1000 + tap_count * ROUNDS + $1))
	sleep "0.$((RANDOM % 30))"
}

# Usage: ends_cleanly ROUND COMMAND...
#
# The program may meet an error in any call, but no wrong byte or completion, and no silence.
ends_cleanly() {
	local modes=(on off)

	make_hosts_without_arp
	add_rail 1
	in_both muctl set muNAME extended "${modes[$1 % 2]}"
	MU_TEST_TIMEOUT=16 start_steady both 2>/tmp/said
	pause "$1"
	"${@:2}"
	exits_with 1 wait "$steady"
	fails grep -E 'memcmp|wr_id|deadline' /tmp/said
}

in_rounds() {
	local round

	for ((round = 0; round < ROUNDS; round++)); do
		(ends_cleanly $round "$@")
	done
}

delete_both_links() {
	eventually rdma link del mua &
	# rdma's listing of the devices may miss one while another is being removed.
	eventually rdma link del mub
	wait $!
}

test_sender_link() {
	in_rounds rdma link del mub
}

test_target_link() {
	in_rounds rdma link del mua
}

test_both_links_at_once() {
	in_rounds delete_both_links
}

test_namespace() {
	in_rounds ip netns del a
}

test_netdev() {
	in_rounds ip -n b link del veth
}

test_rails() {
	local round

	make_hosts_without_arp
	add_rail 1
	MU_TEST_TIMEOUT=18 start_steady both
	for ((round = 0; round < ROUNDS; round++)); do
		add_rail 2
		pause $round
		in_both muctl rail del muNAME rail1
		ip -n a link del rail2
		in_both muctl rail add muNAME rail1
	done
	stop_steady
}

check_all
finish
