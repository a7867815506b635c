# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Soft-RoCE, as rxe0: on the link to the peer if there is one, and otherwise on a dummy interface.

bring_up() {
	local interface=eth0
	modprobe --all rdma_rxe
	if [ -z "$RDMA_PAGER_PEER_ADDRESS" ]; then
		interface=dummy0
		modprobe dummy numdummies=1
		ip address add 192.0.2.1/24 dev $interface
		ip link set $interface mtu 9000 up
	fi
	rdma link add rxe0 type rxe netdev $interface
}

tear_down() {
	[ ! -e /sys/class/infiniband/rxe0 ] || rdma link delete rxe0
	modprobe --remove rdma_rxe dummy
}
