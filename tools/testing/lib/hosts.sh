# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Two network namespaces as two hosts: a, with mua, serves and b, with mub, is the client.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "${BASH_SOURCE[0]}")/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "${BASH_SOURCE[0]}")/counted.sh"

ADDRESS=198.51.100.1
AT_SERVER=(nsenter --net=/run/netns/a)
AT_CLIENT=(nsenter --net=/run/netns/b)

only_mu0() {
	[ "$(ls /sys/class/infiniband)" = mu0 ]
}

# A process keeps its namespace alive.
empty_namespace() {
	ip netns pids "$1" | xargs -r kill -KILL
}

remove_hosts() {
	empty_namespace a || true
	empty_namespace b
	# So does a TCP socket that cannot send its FIN.
	ip -n b link del veth || true
	ip -all netns del
	eventually only_mu0
}

# Usage: in_both COMMAND...; NAME and NUMBER in it stand for a and 1, then b and 2.
in_both() {
	local command=("${@//NAME/a}")

	"${AT_SERVER[@]}" "${command[@]//NUMBER/1}" || return
	command=("${@//NAME/b}")
	"${AT_CLIENT[@]}" "${command[@]//NUMBER/2}"
}

make_cable() {
	trap remove_hosts EXIT
	ip netns add a
	ip netns add b
	in_both sysctl -qw net.ipv6.conf.default.accept_dad=0
	ip link add veth netns a mtu 9000 type veth peer veth netns b mtu 9000
	in_both ip link set veth up
}

# Usage: make_devices NETDEV
make_devices() {
	in_both ip address add 198.51.100.NUMBER/24 dev "$1"
	in_both rdma link add muNAME type mu netdev "${2-$1}"
}

make_hosts() {
	make_cable
	make_devices veth
}

# The RDMA core gives ARP one second, so one lost request fails the move to RTR.
make_hosts_without_arp() {
	make_cable
	in_both ip link set veth address 02:00:00:00:00:0NUMBER
	make_devices veth
	ip -n a neighbour replace 198.51.100.2 lladdr 02:00:00:00:00:02 dev veth
	ip -n b neighbour replace 198.51.100.1 lladdr 02:00:00:00:00:01 dev veth
}

counts() {
	[ "$(counter "$@")" -gt 0 ]
}

# Usage: each PROGRAM...; runs it as a pair, each side on its own device.
each() {
	pair_with "$@" -d mua -- "$@" -d mub "$ADDRESS"
}

# Usage: exchanges [OPTION]...; every operation both ways, with every byte checked.
exchanges() {
	each "$MU_TEST_BIN/exchange" -n 20 "$@"
	counts mua received_packets
	counts mub received_packets
}

# Usage: rping_to ADDRESS [CLIENT_OPTION]...
#
# Once it is done, the server may close its event channel under its own thread, which then fails.
rping_to() {
	# shellcheck disable=SC2016
	pair_with sh -c 'said=$(rping -s -V -C 10 -S 5000 -a "$0" 2>&1) || case $said in
			*"rdma_get_cm_event: Bad file descriptor") ;;
			*) echo "$said"; exit 1 ;;
		esac' "$1" -- rping -c -V -C 10 -S 5000 -a "$@"
}

# Usage: gid_of DEVICE PATTERN; prints the GID's index.
gid_of() {
	local file

	file=$(grep -ls "$2" "/sys/class/infiniband/$1"/ports/1/gids/*) || [ -n "$file" ] || return 1
	echo "${file##*/}"
}

# Usage: add_rail NUMBER; a cable railNUMBER, on the subnet 10.0.NUMBER.0/24.
add_rail() {
	ip link add "rail$1" netns a mtu 9000 type veth peer "rail$1" netns b mtu 9000
	in_both ip address add "10.0.$1.NUMBER/24" dev "rail$1"
	in_both ip link set "rail$1" up
	in_both muctl rail add muNAME "rail$1"
}

# Usage: limit NETDEV MBIT_PER_SECOND; in both directions.
limit() {
	in_both tc qdisc replace dev "$1" root tbf rate "$2mbit" burst 64k latency 50ms
}

# These take a NETDEV. unplug takes b's carrier away, silence drops packets unseen, and mend undoes
# both.
unplug() {
	ip -n a link set "$1" down
}

silence() {
	in_both tc qdisc replace dev "$1" root netem loss 100%
}

mend() {
	ip -n a link set "$1" up
	in_both tc qdisc replace dev "$1" root pfifo
}

# Usage: start_steady ARGUMENT...; from mub to mua, in the background.
start_steady() {
	: >/tmp/steady
	MU_TEST_DEV=mub MU_TEST_PEER=mua "$MU_TEST_BIN/steady" "$@" >/tmp/steady &
	steady=$!
	eventually grep -q flowing /tmp/steady
}

# Prints the last line of steady's output, and fails if steady has failed.
stop_steady() {
	local status=0

	kill "$steady" 2>/dev/null || true
	wait "$steady" || status=$?
	tail -n 1 /tmp/steady
	return $status
}
