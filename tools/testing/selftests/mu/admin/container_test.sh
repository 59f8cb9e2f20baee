#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: container_test.sh BASE_TARBALL
#
# podman builds the Containerfile on that root, and runs the result as the manual says. Then it
# runs the containers of the Kubernetes manifests. It reloads the module, and leaves a new mu0.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

TARBALL=${1:?names the root of the base image}

prepare() {
	link_clients usr/bin/{podman,conmon,crun} etc/containers/{policy,seccomp}.json
	mount -t cgroup2 none /sys/fs/cgroup
	# A guest has no systemd, and its root is an overlay, which cannot hold another.
	mkdir -p /var/lib/containers /var/tmp
	mount -t tmpfs images /var/lib/containers
	cat >/etc/containers/containers.conf <<-EOT
		[containers]
		netns = "host"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
	EOT
	printf '%s\n' '[storage]' 'driver = "overlay"' 'runroot = "/run/containers/storage"' \
		'graphroot = "/var/lib/containers/storage"' >/etc/containers/storage.conf
	podman import --change 'ENV PATH=/usr/sbin:/usr/bin' --change 'USER 1000' "$TARBALL" base
	# As "muctl up" would.
	modprobe rdma_ucm
	# As udev would.
	chmod 666 /dev/infiniband/{uverbs0,rdma_cm}
}

# Usage: contained IMAGE PROGRAM; sets RECIPE.
contained() {
	recipe container-run "IMAGE=$1" "PROGRAM=${*:2}"
}

base_sees_no_device() {
	contained base ibv_devinfo
	says 'No IB devices found' "${RECIPE[@]}"
}

builds() {
	local added

	cd "$TOP"
	cook container-build BASE=localhost/base IMAGE=with-mu
	added=$(podman image diff with-mu base | sed -n 's|^A .*/||p' | sort | xargs)
	echo "added: $added"
	[[ $added =~ ^libibverbs\ libibverbs.d\ libmu-rdmav[0-9]+.so\ mu.driver$ ]]
	[ "$(podman image inspect --format '{{.User}}' with-mu)" = 1000 ]
}

# Usage: two_containers SERVER_COMMAND CLIENT_COMMAND
two_containers() {
	local serving

	contained with-mu "$1"
	serving=("${RECIPE[@]}")
	contained with-mu "$2"
	runs 400 pair_with "${serving[@]}" -- "${RECIPE[@]}"
}

a_volume_is_not_enough() {
	says 'No IB devices found|Failed to open' \
		podman run --rm --network host --volume /dev/infiniband:/dev/infiniband with-mu ibv_devinfo
}

# Usage: run_from MANIFEST CONTAINER
run_from() {
	local arguments

	mapfile -t arguments < <(/usr/bin/python3 "$(dirname "$0")/podman_arguments.py" \
		"$TOP/packaging/containers/$1" "$2" with-mu)
	podman run --rm "${arguments[@]}"
}

daemonset_makes_the_device() {
	rmmod rdma_mu
	says 'loaded rdma_mu.*mu0 is active on eth0' run_from daemonset.yaml up
	[ "$(</sys/class/infiniband/mu0/parent)" = eth0 ]
	# A pod that is started again finds the work done.
	run_from daemonset.yaml up
	[ "$(ls /sys/class/infiniband)" = mu0 ]
}

check "podman imports the base image" prepare
check "the base image sees no device" base_sees_no_device
check "the Containerfile adds only the provider" builds
check "ibv_rc_pingpong between containers" two_containers \
	'ibv_rc_pingpong -c -g 1 -n 200' "ibv_rc_pingpong -c -g 1 -n 200 $ADDRESS"
check "rping between containers" two_containers \
	'rping -s -V -C 100 -S 4000' "rping -c -V -C 100 -S 4000 -a $ADDRESS"
check "a volume is not enough" a_volume_is_not_enough
check "the DaemonSet's container makes the device" daemonset_makes_the_device
check "the pod's container opens it" says 'mu0.*PORT_ACTIVE' run_from pod.yaml program
finish
