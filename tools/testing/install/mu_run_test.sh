#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: mu_run_test.sh DIR TEST_PROGRAM_DIR
#
# mu-run as a user with no root has it, from the packages in DIR/debs or from a bundle, with
# the source gone. They are installed in an overlay that only the test sees, which takes root.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

if [ -z "${MU_TEST_UNSHARED-}" ]; then
	[ "$(id -u)" -eq 0 ] || exec sudo --preserve-env "$0" "$@"
	MU_TEST_UNSHARED=1 exec unshare --mount "$0" "$@"
fi

work=$1 bin=$2
kernel=$PWD/build/guest/6.12
release=$(<"$kernel/release")
root=$work/machine/root
FAILS='./error_test -t receive_too_short'

# Usage: make_machine; a fresh copy of this one, with a home for the user.
make_machine() {
	local dir

	! mountpoint -q "$work/machine" || umount -R "$work/machine"
	mkdir -p "$work/machine"
	mount -t tmpfs machine "$work/machine"
	mkdir "$work/machine"/{root,upper,work}
	mount -t overlay -o "lowerdir=/,upperdir=$work/machine/upper,workdir=$work/machine/work" \
		machine "$root"
	for dir in dev proc sys; do
		mount --rbind /$dir "$root/$dir"
	done
	mount -t tmpfs source "$root$PWD"
	install -d -o 65534 "$root/home/user"
	cp "$bin/error_test" "$root/home/user"
}

as_user() {
	chroot --userspec=65534:65534 "$root" env -i -C /home/user HOME=/home/user PATH=/usr/bin:/bin \
		"MU_VM_ACCEL=${MU_VM_ACCEL-}" TERM=dumb "$@"
}

# Installs a kernel with its headers, and without Soft-MU's module.
install_kernel() {
	local modules=$root/lib/modules/$release

	mkdir -p "$modules" "$root/boot"
	cp -a "$kernel/lib/modules/$release"/{kernel,modules.*} "$modules"
	cp -a "$kernel/usr/src" "$kernel/usr/lib" "$root/usr"
	ln -s "/usr/src/linux-headers-$release" "$modules/build"
	cp "$kernel/vmlinuz" "$root/boot/vmlinuz-$release"
	cp "$kernel/busybox" "$root/usr/bin"
	chroot "$root" depmod "$release"
}

from_the_package() {
	local deb

	make_machine
	for deb in "$work"/debs/{mu-run,muctl,soft-mu-provider}_*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink
	done
	rm -rf "$root"/boot/vmlinuz*
	says 'no kernel installed.*bundle' as_user mu-run true

	install_kernel
	chmod 600 "$root/boot/vmlinuz-$release"
	says 'may not read.*bundle' as_user mu-run true
	chmod 644 "$root/boot/vmlinuz-$release"
	says 'building the module.*mu0: QP .*receive.*PASSED: 1' as_user mu-run "$FAILS 2>&1"
}

keeps_one_folder_and_its_arguments() {
	# shellcheck disable=SC2016 # nothing is to expand here
	exits_with 3 as_user log='a b' mu-run --memory 1g --keep='re,ports' \
		sh -c 'echo "$log $1" | tee lost >re,ports/kept; exit 3' - '$x;'
	[ "$(<"$root/home/user/re,ports/kept")" = "a b \$x;" ]
	exits_with 125 as_user TMPDIR=/absent mu-run true
	[[ ! -e $root/home/user/lost && $(stat -c %u "$root/home/user/re,ports/kept") -eq 65534 ]]
}

gives_a_shell() {
	says 'needs a terminal' as_user mu-run </dev/null
	# The line is typed once there is a prompt, since a terminal drops what comes earlier.
	as_user /usr/bin/python3 -c '
import os, pty, sys
pid, terminal = pty.fork()
if not pid:
    os.execvp("mu-run", ["mu-run", "--timeout", "200"])
for awaited, line in (b"# ", b"tty; ls /sys/class/infiniband\n"), (b"mu0", b"exit 7\n"):
    seen = b""
    while awaited not in seen:
        seen += os.read(terminal, 999)
    os.write(terminal, line)
sys.exit(b"hvc0" not in seen or os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != 7)'
}

# As in a plain container: no kernel, no Soft-MU, no kmod, no iproute2 and no libnl-genl.
from_a_bundle() {
	local bundle

	bundle=$(MAKEFLAGS='' make -s bundle KERNEL=6.12 | tail -n 1)
	make_machine
	rm -rf "${root:?}"/{boot/*,lib/modules} "$root"/usr/{,s}bin/{ip,rdma,kmod,modprobe,cpio} \
		"$root"/usr/lib/*/libnl-genl-3.so*
	tar -xf "$bundle" -C "$root/home/user" --transform 's|^[^/]*|a bundle|'
	says 'building the provider.*mu0: QP .*PASSED: 1.*recv_too_short' \
		as_user ARCH=x64 CC=false 'a bundle/mu-run' "$FAILS >&2; false"
}

check "from the package, on an installed kernel" from_the_package
check "it keeps one folder, and its arguments" keeps_one_folder_and_its_arguments
check "it gives a shell" gives_a_shell
check "from a bundle, in a plain container" from_a_bundle
umount -R "$work/machine"
finish
