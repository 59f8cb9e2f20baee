# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Namespaces h0 to hN as hosts, with the devices muh0 to muhN, on the ports of one more. That one
# routes, so that a queue in it is in the network and not in any sender's host.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"

SENDERS=()
# The neighbours are fixed, because RED drops ARP where it marks the data.
PORT_MAC=02:00:00:00:00:01
HOST_MAC=02:00:00:00:00:02

at() {
	nsenter "--net=/run/netns/$1" "${@:2}"
}

remove_switch() {
	local host

	for host in h0 "${SENDERS[@]}"; do
		empty_namespace "$host"
		echo "link del $host"
	done | ip -n switch -batch -
	ip -all netns del
	eventually only_mu0
}

# Usage: make_switch SENDERS MTU
make_switch() {
	local n

	trap remove_switch EXIT
	mapfile -t SENDERS < <(seq -f h%g "$1")
	printf 'netns add %s\n' switch h0 "${SENDERS[@]}" | ip -batch -
	at switch sysctl -qw net.ipv4.ip_forward=1

	for ((n = 0; n <= $1; n++)); do
		echo "link add h$n up mtu $2 address $PORT_MAC type veth" \
			"peer eth0 netns h$n mtu $2 address $HOST_MAC"
		echo "address add 10.1.$n.1/24 dev h$n"
		echo "neighbour add 10.1.$n.2 lladdr $HOST_MAC dev h$n"
	done | ip -n switch -batch -
	for ((n = 0; n <= $1; n++)); do
		ip -n "h$n" -batch - <<-EOF
			link set eth0 up
			address add 10.1.$n.2/24 dev eth0
			neighbour add 10.1.$n.1 lladdr $PORT_MAC dev eth0
			route add default via 10.1.$n.1
		EOF
		at "h$n" rdma link add "muh$n" type mu netdev eth0
	done
}

# Usage: narrow_port drop|mark; the port to h0 gets 100 Mbit/s and a queue of 128 KB.
# A slow guest gets a slower port, or its senders could not fill the queue.
narrow_port() {
	local rate=$((100 / ${MU_TEST_SLOWNESS-1}))mbit

	tc -n switch qdisc del dev h0 root 2>/dev/null || true
	tc -n switch qdisc add dev h0 root handle 1: tbf rate $rate burst 20k limit 128000
	[ "$1" = drop ] || tc -n switch qdisc add dev h0 parent 1:1 red limit 128000 min 20000 \
		max 40000 avpkt 4000 burst 6 probability 1 bandwidth $rate ecn
}

# Usage: set_all SETTING VALUE
set_all() {
	local host

	for host in h0 "${SENDERS[@]}"; do
		at "$host" muctl set "mu$host" "$@"
	done
}

# Usage: total COUNTER; prints its sum over the senders.
total() {
	local host value sum=0

	for host in "${SENDERS[@]}"; do
		read -r value <"/sys/class/infiniband/mu$host/ports/1/hw_counters/$1"
		sum=$((sum + value))
	done
	echo $sum
}
