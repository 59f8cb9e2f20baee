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

# Usage: verifies FILE
#
# fio reads back what it wrote, in blocks from below an inline send to many pages.
verifies() {
	local before

	before=$(($(counter sent_bytes) + $(counter served_bytes)))
	runs 100 fio --name=verify --filename="$1" --size=12m --direct=1 --ioengine=libaio \
		--iodepth=32 --rw=randwrite --bssplit=512/20:4k/40:20k/20:64k/15:1m/5 \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --thread
	[ $(($(counter sent_bytes) + $(counter served_bytes) - before)) -ge $((20 << 20)) ]
}
