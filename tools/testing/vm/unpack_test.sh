#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "unpack" finds a whole release while Debian is publishing the next. The archive is a folder.

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../lib/tap.sh"

OLD=9.1.8+deb13 NEW=9.1.11+deb13

# Makes an empty archive in a new working directory, beside a copy of "unpack".
begin() {
	work=$(mktemp -d)
	trap 'rm -r "$work"' EXIT
	cd "$here/../../.."
	cp --parents tools/testing/vm/{unpack,lib.sh} userspace/mu-run/say.sh "$work"
	cd "$work"
	mkdir -p bin archive/dists/bookworm/main/binary-amd64
	# This archive, which is not signed, stands in for all of the machine's sources.
	install /dev/stdin bin/apt-get <<-EOF
		#!/bin/sh
		[ "\$1" != indextargets ] || exec echo "deb [trusted=yes] copy:$work/archive bookworm main"
		exec $(command -v apt-get) "\$@"
	EOF
	publish busybox-static '' bin/busybox
}

# Usage: publish PACKAGE DEPENDENCY FILE
publish() {
	install -D /dev/null "roots/$1/$3"
	install -D -m 644 /dev/stdin "roots/$1/DEBIAN/control" <<-EOF
		Package: $1
		Version: 1
		Architecture: amd64
		Maintainer: Soft-MU
		Depends: $2
		Description: test
	EOF
	dpkg-deb --build "roots/$1" "archive/$1.deb"
	(cd archive && dpkg-scanpackages . >dists/bookworm/main/binary-amd64/Packages)
}

# Usage: publish_release RELEASE PART...
publish_release() {
	local part full=$1-amd64

	for part in "${@:2}"; do
		case $part in
		headers) publish "linux-headers-$full" "linux-kbuild-$1" "usr/src/linux-headers-$full/Makefile" ;;
		kbuild) publish "linux-kbuild-$1" '' "usr/lib/linux-kbuild-$1/Makefile" ;;
		image) publish "linux-image-$full" '' "lib/modules/$full/kernel/drivers/scsi/sd_mod.ko" ;;
		esac
	done
}

unpack() {
	PATH=$PWD/bin:$PATH tools/testing/vm/unpack "$1" 9.1 out
}

# Usage: gets kernel|headers RELEASE; it starts with no package lists, as on a new machine.
gets() {
	rm -rf build
	unpack "$1"
	[[ $(<out/release) == "$2-amd64" && -e out/headers/Makefile ]]
}

test_release_is_taken_only_when_it_is_whole() {
	begin
	publish_release $OLD headers kbuild image
	publish_release $NEW headers
	gets headers $OLD
	publish_release $NEW kbuild
	gets headers $NEW
	gets kernel $OLD
	publish_release $NEW image
	gets kernel $NEW
	[ -e out/busybox ]
}

test_old_lists_do_not_mix_two_releases() {
	begin
	publish_release $OLD headers kbuild image
	gets kernel $OLD
	rm "archive/linux-headers-$OLD-amd64.deb"
	publish_release $NEW headers kbuild image
	unpack kernel
	[ "$(ls out/lib/modules)" = $NEW-amd64 ]
}

test_series_with_no_whole_release_is_refused() {
	begin
	publish_release $NEW headers kbuild
	says 'apt offers no Linux 9.1 kernel packages' unpack kernel
	[ ! -e out ]
}

check_all
finish
