# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
name: Set up Soft-MU
description: Gives the job an RDMA device, mu0, on the runner's own kernel.

inputs:
  netdev:
    description: The netdev by which other hosts reach the device. With none, it is for this host alone.
    default: ''

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/packaging/setup-ci" --packages
        echo "key=$("$GITHUB_ACTION_PATH/packaging/setup-ci" --key)" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/soft-mu
        key: ${{ steps.prepare.outputs.key }}
    - shell: bash
      env:
        MU_CI_CACHE: ${{ runner.temp }}/soft-mu
        NETDEV: ${{ inputs.netdev }}
      run: '"$GITHUB_ACTION_PATH/packaging/setup-ci" ${NETDEV:+"$NETDEV"}'
