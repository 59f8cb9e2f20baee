#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Kernel verbs from each context, and what "rdma resource" shows.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"

test_kernel_consumer_posts_from_every_context() {
	local before

	before=$(counter served_requests)
	insmod "build/consumer/$(uname -r)/mu_consumer.ko" || {
		dmesg | grep mu_consumer
		return 1
	}
	rmmod mu_consumer
	[ $(($(counter served_requests) - before)) -ge 200 ]

	# The message shows neither a kernel address nor an offset from one.
	says 'RDMA WRITE of 8 bytes [^}]*is not inside rkey' muctl --json errors mu0
	muctl --json errors mu0 | fails grep '"uid": null[^}]* at 0x'
}

test_resources_show_their_state() {
	local path=local program=(ibv_srq_pingpong -g 1 -q 2 -r 100 -e -n 1000000)

	[ -z "${MU_TEST_WIRE-}" ] || path="$MU_TEST_WIRE .*window [0-9]+"
	"${program[@]}" &
	first=$!
	eventually listening
	"${program[@]}" "$ADDRESS" &
	trap 'kill $first $!' EXIT
	eventually says "sq_depth 1 .*path $path" rdma -dd resource show qp type RC
	says 'unpolled [0-9]+ .*overrun 0' rdma -dd resource show cq
	# Linux 6.1 does not ask the driver about SRQs.
	[[ $(uname -r) == 6.1.* ]] ||
		says 'depth 128 .*pending [0-9]+ .*limit 0' rdma -dd resource show srq
	says 'access 0x1 .*windows 0' rdma -dd resource show mr
}

check_all
finish
