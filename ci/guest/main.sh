# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Process 1 of a guest: bring the device up, run the command, unload the driver, and tell the host.
# job.sh sets the RDMA_PAGER_ variables and "$@". nic.sh defines bring_up and tear_down.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8
# shellcheck source=/dev/null
. /run/vm/job.sh
PATH=$PATH:$RDMA_PAGER_CHECKOUT/tools
# shellcheck source=/dev/null
. /run/vm/nic.sh

# Linked statically and already in memory, so it starts much faster than the host's programs.
busybox=/run/vm/busybox
leaks=/sys/kernel/debug/kmemleak

until [ -e /dev/vport0p5 ]; do $busybox sleep 0.01; done
exec </dev/null >/dev/vport0p3 2>&1 3>/dev/vport0p4

event() {
	echo "$*" >&3
}

power_off() {
	$busybox sync
	$busybox reboot -f
}

# stage NAME FUNCTION: stops at the first command that fails, and the run with it.
stage() {
	(
		set -e
		"$2"
	)
	# shellcheck disable=SC2181 # Testing the subshell directly would turn off its `set -e`.
	[ $? = 0 ] && return
	event "failed $1"
	power_off
}

# wait_for COMMAND...: for bring_up, when the kernel finishes something in the background.
wait_for() {
	local tries=3000
	until "$@"; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || { echo "gave up waiting for: $*" && return 1; }
		$busybox sleep 0.02
	done
}

dump_stuck_tasks() {
	local task
	for task in /proc/[0-9]*/task/*; do
		# Blocked tasks, and every thread of the command.
		if $busybox grep -q '^State:.D' "$task/status" || is_leftover "${task##*/}"; then
			$busybox grep -E '^(Name|State|Pid):' "$task/status" | $busybox xargs
			$busybox cat "$task/stack"
		fi
	done
	event dumped
}

obey_host() {
	local order
	while read -r order; do
		case $order in
		go) echo >&4 ;;
		dump) dump_stuck_tasks ;;
		stop) event "done" && power_off ;;
		esac
	done
}

# meet_peer EVENT...: with a second guest, the host says when both have got this far.
meet_peer() {
	event "$@"
	[ -z "$RDMA_PAGER_PEER_ADDRESS" ] || read -r _ <&4
}

# Tells the host where each of our modules has been loaded.
wait_for_debugger() {
	local module
	set --
	for module in /lib/modules/"$($busybox uname -r)"/updates/*.ko; do
		module=/sys/module/$($busybox basename "$module" .ko)/sections
		set -- "$@" "$module"/.text* "$module"/.rodata* "$module"/.data* "$module"/.bss*
	done
	event sections "$($busybox grep -Hs '' "$@" | $busybox tr '\n' ' ')"
	read -r _ <&4
}

set_up_link() {
	modprobe virtio_net
	ip address add "$RDMA_PAGER_ADDRESS/24" dev eth0
	ip link set eth0 mtu 9000 up
	# A lost ARP packet would cost a second, and test nothing of ours.
	ip neighbour add "$RDMA_PAGER_PEER_ADDRESS" lladdr "02:00:00:00:00:0${RDMA_PAGER_PEER_ADDRESS##*.}" dev eth0
	[ "$RDMA_PAGER_LOSS" = 0 ] || tc qdisc add dev eth0 root netem loss "$RDMA_PAGER_LOSS%"
}

set_up_machine() {
	[ -z "$RDMA_PAGER_DISK" ] || modprobe virtio_blk
	[ -z "$RDMA_PAGER_PEER_ADDRESS" ] || set_up_link
	if [ -n "$RDMA_PAGER_PMEM" ]; then
		modprobe --all nd_pmem nd_e820
		wait_for test -b "$RDMA_PAGER_PMEM"
	fi
}

# Our own processes are in no session, and kernel threads have no program.
is_leftover() {
	local stat
	[ -e "/proc/$1/exe" ] && read -r stat <"/proc/$1/stat" || return
	# shellcheck disable=SC2086 # The fields after the name: state, parent, group, session.
	set -- ${stat##*) }
	[ "$4" != 0 ]
}

# Whatever the command left running would hold its output, and the driver, open.
end_leftovers() {
	local process found=yes
	while [ "$found" ]; do
		found=
		for process in /proc/[0-9]*; do
			is_leftover "${process##*/}" && kill -KILL "${process##*/}" && found=yes
		done
		[ -z "$found" ] || $busybox sleep 0.02
	done
}

# Through pipes, since a port cannot be opened twice and programs do open /dev/stdout.
run_command() {
	local copiers status
	$busybox mkfifo /run/vm/stdout /run/vm/stderr
	$busybox dd bs=32k status=none </run/vm/stdout >/dev/vport0p1 &
	copiers=$!
	$busybox dd bs=32k status=none </run/vm/stderr >/dev/vport0p2 &
	copiers="$copiers $!"
	$busybox setsid /bin/sh -c 'exec "$@"' ci/vm "$@" >/run/vm/stdout 2>/run/vm/stderr 3>&- 4>&-
	status=$?
	end_leftovers
	# shellcheck disable=SC2086 # Two process ids.
	wait $copiers
	return $status
}

run_shell() {
	local status
	$busybox stty -F /dev/hvc0 columns "$COLUMNS" rows "$LINES"
	setsid --ctty --wait bash --norc <>/dev/hvc0 >&0 2>&0 3>&- 4>&-
	status=$?
	end_leftovers
	return $status
}

unload() {
	local module holders
	# kmemleak cannot name the functions of a module that has gone, so note where each one was.
	[ ! -e $leaks ] || $busybox cat /proc/modules
	tear_down
	# KUnit suites and other users of rdma_pager that the command loaded go first.
	holders=/sys/module/rdma_pager/holders
	for module in "$holders"/*; do
		[ ! -e "$module" ] || $busybox rmmod "${module##*/}"
	done
	[ ! -e $holders ] || $busybox rmmod rdma_pager
}

# The kernel keeps the counts of a module that has gone.
save_coverage() {
	local counts saved
	saved=$($busybox mktemp -d "$RDMA_PAGER_COVERAGE/XXXXXX")
	$busybox find /sys/kernel/debug -path '*/gcov/*.gcda' | while read -r counts; do
		$busybox cat "$counts" >"$saved/${counts##*/}"
	done
}

# kmemleak reports an object once it is five seconds old and two scans have found it unchanged.
find_leaks() {
	$busybox sleep 5 &
	echo scan >$leaks
	wait $!
	echo scan >$leaks
	! $busybox grep '' $leaks
}

$busybox mkfifo /run/vm/go
exec 4<>/run/vm/go
obey_host </dev/vport0p5 &

echo '<4>ci/vm: booted' >/dev/kmsg
cd "$RDMA_PAGER_DIRECTORY" || power_off
stage "setting the machine up" set_up_machine
stage "bringing the device up" bring_up
meet_peer ready
[ -z "$RDMA_PAGER_GDB" ] || wait_for_debugger
if [ $# = 0 ]; then run_shell; else run_command "$@"; fi
meet_peer exited $?
stage "unloading the driver" unload
[ -z "$RDMA_PAGER_COVERAGE" ] || stage "saving the counts of lines" save_coverage
[ ! -e $leaks ] || stage "the check for leaked kernel memory" find_leaks
event "done"
power_off
