#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The guest runner passes on what its command did, and sees what the kernel did.

here=$(dirname "$0")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=tools/testing/vm/lib.sh
. "$here/lib.sh"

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

test_tracing_does_not_crash_a_busy_guest() {
	# shellcheck disable=SC2016
	MU_VM_ACCEL=tcg "$here/run" 'taskset -c 1 sh -c "yes | dd bs=1 of=/dev/null" &
		cd /sys/kernel/tracing && grep -qx 0 options/record-cmd || exit
		for _ in $(seq 10); do
			echo 1 >events/rdma_mu/enable && echo 0 >events/rdma_mu/enable || exit
		done'
}

# Usage: oops BYTE; prints a command that logs a trap just after that byte.
oops() {
	echo "echo '<0>Oops: int3: 0000' >/dev/kmsg; echo '<0>Code: 00 $1 <1f> 44' >/dev/kmsg"
}

# Usage: boots_of TEST...; prints how often their stage booted, and how many failures it left.
#
# Each TEST is a shell command, which only the first boot runs.
boots_of() (
	# shellcheck source=tools/testing/lib/stages.sh
	. "$here/../lib/stages.sh"
	trap - ERR
	logs=$(mktemp -d) series=$(default_series) bin=''
	for ((n = 1; n <= $#; n++)); do
		echo "[ \$(wc -l <$logs/boots) -gt 1 ] || { ${!n}; }" | install /dev/stdin "$logs/test$n"
	done
	MU_VM_ACCEL=tcg guest crash "--cpus 1 --keep $logs" "echo >>$logs/boots" "$logs/test?" >&2
	echo "$(wc -l <"$logs/boots") $(grep -c '^not ok ' "$logs"/*.log)"
	rm -r "$logs"
)

test_only_the_emulators_crash_repeats_a_stage() {
	[ "$(boots_of "$(oops 0f)")" = '2 0' ]
	[ "$(boots_of "$(oops cc)")" = '1 1' ]
}

test_crash_hides_no_earlier_failure() {
	local failure

	for failure in false 'echo not ok 1' "echo 'ok 1 # SKIP no device'" \
		"echo '# a.c:1:name:Expected 0'" "echo '# a.c:1: failed: 0'" \
		"echo '<4>WARNING: test' >/dev/kmsg"; do
		[ "$(boots_of "$failure" "$(oops 0f)")" = '1 1' ]
	done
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

# The first boot's log gets the kernel's complaint by way of its command line.
test_boot_with_a_wrong_clock_is_repeated() {
	local dir

	dir=$(mktemp -d)
	install /dev/stdin "$dir/qemu-system-x86_64" <<-EOF
		#!/bin/bash
		[ -e $dir/boots ] || set -- "\${@/#console=/x=\"tsc: PIT calibration deviates\" console=}"
		echo >>$dir/boots
		exec $(command -v qemu-system-x86_64) "\$@"
	EOF
	[ "$(PATH=$dir:$PATH "$here/run" --cpus 1 'grep -c PIT /proc/cmdline || true')" = 0 ]
	[ "$(wc -l <"$dir/boots")" -ge 2 ]
	rm -r "$dir"
}

test_bad_usage_is_explained() {
	says 'positive number' "$here/run" --cpus 0 true
	says 'unknown option' "$here/run" --nonsense true
	says 'give one command' "$here/run"
}

check_all
finish
