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

	[ "$(muctl show)" = \
		'device mu0 netdev eth0 state active mtu 4096 qps 1 local on mailbox on progress manual' ]
	json+=', "local": true, "mailbox": true, "progress": "manual"'
	[ "$(muctl show mu0 --json)" = "[{$json}]" ]
}

test_settings_change_together_or_not_at_all() {
	trap 'muctl set mu0 mailbox on progress manual cpu any' EXIT
	muctl set mu0 mailbox off progress auto cpu 0
	says 'mailbox off progress auto cpu 0$' muctl show
	says '"cpu": 0}' muctl --json show
	says 'list: 0$' taskset -cp "$(pgrep -x mu_engine/mu0)"

	says 'not online' muctl set mu0 mailbox on cpu 4000
	says '"auto" or "manual"' muctl set mu0 mailbox on progress fast
	says 'a number or "any"' muctl set mu0 mailbox on cpu 1x
	says 'cpu needs a value' muctl set mu0 mailbox on cpu
	says 'mailbox off progress auto cpu 0$' muctl show

	muctl set mu0 cpu any
	says 'progress auto$' muctl show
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
	says 'policy' muctl show "$(printf %070d 0)"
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
