#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Devices on netdevs that are not Ethernet, and the recipes for encryption.

# shellcheck source=tools/testing/lib/talk.sh
. "$(dirname "$0")/../../../lib/talk.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"
# shellcheck source=tools/testing/lib/encrypted.sh
. "$(dirname "$0")/../../../lib/encrypted.sh"

# Usage: on_the_cable FILE COMMAND...; records what crosses veth meanwhile.
on_the_cable() {
	local pid

	ip netns exec a tcpdump -Z root -i veth --immediate-mode -B 16384 -w "$1" 2>"$1.log" &
	pid=$!
	eventually grep -q listening "$1.log"
	"${@:2}"
	kill $pid
	wait $pid
}

# Usage: is_hidden FILTER COMMAND...; the filter matches what is encrypted.
is_hidden() {
	local file

	file=$(mktemp)
	on_the_cable "$file" "${@:2}"
	[ "$(tcpdump -nr "$file" "$1" | wc -l)" -gt 50 ]
	fails grep -a 'ABCDEFGHIJKLMNOP' "$file"
	fails grep . <(tcpdump -nr "$file" "not ($1) and not arp and not tcp and not icmp6 and not ip6[6] = 0")
}

on_both_wires() {
	talk_on_the_wire a/mua/1 b/mub/2
	in_both muctl set muNAME extended off
	talk_by_verbs a/mua/1 b/mub/2 4
	talk_by_cm a/mua/1 b/mub/2 4
	in_both muctl set muNAME extended on
}

# b sends to a's address in the clear, by the cable. Each datagram that gets in moves a counter.
knock() {
	ip netns exec b python3 -c '
import socket
out = socket.socket(type=socket.SOCK_DGRAM)
out.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"veth")
for port in 4791, 855:
    out.sendto(bytes(100), ("198.51.100.1", port))'
	# The reset shows that the datagrams before it have been dealt with.
	says refused ip netns exec b bash -c ': >/dev/tcp/203.0.113.1/9'
}

nothing_gets_in() {
	local before

	before="$(count_at a/mua/1 malformed) $(count_at a/mua/1 icrc)"
	knock
	[ "$(count_at a/mua/1 malformed) $(count_at a/mua/1 icrc)" = "$before" ]
}

the_checks_see_clear_traffic() {
	start_in shared
	underlay
	host a 1
	host b 2
	on_the_cable /tmp/clear.pcap talk_by_cm a/mua/1 b/mub/2 4
	grep -aq 'ABCDEFGHIJKLMNOP' /tmp/clear.pcap
	knock
	[ "$(count_at a/mua/1 malformed)" -ge 1 ]
}

the_wireguard_recipe() {
	start_in "$1"
	use_wireguard
	in_both ip address add 2001:db8::NUMBER/64 dev rdma0 nodad
	is_hidden 'udp port 51820' on_both_wires

	fails ip netns exec b bash -c 'echo >/dev/udp/203.0.113.1/4791'
	ip netns exec b nft flush ruleset
	nothing_gets_in
}

the_ipsec_recipe() {
	start_in "$1"
	underlay
	use_ipsec
	in_both ip address add 2001:db8::NUMBER/64 dev veth nodad
	add_ipsec 2001:db8::
	is_hidden esp on_both_wires

	ip -n b xfrm policy flush
	nothing_gets_in
}

# The policy here covers only the two GIDs, and so not the rail.
a_rail_does_not_bypass_ipsec() {
	local space self peer

	start_in shared
	make_devices veth
	add_ipsec 198.51.100.
	for space in a/1/2 b/2/1; do
		IFS=/ read -r space self peer <<<"$space"
		ip -n "$space" xfrm policy add src "198.51.100.$self" dst "198.51.100.$peer" dir out \
			tmpl proto esp
	done
	add_rail 1
	in_both muctl set muNAME policy striping
	# shellcheck disable=SC2119
	exchanges
	counts mub extended_packets
	[ "$(ip netns exec b cat /sys/class/net/rail1/statistics/tx_bytes)" -lt 5000 ]

	# Nor may the rail take over when the keys expire.
	start_steady both
	# Linux itself leaks a route that queues for an SA, so under kmemleak b discards, as a does.
	[ -e /sys/module/kmemleak ] || ip netns exec b sysctl -qw net.core.xfrm_larval_drop=0
	in_both ip xfrm state flush
	sleep 2
	stop_steady || true
	[ "$(ip netns exec b cat /sys/class/net/rail1/statistics/tx_bytes)" -lt 5000 ]
	[ "$(ip netns exec a cat /sys/class/net/rail1/statistics/tx_bytes)" -lt 5000 ]
}

verbs_on() {
	in_both muctl up "$1" 2>&1 | grep 'is not Ethernet, so rdma_cm cannot use it; .*VXLAN'
	keep_device a "$1"
	keep_device b "$1"
	addresses a "$1" 1
	addresses b "$1" 2
	talk_by_verbs a/mua/1 b/mub/2 4
	talk_by_verbs a/mua/1 b/mub/2 6
	[ "$(count_at b/mub/2 extended_packets)" -gt 0 ]
	says 'not Ethernet.*VXLAN.*SEND comes back.*no faults' ip netns exec a muctl doctor
	says 'would bypass the tunnel' ip netns exec a muctl rail add mua veth
}

allow_everything() {
	# shellcheck disable=SC2016
	ip netns exec "$1" sh -c 'wg set wg0 peer $(wg show wg0 peers) allowed-ips 0.0.0.0/0,::/0'
}

a_device_on_wireguard() {
	start_in "$1"
	bare_wireguard
	allow_everything a
	allow_everything b
	is_hidden 'udp port 51820' verbs_on wg0
	nothing_gets_in
	[ "$(count_at a/mua/1 wrong_address)" -ge 1 ]

	# A route by the cable takes nothing that is from the tunnel's address.
	ip -n b route add 2001:db8::1 dev veth
	ip -n b route del 2001:db8::/64 dev wg0
	ip -n b neighbour add 2001:db8::1 lladdr 02:00:00:00:00:01 dev veth
	PAIR_TIMEOUT=$((3 * SLOWNESS)) on_the_cable /tmp/route.pcap \
		fails talk_by_verbs a/mua/1 b/mub/2 6
	fails grep . <(tcpdump -nr /tmp/route.pcap udp port 4791 or udp port 855)

	[[ $(uname -r) == 6.1.* ]] && return
	ip -n a address del 2001:db8::1/64 dev wg0
	eventually fails gid_at a/mua/1 6
	talk_by_verbs a/mua/1 b/mub/2 4
}

a_device_on_a_tun() {
	start_in "$1"
	modprobe tun
	exec 3< <(exec python3 -uc '
import fcntl, os, select, struct
ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in "ab"]
for end, name in zip(ends, (b"tuna", b"tunb")):
    fcntl.ioctl(end, 0x400454ca, struct.pack("16sH22x", name, 0x1001))
print()
while True:
    for end in select.select(ends, [], [])[0]:
        try:
            os.write(sum(ends) - end, os.read(end, 65536))
        except OSError:
            pass')
	read -ru 3
	pump=$!
	trap 'kill $pump; remove_namespaces' EXIT
	ip link set tuna netns a name tun0
	ip link set tunb netns b name tun0
	verbs_on tun0
}

one the_checks_see_clear_traffic
in_both_modes the_wireguard_recipe
in_both_modes the_ipsec_recipe
one a_rail_does_not_bypass_ipsec
in_both_modes a_device_on_wireguard
one_slow a_device_on_a_tun shared
one_slow a_device_on_a_tun exclusive
finish
