#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Replaces the guest's module with one built with CONFIG_RDMA_MU_EXTENDED=n, and tests
# what differs in that. The module stays, for the tests that follow in the same guest.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"

loads() {
	rmmod rdma_mu
	mount --bind "build/module/$(uname -r)-standard/rdma_mu.ko" "$(modinfo -n rdma_mu)"
	modprobe rdma_mu
	rdma link add mu0 type mu netdev eth0
	[ ! -e /sys/module/rdma_mu/parameters/extended_port ]
}

test_only_the_roce_port_is_bound() {
	says ':4791 ' ss -Hlun
	[[ $(ss -Hlun) != *':855 '* ]]
}

# A peer that has the extended wire would take that user for this host's device.
test_users_cannot_send_to_the_extended_port() {
	local send='echo >/dev/udp/192.0.2.1/855'

	says 'not permitted' setpriv --reuid 65534 bash -c "$send"
	bash -c "$send"
}

test_settings_of_the_extended_wire_are_refused() {
	local cause='built without the extended wire'

	says 'state active .*extended off min_timeout 16 \(268 ms\) dmabuf off$' squeezed muctl show mu0
	says "$cause" muctl set mu0 extended on
	says "$cause" muctl set mu0 policy striping
	says "$cause" muctl rail add mu0 lo
	muctl set mu0 extended off
	muctl doctor
}

test_port_and_device_follow_the_netdev() {
	ip link add spare up type dummy
	rdma link add mu1 type mu netdev spare
	says 'state active' squeezed muctl show mu1
	ip link set spare down
	eventually says 'state down' squeezed muctl show mu1
	ip link del spare
	eventually fails muctl show mu1
}

check "loads" loads
check_all
finish
