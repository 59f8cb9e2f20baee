#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Whatever way programs and links end, nothing of theirs stays. This needs a
# kernel booted with slub_debug=U, which records who made each live object.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"

# The module can cause these allocations, but does not own them: a neighbour entry, netfilter's
# table of the hooks that remain, a cgroup's tables and lists, and the slab allocator's sheaves.
OTHERS='^(_*neigh_create|__nf_hook_entries_try_shrink|alloc_slab_obj_exts|get_cg_rpool_locked'
OTHERS+='|_*memcg_(alloc_slab_cgroups|list_lru_alloc)|__pcs_|[a-z_]*_sheaf)'

# Prints the live allocations that the module made, apart from those at its load.
allocations() {
	awk -v RS= -v others="$OTHERS" '/\[rdma_mu\]/ && !/do_one_initcall|__gcov_init|mu_work_init/ && $2 !~ others' \
		/sys/kernel/debug/slab/*/alloc_traces
	grep -F '[rdma_mu]' /proc/vmallocinfo || true
}

# Cached dentries hold on to the names of sysfs files, and KASAN's quarantine to all that is freed.
let_go() {
	echo 2 >/proc/sys/vm/drop_caches
	[[ $(uname -r) != *-kasan ]] || echo 1 | tee /sys/kernel/slab/kmalloc-*/shrink >/dev/null
}

none_of_ours() {
	local left

	let_go
	left=$(allocations)
	echo "$left"
	[ -z "$left" ]
}

# The slab's records miss whole pages, but our cgroup pays for those of queues and mailboxes.
few_pages_are_charged() {
	awk '$1 == "kernel" { left += $2 }
	     $1 ~ /^(slab|kernel_stack|pagetables|percpu|vmalloc)$/ { left -= $2 }
	     END { print left " bytes"; exit left > 65536 }' /run/cgroup/leaks/memory.stat
}

streaming() {
	[ "$(</sys/class/infiniband/mu0/ports/1/hw_counters/sent_requests)" -gt "$1" ]
}

# How many objects the module and the RDMA core have, by the core's count and by the slab's.
census() {
	rdma resource show
	let_go
	awk -v RS= -v others="$OTHERS" '
		/\[(rdma_(mu|cm|ucm)|ib_(core|cm|uverbs))\]/ && $2 !~ others { objects += $1 }
		END { print objects " objects" }' /sys/kernel/debug/slab/*/alloc_traces
}

census_is() {
	diff <(echo "$1") <(census)
}

connections_come_and_go() {
	local before

	modprobe rdma_ucm
	# The extended wire keeps its record of a peer for the next connection.
	[ -z "${MU_TEST_WIRE-}" ] || "$MU_TEST_BIN/churn" 1
	before=$(census)
	"$MU_TEST_BIN/churn" $((MU_TEST_LONG ? 20000 : 100))
	eventually census_is "$before"
}

nothing_is_left() {
	# Make sure that a leak would be seen.
	says mu_add_gid allocations

	"$MU_TEST_BIN/lifetime_test" -f process
	"$MU_TEST_BIN/cq_resize_test" -t resize_keeps_entries_at_any_place_in_the_ring
	"$MU_TEST_BIN/multicast_test" -t takes_as_many_as_it_says
	"$MU_TEST_BIN/keys_test" -t mr_changes_its_memory_rights_and_pd
	"$MU_TEST_BIN/counter_test" -t removing_the_device_wakes_a_sleeper -t bad_arguments
	[ -n "${MU_TEST_WIRE-}" ] || "$MU_TEST_BIN/mailbox_test" -t outlives_its_device
	[ -n "${MU_TEST_WIRE-}" ] || "$MU_TEST_BIN/pods_test" -t all_talk_and_come_and_go_under_traffic
	"$(dirname "$0")/../verbs/kernel_test.sh"
	"$MU_TEST_BIN/verbs_test" -T cq_limits_hold_both_ways

	rdma link del mu0
	rdma link add mu0 type mu netdev eth0
	"$(dirname "$0")/../../../lib/take-wire" mu0
	pair ib_send_bw -F -R -D 60 &
	eventually streaming 100
	timeout $((20 * SLOWNESS)) rdma link del mu0
	fails wait $!

	eventually none_of_ours
	eventually few_pages_are_charged
	rmmod rdma_mu
}

mount -t debugfs none /sys/kernel/debug
mkdir /run/cgroup
mount -t cgroup2 none /run/cgroup
mkdir /run/cgroup/leaks
echo +memory >/run/cgroup/cgroup.subtree_control
echo $$ >/run/cgroup/leaks/cgroup.procs
check "connections come and go" connections_come_and_go
check "nothing is left" nothing_is_left
finish
