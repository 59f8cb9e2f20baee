#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Kubernetes' own API server, from conda-forge, validates the manifests strictly. It runs in a
# network namespace that has only a loopback. There is no node, so no pod starts.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

MANIFESTS=packaging/containers
PREFIX=$PWD/build/containers/kubernetes

if [ "${1-}" != --isolated ]; then
	[ -x "$PREFIX/bin/kube-apiserver" ] || micromamba create -q -y -p "$PREFIX" \
		--override-channels -c conda-forge kubernetes-server kubernetes-client etcd || {
		echo "not ok micromamba could not get Kubernetes from conda-forge"
		exit 1
	}
	exec unshare --map-root-user --net "$0" --isolated
fi

PATH=$PREFIX/bin:$PATH:/usr/sbin:/sbin
work=$(mktemp -d)
servers=()
trap 'kill -KILL "${servers[@]}"; wait 2>/dev/null; rm -rf "$work"' EXIT

kube() {
	HOME=$work kubectl --kubeconfig /dev/null --server https://127.0.0.1:6443 --token test \
		--certificate-authority "$work/apiserver.crt" "$@"
}

start_servers() {
	ip link set lo up
	echo test,test,0,system:masters >"$work/tokens"
	openssl genrsa -out "$work/key" 2048 2>/dev/null
	etcd --data-dir "$work/etcd" &>"$work/etcd.log" &
	servers+=($!)
	# No controller runs, so there is no service account for a pod.
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
		--advertise-address 192.0.2.1 --service-cluster-ip-range 198.51.100.0/24 \
		--cert-dir "$work" --token-auth-file "$work/tokens" --allow-privileged \
		--service-account-issuer test --service-account-key-file "$work/key" \
		--service-account-signing-key-file "$work/key" \
		--disable-admission-plugins ServiceAccount &>"$work/apiserver.log" &
	servers+=($!)
}

is_ready() {
	SLOWNESS=6 eventually kube get --raw /readyz || ! tail "$work"/*.log
}

accepts() {
	kube create --dry-run=server --validate=strict --warnings-as-errors -f "$1"
}

# Usage: refuses SED_SCRIPT PATTERN
refuses() {
	sed "$1" $MANIFESTS/daemonset.yaml >"$work/wrong.yaml"
	says "$2" accepts "$work/wrong.yaml"
}

start_servers
check "the API server starts" is_ready
for manifest in "$MANIFESTS"/*.yaml; do
	check "it accepts ${manifest##*/}" accepts "$manifest"
done
check "it refuses an unknown field" refuses s/hostPID/hostPid/ 'unknown field'
check "it refuses a selector that misses" refuses '0,/name: soft-mu/!{0,/name: soft-mu/s//name: x/}' \
	'does not match'
finish
