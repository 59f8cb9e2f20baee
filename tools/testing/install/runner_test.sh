#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: runner_test.sh SERIES
#
# In a bare guest: the action's steps, as a hosted runner takes them. That is as a user
# who has sudo, each in a shell of its own.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

[ -e /run/job/settings ] || {
	echo "This installs a module, and is only for a guest." >&2
	exit 1
}

headers=/lib/modules/$(uname -r)/build

# Usage: job COMMAND; it follows the action's steps, as the job's own would.
job() {
	# shellcheck disable=SC2016 # the runner's shell expands them
	(ulimit -l 64 && setpriv --reuid 65534 --regid 65534 --clear-groups \
		env CI=true ARCH=x64 GITHUB_ACTION_PATH="$PWD" GITHUB_OUTPUT=/run/runner/output NETDEV= \
		MU_CI_CACHE=/run/runner/soft-mu bash -ec '
		for step in /run/runner/step*; do bash -eo pipefail "$step"; done
		bash -ec "$0"; :' "$1")
}

prepare() {
	echo 'nobody ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/runner
	install -d -o 65534 /run/runner
	/usr/bin/python3 -c '
import yaml
for number, step in enumerate(yaml.safe_load(open("action.yml"))["runs"]["steps"]):
    open(f"/run/runner/step{number}", "w").write(step.get("run", ""))'
	ip link del eth0
}

# shellcheck disable=SC2016
WORKS='[ "$(ulimit -l)" = unlimited ]; ibv_rc_pingpong -g 1 -n 9 & sleep 5; ibv_rc_pingpong -g 1 -n 9 localhost'

first_job_builds() {
	ln -s "$PWD/build/guest/$1/headers" "$headers"
	job "$WORKS"
	[ -e "/run/runner/soft-mu/$(sed -n 's/^key=//p' /run/runner/output).tar.gz" ]
}

# With no headers the job could not build, so it must use the cache.
next_job_has_the_cache() {
	muctl down
	rm "$headers" /lib/modules/*/updates/rdma_mu.ko
	depmod
	job "$WORKS"
}

check "the runner is ready" prepare
check "the first job builds Soft-MU, and has a device" first_job_builds "$1"
check "the next job has it from the cache" next_job_has_the_cache
finish
