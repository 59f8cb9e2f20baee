#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Unmodified programs run on mu0, with their data checks and no tuning.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

program() {
	check "${*:2}" runs "$1" pair "${@:2}"
}

slow_program() {
	check_slow "${*:2}" runs "$1" pair "${@:2}"
}

program 2000 ibv_rc_pingpong -c -g 1
program 2000 ibv_rc_pingpong -c -g 1 -e
program 2000 ibv_rc_pingpong -c -g 0
program 2000 ibv_ud_pingpong -c -g 1
program 2000 ibv_ud_pingpong -c -g 0
program 2000 ibv_rc_pingpong -c -g 1 -N -t
program 2000 ibv_uc_pingpong -c -g 1
program 2000 ibv_srq_pingpong -c -g 1
program 2000 ibv_rc_pingpong -c -g 1 --iodp --prefetch
slow_program 2000 ibv_rc_pingpong -c -g 1 --dm
slow_program 2000 ibv_xsrq_pingpong -g 1 -n 1000
check "rping" runs 400 pair_with rping -s -V -C 100 -S 4000 -- \
	rping -c -V -C 100 -S 4000 -a "$ADDRESS"

for operation in send write read atomic; do
	for kind in lat bw; do
		slow_program 1000 "ib_${operation}_$kind" -F -n 1000
		program 1000 "ib_${operation}_$kind" -F -n 1000 -R
	done
done
program 1000 ib_send_lat -F -n 1000 -e
program 1000 ib_send_lat -F -n 1000 -c UD
program 1000 ib_send_bw -F -n 1000 -s 4096 --use-srq
program 1000 ib_write_bw -F -n 1024 -s 4096 -q 4 -l 16 -b
program 1000 ib_send_bw -F -n 1000 -s 4096 -c XRC --odp
for operation in send write read atomic; do
	for kind in lat bw; do
		# perftest itself refuses atomics with --odp.
		[ $operation = atomic ] || slow_program 1000 "ib_${operation}_$kind" -F -n 1000 --odp
		slow_program 1000 "ib_${operation}_$kind" -F -n 1000 -c XRC
	done
done

# The larger rdm sizes are segmented, and then fetched by RDMA READ.
program 200 fi_pingpong -p verbs -e msg -c -I 100 -S 1024
program 200 fi_pingpong -p verbs -e dgram -c -I 100 -S 1024
for size in 1024 65536; do
	slow_program 10 fi_pingpong -p verbs -e rdm -c -I 5 -S $size
done
check "libfabric with on-demand paging" moves page_fault 1 \
	pair env FI_VERBS_USE_ODP=1 fi_pingpong -p verbs -e rdm -c -I 5 -S 65536
slow_program 10 env FI_OFI_RXM_USE_SRX=1 FI_VERBS_PREFER_XRC=1 \
	fi_pingpong -p verbs -d mu0-xrc -e rdm -c -I 5 -S 65536
check "libfabric's recipe" runs 10 pair_recipe libfabric

# qperf checks no data. Its server runs until a client tells it to quit.
qperf_measures() {
	recipe qperf 'OPTIONS=-t 1 quit'
	runs 100 pair_with qperf -- "${RECIPE[@]}" | tee /tmp/qperf
	[ "$(grep -cE '^ +(latency|bw) += +[0-9.,]*[1-9]' /tmp/qperf)" -eq 3 ]
}
check "qperf's recipe" qperf_measures

# Usage: system_calls COUNT LIST_LENGTH
#
# Prints the doorbells of a client that writes COUNT times, then its other calls.
system_calls() {
	local command=(ib_write_bw -F -s 8 -n "$1" -l "$2" -Q "$2")

	pair_with "${command[@]}" -- strace -o /tmp/calls "${command[@]}" "$ADDRESS" >&2
	echo "$(grep -c '0x1b, 0xd0' /tmp/calls) $(grep -vc '0x1b, 0xd0' /tmp/calls)"
}

one_system_call_for_a_list_and_none_to_poll() {
	local doorbells others more_doorbells more_others

	read -r doorbells others < <(system_calls 1024 16)
	read -r more_doorbells more_others < <(system_calls 4096 16)
	echo "doorbells $doorbells, $more_doorbells; others $others, $more_others"
	[ "$doorbells" -eq 64 ]
	[ "$more_doorbells" -eq 256 ]
	[ "$more_others" -le $((others + 16)) ]
}
check_slow "one system call for a list, and none to poll" \
	one_system_call_for_a_list_and_none_to_poll

finish
