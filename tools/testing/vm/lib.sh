# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Shared by the scripts that run on the host.

# shellcheck source=userspace/mu-run/say.sh
. "${BASH_SOURCE[0]%/*}/../../../userspace/mu-run/say.sh"

# shellcheck disable=SC2034 # see the script "arm64"
ARM64_ROOT=/var/cache/soft-mu/debian13-arm64

is_debian() {
	grep -qx 'ID=debian' /etc/os-release 2>/dev/null &&
		[ "$(dpkg --print-architecture)" = amd64 ]
}

# Prints 12 or 13, say; or nothing if this is not Debian.
debian_release() {
	! is_debian || sed -n 's/^VERSION_ID="\(.*\)"/\1/p' /etc/os-release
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

default_series() {
	if [ "$(debian_release)" = 13 ]; then
		echo "${MU_VM_KERNEL:-7.3}"
	else
		echo "${MU_VM_KERNEL:-6.12}"
	fi
}
