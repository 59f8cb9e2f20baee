#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What one process can ask for, with no root: LIDs, faults, and a sentence on its terminal.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
BUGS=$(realpath "$MU_TEST_BIN")/bugs
USER_RUNS=(setpriv --reuid 65534)
WORK=$(mktemp -d)
cp "$BUGS/send_reused" "$WORK"
printf '#!/bin/sh\nexec ./send_reused fixed\n' >"$WORK/my_test"
chmod 755 "$WORK" "$WORK/my_test"
unset MU_DEBUG

test_the_port_has_a_lid() {
	says 'port_lid:\s+513\s.*link_layer:\s+InfiniBand' env MU_LINK=InfiniBand ibv_devinfo
	says 'port_lid:\s+0\s.*link_layer:\s+Ethernet' ibv_devinfo
	says 'MU_LINK is infiniband or ethernet, not "omnipath"' env MU_LINK=omnipath ibv_devinfo
}

test_programs_that_know_only_lids() {
	local kind

	runs 1000 pair_recipe lids
	for kind in uc ud srq; do
		runs 100 pair env MU_LINK=ib "ibv_${kind}_pingpong" -c -n 100
	done
	moves sent_requests 100 pair env MU_LINK=ib ib_read_lat -F -n 100
	skips_part "UD of perftest" || runs 100 pair env MU_LINK=ib ib_send_lat -F -n 100 -c UD
}

test_their_failure_names_the_cure() {
	MU_DEBUG=1 says 'with MU_LINK=infiniband' pair_with env MU_LINK=ib ibv_rc_pingpong -- \
		ibv_rc_pingpong "$ADDRESS"
}

on_a_terminal() {
	python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" </dev/null
}

# Both ends fail here.
test_a_terminal_gets_the_first_failure() {
	says '^mu0: QP [0-9]+: wr_id 0x1: SEND [^[:cntrl:]]*\s+mu0: MU_DEBUG=1 explains [^:]*$' \
		on_a_terminal "$BUGS/recv_deregistered"
	says '^$' on_a_terminal env MU_DEBUG=0 "$BUGS/recv_deregistered"
	says '^$' "$BUGS/recv_deregistered"
}

test_faults_are_those_of_one_process() {
	local before

	cd "$WORK"
	says 'wr_id 0x1: .* fault injection' "${USER_RUNS[@]}" env MU_DEBUG=1 MU_FAULT='error 100' ./my_test
	MU_FAULT='error 100' ibv_asyncwatch &
	trap 'kill $!' EXIT
	says '^right data$' ./my_test
	says '^right data$' cook fault-my-program

	before=$SECONDS
	says '^right data$' "${USER_RUNS[@]}" env MU_FAULT=delay=2s ./my_test
	[ $((SECONDS - before)) -ge 2 ]
	says 'MU_FAULT takes drop, .*flap' env MU_FAULT='flap 1s' ./my_test
	says 'MU_FAULT takes drop, .*101' env MU_FAULT='drop 101' ./my_test
}

test_own_drops_strike_rc_on_the_wire_only_if_certain() {
	local before

	muctl set local off
	trap 'muctl set local on' EXIT
	before=$(counter injected_drop)
	MU_FAULT='drop 50' "$BUGS/send_reused" fixed
	[ "$(counter injected_drop)" -eq "$before" ]
	MU_FAULT='drop 100' exits_with 124 timeout 2 "$BUGS/send_reused" fixed
	[ "$(counter injected_drop)" -gt "$before" ]
}

test_libraries_that_probe_are_silent() {
	MU_DEBUG=1 fi_info -p verbs 2>&1 | tee "$WORK/probe" | grep -c 'domain: mu0'
	MU_DEBUG=1 ucx_info -d 2>&1 | tee -a "$WORK/probe" | grep -c rc_verbs
	fails grep ^mu0: "$WORK/probe"
}

! in_two_guests || MU_TEST_ONLY=only_lids
check_all
finish
