# SPDX-License-Identifier: GPL-2.0
"""ci/vm on Debian's kernel and its stock drivers."""

import os
import shutil
import subprocess
from pathlib import Path

from ..vm.run import FAILED, TIMED_OUT
from . import ProgramTest

PLAIN = ("--nic", "none", "--driver", "stock", "--no-build")


class VmTest(ProgramTest):
    def vm(self, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        return self.run_program("ci/vm", *PLAIN, *arguments, **variables)

    def assert_fails(self, result: subprocess.CompletedProcess[str], status: int, *phrases: str) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)


class Commands(VmTest):
    def test_arguments_output_and_status_pass_exactly(self) -> None:
        words = ["", "a b", "it's", '"$HOME"', "`id`;*", "two\nlines", "--", "--nic", "\\n", "é"]
        script = 'printf "[%s]" "$@"; seq 100000; echo problem >/dev/stderr; sleep 1000 & exit 42'
        result = self.vm("--", "sh", "-c", script, "sh", *words)
        self.assertEqual(result.stderr, "problem\n")
        self.assertEqual(result.returncode, 42)
        numbers = "".join(f"{number}\n" for number in range(1, 100001))
        self.assertTrue(
            result.stdout == "".join(f"[{word}]" for word in words) + numbers, result.stdout[:200]
        )

    def test_a_missing_command_is_named(self) -> None:
        self.assert_fails(self.vm("--", "no-such-program"), 127, "no-such-program")

    def test_only_the_current_directory_reaches_the_host(self) -> None:
        outside = self.directory / "outside"
        outside.write_text("the host's\n")
        self.directory /= "current"
        self.directory.mkdir()
        result = self.vm(script="cat ../outside >copy; echo changed >../outside; cat ../outside")
        self.assertEqual((result.returncode, result.stdout), (0, "changed\n"), result.stderr)
        self.assertEqual((self.directory / "copy").read_text(), "the host's\n")
        self.assertEqual(outside.read_text(), "the host's\n")

    def test_the_machine_is_as_asked(self) -> None:
        script = """
            grep -c la57 /proc/cpuinfo
            cat /sys/devices/system/node/has_memory /sys/devices/system/node/has_cpu
            ls /sys/class/iommu
            blockdev --getsize64 $RDMA_PAGER_DISK $RDMA_PAGER_SWAP $RDMA_PAGER_PMEM
            cat /sys/block/pmem0/queue/dax
        """
        result = self.vm("--paging", "5", "--numa", "--iommu", "--disk", "--pmem", script=script)
        self.assertEqual(result.returncode, 0, result.stderr)
        sizes = [str(1 << 30), str(1 << 30), str(256 << 20)]
        self.assertEqual(result.stdout.split(), ["2", "0-2", "0-1", "dmar0", *sizes, "1"])

    def test_a_timed_run_repeats_exactly(self) -> None:
        script = (
            "date +%N; cksum /usr/bin/make; head -c 9999 $RDMA_PAGER_DISK | cksum; date +%N; dmesg | cksum"
        )
        first, second = (self.vm("--timed", "--disk", script=script) for _ in range(2))
        self.assertEqual(first.returncode, 0, first.stderr)
        self.assertEqual(len(first.stdout.splitlines()), 5)
        self.assertEqual(first.stdout, second.stdout)

    def test_linked_guests_reach_each_other_and_both_count(self) -> None:
        client = "until busybox nc $RDMA_PAGER_PEER_ADDRESS 7000 2>/dev/null; do sleep 0.1; done; tc qdisc"
        server = "busybox nc -l -p 7000 -e echo from $RDMA_PAGER_ADDRESS; echo served; exit 7"
        result = self.vm("--nic", "rxe", "--loss", "5", "--peer", server, script=client)
        self.assert_fails(result, 7, "peer: served")
        self.assertRegex(result.stdout, r"(?s)^from 192\.0\.2\.2\n.*dev eth0 .*loss 5%")


class Verdicts(VmTest):
    def test_a_warning_fails_the_run_unless_it_is_expected(self) -> None:
        script = (
            "for line in '<4>alarming' '<3>foreseen' '<6>chatter'; do echo $line >/dev/kmsg; done; dmesg -C"
        )
        result = self.vm("--expect-log", "^fore", "--kernel-log", "log", script=script)
        self.assert_fails(result, FAILED, "the kernel log is not clean", "alarming")
        self.assertNotRegex(result.stderr, "foreseen|chatter")
        self.assertRegex((self.directory / "log").read_text(), "(?s)Linux version.*chatter")

    def test_a_panic_fails_the_run(self) -> None:
        self.assert_fails(
            self.vm(script="echo c >/proc/sysrq-trigger"), FAILED, "stopped early", "Kernel panic"
        )

    def test_running_out_of_time_fails_the_run(self) -> None:
        self.assert_fails(self.vm("--timeout", "1", "--", "sleep", "1000"), TIMED_OUT, "timed out after 1 s")

    def test_a_driver_that_does_not_unload_fails_the_run(self) -> None:
        script = "echo 'remove rdma_rxe echo it is stuck; false' >/etc/modprobe.d/stuck.conf"
        result = self.vm("--nic", "rxe", script=f"mkdir -p /etc/modprobe.d; {script}")
        self.assert_fails(result, FAILED, "unloading the driver failed", "it is stuck")

    def test_a_breach_fails_the_run(self) -> None:
        qemu = self.directory / "qemu-system-x86_64"
        qemu.write_text(f'#!/bin/sh\necho "BREACH: stale key" >&2\nexec {shutil.which(qemu.name)} "$@"\n')
        qemu.chmod(0o755)
        result = self.vm("--", "true", PATH=f"{self.directory}:{os.environ['PATH']}")
        self.assert_fails(result, FAILED, "reported a breach", "BREACH: stale key")

    def test_bad_options_are_explained(self) -> None:
        for arguments, explanation in (
            ("--nic ethernet", "invalid choice: 'ethernet'"),
            ("--frobnicate", "unknown option '--frobnicate'"),
            ("ls", "a command goes after --"),
            ("--set costs", "'costs' is not KEY=VALUE"),
            ("--nic connectx --set a=1,bus=2", "is not KEY=VALUE"),
            ("--nic rxe --set a=1", "--set needs a card model"),
            ("--timeout 0", "not a positive number"),
            ("--expect-log (", "not a regular expression"),
            ("--loss 5", "need --peer"),
            ("--loss 100", "not a percentage"),
            ("--gdb --nic rxe --peer true", "--gdb is for one guest"),
            ("--timed --numa", "--timed has one CPU"),
            ("--kernel-log no/such/file", "cannot write"),
        ):
            self.assert_fails(self.vm(*arguments.split(), "--", "true"), 2, explanation)
