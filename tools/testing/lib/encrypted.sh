# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Follows the manual's recipes for encryption between a and b.
# Each use_ function leaves the devices mua and mub. Source hosts.sh and recipe.sh before this file.

underlay() {
	in_both ip address add 203.0.113.NUMBER/24 dev veth
	in_both ip link set lo up
}

# Usage: cook_in NAMESPACE RECIPE [VARIABLE=VALUE]...
cook_in() {
	recipe "${@:2}"
	ip netns exec "$1" "${RECIPE[@]}"
}

# Usage: keep_device NAMESPACE NETDEV; renames the device that a recipe has made.
keep_device() {
	local name

	name=$(ip netns exec "$1" rdma link | awk -v netdev="$2" '$NF == netdev { print $2 }')
	ip netns exec "$1" rdma dev set "${name%/1}" name "mu$1"
}

bare_wireguard() {
	local keys

	keys=$(mktemp -d)
	(umask 77 && wg genkey >"$keys/a" && wg genkey >"$keys/b")
	underlay
	cook_in a wireguard N=1 PEER=203.0.113.2 "KEY_FILE=$keys/a" "PEER_KEY=$(wg pubkey <"$keys/b")"
	cook_in b wireguard N=2 PEER=203.0.113.1 "KEY_FILE=$keys/b" "PEER_KEY=$(wg pubkey <"$keys/a")"
}

use_wireguard() {
	bare_wireguard
	cook_in a wireguard-rdma N=1
	cook_in b wireguard-rdma N=2
	keep_device a rdma0
	keep_device b rdma0
}

# Usage: add_ipsec PREFIX; a's address is that and 1, and b's that and 2.
add_ipsec() {
	local one two

	printf -v one '0x%040d' 1
	printf -v two '0x%040d' 2
	cook_in a ipsec-keys "SELF=${1}1" "PEER=${1}2" "OUT_KEY=$one" "IN_KEY=$two"
	cook_in b ipsec-keys "SELF=${1}2" "PEER=${1}1" "OUT_KEY=$two" "IN_KEY=$one"
}

use_ipsec() {
	make_devices veth
	cook_in a ipsec
	cook_in b ipsec
	add_ipsec 198.51.100.
}
