#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The guest runner passes on what its command did, and sees what the kernel did.

here=$(dirname "$0")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../lib/tap.sh"

test_output_and_status_are_the_commands() {
	local dir

	dir=$(mktemp -d)
	# shellcheck disable=SC2016
	exits_with 42 "$here/run" --env "DIR=$dir" \
		'ibv_devices | grep -o mu0; echo oops >&2; touch "$DIR/new"; sleep 99 & exit 42' \
		>"$dir/out" 2>"$dir/err"
	[ "$(<"$dir/out")" = mu0 ]
	[ "$(<"$dir/err")" = oops ]
	[ ! -e "$dir/new" ]
	rm -r "$dir"
}

test_power_off_needs_no_file_of_the_host() {
	"$here/run" 'rm /usr/bin/sleep'
}

test_slow_reader_loses_nothing() {
	[ "$("$here/run" 'seq 100000' | (sleep 10; wc -l))" -eq 100000 ]
}

test_make_passes_the_command_as_typed() {
	# shellcheck disable=SC2016
	[ "$(make run CMD='x="a  b"; echo "$x" $(echo c) '\''$y'\')" = 'a  b c $y' ]
}

test_warning_fails_the_run() {
	exits_with 125 "$here/run" 'echo "<4>WARNING: CPU: 0 PID: 1 at test" >/dev/kmsg'
}

test_crash_fails_the_run() {
	exits_with 125 "$here/run" 'echo c >/proc/sysrq-trigger'
}

test_hang_fails_the_run() {
	exits_with 124 "$here/run" --timeout 10 'sleep 1000'
}

test_three_guests_and_a_crash_in_one() {
	local output status=0

	output=$("$here/run" --guests 3 --cpus 1 --memory 512 --timeout 200 "
		on 3 ip -br address show eth0
		on 2 bash -c 'exit 7'; echo \$?
		on 2 bash -c 'echo c >/proc/sysrq-trigger'" 2>&1) || status=$?
	echo "$output"
	[[ $status -eq 125 && $output == *192.0.2.3/24*$'\n7\n'*"guest 2's kernel"* ]]
}

test_killed_qemu_is_no_hang() {
	local dir

	dir=$(mktemp -d)
	install /dev/stdin "$dir/qemu-system-x86_64" <<<$'#!/bin/sh\nkill -KILL $$'
	PATH=$dir:$PATH exits_with 125 "$here/run" true
	PATH=$dir:$PATH says 'QEMU was killed' "$here/run" true
	rm -r "$dir"
}

test_bad_usage_is_explained() {
	says 'positive number' "$here/run" --cpus 0 true
	says 'unknown option' "$here/run" --nonsense true
	says 'give one command' "$here/run"
}

check_all
finish
