#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# MPICH, with the program that checks every byte for Open MPI.

# shellcheck source=tools/testing/lib/mpi.sh
. "$(dirname "$0")/../../../lib/mpi.sh"

# Usage: mpich RANKS
mpich() {
	recipe mpich "RANKS=$1" "PROGRAM=$PWD/$MU_TEST_BIN/mpich_check"
	moves served_bytes $(($1 << 20)) timeout $((300 * SLOWNESS)) "${RECIPE[@]}" | tee /tmp/mpi
	grep -x "passed with $1 ranks" /tmp/mpi
}

link_clients 'usr/bin/mpiexec.*' usr/bin/hydra_pmi_proxy 'usr/lib/*/libmpich.so.*'
check "MPICH, 2 ranks" mpich 2
check "MPICH, 4 ranks" mpich 4
finish
