# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What the tests of every MPI library begin with.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
# shellcheck source=tools/testing/lib/pair.sh
. "$(dirname "${BASH_SOURCE[0]}")/pair.sh"
# shellcheck source=tools/testing/lib/counted.sh
. "$(dirname "${BASH_SOURCE[0]}")/counted.sh"
# shellcheck source=tools/testing/lib/recipe.sh
. "$(dirname "${BASH_SOURCE[0]}")/recipe.sh"

: "${MU_TEST_BIN:?names the directory of the test programs}"

# In MPI_Finalize(), UCX may still send to a rank that has gone, on any device.
ERRORS=(recv_errors)
