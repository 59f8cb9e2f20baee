#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# muctl, and through it the netlink family.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

stat_of() {
	muctl stats mu0 --all | awk -v name="$1" '$1 == name { print $2 }'
}

# The new device has no counts and no errors.
renew_mu0() {
	rdma link del mu0
	rdma link add mu0 type mu netdev eth0
}

test_show() {
	local json='"device": "mu0", "netdev": "eth0", "state": "active", "mtu": 4096, "qps": 1'

	[ "$(muctl show)" = 'device      mu0
netdev      eth0
state       active
mtu         4096
qps         1
local       on
mailbox     on
progress    adaptive
extended    on
min_timeout 16 (268 ms)
dmabuf      off
policy      16KiB:quickest,striping' ]
	json+=', "local": true, "mailbox": true, "progress": "adaptive", "extended": true'
	json+=', "min_timeout": 16, "dmabuf": false'
	json+=', "policy": "16384:quickest,striping"'
	[ "$(muctl show mu0 --json)" = "[{$json}]" ]
}

test_show_has_an_active_fault_and_flap() {
	trap 'muctl fault mu0 off; muctl fault mu0 flap 0' EXIT
	muctl fault mu0 drop 0.5 delay 1500
	muctl fault mu0 flap 60000
	says 'state down fault seed 0 drop 0.5% delay 1.5ms flap [0-9.]+ s left mtu' squeezed muctl show
	says '"fault": "seed 0 drop 0.5% delay 1.5ms", "flap": [0-9]+,' muctl --json show
}

# Usage: refuses PATTERN ARGUMENT...
refuses() {
	exits_with 2 muctl "${@:2}" 2>/tmp/output
	says "$1" cat /tmp/output
}

test_the_only_device_is_the_default() {
	local command

	ip link add eth1 type dummy
	trap 'ip link del eth1; muctl set mu0 mailbox on; muctl fault mu0 off' EXIT
	muctl set mailbox off
	muctl fault drop 1
	muctl rail add eth1
	says 'mu0 +eth1' muctl rail show mu0
	muctl rail del eth1
	[ "$(muctl fault)" = 'seed 0 drop 1%' ]
	[ "$(muctl --json errors)" = "$(muctl --json errors mu0)" ]
	says sent_requests muctl stats --all
	refuses 'no setting "speed"' set speed on
	says 'mu7: there is no Soft-MU device' muctl set mu7 mailbox on

	# This device is called like a key.
	rdma link add off type mu netdev eth1
	for command in stats errors fault 'fault drop 2' 'set mailbox on' 'rail add eth1'; do
		# shellcheck disable=SC2086 # they are several
		refuses 'name one: (mu0, off|off, mu0)$' $command
	done
	[ "$(muctl fault off)" = off ]
	says 'drop 1%.*mailbox off' squeezed muctl show mu0
	rdma link del off
}

test_words_are_taken_in_any_case() {
	trap 'muctl set mu0 mailbox on policy 16384:quickest,striping' EXIT
	muctl SET Mailbox OFF CPU Any Policy 1k:FIXED,Striping
	says 'mailbox off.*policy 1KiB:fixed,striping' squeezed muctl Show
	muctl Fault DELAY 1MS
	[ "$(muctl fault)" = 'seed 0 delay 1ms' ]
	muctl fault OFF
	muctl RAIL Show
	exits_with 1 muctl show MU0
}

test_durations_and_sizes_have_units() {
	local pair

	trap 'muctl fault off; muctl fault flap 0
		muctl set min_timeout 16 policy 16384:quickest,striping' EXIT
	for pair in 250=250 0x10=16 250us=250 1.5ms=1500 .5s=500000 0.1min=6000000; do
		muctl fault delay "${pair%=*}"
		says "\"delay\": ${pair#*=}," muctl --json fault
	done
	muctl fault flap 1h
	says '"flap": 3[56][0-9]{5}}' muctl --json fault
	muctl set min_timeout 1s policy 64K:fixed,65KiB:quickest,1.5M:round-robin,striping
	says '"min_timeout": 18, "dmabuf": false, "policy": "65536:fixed,66560:quickest,1572864:round' \
		muctl --json show
	muctl --json top --interval 50ms --count 1 | holds '0.05 <= last["interval"] < 40'

	refuses 'delay has a space before its unit; write 1.5ms' fault delay 1.5 ms
	refuses 'flap has a space before its unit; write 2s' fault flap 2 s
	refuses 'interval has a space before its unit; write 500ms' top --interval 500 ms
	! skips_part "more mistakes" || return 0
	refuses 'has a space in "1.5 ms"' fault delay '1.5 ms'
	refuses 'has a comma' fault delay 1,5ms
	refuses 'unknown unit "K"; use us, ms, s' fault delay 1K
	refuses 'unknown unit "ms"; use K, M or G' set policy 1ms:fixed,striping
	refuses 'whole number of microseconds' fault delay 1.5
	refuses 'up to 10s' fault delay 11s
	refuses 'up to 10s' fault delay 18446744073709551617
	refuses 'whole number of milliseconds' fault flap 500us
	refuses 'below 4G' set policy 4G:fixed,striping
	refuses 'followed by a colon' set policy 64K
	refuses 'exponent from 0 to 31' set min_timeout 32
}

test_settings_change_together_or_not_at_all() {
	trap 'muctl set mu0 mailbox on progress adaptive cpu any' EXIT
	muctl set mu0 mailbox off progress auto cpu 0
	says 'mailbox off progress auto cpu 0 ' squeezed muctl show
	says '"cpu": 0,' muctl --json show
	says 'list: 0$' taskset -cp "$(pgrep -x mu_engine/mu0)"

	says 'not online' muctl set mu0 mailbox on cpu 4000
	says '"adaptive", "auto" or "manual"' muctl set mu0 mailbox on progress fast
	says 'a number or "any"' muctl set mu0 mailbox on cpu 1x
	says 'cpu needs a value' muctl set mu0 mailbox on cpu
	says 'size above' muctl set mu0 mailbox on policy 9:fixed,9:striping,fixed
	says 'last rule' muctl set mu0 mailbox on policy 9:fixed
	says 'at most 4 rules' muctl set mu0 mailbox on policy 1:fixed,2:fixed,3:fixed,4:fixed,fixed
	says 'not "fast"' muctl set mu0 mailbox on policy 9:fast,fixed
	says 'not ""' muctl set mu0 mailbox on policy fixed,
	says 'number of bytes' muctl set mu0 mailbox on policy 16.5:fixed,striping
	says 'not online' muctl set mu0 policy fixed extended off cpu 4000
	says 'mailbox off progress auto cpu 0 extended on min_timeout 16 .268 ms. dmabuf off policy 16KiB:' \
		squeezed muctl show

	muctl set mu0 cpu any
	says 'progress auto extended' squeezed muctl show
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
	[ "$(muctl rail show | sed '/^$/,$d')" = 'DEVICE  NETDEV  STATE
mu0     eth0    up
mu0     rail1   down' ]
	says '^\[\{"device": "mu0", "netdev": "eth0", "state": "up"\}, ' muctl --json rail show mu0
}

test_local_off_takes_the_wire() {
	local before

	trap 'muctl set mu0 local on' EXIT
	before=$(stat_of sent_packets)
	"$MU_TEST_BIN/reliable_test" -r rc.atomics
	[ "$(stat_of sent_packets)" -eq "$before" ]

	muctl set mu0 local off
	says 'local off' squeezed muctl show
	"$MU_TEST_BIN/reliable_test" -r rc.atomics
	[ "$(stat_of sent_packets)" -ge $((before + 6)) ]
}

test_stats_agree_with_rdma_statistic() {
	[ "link mu0/1 $(muctl --json stats mu0 | tr -d '{}":,')" = \
		"$(rdma statistic show link mu0/1 | xargs)" ]
}

test_stats_are_aligned_and_hide_zeros() {
	local text

	renew_mu0
	says '^every counter is zero' muctl stats
	"$MU_TEST_BIN/error_test" -r rc.write_with_immediate_and_a_bad_key
	start_writing
	eventually says '^sent_requests +[0-9]+.sent_bytes +[0-9.]+ [KMG]iB.*rkey_unknown +1$' muctl stats
	text=$(muctl stats)
	fails grep ' 0$' <<<"$text"
	[ "$(awk '{ print length }' <<<"$text" | sort -u | wc -l)" -eq 1 ]
	[ "$(muctl stats --all | wc -l)" -eq "$(muctl --json stats | tr , '\n' | wc -l)" ]
}

# YNL, the kernel's netlink client, knows the family only from its spec.
test_netlink_spec_describes_the_replies() {
	local spec

	spec=$(dirname "$0")/../../../../../Documentation/netlink/specs/rdma_mu.yaml
	# YNL decodes only ASCII, and other tests leave other process names in the error log.
	renew_mu0
	"$MU_TEST_BIN/error_test" -r rc.write_with_immediate_and_a_bad_key
	trap 'muctl fault mu0 off' EXIT
	PYTHONPATH=$MU_TEST_BIN/../linux/tools/net/ynl /usr/bin/python3 -B -c '
import json, sys
from lib import YnlFamily
ynl, mu0 = YnlFamily(sys.argv[1], schema=""), {"name": "mu0"}

counters = ynl.do("stats-get", mu0)["counter"]
assert [(c["name"], c["value"]) for c in counters] == list(json.loads(sys.argv[2]).items())

ynl.do("fault-set", mu0 | {"faults": {"seed": 7, "delay": 5}})
device = ynl.do("device-get", mu0)
assert (device["netdev"], device["mtu"], device["progress"]) == ("eth0", 4096, "adaptive")
assert [rule["policy"] for rule in device["rule"]] == ["quickest", "striping"]
assert device["faults"] == {"seed": 7, "delay": 5}
assert ynl.dump("device-get", {}) == [device]

assert ynl.dump("rail-get", mu0)[0]["rail"] == [{"netdev": "eth0", "state": "up"}]
assert [reply["qp"]["qpn"] for reply in ynl.dump("qp-get", mu0)] == [1]
assert ("rkey_unknown", "error_test") in [
    (reply["error"]["reason"], reply.get("owner", {}).get("command"))
    for reply in ynl.dump("error-get", mu0)]' "$spec" "$(muctl --json stats mu0)"
}

test_json_holds_any_name() {
	ip link add eth1 type dummy
	trap 'rdma link del "$name"; ip link del eth1' EXIT
	name=$'m"\\\e[1m\xc3\xa9\xff'
	rdma link add "$name" type mu netdev eth1

	squeezed muctl show | grep -F 'device m"\\\x1b[1mé\xff netdev eth1 state down'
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
	says 'at most 63 bytes' squeezed muctl show "$(printf %070d 0)"
	says 'local on' squeezed setpriv --reuid 65534 muctl show

	exits_with 1 muctl --json show mu7 >/tmp/output
	[ ! -s /tmp/output ]
	exits_with 2 muctl stats mu0 mu0
	exits_with 2 muctl set mu0
	exits_with 2 muctl nonsense
	exits_with 2 muctl --nonsense show
	muctl --help
}

# Usage: holds EXPRESSION...; of Python, about the lines of JSON that it reads.
holds() {
	/usr/bin/python3 -c '
import json, sys, time
lines = [json.loads(line) for line in sys.stdin]
first, last = lines[0], lines[-1]
for expression in sys.argv[1:]:
    assert eval(expression), (expression, lines)' "$@"
}

test_errors_lists_the_oldest_first() {
	local program=$'/tmp/a\e\xe2\x80\xae"\xff' when='^[0-9]{4}-[0-9-]{5} .*[0-9:]{8}\.[0-9]{3}'

	cp "$MU_TEST_BIN/error_test" "$program"
	"$program" -r rc.rnr_retries_run_out
	"$program" -r rc.write_with_immediate_and_a_bad_key
	says "$when "'a\\x1b\\xe2\\x80\\xae"\\xff\[[0-9]+\] qp [0-9]+ no_receive RNR_RETRY_EXC_ERR wr_id' \
		squeezed muctl errors mu0
	muctl --json errors mu0 | holds \
		'" ".join(first[0]) == "device time pid uid process qp reason status times text wr_id"' \
		'first == sorted(first, key=lambda error: error["time"])' \
		'0 < time.time() - first[-1]["time"] < 300' \
		'first[-1]["process"] == "a\x1b\u202e\"\xff" and first[-1]["uid"] == 0' \
		'any(error["status"] == "REM_ACCESS_ERR" for error in first)'
	[ "$(setpriv --reuid 65533 muctl --json errors mu0)" = '[]' ]
	exits_with 1 muctl errors mu7
	says 'mu7: there is no Soft-MU device' muctl errors mu7
}

# Usage: heads [OPTION]; prints the reason and the status of each record that is listed.
heads() {
	COLUMNS=200 muctl errors "$@" | awk '/^[0-9:.]+ .* qp / { print $5, $6 }' | xargs
}

test_errors_fit_the_terminal_and_list_a_fault_once() {
	local columns text='wr_id 0x[0-9a-f]+: RDMA WRITE WITH IMM of 8 bytes .* which no MR has '

	trap 'muctl set local on' EXIT
	text+='target: error_test.[0-9]+. qp [0-9]+ LOC_ACCESS_ERR wr_id 0x0$'
	renew_mu0
	"$MU_TEST_BIN/error_test" -r rc.write_with_immediate_and_a_bad_key
	[ "$(heads)" = 'rkey_unknown REM_ACCESS_ERR' ]
	[ "$(heads --all | wc -w)" -eq 4 ]
	says "$text" squeezed muctl errors
	muctl --json errors | holds 'len(first) == 2' \
		'all(hex(int(error["wr_id"], 16)) == error["wr_id"] for error in first)'
	for columns in '' 50; do
		[ "$(COLUMNS=$columns muctl errors | wc -L)" -le "${columns:-80}" ]
	done
	[ "$(script -qec 'stty cols 60; muctl errors' /dev/null | wc -L)" -le 60 ]

	# On the wire the sender's own reason is only nak_access.
	renew_mu0
	muctl set local off
	MU_TEST_WIRE=extended "$MU_TEST_BIN/error_test" -r rc.write_with_immediate_and_a_bad_key
	[ "$(heads)" = 'rkey_unknown REM_ACCESS_ERR' ]
	[[ $(heads --all) == *'nak_access REM_ACCESS_ERR'* ]]
	says "$text" squeezed muctl errors
}

test_errors_hide_only_what_was_repaired() {
	local wire

	trap 'kill $steady || true; renew_mu0' EXIT
	renew_mu0
	muctl set local off extended off min_timeout 0
	muctl fault drop 2
	exec 3< <(MU_TEST_TIMEOUT=16 exec "$MU_TEST_BIN/steady" write)
	steady=$!
	read -ru 3
	eventually says '"reason": "psn"' muctl --json errors
	[[ $(heads) != *psn* && $(heads --all) == *psn* ]]
	kill "$steady"
	wait "$steady"
	[[ $(heads) != *psn* && $(heads) != *stale_response* ]]
	says '[0-9]+ routine records? .* hidden; --all' muctl errors
	muctl --json errors | holds 'all(error["wr_id"] is None for error in first)'

	for wire in '' standard extended; do
		renew_mu0
		[ -z "$wire" ] || muctl set local off min_timeout 0
		[ "$wire" != standard ] || muctl set extended off
		MU_TEST_WIRE=$wire "$MU_TEST_BIN/error_test" -r rc.wrong_starting_psn
		says 'RETRY_EXC_ERR' heads
		says 'has PSN [0-9]+, but QP [0-9]+ expects' squeezed muctl errors
	done
}

test_errors_follow() {
	renew_mu0
	"$MU_TEST_BIN/error_test" -r rc.rnr_retries_run_out
	muctl errors -f >/tmp/text &
	followers=($!)
	muctl --json errors --follow >/tmp/json &
	followers+=($!)
	trap 'kill "${followers[@]}"' EXIT
	eventually grep -q no_receive /tmp/text
	eventually grep -q no_receive /tmp/json

	"$MU_TEST_BIN/error_test" -r rc.write_with_immediate_and_a_bad_key
	eventually grep -q rkey_unknown /tmp/text
	eventually grep -q REM_ACCESS_ERR /tmp/json
	"$MU_TEST_BIN/error_test" -r rc.peer_in_error
	eventually grep -q 'peer_state.*RETRY_EXC_ERR' /tmp/text /tmp/json
	[ "$(grep -c no_receive /tmp/text)" -eq "$(muctl errors | grep -c no_receive)" ]
	[ "$(grep -c rkey_unknown /tmp/text)" -eq 1 ]
	holds 'first["reason"] == "no_receive"' \
		'sum(line["status"] == "REM_ACCESS_ERR" for line in lines) == 1' </tmp/json
}

# Starts a program that writes 4 KiB at a time from one QP to another, and sets steady to its PID.
start_writing() {
	trap 'kill $steady; wait $steady' EXIT
	exec 3< <(exec "$MU_TEST_BIN/steady" write 4096)
	steady=$!
	read -ru 3
}

test_top_shows_rates_and_paths() {
	local rates='[0-9.]+[kM]? +[0-9.]+ [KMG]iB' text

	start_writing
	muctl --json top mu0 --interval 0.3 --count 2 | holds 'len(lines) == 2' \
		'0.3 <= last["interval"] <= last["time"] - first["time"] + 0.2' \
		"(process := last['processes'][0])['pid'] == $steady and process['qps'] == 2" \
		'all(qp["state"] == "RTS" and qp["path"] == "local" for qp in last["qps"][:2])' \
		'process["sent_bytes_per_s"] == sum(qp["sent_bytes_per_s"] for qp in last["qps"])' \
		'3900 < process["sent_bytes_per_s"] / process["sent_requests_per_s"] < 4300' \
		'3900 < process["served_bytes_per_s"] / process["served_requests_per_s"] < 4300'
	text=$(muctl top --interval 0.2 --count 1)
	[[ $text =~ steady\[$steady\]\ +2(\ +$rates){2} && $text != *$'\e'* ]]
	[[ $text =~ mu0\ +[0-9]+\ RC\ +RTS\ +local\ +$steady\ +$rates\ +0\ +0\ B ]]
	[ "$(awk 'NR > 1 && NF { print length }' <<<"$text" | sort -u)" -eq 79 ]
	! skips_part "on a terminal, and bad arguments" || return 0

	# This terminal has room for one row in each table.
	text=$(TERM=xterm script -qec 'stty rows 10; muctl top --interval 0.1 --count 2' /dev/null)
	[ "$(grep -c $'\e\\[H\e\\[J' <<<"$text")" -eq 2 ]
	[[ $text == *'and 2 more'* && $(wc -l <<<"$text") -le 20 ]]
	text=$(TERM=xterm script -qec 'muctl top --interval 0.1 --count 1' /dev/null)
	[[ $text == *PROCESS* && $text != *$'\e'* ]]
	says '"processes": \[\], "qps": \[\]' \
		setpriv --reuid 65533 muctl --json top --interval 0.01 --count 1
	exits_with 1 muctl top mu7
	exits_with 2 muctl top --interval 0
	exits_with 2 muctl top --count -1
}

test_fault_shows_what_was_set() {
	local set='seed 4294967295 drop 0.0001% rnr 100% error 12.5% delay 10s' words
	local wrong=('drop 100.01' 'rnr 1 delay 10000001' 'seed 1')

	trap 'muctl fault mu0 off' EXIT
	[ "$(muctl fault mu0)" = off ]
	muctl fault mu0 delay 10000000 error 12.5% rnr 100 drop .0001 seed 4294967295
	says 'only an administrator' setpriv --reuid 65534 muctl fault mu0 off
	skips_part "more bad arguments" || wrong+=('drop' 'drop .' 'drop 1e1' 'drop 0.00001' 'smoke 1'
		'drop 1 drop 2' 'drop 1 qp 0' 'drop 1 seed 4294967296' 'drop 1 off' 'off now'
		'fail' 'fail 1 2' 'fail 16777216' 'flap -1' 'flap 3600001')
	for words in "${wrong[@]}"; do
		# shellcheck disable=SC2086 # they are several
		exits_with 2 muctl fault mu0 $words
	done
	[ "$(setpriv --reuid 65534 muctl fault mu0)" = "$set" ]

	muctl fault mu0 drop 0.5
	set='"seed": 0, "drop": 0.5000, "rnr": 0.0000, "error": 0.0000, "delay": 0, "qp": null'
	[ "$(muctl --json fault mu0)" = "{\"device\": \"mu0\", $set, \"flap\": null}" ]
	muctl fault mu0 off
	[ "$(muctl fault mu0)" = off ]
	! skips_part "fail and flap" || return 0

	exits_with 1 muctl fault mu0 fail 0xfffffe
	says 'no QP of that number' muctl fault mu0 drop 1 qp 0xfffffe
	muctl fault mu0 flap 3600000
	muctl fault mu0 flap 0
	says 'state active' squeezed muctl show mu0
	muctl fault mu0 flap $((2000 * SLOWNESS))
	says '^flap [0-9.]+m?s$' muctl fault mu0
	eventually says 'state active' squeezed muctl show mu0
	[ "$(muctl fault mu0)" = off ]
}

test_fault_hits_a_running_program() {
	local qpn

	start_writing
	trap 'muctl fault mu0 off; kill $steady || true' EXIT
	[[ $(muctl --json top --interval 0.2 --count 1) =~ \"qp\":\ ([0-9]+) ]]
	qpn=${BASH_REMATCH[1]}
	muctl fault mu0 qp "$(printf %#x "$qpn")" delay 100
	[ "$(muctl fault mu0)" = "seed 0 delay 100us qp $qpn" ]
	kill -0 "$steady"

	muctl fault mu0 fail "$qpn"
	exits_with 1 wait "$steady"
	says "steady.$steady. qp $qpn injected_error" squeezed muctl errors mu0
}

is_as_before_capture() {
	says 'local on .*extended on' squeezed muctl show mu0 && fails pgrep -x tcpdump
}

# shellcheck disable=SC2016 # nothing is to expand
test_capture_records_a_local_program() {
	local file='/tmp/$(id) x.pcap' before

	before=$(stat_of sent_packets)
	muctl capture "$file" -- "$MU_TEST_BIN/reliable_test" -r rc.atomics
	is_as_before_capture
	[ "$(stat_of sent_packets)" -ge $((before + 6)) ]
	[ "$(tcpdump -nr - udp port 4791 <"$file" | wc -l)" -eq $(($(stat_of sent_packets) - before)) ]

	[ "$(muctl capture mu0 "$file" -- echo '$HOME;' --all -- 2>/dev/null)" = '$HOME; --all --' ]
	says 'local off .*extended on' squeezed muctl capture --extended -- "$file" -- muctl show
	trap 'muctl set local on' EXIT
	muctl set local off
	exits_with 7 muctl capture "$file" -- sh -c 'exit 7'
	says 'local off .*extended on' squeezed muctl show
}

test_capture_keeps_its_file_private() {
	local dir

	dir=$(mktemp -d)
	SUDO_UID=1234 muctl capture "$dir/new" -- true
	[ "$(stat -c '%u %a' "$dir/new")" = '1234 600' ]
	says 'belongs to another user' muctl capture "$dir/new" -- true
	ln -s other "$dir/link"
	says 'is a symbolic link' muctl capture "$dir/link" -- true
	mkfifo -m 644 "$dir/fifo"
	says 'others can read it' muctl capture "$dir/fifo" -- true
	chmod 600 "$dir/fifo"
	echo old >"$dir/old"
	fails muctl capture mu7 "$dir/old" -- true
	grep -x old "$dir/old"
	exits_with 124 timeout 1 muctl capture "$dir/fifo" -- true
	is_as_before_capture
}

test_capture_restores_the_settings() {
	local signal pid capturer

	exits_with 127 muctl capture /tmp/x.pcap -- /nowhere
	exits_with 1 muctl capture /nowhere/x.pcap -- touch /tmp/ran
	says 'tcpdump: it is not installed' env PATH=/nowhere "$(command -v muctl)" capture /tmp/x.pcap \
		-- /bin/touch /tmp/ran
	says 'tcpdump did not start' setpriv --bounding-set -net_raw muctl capture /tmp/x.pcap \
		-- touch /tmp/ran
	says 'needs CAP_NET_ADMIN' setpriv --reuid 65534 muctl capture /dev/shm/own.pcap -- touch /tmp/ran
	says 'mu7: there is no Soft-MU device' muctl capture mu7 /tmp/x.pcap -- touch /tmp/ran
	refuses 'then --' capture /tmp/x.pcap touch /tmp/ran
	refuses 'then --' capture /tmp/x.pcap --
	[ ! -e /tmp/ran ]
	is_as_before_capture

	for signal in TERM KILL; do
		exec 3< <(exec muctl capture /tmp/x.pcap -- sh -c 'echo $$; exec sleep 600')
		capturer=$!
		read -ru 3 pid
		kill -s "$signal" "$capturer"
		exits_with $((128 + $(kill -l "$signal"))) wait "$capturer"
		if [ "$signal" = KILL ]; then
			kill "$pid"
			eventually is_as_before_capture
		fi
		is_as_before_capture
	done
}

test_without_devices_or_module() {
	trap 'rdma link add mu0 type mu netdev eth0' EXIT
	rdma link del mu0
	[ "$(muctl --json show)" = '[]' ]
	says 'there is no Soft-MU device; try "muctl up"' muctl stats
	exits_with 1 muctl set local on
	rmmod rdma_mu
	says 'modprobe rdma_mu' squeezed muctl show
}

SLOW_TESTS='fault_hits_a_running_program|errors_hide|errors_follow|capture' check_all
finish
