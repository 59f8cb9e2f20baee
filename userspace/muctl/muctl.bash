# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Completion for muctl(8). It needs nothing of the package bash-completion.

# Offers those of its arguments that begin with the word at the cursor. Users choose
# the names among them, so they are quoted, and never passed through "compgen -W".
_muctl_offer() {
	local word

	for word; do
		printf -v word %q "$word"
		[[ $word != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$word")
	done
}

_muctl_devices() {
	local path

	for path in /sys/class/infiniband/*; do
		! muctl show -- "${path##*/}" &>/dev/null || _muctl_offer "${path##*/}"
	done
}

# Offers the Ethernet netdevs.
_muctl_netdevs() {
	local path

	for path in /sys/class/net/*; do
		[[ ! -r $path/type || $(<"$path/type") != 1 ]] || _muctl_offer "${path##*/}"
	done
}

# Usage: _muctl_options COMMAND
_muctl_options() {
	_muctl_offer --json --help
	case $1 in
	'') _muctl_offer --version ;;
	stats) _muctl_offer --all ;;
	errors) _muctl_offer --all --follow ;;
	capture) _muctl_offer --extended ;;
	top) _muctl_offer --interval --count ;;
	doctor) _muctl_offer --timeout ;;
	esac
}

# Usage: _muctl_after_device FUNCTION [DEV] [WORD]...; the function gets the words.
_muctl_after_device() {
	(($# > 1)) || _muctl_devices
	if (($# > 1)) && [[ -e /sys/class/infiniband/$2 ]]; then
		"$1" "${@:3}"
	else
		"$1" "${@:2}"
	fi
}

# Usage: _muctl_rail [NETDEV]
_muctl_rail() {
	(($#)) || _muctl_netdevs
}

# Usage: _muctl_setting [KEY VALUE]... [KEY]
_muctl_setting() {
	if (($# % 2 == 0)); then
		_muctl_offer local mailbox progress cpu extended min_timeout dmabuf policy
		return
	fi
	case ${!#} in
	local | mailbox | extended | dmabuf) _muctl_offer on off ;;
	progress) _muctl_offer adaptive auto manual ;;
	min_timeout) _muctl_offer 0 16 ;;
	cpu) _muctl_offer any ;;
	policy) _muctl_offer quickest striping round-robin fixed ;;
	esac
}

# Usage: _muctl_fault [KEY VALUE]... [KEY]
_muctl_fault() {
	(($#)) || _muctl_offer off fail flap
	[[ ${1-} == off || ${1-} == fail || ${1-} == flap ]] || (($# % 2)) ||
		_muctl_offer seed drop rnr error delay qp
}

# Its arguments are the words before the cursor, without the options.
_muctl_arguments() {
	case $#:${1-}:${2-} in
	0:*) _muctl_offer help ;&
	1:help:) _muctl_offer up down doctor show stats errors top set rail fault capture ;;
	1:up:) _muctl_netdevs ;;
	1:doctor:) mapfile -t COMPREPLY < <(compgen -A hostname -- "${COMP_WORDS[COMP_CWORD]}") ;;
	1:rail: | 2:help:rail) _muctl_offer add del show ;;
	1:show: | 1:stats: | 1:errors: | 1:top: | 2:rail:show) _muctl_devices ;;
	*:rail:add | *:rail:del) _muctl_after_device _muctl_rail "${@:3}" ;;
	1:capture:) _muctl_devices ;&
	*:capture:*) compopt -o default 2>/dev/null || true ;;
	*:set:*) _muctl_after_device _muctl_setting "${@:2}" ;;
	*:fault:*) _muctl_after_device _muctl_fault "${@:2}" ;;
	esac
}

# Completes the command that "muctl capture" runs.
_muctl_program() {
	compopt -o default 2>/dev/null || true
	[[ ${COMP_WORDS[COMP_CWORD - 1]} != -- ]] ||
		mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
}

_muctl() {
	local word words=() skip=0

	COMPREPLY=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		# Bash breaks a word at these, as in --count=1 and 4096:fixed,striping.
		--interval | --count | --timeout | = | :) skip=1 ;;
		--)
			[[ ${words[0]-} == capture && ${#words[@]} -gt 1 ]] || continue
			_muctl_program
			return
			;;
		-*) ;;
		*)
			((skip)) || words+=("$word")
			skip=0
			;;
		esac
	done

	if ((skip)); then
		return
	elif [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_muctl_options "${words[0]-}"
	else
		_muctl_arguments "${words[@]}"
	fi
}

complete -F _muctl muctl
