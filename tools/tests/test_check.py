# SPDX-License-Identifier: GPL-2.0
"""check, on made-up test programs."""

import os
import unittest
from unittest import mock

from rdma_pager.privacy import redact

from .fake_host import COUNTERS, FakeHostTest, Said

PLAN = "echo planned A.one/explicit; echo planned A.two; echo left-out A.three it has no atomics"
FAULTS = f"echo $(($(cat {COUNTERS}/faults) + 5)) >{COUNTERS}/faults"
START = "echo '[ RUN      ] A.two'"


def case(name: str, mark: str = "OK", words: str = "chatter") -> str:
    return f"echo '[ RUN      ] {name}'; echo '{words}'; echo '[ {mark} ] {name} (1 ms)'"


FIRST = case("A.one/explicit")
GOOD = (PLAN, FAULTS, FIRST, case("A.two"))


class Check(FakeHostTest):
    def setUp(self) -> None:
        super().setUp()
        self.card("mlx5_0")
        self.serve("mlx5_ib")
        self.write(
            {"dev/kmsg": "6,1,5,-;mlx5_core 0000:3b:00.0: firmware 16.35.4030\n6,2,6,-;usb 1-1: a mouse"}
        )

    def check(self, *script: str, options: tuple[str, ...] = ()) -> Said:
        self.program("check-verbs", "\n".join(script))
        return self.tool("check", *options)

    def expect_failure(self, said: Said, *words: str) -> None:
        self.assertEqual(said.status, 1, said.out)
        self.assertRegex(said.out, r"\nFAILED: \d+ of \d+ tests passed\n$")
        for each in words:
            self.assertIn(each, said.out)

    def test_a_report_has_what_a_bug_report_needs(self) -> None:
        self.write({"proc/cmdline": "root=UUID=77 iommu=pt password=hunter2"})
        self.write({"parameters/read_ahead_kib": 64}, "sys/module/rdma_pager")
        said = self.check(
            *GOOD, "echo '5,3,7,-;Kernel command line: hfi1.krcvqs=4 password=hunter2' >>dev/kmsg"
        )
        self.assertEqual(said.status, 0)
        for wanted in (
            "9.9",
            "9.8",
            "6.12.1",
            "iommu=pt",
            "read_ahead_kib=64",
            "3b:00.0: firmware 16.35.4030",
            "1 left out: it has no atomics",
            "PASSED: 2 of 2",
        ):
            self.assertIn(wanted, said.out)
        self.assertRegex(said.out, r"faults +0 +5\n")
        self.assertNotRegex(said.out, "hunter2|UUID|mouse|chatter")

    def test_a_failure_is_shown_without_the_hosts_name(self) -> None:
        said = self.check(
            PLAN, FAULTS, FIRST, case("A.two", "FAILED", "mlx5: node7: byte 9 is wrong"), "exit 1"
        )
        self.expect_failure(said, "FAILED: A.two\n    mlx5: HOST: byte 9 is wrong")

    def test_a_skipped_test_fails(self) -> None:
        self.expect_failure(self.check(PLAN, FAULTS, FIRST, case("A.two", "SKIPPED")), "SKIPPED: A.two")

    def test_a_test_that_never_starts_fails(self) -> None:
        self.expect_failure(self.check(PLAN, FAULTS, FIRST), "1 not run")

    def test_running_no_test_fails(self) -> None:
        self.expect_failure(self.check(FAULTS), "no test ran")

    def test_a_program_that_cannot_start_says_why(self) -> None:
        self.expect_failure(
            self.check("echo the port has no GID >&2; exit 1"), "status 1: the port has no GID"
        )

    def test_a_bad_exit_fails_though_every_test_passed(self) -> None:
        self.expect_failure(self.check(*GOOD, "exit 4"), "status 4")

    def test_a_crash_is_seen_though_a_child_holds_the_pipe(self) -> None:
        self.expect_failure(
            self.check(PLAN, FIRST, START, "sleep 1000 &", "kill -KILL $$"), "UNFINISHED: A.two", "was killed"
        )

    def test_a_hang_is_ended(self) -> None:
        said = self.check("echo $$ >pid", PLAN, START, "exec sleep 1000", options=("--timeout", "2"))
        self.expect_failure(said, "UNFINISHED: A.two", "did not end within 2 s")
        self.assertRaises(ProcessLookupError, os.kill, int((self.root / "pid").read_text()), 0)

    def test_traffic_that_never_reached_the_module_fails(self) -> None:
        self.expect_failure(self.check(PLAN, FIRST, case("A.two")), "faults did not rise")

    def test_a_kernel_report_fails_if_it_is_of_our_drivers(self) -> None:
        for number, (module, status) in enumerate((("ext4", 0), ("rdma_pager", 1)), 1):
            report = f"4,{number}0,9,-;WARNING: CPU: 1\\n4,{number}1,9,-; walk+0x1/0x2 [{module}]\\n"
            said = self.check(*GOOD, f"printf '{report}' >>dev/kmsg")
            self.assertEqual(said.status, status)
            self.assertEqual("WARNING: CPU" in said.out, bool(status))

    def test_an_error_that_the_module_logs_fails(self) -> None:
        self.expect_failure(
            self.check(*GOOD, "echo '3,9,9,-;rdma_pager: no key (error -5)' >>dev/kmsg"), "no key"
        )

    def test_a_log_that_cannot_be_read_is_said_to_be(self) -> None:
        (self.root / "dev/kmsg").unlink()
        self.assertIn("Kernel log: not read", self.check(*GOOD).out)

    def test_the_program_gets_the_port_and_none_of_a_guests_variables(self) -> None:
        self.card("mlx5_1", state="1: DOWN")
        self.port("mlx5_1", 2)
        with mock.patch.dict(
            os.environ, RDMA_PAGER_CHECKOUT="/x", RDMA_PAGER_DISK="/dev/sda", GTEST_REPEAT="0"
        ):
            self.check(
                "env | grep -E '^(RDMA_PAGER|GTEST)_' | sort | xargs >seen", options=("--device", "mlx5_1")
            )
        wanted = (
            "RDMA_PAGER_DEVICE=mlx5_1 RDMA_PAGER_DRIVER=pager RDMA_PAGER_NIC=connectx RDMA_PAGER_PORT=2\n"
        )
        self.assertEqual((self.root / "seen").read_text(), wanted)

    def test_every_served_device_is_checked_unless_it_is_down(self) -> None:
        self.card("mlx5_1", state="1: DOWN")
        self.card("mlx5_2")
        self.soft_device("rxe0")
        report = self.check(*GOOD, options=("--json",)).json()
        self.assertEqual([each["name"] for each in report["devices"]], ["mlx5_0", "mlx5_2"])
        self.assertEqual((report["passed"], report["inactive"]), (True, ["mlx5_1"]))

    def test_devices_that_cannot_be_checked(self) -> None:
        self.soft_device("rxe0")
        self.card("irdma0", "ice")
        self.expect_refusal(3, "make tool", "check")
        self.expect_refusal(2, "no RDMA device 'mlx5_9'", "check", "--device", "mlx5_9")
        self.expect_refusal(2, "no port '2'", "check", "--device", "mlx5_0/2")
        self.expect_refusal(3, "no on-demand paging", "check", "--device", "rxe0")
        self.expect_refusal(3, "belongs to ice", "check", "--device", "irdma0")
        self.port("mlx5_0", 1, "2: INIT")
        self.expect_refusal(3, "mlx5_0 is not ACTIVE", "check")
        (self.root / "sys/module/rdma_pager/holders/mlx5_ib").unlink()
        self.expect_refusal(3, "serves no device", "check")

    def test_a_user_who_may_pin_too_little(self) -> None:
        self.user.return_value = 1000
        with mock.patch("resource.getrlimit", return_value=(65536, 65536)):
            self.expect_refusal(3, "'ulimit -Hl' is 64", "check")


class Privacy(unittest.TestCase):
    def test_names_and_addresses_go(self) -> None:
        for secret in (
            "192.0.2.7",
            "02:00:5e:10:00:01",
            "0002:c903:00f1:2a4b",
            "fe80::202:c9ff:fef1:2a4b",
            "2001:db8::1",
            "fe80::1",
            "::ffff:192.0.2.7",
            "node7.lab",
            "node7",
        ):
            self.assertRegex(redact(f"from {secret}.", "node7.lab"), r"^from (ADDRESS|HOST)\.$")
        self.assertEqual(redact("GUID 0x117501017a2b3c", ""), "GUID HIDDEN")

    def test_what_a_developer_needs_stays(self) -> None:
        text = "0000:3b:00.0: mlx5_0:dump_cqe:272:(pid 7): 16.35.4030 verbs::Peer a_test.cpp:12: node77"
        self.assertEqual(redact(text, "node7"), text)
