# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Shows that two ends talk, over IPv4 and IPv6, with plain verbs and with rdma_cm. An end is
# NAMESPACE/DEVICE/NUMBER, and has the addresses 198.51.100.NUMBER and 2001:db8::NUMBER, below 10.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
AT_SERVER=(ip netns exec a)
AT_CLIENT=(ip netns exec b)
# The server's address for TCP is this, and then its number.
CONTROL=198.51.100.

# Usage: addresses NAMESPACE NETDEV NUMBER
addresses() {
	ip -n "$1" -batch - <<-EOF
		address add 198.51.100.$3/24 dev $2
		link set lo up
		link set $2 up
		address add 2001:db8::$3/64 dev $2 nodad
	EOF
}

# Usage: gid_at END 4|6; prints the GID's index.
gid_at() {
	local space device number pattern file

	IFS=/ read -r space device number <<<"$1"
	pattern="ffff:c633:640$number\$"
	[ "$2" = 4 ] || pattern="^2001:0db8:.*:000$number\$"
	file=$(ip netns exec "$space" grep -rl "$pattern" "/sys/class/infiniband/$device/ports/1/gids") &&
		echo "${file##*/}"
}

# Usage: count_at END COUNTER
count_at() {
	local space device

	IFS=/ read -r space device _ <<<"$1"
	ip netns exec "$space" rdma statistic show link "$device/1" | grep -oP " $2 \K\d+"
}

# Usage: talk_by_verbs SERVER CLIENT 4|6
talk_by_verbs() {
	local AT_SERVER=(ip netns exec "${1%%/*}") AT_CLIENT=(ip netns exec "${2%%/*}")
	local server client ours theirs

	IFS=/ read -r _ server _ <<<"$1"
	IFS=/ read -r _ client _ <<<"$2"
	ours=$(eventually gid_at "$1" "$3")
	theirs=$(eventually gid_at "$2" "$3")
	pair_with env "MU_TEST_GID=$ours" "$MU_TEST_BIN/exchange" -n 4 -u -d "$server" -- \
		env "MU_TEST_GID=$theirs" "$MU_TEST_BIN/exchange" -n 4 -u -d "$client" "$CONTROL${1##*/}"
}

# Usage: talk_by_cm SERVER CLIENT 4|6; with BIND set, the client binds to its address.
talk_by_cm() {
	local AT_SERVER=(ip netns exec "${1%%/*}") AT_CLIENT=(ip netns exec "${2%%/*}")
	local prefix=198.51.100.

	[ "$3" = 4 ] || prefix=2001:db8::
	rping_to "$prefix${1##*/}" ${BIND:+-I "$prefix${2##*/}"}
}

# Usage: talk SERVER CLIENT
talk() {
	talk_by_verbs "$@" 4
	talk_by_verbs "$@" 6
	talk_by_cm "$@" 4
	talk_by_cm "$@" 6
}

# Usage: talk_on_the_wire SERVER CLIENT; the QPs must find the extended wire too.
talk_on_the_wire() {
	local before

	before=$(count_at "$2" extended_packets)
	talk "$@"
	[ "$(count_at "$2" extended_packets)" -gt "$before" ]
}

remove_namespaces() {
	local space

	for space in /run/netns/*; do
		empty_namespace "${space##*/}"
	done
	remove_hosts
	eventually rdma system set netns shared
}

# Usage: start_in MODE; makes a and b, with a cable called veth and no device.
start_in() {
	eventually rdma system set netns "$1"
	make_cable
	trap remove_namespaces EXIT
}

# Usage: host NAMESPACE NUMBER [NETDEV]; gives it addresses, and the device muNAMESPACE.
host() {
	addresses "$1" "${3-veth}" "$2"
	ip netns exec "$1" rdma link add "mu$1" type mu netdev "${3-veth}"
}

# Usage: one|one_slow FUNCTION [ARGUMENT]...
one() {
	[[ ! $* =~ ${MU_TEST_ONLY-} ]] || check "$*" "$@"
}

one_slow() {
	[[ ! $* =~ ${MU_TEST_ONLY-} ]] || check_slow "$*" "$@"
}

# Usage: in_both_modes FUNCTION
in_both_modes() {
	one "$1" shared
	one_slow "$1" exclusive
}
