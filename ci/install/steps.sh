# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What an administrator does, one function for each boot. ci/test-install puts them in order.

DRIVERS=(mlx5_ib hfi1 rdma_rxe)
later=/host${LATER:?}
release=$(uname -r)

fails() {
	if "$@"; then return 1; fi
}

apt_install() {
	apt-get install --yes --no-install-recommends "$@"
}

# says PATTERN COMMAND...: whatever its status.
says() {
	local said
	said=$("${@:2}" 2>&1) || :
	tr -s ' \n' ' ' <<<"$said" | grep -E -- "$1" >/dev/null
}

are_ours() {
	local driver
	for driver; do
		test -e "/sys/module/rdma_pager/holders/$driver"
	done
}

# A module from outside the kernel's tree taints it.
are_stock() {
	local driver
	for driver; do
		test "$(<"/sys/module/$driver/initstate")" = live
		test -z "$(<"/sys/module/$driver/taint")"
	done
}

# The cards' drivers are loaded already: mlx5_ib by the initramfs, and hfi1 by udev.
bring_devices_up() {
	modprobe ib_umad
	LD_LIBRARY_PATH=$GCC_PREFIX/lib:$GCC_PREFIX/lib64 "/host$CHECKOUT/build/bin/hfi1-bring-up"
	modprobe dummy numdummies=1
	ip address add 192.0.2.1/24 dev dummy0
	ip link set dummy0 mtu 9000 up
	rdma link add rxe0 type rxe netdev dummy0
	udevadm settle --timeout 900
}

reload() {
	[[ ! -e /sys/module/$1 ]] || modprobe --remove "$1"
	modprobe "$1"
}

# Each module and index, each file of the initramfs, and the name of whatever else could be ours.
fingerprint() {
	local unpacked
	unpacked=$(mktemp -d)
	unmkinitramfs "/boot/initrd.img-$release" "$unpacked"
	(cd "$unpacked" && find . -type f ! -name ld.so.cache ! -name aux-cache -exec md5sum {} + && find . -type l) | sort
	rm -rf "$unpacked"
	find "/lib/modules/$release" /lib/modprobe.d /etc/modprobe.d -type f -exec md5sum {} + | sort
	find /etc /usr/{bin,libexec,src} /usr/lib/modules /usr/share /var/{cache,lib} -maxdepth 4 -name '*rdma?pager*'
}

# The first boot keeps udev from loading hfi1, which has no firmware yet.
prepare_host() {
	# shellcheck source=/dev/null
	. "/host$CHECKOUT/ci/guest/nic/hfi1.sh"
	write_firmware
	lend_compilers
	echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
	printf '%s\n' '#!/bin/sh' '[ "$*" = prereqs ] || echo /sys/module/rdma_pager/holders/* >/run/ours-in-initramfs' |
		install -D /dev/stdin /etc/initramfs-tools/scripts/init-bottom/witness
	update-initramfs -u
	fingerprint >/root/stock
	are_stock mlx5_ib
}

refused_with() {
	says "$1" rdma-pager status
	says "$1" rdma-pager rebuild
	fails rdma-pager rebuild
	test -z "$(dpkg --audit)"
	reload rdma_rxe
	are_stock mlx5_ib rdma_rxe
}

install_without_source() {
	apt_install /work/rdma-pager_*.deb /work/rdma-pager-dkms_*.deb
	refused_with "source of Linux .* is not installed.*apt install linux-source-6.12=6\.12\."
}

install_old_source() {
	mkdir -p /run/old/{DEBIAN,usr/src}
	printf '%s\n' 'Package: linux-source-6.12' 'Version: 6.12.1-1' 'Architecture: all' 'Maintainer: nobody' \
		'Description: an older source' >/run/old/DEBIAN/control
	touch /run/old/usr/src/linux-source-6.12.tar.xz
	dpkg-deb --build /run/old /run/old.deb
	dpkg --install /run/old.deb
	refused_with "linux-source-6.12 is version 6.12.1-1"
}

install_right_source() {
	exec 3<>/dev/infiniband/uverbs0
	dpkg --install "$later"/linux-source-6.12_*.deb
	says ': installed' dkms status rdma-pager
	are_stock mlx5_ib
	says 'loaded before rdma_pager was installed' rdma-pager status
	reload rdma_rxe
	are_ours rdma_rxe
}

install_packages() {
	check "a stock host" prepare_host
	check "with no source, installing says what to do and stock works" install_without_source
	check "with another kernel's source, likewise" install_old_source
	check "the right source starts the build, and a driver in use stays" install_right_source
}

all_ours() {
	bring_devices_up
	are_ours "${DRIVERS[@]}"
	grep /mlx5_ib /run/ours-in-initramfs
	test "$(</sys/module/hfi1/parameters/num_user_contexts)" = 4
	rdma-pager status
}

use() {
	local device
	check "our drivers load at boot, with their options" all_ours
	for device in /sys/class/infiniband/*; do
		check "rdma-pager check passes on ${device##*/}" rdma-pager check --device "${device##*/}"
	done
}

leave_a_vendors_driver() {
	local vendors=/lib/modules/$release/updates/vendor
	mkdir -p "$vendors"
	cp "$(modinfo -n rdma_rxe)" "$vendors"
	depmod
	reload rdma_rxe
	are_stock rdma_rxe
	says "updates/vendor/rdma_rxe.* is not the kernel's own" /usr/libexec/rdma-pager/explain rdma_rxe
	cp "$(modinfo -n ib_core)" "$vendors"
	depmod
	says "ib_core.* MLNX_OFED, DOCA" rdma-pager rebuild "$release"
	rm -r "$vendors"
	depmod
}

survive_a_failed_rebuild() {
	dpkg --purge linux-source-6.12 # It gets as far as the compiler with the copy that was kept.
	echo '#error broken' >/run/broken.h
	says 'did not build' env KCPPFLAGS='-include /run/broken.h' rdma-pager rebuild "$release"
	fails modinfo rdma_pager
	fails says rdma_pager.ko lsinitramfs "/boot/initrd.img-$release"
	reload rdma_rxe
	are_stock rdma_rxe
	says 'did not build' /usr/libexec/rdma-pager/explain rdma_rxe
}

add_a_kernel() {
	dpkg --install "$later"/linux-{image,headers,kbuild,compiler}*.deb "$later"/linux-source-6.1_*.deb
	says '6\.1\.0.*: installed' dkms status rdma-pager
}

use_and_disable() {
	use
	check "rdma-pager disable" rdma-pager disable
}

stock_because() {
	modprobe rdma_rxe
	are_stock "${DRIVERS[@]}"
	says "$1" rdma-pager status
}

enable() {
	check "disabled, it boots stock" stock_because "rdma_pager is disabled"
	check "rdma-pager enable" rdma-pager enable
}

switched_off() {
	check "rdma_pager=off boots stock" stock_because "command line has rdma_pager=off"
}

key_not_enrolled() {
	check "with signatures enforced and the key not enrolled, it boots stock" stock_because "mokutil --import"
	check "a new kernel gets its own modules" add_a_kernel
}

on_the_other_kernel() {
	check "our drivers load on Linux $release" are_ours mlx5_ib hfi1
	check "Soft-RoCE stays stock there, and says why" eval \
		'modprobe rdma_rxe; are_stock rdma_rxe; says "needs Linux 6.12" /usr/libexec/rdma-pager/explain rdma_rxe'
}

remove_packages() {
	check "enabled, it boots ours" are_ours mlx5_ib hfi1
	check "a vendor's drivers are left alone" leave_a_vendors_driver
	check "a failed rebuild leaves stock" survive_a_failed_rebuild
	check "the other kernel's headers go first" apt-get purge --yes '?name("^linux-headers-6.1.0")'
	check "purging unloads nothing" eval 'apt-get purge --yes rdma-pager rdma-pager-dkms; are_ours mlx5_ib hfi1'
}

is_as_it_was() {
	bring_devices_up
	are_stock "${DRIVERS[@]}"
	fingerprint | diff /root/stock -
}

stock_again() {
	check "stock is back, byte for byte" is_as_it_was
}

as_admin() {
	sudo -u admin env -C /home/admin PATH="$PATH" CCACHE_READONLY=1 CCACHE_TEMPDIR=/tmp/admin "$@"
}

make_install() {
	dpkg --install "$later"/linux-source-6.12_*.deb
	cp -r /work/project.git /home/admin/project.git
	chown -R admin /home/admin/project.git
	as_admin git clone file:///home/admin/project.git rdma_pager
	as_admin make -C rdma_pager install
	says ': installed' dkms status rdma-pager
}

install_from_git() {
	check "a stock host" prepare_host
	check "make install, from a clone, with sudo" make_install
}

use_and_uninstall() {
	use
	check "make uninstall" as_admin make -C rdma_pager uninstall
}

install_without_a_compiler() {
	apt-get purge --yes gcc-12 g++-12 dkms
	rm -f /usr/local/*bin/{cc,g++} /usr/sbin/*gcc-12
	update-initramfs -u
	fingerprint >/root/stock
	apt_install /work/rdma-pager_*.deb /work/rdma-pager-modules-"$release"_*.deb
}

install_on_a_node() {
	check "a stock host" prepare_host
	check "a node with no compiler takes the package for its kernel" install_without_a_compiler
}

use_on_a_node() {
	check "our drivers load at boot, with their options" all_ours
	check "purging" apt-get purge --yes '?name(^rdma-pager)'
}
