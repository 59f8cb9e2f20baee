#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: packages_test.sh EMPTY_DIR
#
# Builds the last commit as a user would, from a clone and from the tarball. Leaves
# in EMPTY_DIR what installed_test.sh needs:
#
#   debs/    the packages
#   dkms/    the module that DKMS built from them
#   source/  the tarball, after "make"
#   stage/   what "make install" makes of that

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

work=$1
headers=$PWD/build/guest/6.12/headers
release=$(<build/guest/6.12/release)
dkms=$PWD/build/guest/dkms
unset MAKEFLAGS MAKELEVEL

prepare() {
	tools/testing/vm/packages deb
	[ -d "$dkms" ] || tools/testing/vm/unpack dkms "$dkms"
}

from_a_clone() {
	git clone -q "file://$PWD" "$work/source"
	make -C "$work/source" deb
	[ -z "$(git -C "$work/source" status --porcelain)" ]
	mkdir "$work/debs"
	mv "$work"/source/build/deb/*.{deb,changes,buildinfo} "$work/debs"
	mv "$work"/source/build/soft-mu-*.tar.gz "$work/soft-mu.tar.gz"
	rm -rf "$work/source"
}

# The tarball must give the same packages as the clone, so that one guest can test both.
from_the_tarball() {
	local deb

	mkdir "$work/source"
	tar -xf "$work/soft-mu.tar.gz" -C "$work/source" --strip-components=1
	touch "$work/source/MOK.priv"
	make -C "$work/source" deb
	cmp "$work/soft-mu.tar.gz" "$work"/source/build/soft-mu-*.tar.gz
	for deb in soft-mu-{dkms,provider} muctl mu-run libmudv{1,-dev,-mpi}; do
		cmp "$work/debs/$deb"_*.deb "$work/source/build/deb/$deb"_*.deb
	done
}

lintian_is_silent() {
	lintian --fail-on error,warning "$work"/debs/*.changes
}

provider_is_tied_to_its_release() {
	local ours

	ours=$(dpkg-query -Wf '${source:Upstream-Version}' libibverbs1)
	ours=${ours%%.*}
	dpkg-deb -f "$work"/debs/soft-mu-provider_*.deb Depends | tee "$work/depends"
	grep -F "libibverbs1 (>= $ours)" "$work/depends"
	grep -F "libibverbs1 (<< $((ours + 1))~)" "$work/depends"
}

packaged_version() {
	dpkg-deb -f "$work"/debs/soft-mu-dkms_*.deb Version
}

# An emulated guest is far slower at this, so it is done here.
dkms_build() {
	MU_DKMS_LOGS=$work/logs "$dkms/usr/sbin/dkms" build -m soft-mu -k "$1" \
		-v "$(packaged_version)" \
		--kernelsourcedir "$headers" --dkmstree "$work/dkms" \
		--sourcetree "$work/unpacked/usr/src" --installtree "$work/unpacked/modules"
}

dkms_builds_the_module() {
	mkdir "$work/dkms"
	dpkg-deb -x "$work"/debs/soft-mu-dkms_*.deb "$work/unpacked"
	dkms_build "$release" || cat "$work"/dkms/soft-mu/*/build/make.log
	cp "$work"/dkms/soft-mu/*/"$release"/*/log/make.log "$work"
	fails grep -i warning "$work/make.log"
}

# A kernel's installation runs "dkms autoinstall", and fails if that does.
dkms_holds_up_no_kernel() {
	local main=("$work"/unpacked/usr/src/*/drivers/infiniband/sw/mu/main.c) future=8.0.0-amd64
	local modules=$work/unpacked/root/lib/modules
	local trees=(--kernelsourcedir "$headers" --dkmstree "$work/future" --no-depmod
		--sourcetree "$work/unpacked/usr/src" --installtree "$modules")
	local -x MU_DKMS_LOGS=$work/logs

	mkdir -p "$work/future" "$modules/$future"
	sed -i '$a #error a kernel of the future' "${main[0]}"
	"$dkms/usr/sbin/dkms" add "soft-mu/$(packaged_version)" "${trees[@]}"
	"$dkms/usr/sbin/dkms" autoinstall -k $future "${trees[@]}" | tee "$work/said"
	grep "does not build for Linux $future" "$work/said"
	grep 'error.*of the future' "$work/logs/dkms-$future.log"

	sed -i '$d' "${main[0]}"
	"$dkms/usr/sbin/dkms" unbuild "soft-mu/$(packaged_version)" -k $future "${trees[@]}"
	MAKEFLAGS=CC=absent-gcc "$dkms/usr/sbin/dkms" autoinstall -k $future "${trees[@]}"
	grep absent-gcc "$work/logs/dkms-$future.log"
	depmod -b "$work/unpacked/root" $future

	"$dkms/usr/sbin/dkms" unbuild "soft-mu/$(packaged_version)" -k $future "${trees[@]}"
	"$dkms/usr/sbin/dkms" autoinstall -k $future "${trees[@]}"
	[ ! -e "$work/logs/dkms-$future.log" ]
	says rdma-link-mu modinfo -F alias "$modules/$future"/updates/dkms/rdma_mu.ko*
	rm -r "$work/unpacked"
}

# This machine's packages are not in RPM's database.
rpms_have_no_error() {
	make -C "$work/source" rpm RPMFLAGS=--nodeps
	rpmlint --rpmlintrc packaging/soft-mu.rpmlintrc packaging/soft-mu.spec \
		"$work"/source/build/rpm/RPMS/*/*.rpm
	rpm -qlp "$work"/source/build/rpm/RPMS/noarch/soft-mu-dkms-*.rpm | grep '/dkms.conf$'
}

# actionlint checks an action as it meets it in a workflow.
action_has_no_error() {
	micromamba create -q -y -p "$work/actionlint" --override-channels -c conda-forge actionlint
	git init -q "$work/project"
	install -D -t "$work/project/soft-mu" action.yml
	install -D -m 644 /dev/stdin "$work/project/.github/workflows/test.yml" <<-'EOF'
		{on: push, jobs: {test: {runs-on: ubuntu-latest,
		 steps: [{uses: ./soft-mu, with: {netdev: eth0}}]}}}
	EOF
	cd "$work/project"
	"$work/actionlint/bin/actionlint"
	sed -i 's/^  using:/  usage:/' soft-mu/action.yml
	fails "$work/actionlint/bin/actionlint"
}

make_in_the_tarball() {
	make -C "$work/source" -j"$(nproc)" KVER="$release" KDIR="$headers" "$@"
}

# "make uninstall" must work with nothing built, and with no headers for the kernel.
uninstall_takes_what_install_gave() {
	mkdir -p "$work/root/usr/include/rdma"
	touch "$work/root/usr/include/rdma/other.h"
	make_in_the_tarball install DESTDIR="$work/root"
	make -C "$work/source" uninstall DESTDIR="$work/root" BUILD=unbuilt KVER=gone
	[ ! -e "$work/source/unbuilt" ]
	[ "$(find "$work/root" ! -type d -printf %f)" = other.h ]
}

# The module is the exception: the packages have it as source.
packages_have_what_install_gives() {
	local deb

	make_in_the_tarball install DESTDIR="$work/stage"
	diff <(find "$work/stage" ! -type d ! -name rdma_mu.ko -printf './%P\n' | sort) \
		<(for deb in "$work"/debs/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -t; done |
			grep -vE '/$|^./usr/(src|share/(doc|lintian))/' | sed 's/\.gz$//' | sort)
}

check "the tools are there" prepare
check "packages from a git URL" from_a_clone
check "the same packages from the tarball" from_the_tarball
check "lintian has no error or warning" lintian_is_silent
check "the provider is tied to its rdma-core" provider_is_tied_to_its_release
check "DKMS builds the module" dkms_builds_the_module
check "DKMS does not hold up a kernel that it cannot build for" dkms_holds_up_no_kernel
check "rpmlint has no error" rpms_have_no_error
check "actionlint has no error" action_has_no_error
check "uninstall takes what install gave" uninstall_takes_what_install_gave
check "the packages have what install gives" packages_have_what_install_gives
finish
