#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: installed_test.sh deb|make DIR
#
# In a bare guest: installs what packages_test.sh left in DIR, uses it with no
# source in sight, and removes it.

# shellcheck source=tools/testing/install/demo.sh
. "$(dirname "$0")/demo.sh"

way=$1 work=$2 top=$PWD
release=$(uname -r)

nothing_is_there() {
	local file

	says 'not found' modprobe rdma_mu
	fails says libmudv ldconfig -p
	fails compgen -G '/usr/src/soft-mu*'
	find "$work/stage" ! -type d -printf '/%P\n' >/run/files
	grep -q mu.driver /run/files
	while read -r file; do
		fails compgen -G "$file*"
	done </run/files
}

# With no headers here, the package registers its source and builds nothing.
install_by_deb() {
	local version

	# Indexing the host's manual would take many minutes.
	rm -f /var/lib/man-db/auto-update
	dpkg -i "$top/build/guest/dkms/package/dkms.deb" "$work"/debs/*.deb
	says ': added' dkms status soft-mu

	version=$(dpkg-query -Wf '${Version}' soft-mu-dkms)
	cp -r "$work/dkms/soft-mu/$version/$release" "/var/lib/dkms/soft-mu/$version"
	dkms install "soft-mu/$version" -k "$release"
	says ': installed' dkms status soft-mu
}

remove_by_deb() {
	says 'belong to packages' make -C "$work/source" uninstall
	command -v muctl
	dpkg --purge soft-mu-{dkms,provider} muctl mu-run libmudv{1,-dev,-mpi}
	[ ! -e /var/lib/dkms/soft-mu ]
}

install_by_make() {
	make -C "$work/source" install KDIR="$top/build/guest/6.12/headers"
}

remove_by_make() {
	make -C "$work/source" uninstall
}

hide_the_source() {
	cp -r userspace/examples /run
	mount -t tmpfs none "$work"
	mount -t tmpfs none "$top"
}

module_loads() {
	modprobe rdma_mu
	rdma link add mu0 type mu netdev eth0
	says PORT_ACTIVE ibv_devinfo -d mu0
}

libmudv_serves_a_new_program() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs libmudv)
	cc -o /run/counter /run/examples/counter.c "${flags[@]}"
	runs 1 /run/counter
	LD_PRELOAD=libmudv-mpi.so grep libmudv-mpi /proc/self/maps
	man -w mudv_barrier
}

module_unloads() {
	rdma link del mu0
	rmmod rdma_mu
}

muctl_sets_it_up() {
	muctl up eth0
	muctl doctor
	says mu0 muctl show
	muctl down
	[ ! -d /sys/module/rdma_mu ]
}

options_make_a_device() {
	mkdir -p /etc/modprobe.d
	echo options rdma_mu netdevs=eth0,eth1 >/etc/modprobe.d/soft-mu.conf
	modprobe rdma_mu
	eventually says PORT_ACTIVE ibv_devinfo -d mu0
	module_unloads
}

check "the guest is bare" nothing_is_there
check "install by $way" "install_by_$way"
check "the source is gone" hide_the_source
cd /
check "the module loads" module_loads
check_the_demos_programs
check "libmudv serves a new program" libmudv_serves_a_new_program
check "the module unloads" module_unloads
check "muctl sets it up, and finds no fault" muctl_sets_it_up
check "an option in modprobe.d makes a device" options_make_a_device
umount "$top" "$work"
check "remove by $way" "remove_by_$way"
check "nothing is left" nothing_is_there
finish
