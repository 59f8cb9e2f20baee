# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Shared by the scripts that run on the host.

PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 125
}

is_debian() {
	grep -qx 'ID=debian' /etc/os-release 2>/dev/null &&
		[ "$(dpkg --print-architecture)" = amd64 ]
}

# The arguments are joined into one shell command.
as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		sh -c "$*"
	elif command -v sudo >/dev/null; then
		sudo sh -c "$*"
	else
		die "there is no sudo; run this as root, then try again: $*"
	fi
}
