# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Tests in shell, reported as the kselftest harness reports them.

tap_count=0
tap_failed=0
SLOWNESS=${MU_TEST_SLOWNESS-1}

# Usage: skip NAME REASON; reports what a short run leaves out.
skip() {
	tap_count=$((tap_count + 1))
	echo "ok $tap_count $1 # SKIP short run: $2"
}

# Usage, within a test: skips_part DESCRIPTION
#
# In a short run it succeeds, and the part is reported as skipped after the test's result.
skips_part() {
	[ -n "${MU_TEST_BRIEF-}" ] && echo "# ok - $1 # SKIP short run: too slow"
}

# Usage: check NAME COMMAND...
#
# The command runs in a subshell that stops at its first failure. Its output is
# shown only then.
check() {
	local name=$1 start=$SECONDS log status part

	shift
	tap_count=$((tap_count + 1))
	log=$(mktemp)
	(
		set -eEo pipefail
		trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
		"$@"
	) >"$log" 2>&1
	status=$?
	if [ $status -eq 0 ]; then
		echo "ok $tap_count $name # $((SECONDS - start)) s"
		# A process substitution would change the caller's $!.
		sed -n 's/^# ok - \(.*\) # SKIP short run:.*/\1/p' "$log" | sort -u >"$log.parts"
		while read -r part; do
			skip "$name: $part" "too slow"
		done <"$log.parts"
	else
		sed 's/^/# /' "$log"
		echo "not ok $tap_count $name"
		tap_failed=1
	fi
	rm -f "$log" "$log.parts"
}

# Usage: check_slow NAME COMMAND...; a short run skips it.
check_slow() {
	if [ -n "${MU_TEST_BRIEF-}" ]; then
		skip "$1" "too slow"
	else
		check "$@"
	fi
}

# Runs every function whose name begins with test_. Three patterns choose among them:
#
#   MU_TEST_ONLY   run just these, and say nothing of the rest
#   MU_TEST_SHORT  run just these, and report the rest as skipped
#   SLOW_TESTS     report these as skipped if MU_TEST_BRIEF is set
check_all() {
	local test

	for test in $(compgen -A function test_ | grep -E "${MU_TEST_ONLY-}"); do
		if [ -n "${MU_TEST_ONLY-}" ]; then
			check "${test#test_}" "$test"
		elif [[ ! $test =~ ${MU_TEST_SHORT:-.} ]]; then
			skip "${test#test_}" "too slow"
		elif [[ $test =~ ${SLOW_TESTS:-^$} ]]; then
			check_slow "${test#test_}" "$test"
		else
			check "${test#test_}" "$test"
		fi
	done
}

# A script's last command.
finish() {
	echo "1..$tap_count"
	return $tap_failed
}

# "! COMMAND" would not stop a test.
fails() {
	if "$@"; then
		echo "should have failed: $*"
		return 1
	fi
}

exits_with() {
	local want=$1 status=0

	shift
	"$@" || status=$?
	[ $status -eq "$want" ]
}

# Waits for something that the kernel does in the background.
eventually() {
	local deadline=$((SECONDS + 20 * SLOWNESS))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.1
	done
}

says() {
	local pattern=$1 output

	shift
	output=$("$@" 2>&1) || true
	[[ $output =~ $pattern ]] || {
		echo "no '$pattern' from $*: $output"
		return 1
	}
}

# Usage: squeezed COMMAND...; prints its output as one line, without the spaces that align it.
squeezed() {
	local output words

	output=$("$@") || return
	read -rd '' -a words <<<"$output" || true
	echo "${words[*]}"
}
