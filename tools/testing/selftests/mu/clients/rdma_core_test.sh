#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# rdma-core's own tests. None may fail, and only those that need a feature which
# Documentation/limits.rst lists as missing may be skipped.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

# These match the reason that the suite gives, or the test's name.
# The suite gets its dma-bufs from a GPU.
MAY_SKIP='mlx5|efa|cuda|/dev/dri|Raw Packet|QP type 8|test_tag_matching'

suite_passes() {
	local before passed

	before=$(counter served_requests)
	echo 4 >/proc/sys/vm/nr_hugepages
	cp -rp "$CLIENTS_DIR/tests" /tmp
	cd /tmp/tests
	cook rdma-core "PYTHONPATH=$CLIENTS_DIR/usr/lib/python3/dist-packages" 2>&1 | tee /tmp/log
	[ $(($(counter served_requests) - before)) -ge 1000 ]

	# One line for each test.
	sed -z 's/\n/ /g; s/ test_[a-z0-9_]* (/\n(/g' /tmp/log >/tmp/results
	fails grep -viE "$MAY_SKIP" <(grep ' skipped ' /tmp/results)
	passed=$(grep -cE '(\.\.\. |^)ok$' /tmp/log)
	echo "$passed passed"
	[ "$passed" -ge 146 ]
}

check "rdma-core's tests" suite_passes
finish
