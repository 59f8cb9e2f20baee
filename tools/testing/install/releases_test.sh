#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: releases_test.sh RELEASE...
#
# Gets those releases of rdma-core from conda-forge ("newest" is one), and builds
# against each in build/rdma-core/RELEASE:
#
#   prefix/  the release
#   stage/   the provider, as it would be installed there
#   tests/   the tests that between them reach each of the provider's entry points

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

TESTS=(verbs reliable unreliable datagram multicast srq keys drain flush extended error cq
	cq_resize ring mailbox counter inject cm explain odp xrc memory comp_cntr)
top=$PWD/build/rdma-core
unset MAKEFLAGS

fetch() {
	local package=rdma-core=$1

	[ "$1" != newest ] || package=rdma-core
	micromamba create -q -y -p "$top/$1/prefix" --override-channels -c conda-forge "$package"
}

# Usage: make_against RELEASE ARGUMENT...
make_against() {
	local prefix=$top/$1/prefix

	make -s -j"$(nproc)" BUILD="build/rdma-core/$1" LINUX=build/linux sysconfdir="$prefix/etc" \
		CC="cc -Werror -isystem $prefix/include -B$prefix/lib" "${@:2}"
}

builds() {
	local tests=("${TESTS[@]/%/_test}")

	fetch "$1"
	make_against "$1" install-provider DESTDIR="$top/$1/stage"
	make_against "$1" "${tests[@]/#/build/rdma-core/$1/tests/}"
}

# Usage: is_refused RELEASE
is_refused() {
	says "of rdma-core $1, .*private.*knows it for rdma-core 39 to" make_against "$1" provider
	[ ! -e "$top/$1/provider" ]
}

too_old() {
	fetch 28
	is_refused 28
}

# This machine's library, under the name that a later release would give it.
too_new() {
	mkdir -p "$top/999/prefix/lib"
	cp "$(cc -print-file-name=libibverbs.so)" "$top/999/prefix/lib/libibverbs.so.1.99.999.0"
	ln -s libibverbs.so.1.99.999.0 "$top/999/prefix/lib/libibverbs.so"
	is_refused 999
}

rm -rf "$top"
command -v micromamba >/dev/null || {
	echo "not ok micromamba is not on PATH: it is needed to get rdma-core from conda-forge"
	exit 1
}
for release; do
	check "builds against rdma-core $release" builds "$release"
done
check "an older release is refused" too_old
check "a later release is refused" too_new
finish
