# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2034 # Its users read the variables.
# What keeps a driver stock. This also runs in the initramfs, which has only the shell and kmod.
# Each function prints its advice and succeeds if the obstacle is there.

PATH=$PATH:/usr/sbin:/sbin
DRIVERS="mlx5_ib hfi1 rdma_rxe"
DISABLED=/etc/rdma-pager/disabled
BUILD_PROBLEMS=/var/lib/rdma-pager
LOAD_PROBLEMS=/run/rdma-pager
read -r running </proc/sys/kernel/osrelease

switched_off() {
	local arguments
	read -r arguments </proc/cmdline
	case " $arguments " in
	*" rdma_pager=off "*)
		advise "the kernel's command line has rdma_pager=off." "boot without it."
		;;
	*)
		[ -e $DISABLED ] && advise "rdma_pager is disabled." "run 'rdma-pager enable'."
		;;
	esac
}

# foreign MODULE RELEASE: it, or a module that it needs, is not the kernel's own.
foreign() {
	local verb file
	modprobe --set-version "$2" --ignore-install --show-depends "$1" 2>/dev/null | {
		while read -r verb file _; do
			case $verb:$file in
			insmod:*/modules/"$2"/kernel/*) ;;
			insmod:*)
				advise "$file is not the kernel's own: MLNX_OFED, DOCA or a vendor's driver is installed." \
					"rdma_pager works only with the kernel's own RDMA drivers. Remove that software and run 'rdma-pager rebuild', or keep it: it is left alone."
				exit 0
				;;
			esac
		done
		exit 1
	}
}

not_built() {
	modinfo "rdma_pager_$1" >/dev/null 2>&1 && return 1
	if [ -s "$BUILD_PROBLEMS/$running" ]; then
		cat "$BUILD_PROBLEMS/$running"
	elif ! modinfo rdma_pager >/dev/null 2>&1; then
		advise "rdma_pager is not installed for Linux $running." \
			"install rdma-pager-dkms and linux-headers-$running, or a package made for this kernel."
	elif [ "$1" = rdma_rxe ]; then
		advise "on Soft-RoCE, rdma_pager needs Linux 6.12." "install linux-image-6.12-amd64, with its headers and source."
	else
		advise "Linux $running was configured without $1, or without its on-demand paging." "use Debian's standard kernel."
	fi
}

# A distribution may ship new source under an old release name.
built_for_another() {
	local build
	read -r build </proc/sys/kernel/version
	[ "$(modinfo --field built_for rdma_pager)" != "$build" ] &&
		advise "rdma_pager was built for another build of Linux $running than the running one, $build." \
			"reboot if the kernel has been upgraded, and otherwise run 'rdma-pager rebuild'."
}

obstacle() {
	switched_off || foreign "$1" "$running" || not_built "$1" || built_for_another
}

older_build_is_loaded() {
	local loaded installed
	[ -e /sys/module/rdma_pager/version ] && installed=$(modinfo --field version rdma_pager 2>/dev/null) &&
		read -r loaded </sys/module/rdma_pager/version && [ "$loaded" != "$installed" ]
}
