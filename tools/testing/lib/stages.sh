# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2034 # the callers use them
#
# Runs stages of tests from the host, and counts their results.

# The caller sets where the test programs are, where logs go, and the kernel.
declare bin logs series
# The names of the stages to run; with none, all run.
chosen=()

suite=tools/testing/selftests/mu

# Commands that a guest may run before its tests.
brief='export MU_TEST_BRIEF=1'
[ -z "${FULL-}" ] || brief=true
take_wire="tools/testing/lib/take-wire mu0 || exit; $brief"
wire="export MU_TEST_WIRE=extended; $take_wire"
standard="export MU_TEST_WIRE=standard; $take_wire"
forced='export MU_MAILBOX=always'
auto='muctl set mu0 progress auto || exit'

# The module keeps nothing in these caches, and checking them slows each program's start.
unchecked='names_cache,dentry,kernfs*,maple_node,vm_area_struct,vma_lock,anon_vma*'
checked="--append slub_debug=FZP;-,$unchecked"
small="$checked --cpus 1"
tracked='--append slub_debug=U,kmalloc-* --cpus 1'

# Usage: is_chosen NAME; with only_list set, it prints the name and says no.
is_chosen() {
	if [ -n "${only_list-}" ]; then
		echo "$1"
		return 1
	fi
	[[ ${#chosen[@]} -eq 0 || " ${chosen[*]} " == *" $1 "* ]]
}

# The kselftest harness does not time its tests. This adds the time as tap.sh gives it.
add_times() {
	local line began='' started='^# +RUN '

	while IFS= read -r line || [ -n "$line" ]; do
		if [[ $line =~ $started ]]; then
			began=${EPOCHREALTIME//[.,]/}
		elif [[ -n $began && $line =~ ^(not )?ok\  ]]; then
			[[ $line == *'#'* ]] || line+=" # $(((${EPOCHREALTIME//[.,]/} - began) / 1000000)) s"
			began=''
		fi
		printf '%s\n' "$line"
	done
}

# Usage: stage NAME COMMAND...
#
# Shows results and diagnostics as they come; the whole output goes to the log.
stage() {
	local name=$1 log=$logs/$1.log start=$SECONDS status

	shift
	is_chosen "${name#"${series-}"-}" || return 0
	"$@" 2>&1 | add_times | tee -a "$log" |
		sed -uE "/^(TAP|1\.\.|# +(RUN|OK|Starting|PASSED|Totals))/d; s/^/$name: /"
	status=${PIPESTATUS[0]}
	if [ "$status" -ne 0 ] && ! grep -q '^not ok ' "$log"; then
		echo "not ok $name ended with status $status" | tee -a "$log"
	fi
	echo "== $name took $((SECONDS - start)) s"
}

# Usage: a_test_failed LOG; the line that reports the crash of the stage itself does not count.
a_test_failed() {
	local crash='^not ok \S+ ended with status 125$' program='^-- .* failed$'
	# A C test goes on after a failed expectation, and gives its result only at its end.
	local expectation='^# \S+:\d+:(\S+:Expected| failed:) '

	grep -qP "(?!$crash)(?:$(failure_pattern)|$program|$expectation)" "$1"
}

# Usage: guest NAME RUNNER_OPTIONS SETUP TEST...
#
# A run that the emulator crashed says nothing of the product, so it is repeated once.
guest() {
	local files=$logs/$series-$1

	is_chosen "$1" || return 0
	guest_once "$@"
	grep -q '^mu-run: .* stale breakpoint' "$files.log" || return 0
	if a_test_failed "$files.log"; then
		return
	fi
	cat "$files".{log,console} >"$files.crashed"
	rm "$files.log"
	echo "== the emulator crashed $series-$1, which runs again"
	guest_once "$@"
}

guest_once() {
	local name=$series-$1 options setup=$3

	read -ra options <<<"$2"
	# KASAN does the work of slab debugging, and the two together are very slow.
	[ "$series" != kasan ] || read -ra options <<<"${2/"$checked"/}"
	shift 3
	# shellcheck disable=SC2016
	stage "$name" tools/testing/vm/run --kernel "$series" --timeout "${guest_timeout-1500}" \
		"${options[@]}" --log "$logs/$name.console" \
		--env "MU_TEST_BIN=$bin" --env "MU_TEST_SEED=${MU_TEST_SEED-1}" \
		"$setup; for test in $*; "'do
			echo "-- $test"; $test || { status=1; echo "-- $test failed"; }
		done
		exit ${status-0}'
}

# Usage: if_full [beside] guest NAME ...; a short run reports the stage as skipped.
if_full() {
	if [ -n "${FULL-}" ]; then
		"$@"
		return
	fi
	[ "$1" != beside ] || shift
	skip_stage "$series-$2"
}

# Usage: skip_stage NAME
skip_stage() {
	[[ -n ${only_list-} || ${#chosen[@]} -gt 0 ]] ||
		echo "ok - $1 # SKIP short run: only FULL=1 runs it" | tee -a "$logs/skipped.log"
}

# Runs a stage that does not spin on two CPUs in the background, once there is room. Such stages
# wait for timeouts so much that one more than there are cores will fit.
beside() {
	[ "$(jobs -rp | wc -l)" -le "$(nproc)" ] || wait -n
	"$@" &
}

slowest() {
	echo "The slowest tests:"
	(cd "$logs" && grep -HE '^ok .* # [0-9]+ s$' -- *.log) |
		sed -E 's/^(.*)\.log:ok [0-9]+ (.*) # ([0-9]+) s$/\3\t\1: \2/' | sort -rn |
		awk -F '\t' 'NR <= 10 { printf "%6d s  %s\n", $1, $2 }'
}

# A C test reports a part of itself as a subtest, behind a "# ".
skip_line='^(# )?ok .*# SKIP'

# A short run may skip what is slow. Any other SKIP is a failure, as is any SKIP under FULL,
# unless its reason matches $kernel_lacks.
failure_pattern() {
	local allowed=' short run: '

	[ -z "${FULL-}" ] || allowed='(*FAIL)'
	echo "^not ok |$skip_line(?!$allowed|${kernel_lacks:-(*FAIL)})"
}

tally() {
	local passed failed skipped failure

	failure=$(failure_pattern)
	passed=$(cat "$logs"/*.log | grep '^ok ' | grep -vc '# SKIP')
	failed=$(cat "$logs"/*.log | grep -cP "$failure")
	skipped=$(cat "$logs"/*.log | grep -P "$skip_line" | grep -cvP "$failure")

	slowest
	find "$logs" -maxdepth 1 -name '*.crashed' -printf 'The emulator crashed once: see %p\n'
	# By now a failure is far up the screen: say it again, with the lines that led to it.
	(cd "$logs" && grep -HP -B10 "$failure" -- *.log |
		grep -vE '^[^ ]*\.log-(ok |# +(RUN|OK))')
	echo "$passed passed, $failed failed, $skipped skipped"
	[[ $failed -eq 0 && $passed -gt 0 ]]
}
