# SPDX-License-Identifier: GPL-2.0
#
# awk -f edit.awk EDITS... SOURCE prints SOURCE with the edits made, and fails unless each applies as often
# as it says. An edit is two lines of literal text, and keeps the source's line numbers:
#
#	2 text that two lines hold
#	= what replaces it

FILENAME ~ /\.edits$/ {
	if ($1 ~ /^[0-9]+$/) {
		wanted[++edits] = $1
		old[edits] = substr($0, length($1) + 2)
	} else if ($1 == "=") {
		new[edits] = substr($0, 3)
	}
	next
}

{
	for (i = 1; i <= edits; i++) {
		if (at = index($0, old[i])) {
			$0 = substr($0, 1, at - 1) new[i] substr($0, at + length(old[i]))
			made[i]++
		}
	}
	print
}

END {
	for (i = 1; i <= edits; i++) {
		if (made[i] != wanted[i]) {
			printf "%s: %d lines, and not %d, have: %s\n", FILENAME, made[i], wanted[i], old[i] >"/dev/stderr"
			failed = 1
		}
	}
	exit failed
}
