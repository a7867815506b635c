# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the chroot and the guests, which see the build machine's files under /host.

# Debian 12 has no GCC 16, so the build machine's is lent. Compiling takes an emulated CPU hours, so both
# compilers go through ccache, which the chroot fills. Every other step of a build is done afresh in the guest.
lend_compilers() {
	mkdir -p "$(dirname "$GCC_PREFIX")"
	[[ -e $GCC_PREFIX ]] || ln -s "/host$GCC_PREFIX" "$GCC_PREFIX"
	ln -sf "/host$HOSTED_CC" /usr/local/bin/cc
	ln -sf "/host$HOSTED_CXX" /usr/local/bin/g++
	ln -sf /usr/bin/ccache /usr/local/sbin/g++
	ln -sf /usr/bin/ccache /usr/sbin/x86_64-linux-gnu-gcc-12
	ln -sf /usr/bin/ccache /usr/sbin/gcc-12
}

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8
