# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Runs the manual's recipes, inside the guest.

TOP=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../..")
CLIENTS_DIR=$TOP/build/guest/clients

# Usage: blocks FILE...
blocks() {
	awk -f "$TOP/tools/testing/lib/blocks.awk" "$@"
}

declare -A RECIPES=()

read_recipes() {
	local name line

	while read -r name _ line; do
		RECIPES[$name]+=$line$'\n'
	done <<<"$(blocks "$TOP"/README.md "$TOP"/Documentation/*.rst)"
}

# Usage: recipe NAME [VARIABLE=VALUE]...
#
# Sets RECIPE to a command that runs it. It has a shell of its own.
recipe() {
	[ ${#RECIPES[@]} -gt 0 ] || read_recipes
	[ -n "${RECIPES[$1]-}" ] || ! echo "the manual has no recipe called $1" >&2 || return
	# shellcheck disable=SC2034 # it is the result
	RECIPE=(env "ADDRESS=$ADDRESS" "${@:2}" bash -ec "${RECIPES[$1]}")
}

# Usage: cook NAME [VARIABLE=VALUE]...
cook() {
	recipe "$@" && "${RECIPE[@]}"
}

# Usage: pair_recipe NAME [VARIABLE=VALUE]...; for one that is the server when it has no address.
pair_recipe() {
	local serving

	recipe "$@" ADDRESS=
	serving=("${RECIPE[@]}")
	recipe "$@"
	pair_with "${serving[@]}" -- "${RECIPE[@]}"
}

# Puts the unpacked programs where their packages would, on the server too.
install_clients() {
	local script="cp -rsf $CLIENTS_DIR/usr/sbin/* /usr/sbin &&
		cp -sf $CLIENTS_DIR/usr/bin/fio /usr/bin &&
		mkdir -p /var/lib/nfs /etc/nvme && touch /var/lib/nfs/{etab,rmtab} /etc/exports &&
		nvme gen-hostnqn | tee /etc/nvme/hostnqn | sed s/.*:// >/etc/nvme/hostid &&
		modprobe configfs && mount -t configfs configfs /sys/kernel/config"

	[ ! -L /usr/sbin/nvme ] || return 0
	bash -c "$script"
	[ ${#AT_SERVER[@]} -eq 0 ] || "${AT_SERVER[@]}" bash -c "$script"
}

# Usage: link_clients PATTERN...; the same for other unpacked files, in this guest alone.
link_clients() {
	local pattern file

	for pattern; do
		for file in "$CLIENTS_DIR"/$pattern; do
			mkdir -p "$(dirname "${file#"$CLIENTS_DIR"}")"
			cp -rsfT "$file" "${file#"$CLIENTS_DIR"}" || return
		done
	done
}

# What mpirun needs in a guest, whatever the device.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm_rsh_agent=$TOP/tools/testing/vm/rsh
# The same, for Open MPI 5.
export PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe
export PRTE_MCA_plm_ssh_agent=$OMPI_MCA_plm_rsh_agent
# Each rank would otherwise search the guest for GPUs.
export HWLOC_COMPONENTS=-gl,-opencl,-pci,-linuxio HWLOC_PLUGINS_PATH=/nonexistent
