#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A correct program is clean under valgrind and the sanitizers, with MU_CHECK and without.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"
PROGRAM=$MU_TEST_BIN/sanitized
# libibverbs keeps its list of devices, by pointers that valgrind takes for possibly lost.
VALGRIND=(valgrind -q --read-inline-info=no --leak-check=full --show-leak-kinds=definite)
unset MU_DEBUG

is_clean() {
	says '^right data$' "$@"
	skips_part "with MU_CHECK" || says '^right data$' env MU_CHECK=abort "$@"
}

test_valgrind() {
	is_clean "${VALGRIND[@]}" "$PROGRAM"
	skips_part "a real bug" ||
		says 'uninitialised value.*receive \(sanitized.c' "${VALGRIND[@]}" "$PROGRAM" past
}

# These reserve their shadow memory at fixed addresses.
test_address_sanitizer() {
	is_clean setarch -R "$PROGRAM-address"
}

test_thread_sanitizer() {
	is_clean setarch -R "$PROGRAM-thread"
}

test_memory_sanitizer() {
	is_clean setarch -R "$PROGRAM-memory"
	says use-of-uninitialized-value setarch -R "$PROGRAM-memory" past
}

check_all
finish
