#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# SCSI over RDMA, by iSER and by SRP, with the target and the initiator in one guest.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

# Prints the disk that the initiator has made of the target's LUN.
disk() {
	compgen -G '/dev/sd[a-z]'
}

no_disk() {
	! disk
}

# Usage: holds_the_data_of RAM_DISK
holds_the_data_of() {
	eventually disk
	verifies "$(disk)"
	cmp "$(disk)" "$1"
}

iser() {
	mkdir -p /etc/iscsi /run/lock
	cp "$CLIENTS_DIR/etc/iscsi/iscsid.conf" /etc/iscsi
	echo InitiatorName=iqn.2003-01.org.example:client >/etc/iscsi/initiatorname.iscsi
	modprobe scsi_transport_iscsi
	iscsid

	cook iser-target DISK=/dev/ram0
	cook iser-initiator
	says '^iser: ' iscsiadm -m session
	holds_the_data_of /dev/ram0
	iscsiadm -m node --logout
	eventually no_disk
	iscsiadm -k 0
}

srp() {
	local guid

	no_disk
	guid=$(cook srp-target DISK=/dev/ram1 "CLIENT=$ADDRESS")
	cook srp-initiator "GUID=$guid"
	holds_the_data_of /dev/ram1
	echo 1 >"$(compgen -G '/sys/class/srp_remote_ports/*/delete')"
	eventually no_disk
}

install_clients
modprobe brd rd_nr=2 rd_size=16384
# A guest has no udev to load the disk driver.
modprobe sd_mod
check iSER iser
check SRP srp
finish
