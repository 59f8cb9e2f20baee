#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Correct programs run under MU_CHECK, with their own data checks, and get no report.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
OUTPUT=$(mktemp)
export MU_CHECK=abort

# Any report aborts the program, and a warning fails the test too.
is_clean() {
	runs "$@" 2>&1 | tee "$OUTPUT"
	fails grep MU_CHECK "$OUTPUT"
}

program() {
	check "${*:2}" is_clean "$1" pair "${@:2}"
}

slow_program() {
	check_slow "${*:2}" is_clean "$1" pair "${@:2}"
}

program 2000 ibv_rc_pingpong -c -g 1
program 200 ibv_rc_pingpong -c -g 1 -e -N -n 100
program 2000 ibv_ud_pingpong -c -g 1
program 2000 ibv_uc_pingpong -c -g 1
program 2000 ibv_srq_pingpong -c -g 1
check "rping" is_clean 400 pair_with rping -s -V -C 100 -S 4000 -- \
	rping -c -V -C 100 -S 4000 -a "$ADDRESS"
for operation in send write read atomic; do
	slow_program 1000 "ib_${operation}_lat" -F -n 1000
	[ $operation = send ] || slow_program 1000 "ib_${operation}_bw" -F -n 1000
done
program 200 fi_pingpong -p verbs -e msg -c -I 100 -S 1024
# The manual explains the reports that these three get.
MU_CHECK_IGNORE=leak slow_program 1000 ib_send_bw -F -n 1000
MU_CHECK_IGNORE=buffer-written slow_program 1000 ib_write_bw -F -n 1000 -R
MU_CHECK_IGNORE=posted-twice slow_program 200 fi_pingpong -p verbs -e dgram -c -I 100 -S 1024
slow_program 10 fi_pingpong -p verbs -e rdm -c -I 5 -S 65536

# Usage: own PROGRAM [OPTION]...; for one of the project's tests.
own() {
	MU_DEBUG=0 MU_CHECK_IGNORE=portability check "$1" "$MU_TEST_BIN/$1_test" "${@:2}"
}

# The cases that are left out count a WRITE's packets or doorbells, expect a mailbox, or have one
# of the checker's bugs on purpose.
own verbs
own reliable -T psns_count_packets -T traffic_is_counted
for name in unreliable datagram multicast srq drain flush extended cm cq_resize fabric group; do
	own $name
done
own error -T packets_must_fit_the_link_between_two_devices -T invalid_requests -V before_the_start
own keys -T changes_complete_in_order_among_other_requests
own fork -T parent_is_unharmed
own cq -T overrun_by_sends -T overrun_by_receives

ucx_overlaps=$(ucx_info -v | grep -Eq 'ersion[:=]? ?1\.([0-9]|1[0-3])\.' && echo buffer-written)
MU_CHECK_IGNORE=$ucx_overlaps check_slow "MPI" "$(dirname "$0")/../clients/mpi_test.sh"
MU_CHECK_IGNORE=buffer-written check_slow "rdma-core's tests" "$(dirname "$0")/../clients/rdma_core_test.sh"
finish
