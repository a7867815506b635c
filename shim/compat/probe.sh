#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: probe.sh PROBES COMPILER [FLAG...]
# Prints a header that defines PAGER_HAS_X for each `#ifdef PROBE_X` block of PROBES that compiles.
set -eu
probes=$1
shift
names=$(sed -n 's/^#ifdef PROBE_//p' "$probes")
set -- "$@" -fsyntax-only "$probes"

# The newest kernel has them all, which one run can tell.
# shellcheck disable=SC2046,SC2086 # One word for each probe.
if "$@" $(printf -- '-DPROBE_%s ' $names) 2>/dev/null; then
	printf '#define PAGER_HAS_%s\n' $names
	exit
fi

# With no probe at all it must compile, or the answers would mean nothing.
"$@"
for name in $names; do
	if "$@" "-DPROBE_$name" 2>/dev/null; then
		echo "#define PAGER_HAS_$name"
	fi
done
