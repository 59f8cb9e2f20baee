#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# muctl, and through it the netlink family.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

stat_of() {
	muctl stats mu0 | awk -v name="$1" '$1 == name { print $2 }'
}

test_show() {
	local json='"device": "mu0", "netdev": "eth0", "state": "active", "mtu": 4096, "qps": 1'
	local text='device mu0 netdev eth0 state active mtu 4096 qps 1 local on mailbox on'

	[ "$(muctl show)" = "$text progress manual extended on policy 16384:quickest,striping" ]
	json+=', "local": true, "mailbox": true, "progress": "manual", "extended": true'
	json+=', "policy": "16384:quickest,striping"'
	[ "$(muctl show mu0 --json)" = "[{$json}]" ]
}

test_settings_change_together_or_not_at_all() {
	trap 'muctl set mu0 mailbox on progress manual cpu any' EXIT
	muctl set mu0 mailbox off progress auto cpu 0
	says 'mailbox off progress auto cpu 0 ' muctl show
	says '"cpu": 0,' muctl --json show
	says 'list: 0$' taskset -cp "$(pgrep -x mu_engine/mu0)"

	says 'not online' muctl set mu0 mailbox on cpu 4000
	says '"auto" or "manual"' muctl set mu0 mailbox on progress fast
	says 'a number or "any"' muctl set mu0 mailbox on cpu 1x
	says 'cpu needs a value' muctl set mu0 mailbox on cpu
	says 'size above' muctl set mu0 mailbox on policy 9:fixed,9:striping,fixed
	says 'last rule' muctl set mu0 mailbox on policy 9:fixed
	says 'at most 4 rules' muctl set mu0 mailbox on policy 1:fixed,2:fixed,3:fixed,4:fixed,fixed
	says 'not "fast"' muctl set mu0 mailbox on policy 9:fast,fixed
	says 'not ""' muctl set mu0 mailbox on policy fixed,
	says 'number of bytes' muctl set mu0 mailbox on policy 16k:fixed,striping
	says 'not online' muctl set mu0 policy fixed extended off cpu 4000
	says 'mailbox off progress auto cpu 0 extended on policy 16384:' muctl show

	muctl set mu0 cpu any
	says 'progress auto extended' muctl show
}

test_rails() {
	local number

	trap 'for number in {1..8}; do ip link del rail$number; done 2>/dev/null' EXIT
	for number in {1..8}; do
		ip link add "rail$number" type dummy
	done
	for number in {1..7}; do
		muctl rail add mu0 "rail$number"
	done
	says 'at most 8 rails' muctl rail add mu0 rail8
	says 'already one of its rails' muctl rail add mu0 eth0
	says 'no netdev of that name' muctl rail add mu0 rail9
	says 'loopback' muctl rail add mu0 lo
	says 'not one of its rails' muctl rail del mu0 rail8
	says 'always a rail' muctl rail del mu0 eth0
	says 'mu7: there is no Soft-MU device' muctl rail show mu7
	says 'needs CAP_NET_ADMIN' setpriv --reuid 65534 muctl rail del mu0 rail1
	says 'own network namespace' unshare -n muctl rail del mu0 rail1
	exits_with 2 muctl rail
	exits_with 2 muctl rail add mu0

	for number in {2..7}; do
		muctl rail del mu0 "rail$number"
	done
	[ "$(muctl rail show | grep -v peer | xargs)" = \
		'device mu0 netdev eth0 state up device mu0 netdev rail1 state down' ]
	says '^\[\{"device": "mu0", "netdev": "eth0", "state": "up"\}, ' muctl --json rail show mu0
}

test_local_off_takes_the_wire() {
	local before

	trap 'muctl set mu0 local on' EXIT
	before=$(stat_of sent_packets)
	"$MU_TEST_BIN/reliable_test" -r rc.atomics
	[ "$(stat_of sent_packets)" -eq "$before" ]

	muctl set mu0 local off
	says 'local off' muctl show
	"$MU_TEST_BIN/reliable_test" -r rc.atomics
	[ "$(stat_of sent_packets)" -ge $((before + 6)) ]
}

test_stats_agree_with_rdma_statistic() {
	[ "link mu0/1 $(muctl stats mu0 | tr '\n' ' ')" = "$(rdma statistic show link mu0/1)" ]
}

test_json_holds_any_name() {
	ip link add eth1 type dummy
	trap 'rdma link del "$name"; ip link del eth1' EXIT
	name=$'m"\\\e[1m\xc3\xa9\xff'
	rdma link add "$name" type mu netdev eth1

	muctl show | grep -F 'device m"\\\x1b[1mé\xff netdev eth1 state down'
	/usr/bin/python3 -c '
import json, sys
devices, stats = map(json.loads, sys.argv[1:])
assert {d["device"] for d in devices} == {"mu0", "m\"\\\x1b[1m\xe9\xff"}
assert stats["icrc"] == 0' "$(muctl --json show)" "$(muctl --json stats mu0)"
}

test_errors_are_explained() {
	says 'mu7: there is no Soft-MU device' muctl stats mu7
	says 'no setting "speed"' muctl set mu0 speed on
	says '"on" or "off"' muctl set mu0 local maybe
	says 'needs CAP_NET_ADMIN' setpriv --reuid 65534 muctl set mu0 local off
	says 'at most 63 bytes' muctl show "$(printf %070d 0)"
	says 'local on' setpriv --reuid 65534 muctl show

	exits_with 1 muctl --json show mu7 >/tmp/output
	[ ! -s /tmp/output ]
	exits_with 2 muctl stats
	exits_with 2 muctl nonsense
	exits_with 2 muctl --nonsense show
	muctl --help
}

test_without_devices_or_module() {
	trap 'rdma link add mu0 type mu netdev eth0' EXIT
	rdma link del mu0
	[ "$(muctl --json show)" = '[]' ]
	rmmod rdma_mu
	says 'modprobe rdma_mu' muctl show
}

check_all
finish
