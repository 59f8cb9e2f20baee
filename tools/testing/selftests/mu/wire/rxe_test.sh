#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Runs in the first of two guests, and soon makes the second a Soft-RoCE peer. The
# results go to standard error, and a capture of some of the traffic to output.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
exec 4>&1 >&2

# Usage: serves mu|rxe COMMAND...
serves() {
	if [ "$1" = mu ]; then
		ADDRESS=192.0.2.1 AT_CLIENT=(on 2)
	else
		ADDRESS=192.0.2.2 AT_SERVER=(on 2)
	fi
	"${@:2}"
}

# Usage: exchanges GID_INDEX [OPTION]...; each side is requester and responder.
exchanges() {
	pair env "MU_TEST_GID=$1" "$MU_TEST_BIN/exchange" "${@:2}"
}

rpings() {
	pair_with rping -s -V -C 5 -S 5000 -- rping -c -V -C 5 -S 5000 -a "$ADDRESS"
}

# Usage: at GUEST COMMAND...
at() {
	if [ "$1" -eq 1 ]; then "${@:2}"; else on "$@"; fi
}

# Usage: nvme_reads TARGET_GUEST HOST_GUEST
nvme_reads() {
	at "$1" sh -c 'modprobe brd rd_nr=1 rd_size=1024 && head -c 1M /dev/urandom >/dev/ram0'
	ADDRESS=192.0.2.$1
	recipe nvme-target DISK=/dev/ram0
	at "$1" "${RECIPE[@]}"
	recipe nvme-host
	at "$2" "${RECIPE[@]}"
	eventually at "$2" test -b /dev/nvme0n1
	[ "$(at "$2" sh -c 'md5sum </dev/nvme0n1')" = "$(at "$1" sh -c 'md5sum </dev/ram0')" ]
	at "$2" nvme disconnect -n disk
}

nvme_both_ways() {
	install_clients
	nvme_reads 1 2
	nvme_reads 2 1
}

# Usage: move_to_a_pod GUEST DRIVER; gives it a namespace with a macvlan and a device.
move_to_a_pod() {
	at "$1" sh -ec "ip netns add pod
		ip link add pod link eth0 netns pod type macvlan
		ip -n pod address add 198.51.100.$1/24 dev pod
		ip -n pod link set pod up
		nsenter --net=/run/netns/pod rdma link add pod0 type $2 netdev pod"
}

# Usage: remove_pod GUEST
remove_pod() {
	at "$1" sh -c 'rdma link del pod0; ip netns del pod'
}

between_namespaces() {
	local ours=(nsenter --net=/run/netns/pod) theirs=(on 2 nsenter --net=/run/netns/pod)

	trap 'remove_pod 1; remove_pod 2' EXIT
	# rxe on eth0 would get the macvlan's GIDs too, and send for them but not receive.
	rdma link del mu0
	on 2 rdma link del rxe0
	move_to_a_pod 1 mu
	move_to_a_pod 2 rxe
	ADDRESS=198.51.100.1 AT_SERVER=("${ours[@]}") AT_CLIENT=("${theirs[@]}")
	rpings
	ADDRESS=198.51.100.2 AT_SERVER=("${theirs[@]}") AT_CLIENT=("${ours[@]}")
	rpings
	exchanges 1 -n 12 -d pod0
}

# rxe asks for 4 MiB at once, and the responses must not overflow a qdisc that hides its drops.
slow_link() {
	local sent=/sys/class/infiniband/mu0/ports/1/hw_counters/sent_packets before

	tc qdisc add dev eth0 root handle 1: tbf rate 50mbit burst 20k limit 1m
	trap 'tc qdisc del dev eth0 root' EXIT
	tc qdisc add dev eth0 parent 1:1 fq_codel
	before=$(<$sent)
	pair ib_read_bw -F -R -s 4194304 -n 5 -t 1 -m 4096 -u 20
	[ $(($(<$sent) - before)) -lt $((5 * 1024 * 5 / 4)) ]
}

# Usage: lossy PERCENTAGE COMMAND...
lossy() {
	tc qdisc add dev eth0 root netem loss "$1"
	trap 'tc qdisc del dev eth0 root' EXIT
	"${@:2}"
}

tcpdump -Z root -U -i eth0 -B 65536 -w /tmp/capture udp port 4791 or udp port 855 2>/tmp/tcpdump &
eventually grep -q listening /tmp/tcpdump
check "Soft-MU at both ends, with loss" lossy 5% serves mu exchanges 1 -n 25 -m 4096
check "XRC, Soft-MU at both ends" serves mu pair ib_write_bw -F -c XRC -s 100 -n 200

# The peer restarts as another driver, and what Soft-MU has learnt of it is stale.
on 2 bash -c 'rmmod rdma_mu && rdma link add rxe0 type rxe netdev eth0' || exit
for server in mu rxe; do
	check "every opcode, IPv4, $server serves" serves $server exchanges 1 -n 12 -u
	check "rdma_cm, $server serves" serves $server rpings
done
# Once a second user has had a QP, each packet names its source. rxe must not mind.
check "rdma_cm, as another user" serves rxe pair_with rping -s -C 1 -- \
	setpriv --reuid 65534 --regid 65534 --clear-groups rping -c -C 1 -a 192.0.2.2
check "every opcode, IPv6, MTU 4096" serves rxe exchanges 0 -n 20 -m 4096 -u
kill $!
wait

check "every opcode, MTU 256" serves mu exchanges 1 -n 5 -m 256
check "every opcode, with loss" lossy 1% serves mu exchanges 1 -n 20
for server in mu rxe; do
	check "long READs, $server serves" serves $server pair ib_read_bw -F -R -s 1048576 -n 8
done
check "long READs over a slow link" serves mu slow_link
for server in mu rxe; do
	check "UC, $server serves" serves $server pair ibv_uc_pingpong -c -g 1 -e -n 20
done
# rxe's own on-demand MRs fail "exchange" even with rxe as the peer, so they get only perftest.
check "every opcode, on demand here" serves mu pair_with \
	"$MU_TEST_BIN/exchange" -n 12 -o -- "$MU_TEST_BIN/exchange" -n 12 192.0.2.1
rxe_pages=$(on 2 ibv_devinfo -v | grep -c SUPPORT_ATOMIC)
for run in {mu,rxe}:{send,write,read}; do
	name="ib_${run#*:}_bw --odp, ${run%:*} serves"
	if [ "$rxe_pages" -gt 0 ]; then
		check "$name" serves "${run%:*}" pair "ib_${run#*:}_bw" -F -R --odp -n 20
	else
		skip "$name" "this rxe is too old; FULL=1 takes that of Linux 7.3"
	fi
done
if grep -q ibv_wr_flush /usr/include/infiniband/verbs.h; then
	check "FLUSH" serves mu exchanges 1 -n 12 -f
else
	skip "FLUSH" "this rdma-core is too old; Debian 13's has it"
fi
check "NVMe, with remote invalidation" serves rxe nvme_both_ways
# An older rxe listens only in the first namespace.
if on 2 grep -qw rxe_ns_init /proc/kallsyms; then
	check "between namespaces" between_namespaces
else
	skip "between namespaces" "this rxe is too old; FULL=1 takes that of Linux 7.3"
fi

cat /tmp/capture >&4
finish
