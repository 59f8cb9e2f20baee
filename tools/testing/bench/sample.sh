# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Helpers that run a benchmark and print its result. Every program here prints each sample
# as a line "SUBJECT TEST VALUE", which report.py reads. In the scripts, the subject is
# $subject if that is set, and otherwise $driver. Source lib/pair.sh before this file.

driver=mu
# perftest's options for connecting.
connect=(-R)
# The function that runs a program as server and client.
runner=pair

# Usage: sample TEST AWK_PROGRAM COMMAND...
sample() {
	local test=$1 program=$2 output value

	shift 2
	echo "${subject-$driver}: $*" >&2
	# Three failures are retried. perftest prints 0 or "inf" when it fails to calibrate its
	# clock. Its client can connect a second time before its server listens again. Linux 7.3's
	# siw sometimes flushes a READ. Any other failure ends the benchmark.
	for _ in 1 2 3; do
		if ! output=$($runner "$@"); then
			[[ $output =~ Connection\ refused|REJECTED\;\ error:\ 8 || $driver == siw ]] || break
			continue
		fi
		value=$(awk "$program" <<<"$output")
		if [[ $value =~ ^[0-9.]*[1-9][0-9.]*$ ]]; then
			echo "${subject-$driver} $test $value"
			return
		fi
	done
	echo "$output" >&2
	exit 1
}

# Usage: perftest TEST COLUMN SIZE COUNT PROGRAM
#
# MU_BENCH_COUNT overrides COUNT, for a short run that only checks that the benchmark works.
perftest() {
	sample "$1" "\$1 == $3 && NF > 4 { print \$$2 }" "$5" "${connect[@]}" -F -s "$3" \
		-n "${MU_BENCH_COUNT-$4}"
}

describe_guest() {
	echo "about kernel $(uname -r)"
	echo "about accelerator $MU_VM_ACCEL"
}
