# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Runs a stock program as server and client, inside the guest.

ADDRESS=192.0.2.1
PAIR_TIMEOUT=$((120 * ${MU_TEST_SLOWNESS-1}))
# The prefixes that run a command on the server's host, and on the client's.
AT_SERVER=()
AT_CLIENT=()

# If there is a second guest, it is to be the server.
in_two_guests() {
	[ -x /usr/bin/on ] || return
	ADDRESS=192.0.2.2
	AT_SERVER=(on 2)
}

# Port 7 belongs to "on", and the others to the wires, VXLAN and WireGuard.
listening() {
	local others='sport = :7 or sport = :4791 or sport = :855 or sport = :4789 or sport = :51820'

	# A server that opens other ports first is known by its own.
	if [ -n "${SERVER_PORT-}" ]; then
		[ -n "$("${AT_SERVER[@]}" ss -Hltn "sport = :$SERVER_PORT")" ]
		return
	fi
	[[ -n $("${AT_SERVER[@]}" ss -Hltun "not ( $others )") ||
	   $("${AT_SERVER[@]}" rdma resource show cm_id) == *LISTEN* ]]
}

# Usage: pair_with SERVER_COMMAND... -- CLIENT_COMMAND...
#
# Prints the client's output, and the server's too if either fails. Both sides
# spin, so each gets a CPU to itself.
pair_with() {
	local server=() log pid status=0

	while [ "$1" != -- ]; do
		server+=("$1")
		shift
	done
	shift

	log=$(mktemp)
	"${AT_SERVER[@]}" timeout "$PAIR_TIMEOUT" taskset -c 0 "${server[@]}" >"$log" 2>&1 &
	pid=$!
	while kill -0 $pid 2>/dev/null && ! listening; do
		sleep 0.05
	done

	"${AT_CLIENT[@]}" timeout "$PAIR_TIMEOUT" taskset -c $(($(nproc) > 1)) "$@" 2>&1 ||
		status=$?
	[ $status -eq 0 ] || kill $pid 2>/dev/null
	wait $pid || status=$?
	[ $status -eq 0 ] || sed 's/^/server: /' "$log"
	rm "$log"
	return $status
}

# For a program that is the client when it is given an address.
pair() {
	pair_with "$@" -- "$@" "$ADDRESS"
}
