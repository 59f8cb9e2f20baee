# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Proves by mu0's counters that a program's data went through it.

# Usage: counter [DEVICE] NAME
counter() {
	local value

	[ $# -eq 2 ] || set -- mu0 "$1"
	read -r value <"/sys/class/infiniband/$1/ports/1/hw_counters/$2" && echo "$value"
}

# The counters of the failed requests that a test may not have.
ERRORS=(send_errors recv_errors)

errors() {
	local name

	for name in "${ERRORS[@]}"; do
		counter "$name"
	done
}

# Usage: moves COUNTER LEAST COMMAND...
#
# It must succeed, move the counter by at least so much, and fail no request.
moves() {
	local name=$1 least=$2 before failed output

	shift 2
	before=$(counter "$name")
	failed=$(errors)
	output=$("$@") || {
		echo "$output"
		return 1
	}
	echo "$output"
	# The ping-pongs report bad data without failing.
	[[ ${output,,} != *'invalid data'* ]]
	echo "$name moved by $(($(counter "$name") - before))"
	[ $(($(counter "$name") - before)) -ge "$least" ]
	[ "$(errors)" = "$failed" ]
}

# Usage: runs REQUESTS COMMAND...
runs() {
	moves served_requests "$@"
}
