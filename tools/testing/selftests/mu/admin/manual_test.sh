#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The commands of the README and the manual work as they stand. Each block of them
# has a name (see lib/blocks.awk), and is run here or by another test.
# It reloads the module, and leaves a new mu0. MU_TEST_BRIEF leaves the slowest out.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
BIN=$(realpath "$MU_TEST_BIN")
SUITE=$TOP/tools/testing/selftests/mu
WORK=$(mktemp -d)

# Matches "NAME PLACE" of the blocks that need not run here: those that start the tests or
# the benchmark, and the ways of installing that are marked "by-hand".
NOT_RUN='/(performance|CONTRIBUTING)\.rst:|^by-hand .*/getting-started\.rst:'

# Blocks that cannot run in a guest. The script must make each target that the block does.
declare -A ELSEWHERE=(
	[install]=tools/testing/install/packages_test.sh
	[check]=.ci/run
)

# Prints the blocks, of those on standard input, that nothing runs.
unclaimed() {
	local calls name place command

	calls=$(grep -hoP '^[^#]*\b(cook|cook_in [ab]|recipe|pair_recipe|mpi \d+) \K[a-z-]+' \
		"$SUITE"/*/*_test.sh "$TOP/tools/testing/lib/encrypted.sh")
	while read -r name place command; do
		if [ -z "${ELSEWHERE[$name]-}" ]; then
			[[ $'\n'$calls$'\n' == *$'\n'$name$'\n'* || "$name $place" =~ $NOT_RUN ]]
		elif [[ $command =~ make\ ([a-z-]+) ]]; then
			grep -qE "^\s*make .*${BASH_REMATCH[1]}$" "$TOP/${ELSEWHERE[$name]}"
		fi || echo "nothing runs $place: $command"
	done
}

every_block_is_run() {
	blocks "$TOP"/README.md "$TOP"/Documentation/*.rst >"$WORK/blocks"
	grep -q '^first-run .*README' "$WORK/blocks"
	unclaimed <"$WORK/blocks" >"$WORK/unclaimed"
	fails grep . "$WORK/unclaimed"
}

a_new_block_is_noticed() {
	# shellcheck disable=SC2016
	printf '%s\n\n' Text '    one' '```sh' two '```' '<!-- recipe: check -->' '    make three' \
		>"$WORK/new.md"
	printf '%s\n\n' 'Text::' '    four' '.. recipe: unheard-of' '.. code-block:: sh' '   five' \
		'.. code-block:: text' '   output' '.. recipe: by-hand' '::' '    six' \
		>"$WORK/new.rst"
	[ "$(blocks "$WORK"/new.{md,rst} | unclaimed | awk '{ printf "%s ", $NF }')" = \
		'one two three four five six ' ]
}

# We are in a guest already. So this runner has the real one check the options, and
# then runs the command where it is.
prepare() {
	mkdir -p "$WORK/tools/testing/vm"
	cd "$WORK" || exit
	ln -s /bin/true tools/testing/vm/packages
	cat >tools/testing/vm/run <<-EOF
		#!/bin/bash -e
		"$TOP/tools/testing/vm/run" "\${@:1:\$#-1}" --help >/dev/null
		exec bash -c "\${!#}"
	EOF
	chmod +x tools/testing/vm/run
	sed "s|$TOP/tools/testing/vm/run|$TOP/userspace/mu-run/mu-run|" tools/testing/vm/run |
		install /dev/stdin mu-run
	ln -s "$BIN/example_inject" my_test
	ip link add eth1 up type dummy
	read_recipes
}

# shellcheck disable=SC2317 # the recipes call them
as_a_user_would() {
	sudo() { "$@"; }
	export -f sudo
}

# Usage: sleep_until CONDITION; a second may not be enough for an emulated program to start.
sleep_until() {
	export CONDITION=$1
	# shellcheck disable=SC2317 # the recipes call it
	sleep() {
		local tries=$((400 * ${MU_TEST_SLOWNESS-1}))

		until eval "$CONDITION" || ((!tries--)); do
			command sleep 0.05
		done
	}
	export -f sleep
}

first_run() {
	rmmod rdma_mu
	sleep_until 'grep -qs ":4853 .* 0A " /proc/net/tcp{,6}'
	cook first-run
	[ "$(counter served_bytes)" -ge $((1000 << 16)) ]
	muctl down
	muctl up eth0
}

ci_in_a_guest() {
	runs 5 cook ci-guest PATH="$WORK:$PATH"
	[ -s reports/log ]
}

ci_on_the_runner() {
	runs 5 cook ci-host
}

ci_on_other_paths() {
	moves sent_packets 10 cook ci-paths
	says 'drop 1' muctl fault mu0
	muctl fault mu0 off
	muctl set mu0 local on extended on
}

troubleshooting() {
	says 'ok +provider' cook doctor
	mkdir failing
	cd failing
	printf '#!/bin/sh\nexec %s -t write_with_immediate_and_a_bad_key\n' "$BIN/error_test" >my_test
	chmod +x my_test
	says 'mu0: QP [0-9]+: wr_id 0x0: RDMA WRITE.* qp [0-9]+ +rkey_unknown +REM_ACCESS_ERR' \
		cook why
}

injecting_faults() {
	runs 5 cook fault
	fails says drop muctl fault mu0
}

inspecting() {
	local tracing=/sys/kernel/tracing

	says no_receive cook trace
	./my_test
	grep -q mu_qp_state $tracing/trace
	echo 0 >$tracing/events/rdma_mu/enable

	says sq_depth cook resource

	cook debug
	grep -q '\[rdma_mu\].* =p ' /proc/dynamic_debug/control
	echo 'module rdma_mu -p' >/proc/dynamic_debug/control
}

two_hosts() {
	trap remove_hosts EXIT
	cook namespaces
	eventually gid_of mua ffff:c633:6401
	eventually gid_of mub ffff:c633:6402
	recipe doctor-peer PEER=198.51.100.1
	"${AT_CLIENT[@]}" "${RECIPE[@]}"
	counts mua received_packets
}

settings() {
	says 'mu0 +eth1 +up' cook rail
	cook policy
	cook progress CPU=0
	says 'progress auto cpu 0 .*policy 4KiB:fixed,64KiB' squeezed muctl show mu0
}

watching() {
	says 'SERVED.*served_requests' cook watch
}

bounds() {
	local root=$WORK/cgroup

	mkdir "$root"
	mount -t cgroup2 none "$root"
	echo +memory +rdma >"$root/cgroup.subtree_control"
	mkdir "$root/manual"
	cook bound CGROUP="$root/manual"
	[[ $(<"$root/manual/rdma.max") == *hca_object=10000* ]]
	[ "$(<"$root/manual/memory.max")" -eq $((512 << 20)) ]
	cook unbound CGROUP="$root/manual"
	[[ $(<"$root/manual/rdma.max") == *hca_object=max* ]]
	rmdir "$root/manual"
	umount "$root"
}

devices() {
	cook link
	says 'device mu0 netdev eth0 state active' squeezed cook up
	cook down
	[ ! -e /sys/module/rdma_mu ]
}

at_boot() {
	mkdir -p /etc/modprobe.d /etc/modules-load.d
	cook boot
	modprobe "$(</etc/modules-load.d/soft-mu.conf)"
	rm /etc/modprobe.d/soft-mu.conf
	[[ $(</sys/class/infiniband/mu0/parent) == eth0 && $(</sys/class/infiniband/mu1/parent) == eth1 ]]
	ip link del eth1
	eventually only_mu0
}

capture() {
	says 'RRoCE.*RC Send' cook capture PROGRAM=./my_test
	says 'Soft-MU.*Probe' cook capture-extended PROGRAM=./my_test "SOFT_MU=$TOP"
	says 'local on .*extended on' squeezed muctl show
}

make_run() {
	cd "$TOP"
	ln -sf "$WORK/my_test" .
	runs 5 cook run MAKEFLAGS=VM="$WORK/tools/testing/vm"
}

make_demo() {
	cd "$TOP"
	says 'mu is .* as good as rxe' cook demo MU_BENCH_COUNT=20 \
		MAKEFLAGS=VM="$WORK/tools/testing/vm"
	rmmod rdma_rxe
	rdma link add mu0 type mu netdev eth0
}

prepare
as_a_user_would
check "every block is run" every_block_is_run
check "a new block is noticed" a_new_block_is_noticed
check "the README's first run" first_run
check "CI in a guest" ci_in_a_guest
check "CI on the runner" ci_on_the_runner
check "CI on other paths" ci_on_other_paths
check troubleshooting troubleshooting
check "injecting faults" injecting_faults
check inspecting inspecting
check settings settings
check bounds bounds
check devices devices
check "at boot" at_boot
check_slow "two hosts" two_hosts
check_slow watching watching
check_slow capture capture
check_slow "make run" make_run
check_slow "make demo" make_demo
finish
