#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe and NFS over RDMA. In the first of two guests, the second serves.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

in_two_guests
install_clients

connect_nvme() {
	cook nvme-host
	eventually test -b /dev/nvme0n1
}

test_nvme() {
	"${AT_SERVER[@]}" modprobe brd rd_nr=1 rd_size=16384
	recipe nvme-target DISK=/dev/ram0
	"${AT_SERVER[@]}" "${RECIPE[@]}"
	connect_nvme
	verifies /dev/nvme0n1
	[ "$(md5sum </dev/nvme0n1)" = "$("${AT_SERVER[@]}" sh -c 'md5sum </dev/ram0')" ]
	says 'registered' rdma -dd resource show mr
	nvme disconnect -n disk
}

test_nfs() {
	"${AT_SERVER[@]}" sh -c 'mkdir -p /run/served && mount -t tmpfs served /run/served'
	recipe nfs-server DIRECTORY=/run/served CLIENTS=192.0.2.0/24
	"${AT_SERVER[@]}" "${RECIPE[@]}"
	cook nfs-client
	verifies /mnt/file
	[ "$(md5sum </mnt/file)" = "$("${AT_SERVER[@]}" sh -c 'md5sum </run/served/file')" ]
	umount /mnt
}

no_device() {
	[ ! -e /sys/class/infiniband/mu0 ]
}

# The target and the NFS server are still listening.
link_is_deleted_under_load() {
	connect_nvme
	dd if=/dev/nvme0n1 of=/dev/null bs=4k iflag=direct &
	timeout $((60 * SLOWNESS)) rdma link del mu0
	wait $! || true
	no_device
	rmmod rdma_mu
	rdma link add mu0 type mu netdev eth0
	"$(dirname "$0")/../../../lib/take-wire" mu0
}

check nvme test_nvme
check nfs test_nfs
check "link is deleted under load" link_is_deleted_under_load
finish
