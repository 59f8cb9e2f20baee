#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Soak tests: NVMe under disconnects, and then a mix of everything. With MU_TEST_LONG they
# take ten minutes and thirty, and without it a few seconds.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

NVME_PORT=/sys/kernel/config/nvmet/ports/1
# The programs are only load, and many short runs give more seeds than a few long ones.
export MU_TEST_BRIEF=1

# Usage: repeat SECONDS FUNCTION; it runs at least once, with a new seed each time.
repeat() {
	local end=$((SECONDS + $1)) round=0 seed=${MU_TEST_SEED-1}

	while ((!round++ || SECONDS < end)); do
		MU_TEST_SEED=$((seed * 1000 + round)) "$2" $round >"/tmp/$2" 2>&1 || {
			tail -n 40 "/tmp/$2"
			return 1
		}
	done
	echo "$2: $((round - 1)) rounds" >>/tmp/figures
}

# A shell must still wake and run a program within 10 s, a third of a usual watchdog's timeout.
respond() {
	local began=${EPOCHREALTIME/./} took

	sleep 0.5
	took=$(((${EPOCHREALTIME/./} - began) / 1000 - 500))
	[ $took -le "$(</tmp/slowest)" ] || echo $took >/tmp/slowest
	[ $took -lt 10000 ]
}

# Usage: side_by_side SECONDS FUNCTION...
side_by_side() {
	local function pids=() pid

	echo 0 >/tmp/slowest
	for function in "${@:2}" respond; do
		repeat $((MU_TEST_LONG ? $1 : 3)) "$function" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	echo "the shell's longest wait: $(</tmp/slowest) ms" >>/tmp/figures
}

disk() {
	local name

	name=$(compgen -G '/dev/nvme*n1') && echo "$name"
}

# Usage: load_disk SECONDS [OPTION]...; every block that it writes is read back.
load_disk() {
	fio --name=load --filename="$(disk)" --direct=1 --ioengine=libaio --iodepth=128 \
		--rw=randwrite --bssplit=512/10:4k/60:20k/20:128k/10 --verify=crc32c \
		--verify_backlog=512 --verify_fatal=1 --verify_state_save=0 --thread \
		--time_based --runtime="$1" --randseed="$MU_TEST_SEED" "${@:2}"
}

served() {
	counter mu0 served_requests
}

is_loaded() {
	[ "$(served)" -gt $(($1 + 200)) ]
}

# Usage: interrupt_load 'SECONDS [OPTION]...' COMMAND...; leaves fio running.
interrupt_load() {
	local before load

	before=$(served)
	read -ra load <<<"$1"
	load_disk "${load[@]}" &
	eventually is_loaded "$before" || eventually is_loaded "$before" || return
	"${@:2}"
}

drop_by_the_target() {
	rm $NVME_PORT/subsystems/disk &&
	ln -s /sys/kernel/config/nvmet/subsystems/disk $NVME_PORT/subsystems
}

reset_by_the_host() {
	local controller=(/sys/class/nvme/nvme*)

	echo 1 >"${controller[0]}/reset_controller"
}

# The I/O outlives a reset and a target that comes back, but not the last disconnect.
# Reads of a disk that has gone return no bytes, which fio would take for wrong ones.
nvme_round() {
	local ways=(drop_by_the_target reset_by_the_host)

	nvme connect -t rdma -a 192.0.2.1 -s 4420 -n disk --queue-size=128 --reconnect-delay=1 &&
	eventually disk &&
	interrupt_load $((MU_TEST_LONG ? 20 : 2)) "${ways[$1 % 2]}" && wait $! &&
	interrupt_load '600 --rw=randrw --verify=0' nvme disconnect -n disk && fails wait $!
}

local_round() {
	local programs=(random_test 'race_test -v rc' 'churn 100' 'fuzz_test -T netlink'
		'ring_test -t scribbling_harms_nobody_else') program

	read -ra program <<<"${programs[($1 - 1) % ${#programs[@]}]}"
	"$MU_TEST_BIN/${program[0]}" "${program[@]:1}"
}

wire_round() {
	MU_TEST_DEV=mub MU_TEST_PEER=mua MU_TEST_WIRE=extended MU_TEST_LOSSY=1 \
		"$MU_TEST_BIN/random_test"
}

administer() {
	local progress=(auto adaptive manual) switch=(on on on off)

	muctl set mu0 progress "${progress[$1 % 3]}" &&
	in_both muctl set muNAME extended "${switch[$1 % 4]}" &&
	in_both muctl rail del muNAME rail1 && in_both muctl rail add muNAME rail1 &&
	rdma link add mu_spare type mu netdev spare && rdma -dd resource show qp &&
	muctl rail show && rdma link del mu_spare && sleep 2
}

test_nvme() {
	side_by_side 600 nvme_round
}

test_soak() {
	make_hosts_without_arp
	add_rail 1
	in_both tc qdisc add dev veth root netem loss 0.5% duplicate 0.5%
	ip link add spare up type dummy
	side_by_side 1800 nvme_round local_round wire_round administer
}

# A CPU that is kept for ten seconds is reported, and so fails the guest.
sysctl -qw kernel.watchdog_thresh=5
(AT_SERVER=() && install_clients)
modprobe brd rd_nr=1 rd_size=16384
ADDRESS=192.0.2.1 cook nvme-target DISK=/dev/ram0
modprobe nvme-rdma

check_all
sed 's/^/# /' /tmp/figures
finish
