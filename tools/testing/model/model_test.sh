#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Checks every interleaving of each model, and that the checks can fail.

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../lib/tap.sh"

# Usage: search MODEL OPTIMISATION [-DFAULT]
search() {
	local dir flags=(-w22)

	# Each of ODP's processes must finish. The other models have a final check.
	[ "$1" = odp ] || flags+=(-E)
	dir=$(mktemp -d)
	(cd "$dir" && spin "${@:3}" -a "$here/$1.pml" &&
		gcc "$2" -w -DSAFETY -DNOREDUCE -o pan pan.c && ./pan "${flags[@]}") 2>&1
	rm -r "$dir"
}

holds() {
	local output

	output=$(search "$1" -O1)
	echo "$output"
	[[ $output == *'errors: 0'* && ! $output =~ 'not completed'|'too small' ]]
}

for model in mailbox srq credit watch crew odp; do
	check $model holds $model
	while read -r fault; do
		check "${model}_catches_${fault,,}" \
			says 'assertion violated' search $model -O0 "-D$fault"
	done < <(grep -oE '\bFAULT_[A-Z_]+' "$here/$model.pml" | sort -u)
done
check copying_first_overwrites_a_later_request \
	says 'assertion violated .*>= ?buffer' search mailbox -O0 -DFAULT_NO_CLAIM
finish
