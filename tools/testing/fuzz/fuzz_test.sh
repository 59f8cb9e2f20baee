#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: fuzz_test.sh RUNS [CORPUS_DIR]
#
# Runs the wire's fuzzer on the host. An input that fails is kept in build/fuzz.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

fuzzes() {
	[ $# -eq 1 ] || mkdir -p "$2"
	build/fuzz/wire_fuzz -seed="${MU_TEST_SEED-1}" -timeout=60 -len_control=20 -max_len=2048 \
		-artifact_prefix=build/fuzz/ -runs="$1" "${@:2}" 2>&1 |
		grep -vE '^(#[0-9]+.(NEW|REDUCE|pulse)|.NEW_FUNC|")' | tee build/fuzz/log
}

check "packets, frames and hellos" fuzzes "$@"
sed -n 's/^#\([0-9]*\).DONE *\(cov: [0-9]*\).*/# \1 runs, \2/p' build/fuzz/log
finish
