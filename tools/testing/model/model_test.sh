#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Checks every interleaving of the mailbox's model, and that the check can fail.

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/lib/tap.sh
. "$here/../lib/tap.sh"

# Usage: search OPTIMISATION [-DFAULT]
search() {
	local dir

	dir=$(mktemp -d)
	(cd "$dir" && spin "${@:2}" -a "$here/mailbox.pml" &&
		gcc "$1" -w -DSAFETY -DNOREDUCE -o pan pan.c && ./pan -E -w22) 2>&1
	rm -r "$dir"
}

holds() {
	local output

	output=$(search -O1)
	echo "$output"
	[[ $output == *'errors: 0'* && ! $output =~ 'not completed'|'too small' ]]
}

check mailbox holds
while read -r fault; do
	check "catches_${fault,,}" says 'assertion violated' search -O0 "-D$fault"
done < <(grep -oE '\bFAULT_[A-Z_]+' "$here/mailbox.pml" | sort -u)
check copying_first_overwrites_a_later_request \
	says 'assertion violated .*>= ?buffer' search -O0 -DFAULT_NO_CLAIM
finish
