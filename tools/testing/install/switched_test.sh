#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# After switch.sh: it is that release that programs get, and stock ones work with it.

# shellcheck source=tools/testing/install/demo.sh
. "$(dirname "$0")/demo.sh"

lib=$MU_TEST_PREFIX/lib
library=$(readlink -f "$lib/libibverbs.so.1")

is_the_release_asked_for() {
	[[ $MU_TEST_RELEASE == newest || $library == */libibverbs.so.1.*.$MU_TEST_RELEASE.* ]]
	LD_DEBUG=libs "$MU_TEST_BIN/verbs_test" -t bad_mrs 2>&1 |
		grep 'calling init' | tee /run/loaded
	grep -F " $lib/libibverbs.so.1" /run/loaded
	grep -F " $lib/libibverbs/libmu-rdmav" /run/loaded
}

# Usage: declines DIRECTORY; its provider has the same file name as this release's.
declines() {
	mount --bind "$1"/libmu-rdmav*.so "$lib"/libibverbs/libmu-rdmav*.so
	ibv_devices >/run/devices 2>&1 || true
	umount "$lib"/libibverbs/libmu-rdmav*.so
	cat /run/devices
	grep "built for rdma-core ${1##*/}, which does not fit $MU_TEST_RELEASE" /run/devices
	fails grep mu0 /run/devices
}

check "the tests load ${library##*/}" is_the_release_asked_for
case $MU_TEST_RELEASE in
56) check "a provider for 44 declines it" declines build/provider/44 ;;
63) check "a provider for 59 declines it" declines build/rdma-core/59/provider/59 ;;
esac
check_the_demos_programs
finish
