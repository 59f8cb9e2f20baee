#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Open MPI and UCX. In the first of two guests, the ranks are spread over both.

# shellcheck source=tools/testing/lib/mpi.sh
. "$(dirname "$0")/../../../lib/mpi.sh"

# The recipes differ a little by the release of Open MPI and of UCX.
ofi_args='' ucx_options=''
compgen -G '/usr/lib/*/openmpi/lib/openmpi3/mca_osc_pt2pt.so' >/dev/null || ofi_args=two-sided
ucx_settings=$(ucx_info -c)
[[ $ucx_settings != *UCX_FENCE_MODE=* ]] || ucx_options='-x UCX_FENCE_MODE=weak'

# Usage: mpi RANKS RECIPE [VARIABLE=VALUE]
mpi() {
	recipe "$2" "RANKS=$1" "PROGRAM=$PWD/$MU_TEST_BIN/mpi_check ${MPI_ARGS-}" \
		"OPTIONS=$ucx_options" "${@:3}"
	moves served_bytes 1000000 timeout $((300 * SLOWNESS)) "${RECIPE[@]}" | tee /tmp/mpi
	fails grep 'not supported' /tmp/mpi
	grep -x "passed with $1 ranks" /tmp/mpi
}

# Releases of UCX differ in how it is asked for.
on_demand() {
	local option=UCX_IB_REG_METHODS=odp

	[[ $ucx_settings != *UCX_REG_NONBLOCK_MEM_TYPES=* ]] || option=UCX_REG_NONBLOCK_MEM_TYPES=host
	ucx_options="$ucx_options -x $option" mpi 2 mpi-ucx TLS=rc_verbs,ud_verbs
}

# Usage: preloaded RANKS [ARGUMENT]
preloaded() {
	recipe mpi-preload "RANKS=$1" "PROGRAM=-x MUDV_MPI_VERBOSE=1 $PWD/$MU_TEST_BIN/mpi_collectives ${2-}"
	timeout $((300 * SLOWNESS)) "${RECIPE[@]}" 2>&1 | tee /tmp/mpi
	grep -x "passed with $1 ranks" /tmp/mpi
	grep "$1 ranks: served $(($1 + 4)) barriers and $(($1 + 6)) broadcasts" /tmp/mpi
	[ -z "${2-}" ] || [ "$(grep -c 'left to MPI: a rank has all' /tmp/mpi)" -eq 3 ]
}

if in_two_guests; then
	printf '192.0.2.%d slots=1\n' 1 2 >/tmp/hosts
	export OMPI_MCA_orte_default_hostfile=/tmp/hosts PRTE_MCA_prte_default_hostfile=/tmp/hosts
	OMPI_MCA_btl_tcp_if_include=eth0 check "libmudv-mpi, 3 ranks" moves sent_bytes 100000 preloaded 3
else
	check "libmudv-mpi, 4 ranks" preloaded 4 many
	MPI_ARGS=$ofi_args check "libfabric, 4 ranks" mpi 4 mpi-ofi
	check "UCX rc_verbs, 4 ranks" mpi 4 mpi-ucx TLS=rc_verbs,ud_verbs
	check "UCX with on-demand paging" moves page_fault 1 on_demand
	# Over UD, a window makes MPI_Finalize() wait 30 s for such a rank.
	MPI_ARGS=two-sided check "UCX ud_verbs, 2 ranks" mpi 2 mpi-ucx TLS=ud_verbs
fi
MPI_ARGS=$ofi_args check "libfabric, 2 ranks" mpi 2 mpi-ofi
check "UCX rc_verbs, 2 ranks" mpi 2 mpi-ucx TLS=rc_verbs,ud_verbs
SERVER_PORT=13337 check "ucx_perftest" runs 1000 pair_recipe ucx \
	"OPTIONS=$(ldd "$(command -v ucx_perftest)" | grep -q libmpi && echo -P 0)"
finish
