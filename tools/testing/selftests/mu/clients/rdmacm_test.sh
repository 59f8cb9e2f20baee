#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# librdmacm's own programs. In the first of two guests, the second serves.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"

in_two_guests
GROUP=239.0.0.77

test_ucmatose() {
	runs 40 pair_with ucmatose -c 4 -- ucmatose -c 4 -s "$ADDRESS"
}

test_udaddy() {
	runs 40 pair_with udaddy -c 4 -- udaddy -c 4 -s "$ADDRESS"
}

joined() {
	ip maddress | grep -qw $GROUP
}

# The receiver is here, and ends only when it has had all ten.
multicasts() {
	timeout $((60 * SLOWNESS)) mckey -m $GROUP -b 192.0.2.1 -C 10 &
	eventually joined
	"${AT_SERVER[@]}" mckey -m $GROUP -b "$ADDRESS" -C 10 -s
	wait $!
}

test_mckey() {
	runs 10 multicasts
}

# Usage: streams PROGRAM
streams() {
	local options=(-T v -S 10000 -C 10 -I 10)

	runs 100 pair_with "$1" "${options[@]}" -- "$1" "${options[@]}" -s "$ADDRESS"
}

test_rstream() {
	streams rstream
}

test_riostream() {
	streams riostream
}

copies() {
	timeout $((200 * SLOWNESS)) rcopy &
	trap 'kill $!' EXIT
	eventually says LISTEN rdma resource show cm_id
	"${AT_SERVER[@]}" timeout $((200 * SLOWNESS)) rcopy "$1" 192.0.2.1:/run/copy
}

test_rcopy() {
	local size=100000000

	! skips_part "a file of 100 MB" || size=5000000
	"${AT_SERVER[@]}" sh -c "yes \$(seq 9999) | head -c $size >/run/original"
	moves served_bytes $size copies /run/original
	[ "$(cksum </run/copy)" = "$("${AT_SERVER[@]}" sh -c 'cksum </run/original')" ]
	rm -f /run/copy /run/original
}

# Usage: describes DEVICE NETDEV
describes() {
	cd "/sys/class/infiniband/$1"
	[ "$(<ports/1/rate)" = '100 Gb/sec (4X EDR)' ]
	[ "$(<parent)" = "$2" ]
	[ "$(<numa_node)" = "$(cat "/sys/class/net/$2/device/../numa_node" 2>/dev/null || echo -1)" ]
	[ ! -e device ]
}

test_sysfs_gives_speed_node_and_parent() {
	describes mu0 eth0
	ip link add left type veth peer right
	trap 'ip link del left' EXIT
	rdma link add mu1 type mu netdev left
	describes mu1 left
	rdma link del mu1
}

check_all
finish
