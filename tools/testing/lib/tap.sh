# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Tests in shell, reported as the kselftest harness reports them.

tap_count=0
tap_failed=0
SLOWNESS=${MU_TEST_SLOWNESS-1}

# Usage: check NAME COMMAND...
#
# The command runs in a subshell that stops at its first failure. Its output is
# shown only then.
check() {
	local name=$1 start=$SECONDS log status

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
	else
		sed 's/^/# /' "$log"
		echo "not ok $tap_count $name"
		tap_failed=1
	fi
	rm "$log"
}

# Runs every function whose name begins with test_, and matches $MU_TEST_ONLY.
check_all() {
	local test

	for test in $(compgen -A function test_ | grep -E "${MU_TEST_ONLY-}"); do
		check "${test#test_}" "$test"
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
