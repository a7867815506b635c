# SPDX-License-Identifier: GPL-2.0
"""The real command on a guest's device, under ci/vm."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

NIC = os.environ["RDMA_PAGER_NIC"]
SERVED = os.environ["RDMA_PAGER_DRIVER"] == "pager"
PROGRAMS = Path(os.environ["RDMA_PAGER_CHECKOUT"], "build/bin")
DEVICE = {"connectx": "mlx5_0", "rxe": "rxe0", "hfi1": "hfi1_0"}[NIC]
# So that no rule for leaving tests out can quietly empty the check.
FEWEST_TESTS = 17 if NIC == "hfi1" else 150 if SERVED else 110


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


class GuestTest(unittest.TestCase):
    def tool(self, *arguments: str, status: int = 0) -> Any:
        result = subprocess.run(
            ["rdma-pager", "--json", *arguments], capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, status, result.stderr + result.stdout)
        return json.loads(result.stdout)

    def check(self, *arguments: str, status: int = 0) -> Any:
        return self.tool("check", "--device", DEVICE, *arguments, status=status)


class Commands(GuestTest):
    def test_status(self) -> None:
        status = self.tool("status", status=0 if SERVED else 1)
        (device,) = status["devices"]
        self.assertEqual(
            (device["name"], device["served"], bool(device["why"])), (DEVICE, SERVED, not SERVED)
        )
        self.assertEqual(
            bool(status["counters"] and status["fault_latency_us"] and status["parameters"]), SERVED
        )

    def test_bench(self) -> None:
        path = str(Path(self.enterContext(tempfile.TemporaryDirectory()), "run.json"))
        workloads = [] if NIC == "hfi1" else ["untouched"]
        rows = self.tool("bench", "--quick", "--repeat", "1", "--save", path, *workloads)["rows"]
        timed = [row["variant"] for row in rows if row["times_ns"]]
        if NIC == "hfi1":
            self.assertEqual(timed, ["cold", "warm"] * 4)
        elif SERVED:
            self.assertEqual([row["faults"] > 0 for row in rows], [True, True, False])
        else:
            self.assertEqual(timed, ["pinned"] if NIC == "rxe" else ["explicit", "implicit", "pinned"])
        self.assertEqual(
            {row["times_as_fast"] for row in self.tool("bench", "--compare", path, path)["rows"]} - {None},
            {1},
        )


class WholeCheck(GuestTest):
    def test_check(self) -> None:
        if not SERVED:
            self.tool("check", status=3)
        if not SERVED and NIC == "rxe":
            self.tool("check", "--device", DEVICE, status=3)
            return
        report = self.tool("check", *([] if SERVED else ["--device", DEVICE]))
        (device,) = report["devices"]
        self.assertGreaterEqual(sum(test["result"] == "passed" for test in device["tests"]), FEWEST_TESTS)
        self.assertTrue(report["kernel_log"]["earlier"])
        if SERVED:
            self.assertEqual(device["left_out"], {})


class ConnectX(GuestTest):
    def test_a_card_that_hangs_fails_the_check(self) -> None:
        run(PROGRAMS / "connectx-probe", DEVICE, "hold-faults:1")
        self.addCleanup(run, PROGRAMS / "connectx-probe", DEVICE, "hold-faults:0")
        report = self.check("--timeout", "4", "Requests.SendWithImmediate/*", status=1)
        self.assertIn("did not end within", report["devices"][0]["problems"][0])

    def test_no_pattern_reaches_a_test_that_needs_the_model(self) -> None:
        report = self.check("Card*", "*Disk*", "*Cgroup*", status=1)
        self.assertEqual(report["devices"][0]["problems"], ["no test ran"])


class Rxe(GuestTest):
    def test_any_name_and_an_ordinary_mtu(self) -> None:
        run("sh", "-ec", "ip link set dummy0 mtu 1500; rdma dev set rxe0 name soft")
        self.addCleanup(run, "sh", "-ec", "rdma dev set soft name rxe0; ip link set dummy0 mtu 9000")
        self.tool("check", "--device", "soft/1", "Advise.AcrossLeaves/*", "Capabilities.*/explicit")

    def test_the_tests_do_not_run_as_root(self) -> None:
        environment = {**os.environ, "RDMA_PAGER_DEVICE": DEVICE}
        with subprocess.Popen(
            [PROGRAMS / "check-verbs", "Races.*"], stdout=subprocess.PIPE, env=environment
        ) as tests:
            assert tests.stdout
            self.assertIn(b"planned", tests.stdout.readline())
            status = Path(f"/proc/{tests.pid}/status").read_text()
            tests.kill()
        self.assertRegex(status, r"(?s)Uid:(\s+65534){4}.*CapPrm:\s+0+\n")


class OmniPath(GuestTest):
    def test_any_lid_and_partition(self) -> None:
        run(PROGRAMS / "hfi1-bring-up", "0x2a7", "0x8005")
        self.addCleanup(run, PROGRAMS / "hfi1-bring-up", "1", "0x8001")
        self.assertEqual(Path("/sys/class/infiniband/hfi1_0/ports/1/lid").read_text(), "0x2a7\n")
        self.check("Remap.MappedOver")

    def test_any_name(self) -> None:
        run("rdma", "dev", "set", "hfi1_0", "name", "opap2s0f0")
        self.addCleanup(run, "rdma", "dev", "set", "opap2s0f0", "name", "hfi1_0")
        self.tool("check", "--device", "opap2s0f0", "Remap.MappedOver")

    def test_nothing_is_sent_without_a_partition(self) -> None:
        run(PROGRAMS / "hfi1-bring-up", "1", "0x0001")
        self.addCleanup(run, PROGRAMS / "hfi1-bring-up", "1", "0x8001")
        self.assertIn("no partition", self.check(status=1)["devices"][0]["problems"][0])
