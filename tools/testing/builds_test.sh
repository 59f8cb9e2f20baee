#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: builds_test.sh SERIES...
#
# The module builds for each of these kernels, with no warning. The rest installs.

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

# mu-run installs a copy of the source, and builds from that.
installs() {
	local -x MAKEFLAGS=''

	stage=$(mktemp -d)
	trap 'rm -rf "$stage"' EXIT
	make -s DESTDIR="$stage" install-{source,provider,mudv,mudv-mpi,muctl,mu-run}
	make -s -C "$stage/usr/share/mu-run/source" CFLAGS=-O0 DESTDIR="$stage/again" install-provider
}

for series; do
	check "builds for $series" builds "$series"
done
check "installs, with enough source for mu-run" installs
finish
