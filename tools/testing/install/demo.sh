# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The programs of "make demo", in runs short enough for a guest with one CPU.

# shellcheck source=tools/testing/lib/tap.sh
. "${BASH_SOURCE[0]%/*}/../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "${BASH_SOURCE[0]%/*}/../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "${BASH_SOURCE[0]%/*}/../lib/counted.sh"

check_the_demos_programs() {
	local program

	check ibv_rc_pingpong runs 200 pair ibv_rc_pingpong -g 1 -c -n 100
	check fi_pingpong runs 200 pair fi_pingpong -p verbs -e msg -c -S 1024 -I 100
	# With -R, perftest's client can connect before its server listens, if they share a CPU.
	# fi_pingpong has gone through rdma_cm.
	for program in ib_{send,write,read}_lat ib_write_bw; do
		check "$program" runs 100 pair "$program" -F -n 100
	done
}
