#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: planted_test.sh TEST_PROGRAM_DIR
#
# The tests can fail: each fault below is put into a copy of the module, and must be caught.
# MU_TEST_ONLY picks faults by name. With --dry-run in place of the directory, it only
# checks that the driver still has the code that each fault replaces.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

bin=$(readlink -f -- "$1")
suite=tools/testing/selftests/mu
copy=build/planted
driver=drivers/infiniband/sw/mu

dry_run=
if [ "$1" = --dry-run ]; then
	dry_run=yes
else
	rm -rf $copy
	mkdir -p $copy/build/guest
	cp -a Kbuild Makefile Documentation debian drivers include packaging tools userspace $copy
	cp -al build/guest/{6.12,kasan,kcsan} $copy/build/guest
	ln -s "$PWD/build/guest/tree" $copy/build/guest
	cp -a build/consumer $copy/build
	rm -f $copy/build/guest/{6.12,kasan,kcsan}/{installed,initramfs,lib/modules/*/updates/*}
fi

# What the output must hold.
caught='^not ok |warned or crashed'

# Usage: in_guest COMMAND [SLAB_DEBUGGING]
in_guest() {
	tools/testing/vm/run --timeout 900 --append "slub_debug=${2-FZP}" \
		--env "MU_TEST_BIN=$bin" "$1"
}

fuzzer() {
	make -s build/fuzz/wire_fuzz && tools/testing/fuzz/fuzz_test.sh 300000
}

# Usage: is_caught FILE RIGHT WRONG COMMAND...
is_caught() {
	local source

	# The trap runs when the function's own variables are gone.
	file=$driver/$1 top=$PWD
	source=$(<"$file")
	[[ $source == *"$2"* ]]
	[ -z "$dry_run" ] || return 0
	cd $copy
	trap 'cp "$top/$file" "$file"' EXIT
	printf '%s\n' "${source/"$2"/"$3"}" >"$file"
	MU_TEST_ONLY='' "${@:4}" >said 2>&1 || true
	tee "$top/build/planted/$tap_count.log" <said
	grep -qE "$caught" said
}

# Usage: is_reported KERNEL REPORT FILE RIGHT WRONG [COMMAND]
is_reported() {
	caught=$2
	is_caught "${@:3:3}" tools/testing/vm/run --kernel "$1" --timeout 900 \
		"${6-$bin/error_test -t receive_too_short}"
}

test_mr_bound_is_one_too_far() {
	is_caught core/range.h 'range->length, addr, len)' 'range->length + 1, addr, len)' \
		in_guest "$bin/error_test"
}

test_protection_domain_is_not_checked() {
	is_caught core/range.h 'range->pd != pd' false \
		in_guest "$bin/cgroup_test -t cannot_see_the_memory_of_another"
}

test_list_may_be_longer_than_its_slot() {
	is_caught engine/inject.c 'desc->num_sge > qp->cap.max_send_sge' false \
		in_guest "$bin/ring_test"
}

test_doorbell_serves_any_context() {
	is_caught core/doorbell.h 'qp->owner != doorbell->owner' '!qp->owner' \
		in_guest "$bin/ring_test -t doorbell_serves_only_its_own_context"
}

test_no_barrier_between_entry_and_arm_word() {
	is_caught core/cq.c $'(I). */\n\tsmp_mb();\n\t/* Arm' $'(I). */\n\t/* Arm' \
		in_guest "$bin/cq_test -t arming_races_the_entry"
}

test_guard_is_not_waited_for() {
	is_caught core/guard.c 'seen & 1' 'seen & 0' in_guest "$bin/race_test"
}

test_last_word_is_copied_with_the_rest() {
	is_caught core/copy.h 'body = len - mu_tail_size(dst->pos, len);' \
		'body = len - mu_tail_size(dst->pos, len); memcpy(to + body, from + body, 1);' \
		in_guest "$bin/order_test -t last_word_lands_last_and_whole"
}

test_duplicate_atomic_runs_again() {
	is_caught wire/rc/responder.c 'if (unlikely(old)) {' \
		'if (old && packet->flags & MU_PACKET_ATOMIC_ETH) ahead = 0; else if (old) {' fuzzer
}

test_sack_list_has_no_bound() {
	is_caught wire/ext/frame.c 'packet->len <= MU_MAX_SACKS * sizeof(struct mu_sack_block)' \
		true fuzzer
}

test_reorder_queue_outlives_its_qp() {
	is_caught wire/rc/responder.c 'mu_ooo_purge(conn->qp, &conn->responder.ooo);' '' fuzzer
}

test_icrc_is_not_checked() {
	is_caught wire/roce/rx.c '? MU_REASON_NONE : MU_REASON_ICRC' '? 0 : 0' \
		in_guest "$bin/packet_test -t bad_packets_are_dropped_and_counted"
}

test_fence_is_ignored() {
	is_caught engine/retire.h 'return unanswered &&' 'return false &&' \
		in_guest "export MU_TEST_WIRE=extended; tools/testing/lib/take-wire mu0 &&
			  $bin/random_test"
}

test_queues_are_charged_to_nobody() {
	is_caught core/alloc.h '(GFP_KERNEL_ACCOUNT |' '(GFP_KERNEL |' in_guest "$bin/cgroup_test"
}

test_receive_scratch_is_never_freed() {
	is_caught verbs/qp.c 'kfree(qp->rx.desc);' '' \
		in_guest "$suite/stress/leak_test.sh" 'U,kmalloc-*'
}

test_small_queues_are_never_freed() {
	is_caught core/mapping.c 'free_page((unsigned long)mapping->base);' 'barrier();' \
		in_guest "$suite/stress/leak_test.sh" 'U,kmalloc-*'
}

test_quota_of_a_pd_is_not_returned() {
	is_caught verbs/context.c 'mu_quota_return(pd->device, MU_OBJECT_PD);' '' \
		in_guest "$bin/keys_test -t mr_changes_its_memory_rights_and_pd; rmmod rdma_mu"
}

# No test notices these by itself: each shows that a checker is looking.

test_checker_of_use_after_free() {
	is_reported kasan 'KASAN: slab-use-after-free in mu_' verbs/qp.c 'kfree(qp->rx.desc);' \
		'kfree(qp->rx.desc); READ_ONCE(qp->rx.desc->num_sge);'
}

test_checker_of_shifts() {
	is_reported kasan 'UBSAN: shift-out-of-bounds' verbs/qp.c 'kfree(qp->rx.desc);' \
		'kfree(qp->rx.desc); WRITE_ONCE(qp->opcodes, 1U << (qp->rx.max_sge + 32));'
}

test_checker_of_leaks() {
	is_reported kasan '^ +mu_(qp_alloc_scratch|create_qp)\+' verbs/qp.c \
		'kfree(qp->rx.desc);' ''
}

test_checker_of_lock_order() {
	is_reported kasan 'circular locking' verbs/modify.c 'mu_qp_lock(qp);' \
		'spin_lock_bh(&qp->rx.lock); spin_lock(&qp->tx.lock);' \
		"$bin/error_test -t invalid_requests"
}

test_checker_of_atomic_sleep() {
	is_reported kasan 'sleeping function called' verbs/modify.c 'mu_guard_enter();' \
		'mu_guard_enter(); cond_resched();'
}

# KCSAN watches one access in a thousand, so the race is run that often.
test_checker_of_data_races() {
	is_reported kcsan 'KCSAN: data-race in mu_' engine/progress.c 'bool more;' \
		'bool more; for (int i = 0; i < 1000; i++) { qp->dev->qps.next_id++; barrier(); }' \
		"MU_TEST_BRIEF=1 $bin/random_test"
}

check_all
finish
