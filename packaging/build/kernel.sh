# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Facts about a kernel, read from its build tree (a KDIR) and never from the one that is running.

# The folder with the top Makefile and include/, to which a separate build tree points.
headers_of() {
	sed -n '1,5s|^include \(/.*\)/Makefile$|\1|p' "$1/Makefile" | grep . || echo "$1"
}

# version_in TREE: such as 6.12.124.
version_in() {
	sed -n '1,8s/^\(VERSION\|PATCHLEVEL\|SUBLEVEL\) = //p' "$1/Makefile" | paste -sd .
}

series_of() {
	version_in "$(headers_of "$1")" | cut -d . -f 1,2
}

# What `uname -r` would say.
release_of() {
	cut -d '"' -f 2 "$1/include/generated/utsrelease.h"
}

# What `uname -v` would say. A tree that is only prepared for modules has none.
build_of() {
	cut -d '"' -f 2 "$1/include/generated/utsversion.h" 2>/dev/null
}

# The drivers that are rebuilt for this kernel.
drivers_of() {
	! grep -qx CONFIG_MLX5_INFINIBAND=m "$1/.config" || echo mlx5_ib
	! grep -qx CONFIG_INFINIBAND_HFI1=m "$1/.config" || echo hfi1
	! grep -qx CONFIG_RDMA_RXE=m "$1/.config" || [ "$(series_of "$1")" = 6.1 ] || echo rdma_rxe
}

need_supported() {
	[ -e "$1/.config" ] || refuse "$1 is not a kernel's build tree." "give the folder of its headers as KDIR."
	case $(series_of "$1") in
	6.1 | 6.12) ;;
	*) refuse "rdma_pager does not support Linux $(series_of "$1")." "use Linux 6.1 or 6.12, or look for a newer rdma_pager." ;;
	esac
	[ -n "$(drivers_of "$1")" ] ||
		refuse "Linux $(release_of "$1") has none of mlx5_ib, hfi1 and rdma_rxe as a module." "use Debian's standard kernel."
}

# What the build reads of a kernel's source: the drivers, and the headers that show whose source it is.
SHARED_HEADERS="include/rdma include/uapi/rdma include/linux/mlx5"
# shellcheck disable=SC2034
NEEDED_SOURCE="Makefile $SHARED_HEADERS drivers/infiniband"
