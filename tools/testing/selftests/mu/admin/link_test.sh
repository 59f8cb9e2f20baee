#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Links, GIDs and ports, as an administrator meets them.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
PORT1=/sys/class/infiniband/mu1/ports/1

no_mu1() {
	[ ! -e /sys/class/infiniband/mu1 ]
}

remove_eth1() {
	ip link del eth1
	eventually no_mu1
}

# Usage: add_eth1 [ARGUMENT_OF_IP_LINK]...
add_eth1() {
	ip link add eth1 mtu 9000 "$@" type dummy
	trap remove_eth1 EXIT
	ip address add 198.51.100.1/24 dev eth1
	ip link set eth1 up
}

add_mu1() {
	add_eth1 "$@"
	rdma link add mu1 type mu netdev eth1
	# mu1 gets no other rail, which would keep its port up.
	[ -z "${MU_TEST_WIRE-}" ] || muctl set mu1 local off
}

# Usage: gid_index PATTERN; prints the index of that GID of mu1's.
gid_index() {
	local file

	file=$(grep -ls "$1" "$PORT1"/gids/*) || [ -n "$file" ] || return 1
	echo "${file##*/}"
}

# Usage: connects DEVICE PEER GID_INDEX; moves checked data over RC and UD.
connects() {
	export MU_TEST_DEV=$1 MU_TEST_PEER=$2 MU_TEST_GID=$3
	"$MU_TEST_BIN/reliable_test" -r move.send.gather_and_scatter_lists \
		| grep 'PASSED: 1 / 1'
	"$MU_TEST_BIN/datagram_test" -r ud.address.payload_and_sender | grep 'PASSED: 1 / 1'
}

test_two_devices_connect() {
	add_mu1
	connects mu0 mu1 1
	connects mu0 mu1 0
	pair_with rping -s -V -C 10 -- rping -c -V -C 10 -a 198.51.100.1
}

# The wire needs IPv6 for an IPv6 address, so mu1 stays on the local engine.
test_gid_0_connects_with_ipv6_off() {
	add_eth1
	sysctl -w net.ipv6.conf.eth1.disable_ipv6=1
	rdma link add mu1 type mu netdev eth1
	connects mu1 mu1 0
	[ -n "${MU_TEST_WIRE-}" ] || connects mu1 mu0 0
	connects mu1 mu1 1
}

test_global_ipv6_address_connects() {
	add_mu1
	ip address add 2001:db8::1/64 dev eth1 nodad
	eventually gid_index ^2001:0db8
	connects mu1 mu1 "$(gid_index ^2001:0db8)"
	pair_with rping -s -V -C 10 -a :: -- rping -c -V -C 10 -a 2001:db8::1
}

test_vlan_address_connects() {
	add_mu1
	ip link add eth1.7 up link eth1 type vlan id 7
	ip address add 203.0.113.1/24 dev eth1.7
	eventually gid_index cb00:7101
	pair_with rping -s -V -C 10 -- rping -c -V -C 10 -a 203.0.113.1
	fails rdma link add mu2 type mu netdev eth1.7
	says 'eth1.7 is a VLAN' dmesg
}

test_gids_follow_addresses() {
	add_mu1
	ip address add 198.51.100.2/24 dev eth1
	eventually gid_index c633:6402
	ip address del 198.51.100.2/24 dev eth1
	eventually fails gid_index c633:6402
}

test_port_follows_the_netdev() {
	add_mu1
	says ACTIVE cat "$PORT1/state"
	says 'active_mtu:\s*4096' ibv_devinfo -d mu1
	ip link set eth1 mtu 1500
	says 'active_mtu:\s*1024' ibv_devinfo -d mu1

	stdbuf -oL ibv_asyncwatch -d mu1 >/tmp/events &
	eventually grep 'async event FD' /tmp/events
	ip link set eth1 carrier off
	eventually grep DOWN "$PORT1/state"
	ip link set eth1 carrier on
	eventually grep ACTIVE "$PORT1/state"
	ip link set eth1 down
	says DOWN cat "$PORT1/state"
	eventually grep -Pzo '(?s)PORT_ERR.*PORT_ACTIVE.*PORT_ERR' /tmp/events
	kill $!
}

# Usage: stream_fails_when COUNTER COMMAND...
stream_fails_when() {
	local counter=$PORT1/hw_counters/$1

	shift
	pair ib_write_bw -d mu1 -F -x 1 -D 60 -u 8 >/tmp/stream &
	eventually grep -v '^0$' "$PORT1/hw_counters/sent_requests"
	"$@"
	fails wait $!
	grep 'Completion with error' /tmp/stream
	grep -v '^0$' "$counter"
}

test_traffic_stops_when_the_port_goes_down() {
	add_mu1
	stream_fails_when port_down ip link set eth1 down
}

test_traffic_stops_when_its_address_goes() {
	add_mu1
	stream_fails_when sgid_gone ip address flush dev eth1
}

test_link_goes_with_its_netdev_under_traffic() {
	add_mu1
	pair ib_write_bw -d mu1 -F -D 60 >/tmp/stream &
	eventually grep -v '^0$' "$PORT1/hw_counters/sent_requests"
	trap - EXIT
	remove_eth1
	fails wait $!
}

test_device_works_after_a_move_between_namespaces() {
	add_mu1
	# The mode changes only while there is no other namespace.
	eventually rdma system set netns exclusive
	ip netns add other
	rdma dev set mu1 netns other
	ip netns del other
	eventually test -e "$PORT1"
	eventually rdma system set netns shared
	connects mu1 mu1 1
}

test_cloned_mac_gets_its_own_guid() {
	add_mu1 address "$(</sys/class/net/eth0/address)"
	fails cmp /sys/class/infiniband/mu[01]/node_guid
}

test_bad_links_are_refused() {
	fails rdma link add mu1 type mu netdev lo
	says 'lo cannot have a device' dmesg
	says 'File exists' rdma link add mu1 type mu netdev eth0
	add_eth1
	fails rdma link add mu0 type mu netdev eth1
	says 'not permitted' setpriv --reuid 65534 rdma link add mu1 type mu netdev eth1
	no_mu1
}

parent_is() {
	[ "$(cat "/sys/class/infiniband/$1/parent")" = "$2" ]
}

test_module_option_makes_devices_as_netdevs_appear() {
	rmmod rdma_mu
	fails modprobe rdma_mu netdevs=eth0,no/name
	says 'netdevs: "no/name" cannot be' dmesg

	modprobe rdma_mu netdevs=eth0,eth1,lo,eth3
	parent_is mu0 eth0
	no_mu1
	says 'no device could be made on lo' dmesg
	add_eth1
	eventually parent_is mu1 eth1
	eventually gid_index c633:6401
	connects mu0 mu1 1

	# The netdev is renamed as udev would do it, and its device's name is taken.
	rdma dev set mu1 name mu3
	ip link add late type dummy
	ip link set late name eth3
	eventually parent_is mu7 eth3
	ip link del eth3

	rmmod rdma_mu
	rdma link add mu0 type mu netdev eth0
	"$(dirname "$0")/../../../lib/take-wire" mu0
}

test_load_add_and_connect_at_once_100_times() {
	local count=100

	! skips_part "the last 95 times" || count=5
	while ((count--)); do
		# The link goes with the module, which comes back by its alias.
		rmmod rdma_mu
		rdma link add mu0 type mu netdev eth0
		"$(dirname "$0")/../../../lib/take-wire" mu0
		"$MU_TEST_BIN/cm_test" -r cm.connect_once | grep 'PASSED: 1 / 1'
	done
}

check_all
finish
