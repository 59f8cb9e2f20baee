# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: awk -f imports.awk FILE..., in the driver's directory
#
# Fails if a file includes a header of a layer above its own.

function layer(path) {
	sub(/\/?[^\/]*$/, "", path)
	return path == "" ? "." : path
}

BEGIN {
	# The wire's top level holds what its three parts share, and UD and UC on RoCEv2.
	count = split("core diag engine mailbox wire/rc wire/roce wire wire/ext kverbs verbs . netlink", names)
	for (i = 1; i <= count; i++)
		rank[names[i]] = i
}

/^#include "/ {
	header = substr($2, 2, length($2) - 2)
	from = layer(FILENAME)
	to = layer(header)

	if (header ~ /^(compat|probed|trace)\.h$|\/types\.h$/)
		next
	if (!(from in rank))
		allowed = 0
	else if (to == "wire/ext" && from != to)
		allowed = rank[from] > rank[to] && (header == "wire/ext/ext.h" || FILENAME == "netlink/rails.c")
	else if (to == "wire" && from ~ /^wire\//)
		allowed = 1
	else if (to == "wire/roce" && from == "wire/ext")
		allowed = 0
	else
		allowed = rank[to] <= rank[from] || FILENAME == "main.c" ||
			  (from == "engine" && header == "mailbox/mailbox.h")
	if (!allowed) {
		print FILENAME ": may not include " header
		failed = 1
	}
}

END { exit failed }
