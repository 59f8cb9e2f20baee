#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# MU_TRACE, and the tracepoints that do the same for kernel consumers.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
BUGS=$(realpath "$MU_TEST_BIN")/bugs
WORK=$(mktemp -d)
unset MU_DEBUG

test_text_has_each_request_completion_and_state() {
	MU_TRACE=- "$BUGS/read_then_overwrite" fixed 2>"$WORK/lines"
	fails grep -vE '^[0-9]+\.[0-9]{6} [0-9]+ mu0 qp [0-9]+ ' "$WORK/lines"
	cut -d ' ' -f 6- "$WORK/lines" | diff - <(
		printf 'state %s\n' {,}{'RESET to INIT','INIT to RTR','RTR to RTS'}
		cat <<-EOF
			post READ wr_id 0x1 bytes 4096 unsignalled
			post WRITE wr_id 0x2 bytes 4096
			complete WRITE wr_id 0x2 bytes 4096 success
		EOF
	)
}

test_text_has_events_and_failures() {
	says ' qp 0 event completion' env MU_TRACE=- "$BUGS/cq_event_unacked" fixed
	says 'state RTS to ERR.* event last WQE reached' env MU_TRACE=- "$BUGS/async_event_unacked" fixed
	says 'state RTS to ERR.* complete SEND wr_id 0x1 bytes 0 remote operation error' \
		env MU_TRACE=- "$BUGS/recv_deregistered"
}

test_a_file_is_emptied_first_and_can_be_named_by_process() {
	echo old >"$WORK/trace"
	cp "$BUGS/send_reused" "$WORK/my_test"
	(cd "$WORK" && cook trace-my-program)
	[ "$(grep -c 'post\|complete' "$WORK/trace")" -eq 4 ]
	fails grep old "$WORK/trace"
	MU_TRACE=$WORK/%p.%s "$BUGS/send_reused" &
	wait $!
	[ -s "$WORK/$!.%s" ]
}

# The device's name is the administrator's text. Mailboxes carry most of these messages.
test_two_processes_share_a_json_file() {
	rdma dev set mu0 name 'm"u\0'
	trap 'rdma dev set "m\"u\\0" name mu0' EXIT
	MU_TRACE=$WORK/both.JSON pair ibv_rc_pingpong -g 1 -s 64 -r 10 -n 300
	python3 - "$WORK/both.JSON" <<-'EOF'
		import json, sys
		events = json.load(open(sys.argv[1]))
		key = lambda e: (e["pid"], e["id2"]["local"], e["name"])
		begun = {key(e): e for e in events if e["ph"] == "b"}
		ended = {key(e): e for e in events if e["ph"] == "e"}
		assert begun.keys() == ended.keys() and len({k[0] for k in begun}) == 2
		assert all(begun[k]["ts"] < ended[k]["ts"] for k in begun)
		assert sum(e["args"]["status"] == "success" for e in ended.values()) == 1200
		assert {e["args"]["device"] for e in events} == {'m"u\\0'}
	EOF
}

test_a_bad_file_is_named() {
	says 'MU_TRACE cannot write to "/no/such"' env MU_TRACE=/no/such "$BUGS/send_reused"
	says '^libmu: MU_TRACE stops here: No space left on device.right data$' \
		env MU_TRACE=/dev/full "$BUGS/send_reused" fixed
}

test_tracepoints_follow_kernel_consumers() {
	local tracing=/sys/kernel/tracing

	echo >$tracing/trace
	echo rdma_mu:mu_{post,completion,event} | tr ' ' '\n' >$tracing/set_event
	insmod "build/consumer/$(uname -r)/mu_consumer.ko"
	rmmod mu_consumer
	"$BUGS/async_event_unacked" fixed
	echo >$tracing/set_event
	grep -E 'mu_post: dev=[0-9]+ qpn=[0-9]+ wr_id=.* opcode=WRITE bytes=8$' -m 1 $tracing/trace
	grep -E 'mu_completion: .* wr_id=.* queue=send status=0 ' -m 1 $tracing/trace
	grep -E 'mu_event: dev=[0-9]+ qpn=[1-9]' -m 1 $tracing/trace
}

check_all
finish
