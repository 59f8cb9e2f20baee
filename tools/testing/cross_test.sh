#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The module, the provider, libmudv and muctl build for arm64, with no warning.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

root=$PWD/build/guest/arm64
libs=$root/usr/lib/aarch64-linux-gnu
out=build/arm64

prepare() {
	tools/testing/vm/packages cross
	[ -e "$root/release" ] || tools/testing/vm/unpack arm64 6.12 "$root"
	rm -rf $out
}

# Usage: builds TARGET PATTERN [VARIABLE=VALUE]...; the pattern names what it makes.
builds() {
	local said

	said=$(MAKEFLAGS='' make -s -j"$(nproc)" BUILD=$out "$1" "${@:3}" 2>&1) || true
	echo "$said"
	[ -z "$said" ]
	says AArch64 readelf -h "$(find $out -type f -name "$2")"
}

builds_user() {
	PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libs/pkgconfig builds "$@" \
		CC="aarch64-linux-gnu-gcc -isystem $root/usr/include" \
		LDFLAGS="-B$libs -Wl,-rpath-link,$libs"
}

check "packages are there" prepare
check module builds module rdma_mu.ko W=1 "KVER=$(cat "$root/release")" "KDIR=$root/headers" \
	CROSS_COMPILE=aarch64-linux-gnu-
check provider builds_user provider 'libmu-rdmav*.so'
check libmudv builds_user mudv 'libmudv.so*'
check muctl builds_user muctl muctl
finish
