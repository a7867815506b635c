# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# How every script here speaks. `rdma-pager status` reads these lines.

# advise WHY WHAT-TO-DO
advise() {
	printf 'why: %s\ndo: %s\n' "$1" "$2"
}

refuse() {
	advise "$@" >&2
	exit 1
}

need_root() {
	[ "$(id -u)" = 0 ] || refuse "this changes the system, and you are not root." "run it again with sudo."
}
