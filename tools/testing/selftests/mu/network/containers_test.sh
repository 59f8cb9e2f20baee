#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Bridges, pods, VRFs, moves between namespaces, and many addresses.

# shellcheck source=tools/testing/lib/talk.sh
. "$(dirname "$0")/../../../lib/talk.sh"

doctor_in() {
	ip netns exec "$1" muctl doctor --timeout $((5 * SLOWNESS)) "$2"
}

# Usage: is_above END COUNTER VALUE
is_above() {
	[ "$(count_at "$1" "$2")" -gt "$3" ]
}

# Usage: pod NAME NUMBER TYPE [OPTION]...; a namespace whose netdev, net1, is on a's veth.
pod() {
	ip netns add "$1"
	ip netns exec "$1" sysctl -qw net.ipv6.conf.default.accept_dad=0
	ip -n a link add net1 link veth netns "$1" type "${@:3}"
	addresses "$1" net1 "$2"
}

a_nic_and_its_bridge() {
	start_in "$1"
	host b 2
	ip -n a link add br0 mtu 9000 type bridge
	ip -n a link set veth master br0
	ip netns exec a rdma link add mua type mu netdev veth
	ip netns exec a rdma link add mubr type mu netdev br0
	addresses a br0 1

	talk_on_the_wire a/mua/1 b/mub/2
	talk_by_verbs a/mubr/1 b/mub/2 4
	talk_by_verbs a/mubr/1 b/mub/2 6
	talk_by_cm b/mub/2 a/mua/1 4
	talk a/mua/1 a/mubr/1
	talk_by_verbs a/mua/1 a/mua/1 4
	[ "$1" = shared ] || return 0

	# Both devices have QPs to one peer at once.
	start_steady both
	talk_by_verbs a/mubr/1 b/mub/2 4
	stop_steady
}

a_pod_with_its_own_device() {
	start_in "$1"
	host a 1
	host b 2
	pod p 3 macvlan mode bridge
	ip netns exec p rdma link add mup type mu netdev net1
	talk_on_the_wire b/mub/2 p/mup/3
	talk_by_cm p/mup/3 b/mub/2 4
	talk_by_cm p/mup/3 b/mub/2 6
	says 'trip .*answered.*no faults' doctor_in p 198.51.100.2
}

pods_on() {
	start_in shared
	host a 1
	host b 2
	pod p 3 "$@"
	pod q 4 "$@"
	talk_on_the_wire p/mua/3 b/mub/2
	talk_on_the_wire p/mua/3 q/mua/4
	says 'serves this one.*100.3, as GID.*comes back.*rdma_cm reaches.*answered.*no faults' \
		doctor_in p 198.51.100.2

	says 198.51.100.4 ip netns exec a muctl rail show mua
	says 198.51.100.2 ip netns exec p muctl rail show mua
	fails says 198.51.100.2 ip netns exec q muctl rail show mua

	ip netns exec a muctl set mua extended off
	talk_by_verbs b/mub/2 q/mua/4 4
	AT_SERVER=(ip netns exec p)
	MU_LINK=ib pair_with ibv_rc_pingpong -d mua -n 10 -- \
		ibv_rc_pingpong -d mub -n 10 198.51.100.3
}

a_pod_on_a_vlan() {
	start_in shared
	ip netns exec a rdma link add mua type mu netdev veth
	ip netns exec b rdma link add mub type mu netdev veth
	ip -n b link add tagged link veth type vlan id 5
	addresses b tagged 2
	if [ "$1" = vlan ]; then
		pod p 3 vlan id 5
	else
		ip -n a link add tagged up link veth type vlan id 5
		ip netns add p
		ip -n a link add net1 link tagged netns p type macvlan
		addresses p net1 3
	fi
	talk_on_the_wire p/mua/3 b/mub/2
}

exclusive_mode_hides_the_hosts_device() {
	start_in exclusive
	host a 1
	pod p 3 macvlan
	says 'FAULT +device +there is none .*exclusive mode.*cure: .*muctl up NETDEV' \
		ip netns exec p muctl doctor
}

a_pod_has_taken_the_port() {
	start_in shared
	host a 1
	host b 2
	ip netns add p
	exec 3< <(exec ip netns exec p python3 -uc '
import socket, time
held = socket.socket(type=socket.SOCK_DGRAM)
held.bind(("", 4791))
print()
time.sleep(600)')
	holder=$!
	read -ru 3
	ip -n a link add net1 link veth netns p type macvlan
	addresses p net1 3
	eventually gid_at p/mua/3 6
	says 'FAULT +udp +port 4791 is held by python3' ip netns exec p muctl doctor
	fails talk_by_verbs b/mub/2 p/mua/3 4
	[ "$(count_at b/mub/2 received_packets)" -eq 0 ]
	kill $holder
	eventually says 'FAULT +udp +port 4791 was taken.*down and up' ip netns exec p muctl doctor
	ip -n p link set net1 down
	ip -n p link set net1 up
	talk_by_verbs p/mua/3 b/mub/2 4
}

the_port_is_not_shared_with_root() {
	start_in shared
	host a 1
	says 'in use' ip netns exec a python3 -c '
import socket
held = socket.socket(type=socket.SOCK_DGRAM)
held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
held.bind(("198.51.100.1", 4791))'
}

the_doctor_in_a_user_namespace_with_a_labelled_address() {
	start_in shared
	ip -n a link set lo up
	ip -n a address add 198.51.100.1/24 dev veth label vethvip
	ip netns exec a rdma link add mua type mu netdev veth
	says 'address 198.51.100.1.*Soft-MU has port 4791' \
		ip netns exec a unshare --user --map-user=1 muctl doctor
}

# a's device is there before the VRF, and b's comes after it.
a_vrf() {
	local CONTROL=10.1.1.

	start_in "$1"
	ip link add control netns a type veth peer control netns b
	in_both ip address add 10.1.1.NUMBER/24 dev control
	in_both ip link set control up
	in_both ip link add red up type vrf table 10
	ip -n a address add 198.51.100.1/24 dev veth
	ip netns exec a rdma link add mua type mu netdev veth
	in_both ip link set veth master red
	ip -n a link set lo up
	ip -n a address add 2001:db8::1/64 dev veth nodad
	host b 2

	BIND=yes talk_on_the_wire a/mua/1 b/mub/2
	says 'in the VRF red.*SEND comes back.*rdma_cm reaches.*no faults' \
		ip netns exec a muctl doctor
	ip netns exec a muctl set mua local off
	talk_by_verbs a/mua/1 a/mua/1 4
	ip netns exec a muctl set mua local on

	# A device in a's default VRF has b's address, and must not be taken for b. IPv4 itself needs
	# the VRF's rule before the local table's for that.
	ip -n a rule add pref 32765 table local
	ip -n a rule del pref 0
	ip -n a link add twin up type dummy
	ip -n a address add 198.51.100.2/24 dev twin
	ip netns exec a rdma link add mutwin type mu netdev twin
	talk_by_verbs a/mua/1 b/mub/2 4
	ip -n a link del twin

	in_both ip link set veth nomaster
	talk_by_verbs a/mua/1 b/mub/2 4
}

# Both of b's VLANs have one address, and the second is in a VRF.
a_qp_stays_in_its_vrf() {
	local before

	start_in shared
	in_both rdma link add muNAME type mu netdev veth
	in_both muctl set muNAME extended off
	in_both ip link add first link veth type vlan id 5
	addresses a first 1
	addresses b first 2
	MU_TEST_GID=$(eventually gid_at a/mua/1 4) start_steady both
	ip -n b link add blue up type vrf table 10
	ip -n b link add second up link veth master blue type vlan id 6
	ip -n b address add 198.51.100.2/24 dev second
	ip -n b neighbour add 198.51.100.1 lladdr 02:00:00:00:00:01 dev second

	before=$(count_at b/mub/2 sgid_gone)
	ip -n b address del 198.51.100.2/24 dev first
	eventually is_above b/mub/2 sgid_gone "$before"
	ip -n b address add 198.51.100.2/24 dev first
	eventually is_above a/mua/1 served_requests $(($(count_at a/mua/1 served_requests) + 100))
	stop_steady
}

# Usage: move_a MODE FROM TO
move_a() {
	[ "$1" = shared ] || ip netns exec "$2" rdma dev set mua netns "$3"
	ip -n "$2" link set veth netns "$3"
	addresses "$3" veth 1
	talk_on_the_wire "$3/mua/1" b/mub/2
}

a_device_follows_its_netdev() {
	start_in "$1"
	host a 1
	host b 2
	ip netns add p
	talk_by_verbs a/mua/1 b/mub/2 4
	move_a "$1" a p
	eventually says '^$' ip netns exec a ss -Hlun
	move_a "$1" p a
}

many_addresses() {
	start_in "$1"
	printf 'address add 10.2.0.%d/32 dev veth\n' {1..40} | ip -n a -batch -
	host b 2
	ip netns exec a rdma link add mua type mu netdev veth
	addresses a veth 1
	talk a/mua/1 b/mub/2
	[ "$(gid_at a/mua/1 4)" -gt 40 ]
}

# Verbs have 8 bits for a GID's index, and the RDMA core's CM has no way round that.
a_pod_beyond_gid_255() {
	start_in shared
	host a 1
	host b 2
	pod filler 9 macvlan
	printf 'address add 10.2.%s/32 dev net1\n' {1,2}.{1..150} | ip -n filler -batch -
	pod p 3 macvlan mode bridge
	[ "$(eventually gid_at p/mua/3 4)" -gt 255 ]
	ip netns del filler
	talk_by_verbs p/mua/3 b/mub/2 4
	talk_by_verbs b/mub/2 p/mua/3 6
	[ "$(count_at b/mub/2 extended_packets)" -gt 0 ]
	says 'as GID [23][0-9][0-9].*comes back.*only GIDs 0 to 255.*no faults' \
		ip netns exec p muctl doctor
}

a_full_table() {
	start_in shared
	host a 1
	printf 'address add 10.2.%s/32 dev veth\n' {1..5}.{1..210} | ip -n a -batch -
	eventually says 'FAULT +gid +the GID table of mua is full' ip netns exec a muctl doctor
}

in_both_modes a_nic_and_its_bridge
in_both_modes a_pod_with_its_own_device
in_both_modes a_vrf
one_slow a_qp_stays_in_its_vrf
one pods_on macvlan mode bridge
one_slow pods_on ipvlan mode l2
one_slow a_pod_on_a_vlan vlan
one_slow a_pod_on_a_vlan macvlan
one exclusive_mode_hides_the_hosts_device
one_slow a_pod_has_taken_the_port
one_slow the_port_is_not_shared_with_root
one_slow the_doctor_in_a_user_namespace_with_a_labelled_address
one a_device_follows_its_netdev exclusive
one_slow a_device_follows_its_netdev shared
one_slow many_addresses shared
one_slow many_addresses exclusive
one a_pod_beyond_gid_255
one_slow a_full_table
finish
