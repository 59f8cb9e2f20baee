#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: interop_test.sh TEST_PROGRAM_DIR
#
# Runs on the host: Soft-MU against rxe in a second guest, and then what two
# independent decoders, and our own dissector, make of the packets.

here=$(dirname "$0")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../../../lib/tap.sh"

capture=$(mktemp) dissector=$(mktemp --suffix .lua)
trap 'rm "$capture" "$dissector"' EXIT
install -m 644 "$here/../../../../wireshark/soft-mu.lua" "$dissector"
{
	"$here/../../../vm/run" --guests 2 --cpus 1 --timeout 1500 --env "MU_TEST_BIN=$1" \
		--env "MU_TEST_SEED=${MU_TEST_SEED-1}" "$here/rxe_test.sh" >"$capture"
} 2>&1 || tap_failed=1

OURS='eth.src == 02:4d:55:00:00:01 && udp.port == 4791'

# A newer tshark loads no script for root.
as_user=()
[ "$(id -u)" -ne 0 ] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/)

# Random payloads must not be taken for the protocols that run over RDMA.
decode() {
	local off=() protocol

	for protocol in rpcordma smb_direct iser nvme-rdma infiniband_sdp smc lnet fcoib; do
		off+=(--disable-protocol "$protocol")
	done
	"${as_user[@]}" tshark -n -r - "${off[@]}" --disable-heuristic eth_over_ib \
		--disable-heuristic mellanox_eoib "$@" <"$capture" 2>/dev/null
}

test_tshark_decodes_every_opcode() {
	[ "$(decode -Y "$OURS && !(infiniband.bth.opcode >= 160)" -T fields -e infiniband.bth.opcode | sort -nu | xargs)" = \
		"$(echo {0..20} 100 101)" ]
}

test_tshark_finds_nothing_malformed() {
	decode -Y "$OURS && (_ws.malformed || !infiniband.bth)" >"$capture.bad"
	fails grep . "$capture.bad"
	rm "$capture.bad"
}

# Usage: frames FILTER FIELD; prints the values that the field has in frames.
frames() {
	decode -X "lua_script:$dissector" -Y "udp.port == 855 && ($1)" -T fields -e "$2" |
		tr , '\n' | sort -nu | xargs
}

test_the_dissector_decodes_frames() {
	# A packet has up to 64 KiB, so few of these messages have a middle, or a READ's two ends.
	says '^0 (1 )?2 3 4 5 6 (7 )?8 9 10 11 12 (13 )?(14 )?(15 )?16 17 18 19 20$' \
		frames 'softmu.opcode < 160' softmu.opcode
	[ "$(frames softmu.srqn softmu.length)" = 100 ]
	[ "$(frames 'softmu.kind == 1' softmu.size)" = '240 8968' ]
	says '192\.0\.2\.[12]' frames 'softmu.rail.ipv4_prefix == 24' softmu.rail.ipv4
	says '^[0-9]' frames 'softmu.sack.count > 0' softmu.sack.first
	# GRO has merged some of the peer's frames, and the dissector splits them again.
	says ' 89[0-9][0-9]$' frames 'udp.length > 9000' softmu.payload_length
	[ -z "$(frames '!softmu || _ws.malformed || _ws.lua.error' frame.number)" ]
}

test_scapy_agrees_on_icrc_and_padding() {
	/usr/bin/python3 "$here/check_icrc.py" "$capture" 192.0.2.1
}

check_all
finish
