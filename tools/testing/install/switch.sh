# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Usage: . switch.sh RELEASE
#
# Leaves a guest with no rdma-core but the one that releases_test.sh got.

[ -e /run/job/settings ] || {
	echo "This deletes libibverbs, and is only for a guest." >&2
	exit 1
}

export MU_TEST_RELEASE=$1 MU_TEST_PREFIX=$PWD/build/rdma-core/$1/prefix
rm -r /usr/lib/x86_64-linux-gnu/lib{ibverbs,rdmacm,mudv}* /etc/libibverbs.d || exit
cp -r "build/rdma-core/$1/stage/." / || exit
export PATH=$MU_TEST_PREFIX/bin:$PATH
export LD_LIBRARY_PATH=$MU_TEST_PREFIX/lib:$PWD/build/rdma-core/$1/mudv
