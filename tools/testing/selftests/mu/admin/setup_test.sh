#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What a new user meets first: muctl up, down and doctor, and its help and completion.

# shellcheck source=tools/testing/lib/hosts.sh
. "$(dirname "$0")/../../../lib/hosts.sh"

[ -z "${MU_TEST_BRIEF-}" ] || MU_TEST_SHORT='from_nothing|host_alone|without_provider|peer_answers'

PROVIDER=$(compgen -G '/usr/lib*/libibverbs/libmu-rdmav*.so' ||
	compgen -G '/usr/lib/*/libibverbs/libmu-rdmav*.so')
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
# A netdev may be called this.
HOSTILE=$'\e[1m\';$(id)\xc2\x9b\xff'

# Cures are run as they are printed, in the namespace that $here enters.
sudo() {
	${here-} "$@"
}

# Usage: finds CHECK PATTERN [WRAPPER]...; the doctor finds that fault and no other. Sets cure.
finds() {
	local said status=0 line=$'[^\n]*'

	said=$("${@:3}" muctl doctor "${peer[@]}") || status=$?
	echo "$said"
	[[ $status -eq 1 && $said == *$'\n1 fault' ]]
	[[ $said =~ FAULT\ +$1\ $line$2$line$'\n'\ +cure:\ +($line) ]]
	cure=${BASH_REMATCH[-1]}
}

# Runs the first command of the latest cure, which must leave no fault.
cures() {
	eval "${cure%%[;,] *}"
	eventually "$@" muctl doctor "${peer[@]}"
}

# Usage: with_mounts SCRIPT COMMAND...; the script's mounts end with the command.
with_mounts() {
	unshare -m bash -ec "$1"'; exec "$@"' - "${@:2}"
}

# A dump of all that "up" may change.
state() {
	compgen -G '/sys/class/infiniband/*' || true
	compgen -G '/run/muctl/*' || true
	ip -brief address
	grep -o '^rdma_mu ' /proc/modules || true
}

restore_mu0() {
	ip link set eth0 up
	rdma link add mu0 type mu netdev eth0
}

without_module() {
	trap 'muctl down; restore_mu0' EXIT
	rdma link del mu0
	eventually rmmod rdma_mu
}

in_a() {
	"${AT_SERVER[@]}" "$@"
}

# Makes a namespace with no netdev, and the second one that remove_hosts() expects.
make_empty_host() {
	trap remove_hosts EXIT
	ip netns add a
	ip netns add b
}

test_up_from_nothing_and_down_again() {
	local before AT_SERVER=() AT_CLIENT=()

	without_module
	ip link set eth0 down
	before=$(state)
	finds module 'not loaded'
	[ "$cure" = 'sudo muctl up' ]

	[ "$(muctl up)" = 'loaded rdma_mu
made the dummy netdev rdma0, with 192.0.2.1/24
added mu0 on rdma0
mu0 is active on rdma0, at 192.0.2.1' ]
	says 'answered mu0.*no faults' muctl doctor 192.0.2.1 --timeout "$((5 * SLOWNESS))"
	skips_part rping || pair_with rping -s -V -C 3 -- rping -c -V -C 3 -a 192.0.2.1
	[ "$(muctl --json up)" = '{"device": "mu0", "netdev": "rdma0", "address": "192.0.2.1"}' ]

	[ "$(muctl down | xargs)" = 'removed mu0 removed rdma0 unloaded rdma_mu' ]
	[ "$(state)" = "$before" ]
	[ "$(muctl down)" = 'nothing to undo' ]
}

test_up_with_no_netdev_is_for_this_host_alone() {
	make_cable
	in_both ip address add 198.51.100.NUMBER/24 dev veth
	ip -n a link set lo up
	ip -n a route add default via 198.51.100.2
	says 'added mu1 on rdma0' in_a muctl up

	# A neighbour that routes the dummy's address to this host gets no answer.
	"${AT_CLIENT[@]}" muctl up veth
	ip -n b route add 192.0.2.1 via 198.51.100.1
	says 'no answer from 192.0.2.1 to RoCEv2' "${AT_CLIENT[@]}" muctl doctor 192.0.2.1 --timeout 0.2
	counts mu1 wrong_address

	ip -n b link set veth down
	says 'answered mu1.*no faults' in_a muctl doctor 192.0.2.1 --timeout $((5 * SLOWNESS))
	in_a muctl set mu1 local off
	says 'answered mu1.*no faults' in_a muctl doctor 192.0.2.1 --timeout $((5 * SLOWNESS))
}

test_up_hides_no_subnet_that_is_in_use() {
	make_empty_host
	ip -n a link add lan up type dummy
	ip -n a address add 192.0.2.77/25 dev lan
	says 'rdma0, with 198.51.100.1/24' in_a muctl up
	says 'added mu2 on lan' in_a muctl up lan
	[ "$(in_a muctl down | xargs)" = 'removed mu2 removed mu1 removed rdma0' ]

	ip -n a link add bare up type dummy
	says 'added mu1 on bare.*no IP address' in_a muctl up bare
	in_a muctl down
	[ "$(ip -n a -brief link show up | wc -l)" -eq 2 ]
}

test_up_steps_round_what_is_there() {
	make_empty_host
	ip -n a link add rdma0 type dummy
	says 'added mu1 on rdma1' in_a muctl up
	"${AT_SERVER[@]}" muctl doctor 192.0.2.1
	says 'brought rdma0 up.added mu2' in_a muctl up rdma0
	says 'took rdma0 down.*removed rdma1' in_a muctl down
	says 'rdma0 +DOWN' ip -n a -brief link
}

test_up_loads_the_cm_that_answers_peers() {
	modprobe rdma_ucm
	rmmod rdma_ucm rdma_cm ib_cm
	muctl up
	[[ -d /sys/module/ib_cm && -c /dev/infiniband/rdma_cm ]]
}

test_several_ups_at_once_make_one_device() {
	local pids=() pid

	make_empty_host
	for _ in 1 2 3 4; do
		in_a muctl up &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	[ "$(in_a muctl down | xargs)" = 'removed mu1 removed rdma0' ]
}

test_down_leaves_what_others_made() {
	[ "$(muctl up)" = 'mu0 is active on eth0, at 192.0.2.1' ]
	[ "$(muctl down)" = 'nothing to undo' ]

	make_empty_host
	in_a muctl up
	[ "$("${AT_CLIENT[@]}" muctl down)" = 'nothing to undo' ]
	in_a rdma link del mu1
	in_a rdma link add mu1 type mu netdev rdma0
	[ "$(in_a muctl down)" = 'left rdma0, which mu1 uses' ]
	in_a rdma link del mu1

	in_a muctl up
	in_a rdma dev set mu1 name renamed
	[ "$(in_a muctl down | xargs)" = 'removed renamed removed rdma0' ]
}

test_down_leaves_a_netdev_that_has_found_another_use() {
	local name

	make_empty_host
	for name in main spare; do
		ip -n a link add $name type dummy
		in_a muctl up $name
	done
	ip -n a link add other up type dummy
	in_a rdma link add theirs type mu netdev other
	in_a muctl rail add theirs spare
	ip -n a route add default dev main

	says 'left spare, which theirs uses.*left main up' in_a muctl down
	in_a rdma link del theirs
	[ "$(in_a muctl down)" = 'nothing to undo' ]
	[ "$(ip -n a -brief link show up | wc -l)" -eq 3 ]
}

test_module_goes_with_the_last_down() {
	make_empty_host
	without_module
	trap 'restore_mu0; remove_hosts' EXIT
	says 'loaded rdma_mu' in_a env --ignore-signal=CHLD muctl up
	says 'added mu1 on eth0' muctl up eth0
	says 'left rdma_mu loaded, since other devices' in_a muctl down
	says 'unloaded rdma_mu' muctl down

	# Once the module is loaded anew, it and its devices no longer belong to "muctl up".
	muctl up eth0
	rmmod rdma_mu
	rdma link add mu0 type mu netdev eth0
	[ -z "$(muctl down)" ]
	rdma link del mu0
}

test_up_that_fails_changes_nothing() {
	local before

	without_module
	trap 'ip link del plug; restore_mu0' EXIT
	ip link add plug type veth peer socket
	ip link add plug.7 link plug type vlan id 7
	before=$(state)

	says 'nowhere: there is no netdev' muctl up nowhere
	says 'no netdev of that name' muctl up "$(printf %0300d 0)"
	says 'no netdev of that name' muctl up ''
	says 'lo cannot have a device' muctl up lo
	says 'plug.7 is a VLAN' muctl up plug.7
	says 'only an administrator' "${NOBODY[@]}" muctl up
	says 'only an administrator' "${NOBODY[@]}" muctl down
	exits_with 1 muctl up lo
	exits_with 2 muctl up eth0 plug
	exits_with 2 muctl down eth0
	says 'cannot load rdma_mu' with_mounts 'mount -t tmpfs none /lib/modules' muctl up
	cp "$(command -v muctl)" /run/setuid && chmod u+s /run/setuid
	says 'must not be set-user-ID' "${NOBODY[@]}" /run/setuid up
	says 'CAP_NET_ADMIN.*unloaded' setpriv --bounding-set -net_admin muctl up
	says 'no carrier.removed mu0.took plug down.unloaded' muctl up plug
	[ "$(state)" = "$before" ]
}

test_doctor_in_a_container_without_provider() {
	local container=(unshare -npf --mount-proc "${NOBODY[@]}")
	local hidden="mount -t tmpfs none ${PROVIDER%/*}"

	says 'warning device.*opens mu0.*no faults' "${container[@]}" muctl doctor
	[ -z "$(with_mounts "$hidden; mount -t tmpfs none /etc/libibverbs.d" ibv_devices 2>&1 |
		tail -n +3)" ]
	finds provider "$PROVIDER is missing" with_mounts "$hidden" "${container[@]}"
	[[ $cure == *'a container needs its own' ]]
}

test_doctor_on_the_provider() {
	local library

	trap 'mv /tmp/provider "$PROVIDER"' EXIT
	mv "$PROVIDER" /tmp/provider
	cp /tmp/provider "${PROVIDER%rdmav*}rdmav25.so"
	finds provider 'rdmav25.so is for another version'
	rm "${PROVIDER%rdmav*}rdmav25.so"
	echo nonsense >"$PROVIDER"
	finds provider 'does not load.*too short'
	cp "${PROVIDER/libmu/librxe}" "$PROVIDER"
	finds verbs 'does not list mu0'

	rm "$PROVIDER" /etc/libibverbs.d/mu.driver
	cp /tmp/provider "/tmp/${PROVIDER##*/}"
	RDMAV_DRIVERS=rxe:/tmp/libmu muctl doctor
	cp /tmp/provider "$PROVIDER"
	finds provider 'no file in /etc/libibverbs.d names it'
	cures

	library=$(readlink -f "${PROVIDER%/*}.so.1")
	mkdir /tmp/later
	cp "$library" /tmp/later/libibverbs.so.1.14.999.0
	ln -s libibverbs.so.1.14.999.0 /tmp/later/libibverbs.so.1
	finds provider 'built for another release' env LD_LIBRARY_PATH=/tmp/later \
		"RDMAV_DRIVERS=${PROVIDER%-rdmav*}"
	finds library 'does not load' with_mounts "mount --bind /dev/null $library"
}

test_doctor_on_device_nodes() {
	local node

	muctl doctor
	for node in /dev/infiniband/{uverbs0,rdma_cm}; do
		chmod 600 "$node"
		finds node "$node.*Permission denied" "${NOBODY[@]}"
		cures "${NOBODY[@]}"
		rm "$node"
		finds node "$node.*is missing"
		cures
		rm "$node"
		mknod "$node" c 1 3
		finds node "$node.*is not the character device"
		cures
	done
	# The kernel removes only the nodes that it made itself.
	rm /dev/infiniband/{uverbs0,rdma_cm}
	rdma link del mu0
	rmmod rdma_ucm
	restore_mu0
	muctl doctor
}

test_doctor_on_cgroups() {
	local join='echo $$ >/mnt/jail/cgroup.procs'

	finds verbs 'cannot open mu0' with_mounts "mount -t cgroup2 none /mnt; mkdir /mnt/jail
		echo +rdma >/mnt/cgroup.subtree_control
		echo mu0 hca_handle=0 >/mnt/jail/rdma.max; $join"
	# Linux keeps a dangling pointer to a cgroup that is removed with rdma limits set.
	with_mounts 'mount -t cgroup2 none /mnt; echo mu0 hca_handle=max >/mnt/jail/rdma.max' \
		rmdir /mnt/jail
	finds node 'uverbs0.*not permitted' with_mounts "mount -t cgroup -o devices none /mnt
		mkdir /mnt/jail; echo 'c 231:* rw' >/mnt/jail/devices.deny; $join"
	[[ $cure == *'--device /dev/infiniband/uverbs0'* ]]
	with_mounts 'mount -t cgroup -o devices none /mnt' rmdir /mnt/jail
}

test_doctor_on_memlock() {
	ulimit -S -l 64
	muctl doctor
	finds memlock 'only 64 KiB' unshare -Ur
	finds memlock 'only 64 KiB' "${NOBODY[@]}"
	cures "${NOBODY[@]}"

	ulimit -l 8192
	says 'warning memlock.*only 8 MiB.*limits.conf.*no faults' "${NOBODY[@]}" muctl doctor
}

test_doctor_on_the_port() {
	local name="e;'\$(id)" here=in_a

	make_empty_host
	ip -n a link add "$name" type veth peer plug
	in_a rdma link add mu1 type mu netdev "$name"

	finds port 'mu1 is down, since e;.* is' in_a
	eval "$cure"
	finds port 'has no carrier' in_a
	ip -n a link set plug up
	eventually says 'state active' squeezed muctl show mu1
	finds gid 'no GID from an IP address' in_a
	cure=${cure/ADDRESS\/PREFIX/198.51.100.1/24}
	cures in_a
	ip -n a link set "$name" mtu 300
	finds mtu 'MTU of 300.*need 352' in_a
	cures in_a

	muctl fault mu1 drop 1
	says 'warning device.*injected.*muctl fault mu1 off.*no faults' in_a muctl doctor
	muctl fault mu1 flap 60000
	finds port flaps in_a
}

# Usage: hold PORT; sets holder.
hold() {
	exec 3< <(exec /usr/bin/python3 -c '
import socket, sys, time
held = socket.socket(type=socket.SOCK_DGRAM)
held.bind(("", int(sys.argv[1])))
open("/proc/self/comm", "w").write("hog\033[1m")
print(flush=True)
time.sleep(600)' "$1")
	holder=$!
	read -ru 3
}

let_go() {
	kill "$holder"
	eventually test ! -e "/proc/$holder"
}

test_doctor_on_udp_ports() {
	trap 'kill $holder || true; muctl down; restore_mu0' EXIT
	rdma link del mu0
	finds device 'there is none'
	modprobe rdma_rxe
	says 'UDP port is taken' muctl up
	says 'FAULT +udp.*Soft-RoCE.*sudo rmmod rdma_rxe' "${NOBODY[@]}" muctl doctor
	rmmod rdma_rxe

	hold 4791
	says "FAULT +udp +port 4791 is held by hog.x1b.1m.$holder." muctl doctor
	says 'port 4791 is held by a socket of user 0' "${NOBODY[@]}" muctl doctor
	let_go

	hold 855
	muctl up eth0
	finds udp 'port 855 is held by hog'
	let_go
	finds udp 'port 855 was taken when mu0 was added'
	muctl down
	muctl up eth0
	muctl doctor
	muctl set mu0 extended off
	says 'warning udp.*extended on.*no faults' muctl doctor
}

test_doctor_without_the_module_installed() {
	local release

	release=$(uname -r)
	without_module
	finds module "nor installed here for Linux ${release//+/[+]}" \
		with_mounts 'mount -t tmpfs none /lib/modules' "${NOBODY[@]}"
	mkdir -p /var/log/soft-mu
	printf '%s\n' '  CC [M]  main.o' $'main.c:7:1: error: no such \e[1mcall' 'make: Error 2' \
		>"/var/log/soft-mu/dkms-$release.log"
	finds module 'DKMS could not build.*: error: no such .x1b.1mcall' "${NOBODY[@]}"
	[[ $cure == "read /var/log/soft-mu/dkms-$release.log;"* ]]
	rm -r /var/log/soft-mu
	says 'warning peer.*not tried' muctl doctor 192.0.2.2
}

test_doctor_peer_answers_or_not() {
	local peer=(198.51.100.1 --timeout 0.2)

	make_cable
	in_both ip address add 198.51.100.NUMBER/24 dev veth
	"${AT_CLIENT[@]}" muctl up veth
	finds peer 'no answer from 198.51.100.1 to RoCEv2' "${AT_CLIENT[@]}"
	[[ $cure == 'run "sudo muctl up NETDEV"'* ]]

	in_a muctl up veth
	says 'ok +peer +198.51.100.1 answered mu1 in [0-9.]+ ms.no faults' \
		"${AT_CLIENT[@]}" "${NOBODY[@]}" \
		muctl doctor 198.51.100.1 --timeout $((5 * SLOWNESS))
	counts mu2 received_packets

	peer=(203.0.113.1)
	finds peer 'no route to 203.0.113.1' "${AT_CLIENT[@]}"
}

test_doctor_peer_on_loopback() {
	local name peer

	for name in localhost 127.0.0.1 127.0.1.1 ::1; do
		peer=("$name")
		finds peer "loopback address, which the RDMA core's rdma_cm cannot use"
		[ "$cure" = 'use 192.0.2.1 instead, which is the address of mu0' ]
	done
}

test_doctor_peer_by_other_ways() {
	local peer at_b=("${AT_CLIENT[@]}")

	make_hosts
	in_both ip address add 2001:db8::NUMBER/64 dev veth nodad
	in_both ip address add fe80::NUMBER/64 dev veth nodad
	eventually says '2001:db8::1 answered mub' "${at_b[@]}" muctl doctor 2001:db8::1
	says 'fe80::1 answered mub' "${at_b[@]}" muctl doctor fe80::1%veth
	peer=(fe80::1)
	finds peer link-local "${at_b[@]}"

	echo 'hosts: files' >/tmp/nsswitch.conf
	printf '%s far\n' 203.0.113.1 198.51.100.1 >/tmp/hosts
	at_b+=(unshare -m bash -ec 'mount --bind /tmp/nsswitch.conf /etc/nsswitch.conf
		mount --bind /tmp/hosts /etc/hosts; RESOLV_MULTI=on exec "$@"' -)
	says '198.51.100.1 answered' "${at_b[@]}" muctl doctor far
	peer=($'near\e[1m')
	finds peer 'near.x1b.1m: ' "${at_b[@]}"
	peer=(224.0.0.1)
	finds peer 'not the address of one host' "${at_b[@]}"
	peer=(198.51.100.9 --timeout 0.2)
	finds peer 'no answer.*even to ARP' "${at_b[@]}"

	ip -n b link add other up type dummy
	ip -n b address add 10.0.0.2/24 dev other
	peer=(10.0.0.1)
	finds peer 'leaves from 10.0.0.2, which no device has' "${at_b[@]}"
	ip -n b route add 198.51.100.1 dev veth mtu 1500
	peer=(198.51.100.1)
	finds mtu 'carries 1436 bytes.*sends 4096' "${at_b[@]}"
	ip -n b route del 198.51.100.1

	# Drop the packets as a firewall would. The rule must come before the local table.
	in_a ip rule add preference 1 iif veth ipproto udp dport 4791 blackhole
	in_a ip rule add preference 2 lookup local
	in_a ip rule del preference 0
	peer=(198.51.100.1 --timeout 0.2)
	finds peer 'no answer.*RoCEv2' "${at_b[@]}"
}

# shellcheck disable=SC2016 # nothing is to expand
test_hostile_names_stay_text() {
	local said

	make_empty_host
	ip -n a link add "$HOSTILE" type dummy
	said=$(
		in_a muctl up "$HOSTILE" 2>&1
		rdma dev set mu1 name $'\xe2\x80\xae\n'"$HOSTILE"
		in_a muctl doctor || true
		in_a muctl top --interval 0.01 --count 1
		for command in up stats errors top fault nonsense --interval; do
			muctl $command $'\xe2\x81\xa6'"$HOSTILE" 2>&1 || true
		done
		muctl "-$HOSTILE" 2>&1 || muctl "--$HOSTILE" 2>&1 || true
		muctl fault mu0 drop "$HOSTILE" 2>&1 || muctl set mu0 policy "$HOSTILE" 2>&1 || true
	)
	echo "$said"
	[[ $said == *'\xe2\x80\xae\x0a\x1b[1m'"'"';$(id)\xc2\x9b\xff is active'* ]]
	LC_ALL=C fails grep -q '[^ -~]' <<<"$said"

	{ in_a muctl --json doctor || true; } | /usr/bin/python3 -c '
import json, sys
text = sys.stdin.buffer.read().decode("ascii")
found = {finding["check"]: finding for finding in json.loads(text)}
name = "\x1b[1m\x27;$(id)\x9b\xff"
assert found["device"]["text"] == f"\u202e\n{name} is on {name}"
assert found["device"]["cure"] is None and found["gid"]["result"] == "fault"'
	says 'removed .xe2.x80.xae' in_a muctl down
}

commands() {
	muctl --help | sed -nE 's/^  ([a-z]+( [a-z]+)?)  .*/\1/p'
}

# Usage: completes EXPECTED WORD...; the cursor is in the last.
completes() {
	local COMP_WORDS=(muctl "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY

	_muctl
	[ "${COMPREPLY[*]}" = "$1" ] || ! echo "${*:2} gave: ${COMPREPLY[*]}"
}

test_help_manual_and_completion_have_each_command() {
	local command names=() page

	page=$(</usr/share/man/man8/muctl.8)
	# shellcheck source=userspace/muctl/muctl.bash
	. /usr/share/bash-completion/completions/muctl
	mapfile -t names < <(commands)
	[ ${#names[@]} -eq 13 ]
	for command in "${names[@]}"; do
		read -ra words <<<"$command"
		[[ $(muctl "${words[@]}" --help) == "Usage: muctl $command"* ]]
		[ "$(muctl help "${words[@]}")" = "$(muctl "${words[@]}" --help)" ]
		[[ $page == *$'\n'".SS muctl $command"$'\n'* ]]
		completes "${words[-1]}" "${words[@]}"
	done
	[[ $(muctl --version) == "muctl (Soft-MU) $(sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)" ]]
	[ "$(muctl help)" = "$(muctl --help)" ]
	completes mu0 errors ''
	completes eth0 up ''
}

test_completion_follows_the_words() {
	# shellcheck source=userspace/muctl/muctl.bash
	. /usr/share/bash-completion/completions/muctl
	completes 'doctor' --json doc
	completes '--json --help --interval --count' top -
	completes '' top --count ''
	completes mu0 top --count = 1 m
	completes mu0 rail del m
	completes eth0 rail add mu0 ''
	completes 'adaptive auto manual' set mu0 local on progress ''
	completes 'progress policy' set mu0 policy 9 : fixed,striping p
	completes 'fail flap' fault mu0 f
	completes 'drop delay' fault mu0 seed 1 d
	completes '' fault mu0 off ''
	completes '' stats mu0 ''
	completes '--json --help --all' stats -
	completes --follow errors --f
	completes mu0 capture m
	completes '' capture file -- program --a
	completes 'stats' help st
	completes 'mu0 mailbox min_timeout' set m
	completes 'on off' set local ''
	completes 'drop delay' fault seed 1 d
	completes 'mu0 eth0' rail add ''

	trap 'ip link del "e\$(>ran)"' EXIT
	ip link add "e\$(>ran)" type dummy
	completes 'e\$\(\>ran\) eth0' up e
	[ ! -e ran ]
}

test_wrong_usage_ends_with_2() {
	exits_with 2 muctl
	exits_with 2 muctl nonsense --help
	exits_with 2 muctl help nonsense
	exits_with 2 muctl show --count 1
	exits_with 2 muctl show --all
	exits_with 2 muctl doctor one two
	exits_with 2 muctl doctor --timeout 1
	exits_with 2 muctl doctor 192.0.2.1 --timeout soon
	exits_with 2 muctl doctor 192.0.2.1 --timeout
	exits_with 1 muctl --help >/dev/full
	says 'rail add.*rail del.*rail show' muctl rail --help
}

check_all
finish
