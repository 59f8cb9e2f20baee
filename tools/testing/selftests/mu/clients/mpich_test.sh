#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# MPICH, with the program that checks every byte for Open MPI.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../../../lib/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "$0")/../../../lib/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "$0")/../../../lib/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "$0")/../../../lib/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

# In MPI_Finalize(), UCX may still send to a rank that has gone, on any device.
ERRORS=(recv_errors)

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
