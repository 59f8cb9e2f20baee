# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Prints each line of each block of commands in reST or Markdown files, as
#
#   NAME FILE:LINE COMMAND
#
# NAME is from the comment "recipe: NAME" just ahead of the block, or else "-". LINE
# is where the block begins. A block that is marked as "text", "c" or "yaml" has no commands.

function begin_block(language) {
	inside = 1
	commands = language !~ /^(text|c|yaml)$/
	name = marker == "" ? "-" : marker
	place = FILENAME ":" FNR
	marker = ""
}

function take() {
	if (commands)
		print name, place, $0
}

FNR == 1 { inside = fenced = 0; marker = ""; markdown = FILENAME ~ /\.md$/ }
!NF { blank = FNR; next }
{ indent = match($0, /[^ \t]/) - 1 }

markdown && $1 ~ /^(```|~~~)/ {
	fenced = !fenced
	inside = 0
	if (fenced)
		begin_block(substr($1, 4))
	next
}
fenced || (inside && indent > margin) { take(); next }
{ inside = 0 }

($1 == ".." || $1 == "<!--") && $2 == "recipe:" { marker = $3; next }

markdown && blank == FNR - 1 && /^(    |\t)/ { margin = 0; begin_block(); take() }
!markdown && $1 == ".." && $2 ~ /^(code|code-block|sourcecode)::$/ { margin = indent; begin_block($3) }
!markdown && $1 != ".." && /::$/ { margin = indent + ($1 ~ /^[-*]$/ ? 2 : 0); begin_block() }
{ marker = "" }
