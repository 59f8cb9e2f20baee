#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What tools and switches expect of an adapter, and the doctor beside a real one.

# shellcheck source=tools/testing/lib/talk.sh
. "$(dirname "$0")/../../../lib/talk.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

PORT=/sys/class/infiniband/mua/ports/1

# Usage: priorities SL; prints the priorities in the tags of b's packets, and their ports.
priorities() {
	local pid

	ip netns exec a tcpdump -i veth --immediate-mode -Q in -len udp >/tmp/tags 2>/tmp/tags.log &
	pid=$!
	eventually grep -q listening /tmp/tags.log
	each ibv_rc_pingpong -g "$(gid_at a/mua/1 4)" -n 100 -l "$1" >/dev/null
	kill $pid
	wait $pid
	# Hellos belong to no QP.
	grep -E 'length (1[01][0-9][0-9]|4[0-9]{3}): vlan' /tmp/tags |
		sed -E 's/.*vlan 5, p (.).*\.(4791|855):.*/\1:\2/' | sort -u | xargs
}

test_the_sl_is_the_vlan_priority() {
	start_in shared
	in_both rdma link add muNAME type mu netdev veth
	in_both ip link add tagged link veth type vlan id 5
	addresses a tagged 1
	addresses b tagged 2
	says '^(3:4791 )?3:855$' priorities 3
	in_both muctl set muNAME extended off
	says '^5:4791$' priorities 5
	says '^0:4791$' priorities 0
}

words() {
	echo "$(<$PORT/counters/port_xmit_data) $(<$PORT/counters/port_rcv_data)"
}

test_the_port_counters() {
	make_hosts
	[ "$(words)" = '0 0' ]
	each ib_write_bw -F -n 10 -s 4000
	[ "$(words)" = '0 10000' ]
	each ib_read_bw -F -n 10 -s 2000
	[ "$(words)" = '5000 10000' ]
	[ "$(<$PORT/counters/port_rcv_packets)" -eq "$(counter mua received_packets)" ]
	[ "$(<$PORT/counters/port_xmit_packets)" -eq "$(counter mua sent_packets)" ]

	unplug veth
	[ "$(<$PORT/counters/link_downed)" -eq 1 ]
	fails grep -vx '[0-9][0-9]*' $PORT/counters/*
}

test_the_identity() {
	local version

	version=$(muctl --version)
	says "fw_ver:\s+${version##* }\s.*board_id:\s+Soft-MU" ibv_devinfo
}

test_ibstat() {
	local version

	link_clients usr/sbin/ibstat
	version=$(muctl --version)
	says "CA type: Soft-MU.*Firmware version: ${version##* }\s.*State: Active.*Rate: 100" ibstat mu0
}

# The exporter gives up on all devices if one lacks a file.
test_node_exporter() {
	link_clients usr/bin/prometheus-node-exporter
	make_hosts
	each ib_write_bw -F -n 10 -s 4000
	ip link set lo up
	prometheus-node-exporter --collector.disable-defaults --collector.infiniband \
		--web.listen-address 127.0.0.1:9100 &
	exporter=$!
	trap 'kill $exporter; remove_hosts' EXIT
	SLOWNESS=$((3 * SLOWNESS)) eventually says 9100 ss -Hltn
	exec 3<>/dev/tcp/127.0.0.1/9100
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
	grep 'infiniband' <&3 >/tmp/metrics
	grep -F 'node_scrape_collector_success{collector="infiniband"} 1' /tmp/metrics
	grep -F 'node_infiniband_info{board_id="Soft-MU",device="mua"' /tmp/metrics
	grep -F 'port_data_received_bytes_total{device="mua",port="1"} 40000' /tmp/metrics
}

# Usage: beside_a_connectx GID_TYPE COMMAND...; a's veth looks like a port of one.
beside_a_connectx() {
	# shellcheck disable=SC2016
	ip netns exec a bash -ec 'pci=/sys/class/net/0000:3b:00.1
		mount -t tmpfs none /sys/class/net
		mkdir -p /sys/class/net/veth $pci/infiniband/mlx5_1/ports/1/gid_attrs/types
		ln -s $pci /sys/class/net/veth/device
		echo "$0" >$pci/infiniband/mlx5_1/ports/1/gid_attrs/types/0
		exec "$@"' "$@"
}

test_an_adapter_that_takes_the_port_is_named() {
	local cure='devlink dev param set pci/0000:3b:00.1 name enable_roce value false'

	make_hosts
	ip -n a link set lo up
	says "FAULT +netdev +the adapter mlx5_1 takes .*$cure" beside_a_connectx 'RoCE v2' muctl doctor
	says "mlx5_1 takes .*$cure" beside_a_connectx 'RoCE v2' muctl up veth
	says 'no faults' beside_a_connectx 'IB/RoCE v1' muctl doctor
	says 'no faults' beside_a_connectx '' muctl doctor
}

check_all
finish
