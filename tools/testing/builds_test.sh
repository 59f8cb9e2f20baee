#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: builds_test.sh SERIES...
#
# The module builds for each of these kernels, with no warning.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

builds() {
	local said

	MAKEFLAGS='' make -s "build/headers/$1/release"
	rm -rf "build/module/$(<"build/headers/$1/release")-only"
	said=$(MAKEFLAGS='' make -s "module-$1" 2>&1) || said+=' (it failed)'
	echo "$said"
	[ -z "$said" ]
}

for series; do
	check "builds for $series" builds "$series"
done
finish
