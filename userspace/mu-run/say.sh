# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Error messages and the PATH, for the scripts of mu-run that run on the host.

PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${MU_RUN_NAME-${0##*/}}: $*" >&2
}

die() {
	say "$@"
	exit 125
}
