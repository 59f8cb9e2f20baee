#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# MU_CHECK reports the bug of each program in bugs/, and nothing once that is fixed.
# The programs run as an ordinary user. MU_TEST_BUGS is a pattern that chooses among them.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
SOURCES=$(dirname "$0")/bugs
BUGS=$(realpath "$MU_TEST_BIN")/bugs
WORK=$(mktemp -d)
cp -r "$BUGS" "$WORK"
chmod 755 "$WORK"
unset MU_DEBUG

# Usage: run [VARIABLE=VALUE]... NAME [ARGUMENT]; leaves all the output in $said, as one line.
run() {
	local status=0

	said=$(cd "$WORK/bugs" && ulimit -c 0 -l 8192 && PATH=.:$PATH timeout $((60 * SLOWNESS)) \
		setpriv --reuid 65534 env "$@" 2>&1) || status=$?
	echo "$said"
	said=${said//$'\n'/ }
	return $status
}

reports() {
	[ "$(grep -o ': MU_CHECK [a-z]* ' <<<"$said" | wc -l)" -eq "$1" ]
}

# Usage: is_caught NAME SEED
is_caught() {
	local source=$SOURCES/$1.c pattern line

	pattern=$(sed -n 's/^ \* Report: //p' "$source")
	# Without the abort, these two would hang, as they do on an adapter.
	if [[ $1 == *_unacked ]]; then
		exits_with 134 run MU_CHECK=abort "MU_SEED=$2" "$1"
	else
		run MU_CHECK=1 "MU_SEED=$2" "$1"
	fi
	[[ $said =~ mu0:\ MU_CHECK\ $pattern ]]
	reports 1
	while IFS=: read -r line _; do
		[[ $said == *" main at $1.c:$line "* ]]
	done < <(grep -n 'HERE \*/' "$source")

	run MU_CHECK=abort "MU_SEED=$2" "$1" fixed
	[[ $said == '' || $said == 'right data' ]]
}

is_always_caught() {
	is_caught "$1" "${MU_TEST_SEED-1}"
	[ -z "${MU_TEST_BRIEF-}" ] || return 0
	for _ in 1 2 3 4; do
		is_caught "$1" $RANDOM
	done
}

for source in "$SOURCES"/*.c; do
	name=$(basename "$source" .c)
	if [[ $name =~ ${MU_TEST_BUGS:-.} ]]; then
		check "$name" is_always_caught "$name"
	else
		skip "$name" "too slow"
	fi
done

test_abort_stops_at_an_error_and_not_at_a_warning() {
	exits_with 134 run MU_CHECK=Abort send_reused
	[[ $said == *send-changed* && $said != *'wrong data'* ]]
	run MU_CHECK=abort much_inline
	reports 1
}

test_a_kind_can_be_silenced() {
	run MU_CHECK=abort 'MU_CHECK_IGNORE=leak, Send_Changed' send_reused
	[ "$said" = 'wrong data' ]
}

test_bad_settings_are_named() {
	fails run MU_CHECK=1 MU_CHECK_IGNORE=leak,leek send_reused
	[[ $said == *'has "leek", and the kinds are send-changed '* ]]
	fails run MU_CHECK=maybe send_reused
	[[ $said == *'MU_CHECK is 1, abort or 0, not "maybe"'* ]]
	fails run MU_CHECK=1 MU_SEED=-1 send_reused
	[[ $said == *'MU_SEED is a whole number'* ]]
}

test_stacks_have_offsets_without_addr2line() {
	run MU_CHECK=1 PATH=. send_reused
	[[ $said =~ posted\ in\ +send_reused\+0x[0-9a-f]+ ]]
}

test_the_readme_shows_a_real_report() {
	local general='s/0x[0-9a-f]{6,}/ADDRESS/; s/QP [0-9]+/QP/; s/(verbs\.h):[0-9]+/\1/; s/^ *//'

	cp "$WORK/bugs/send_reused" "$WORK/my_test"
	(cd "$WORK" && cook check-my-program 2>&1) | sed -E "$general" >"$WORK/real"
	# shellcheck disable=SC2016
	sed -n '/^mu0: MU_CHECK/,/^```/{/^```/!p}' "$TOP/README.md" | sed -E "$general" >"$WORK/shown"
	[ "$(wc -l <"$WORK/shown")" -ge 5 ]
	fails grep -vxFf "$WORK/real" <(grep -vx '\.\.\.' "$WORK/shown")
}

[ -n "${MU_TEST_WIRE-}" ] || check_all
finish
