# SPDX-License-Identifier: GPL-2.0
"""status, the options, and the commands that only call a script."""

import json
from unittest import mock

from .fake_host import COUNTERS, FakeHostTest


class Status(FakeHostTest):
    def test_a_host_with_no_device(self) -> None:
        said = self.tool("status")
        self.assertEqual(said.status, 3)
        self.assertIn("rdma link add", said.out)

    def test_a_card_whose_rdma_driver_is_not_loaded(self) -> None:
        self.write({"0000:3b:00.0": "", "bind": ""}, "sys/bus/pci/drivers/mlx5_core")
        self.assertRegex(
            self.tool("status").out, r"so 0000:3b:00.0 has no RDMA device.\ndo: run 'modprobe mlx5_ib'"
        )

    def test_drivers_are_told_by_sysfs_and_not_by_name(self) -> None:
        self.card("ibp59s0")
        self.card("mlx5_10", "hfi1")
        self.card("mlx5_2", "ice")
        self.soft_device("rxe0", "4: RNIC")
        self.soft_device("soft")
        self.serve("hfi1")
        found = [
            (each["name"], each["driver"], each["served"])
            for each in self.tool("status", "--json").json()["devices"]
        ]
        self.assertEqual(
            found,
            [
                ("ibp59s0", "mlx5_ib", False),
                ("mlx5_2", "ice", False),
                ("mlx5_10", "hfi1", True),
                ("rxe0", "siw", False),
                ("soft", "rdma_rxe", False),
            ],
        )

    def test_a_stock_driver_is_explained_and_fails(self) -> None:
        self.card("mlx5_0")
        self.program(
            "explain", 'echo "why: $1 came first."; echo "do: reboot: now."; echo "note: odp.c changed."'
        )
        said = self.tool("status")
        self.assertEqual(said.status, 1)
        self.assertIn(
            "mlx5_0: stock mlx5_ib\n  PCI 15b3:1017, firmware 16.35.4030\n  port 1 ACTIVE", said.out
        )
        self.assertIn("  why: mlx5_ib came first.\n  do: reboot: now.\n  note: odp.c changed.\n", said.out)

    def test_a_broken_script_is_not_taken_for_good_news(self) -> None:
        self.card("mlx5_0")
        self.program("explain", "echo no modinfo >&2; exit 2")
        self.assertIn("explain failed: no modinfo", self.tool("status").out)

    def test_another_vendors_device_is_no_failure(self) -> None:
        self.card("mlx5_0")
        self.card("irdma0", "ice")
        self.serve("mlx5_ib")
        self.assertEqual(self.tool("status").status, 0)

    def test_what_is_untested(self) -> None:
        self.card("mlx5_0")
        self.card("mlx5_1", link="Ethernet")
        self.write({"physfn": "", "net/eth1": ""}, "sys/class/infiniband/mlx5_1/device")
        self.write({"bonding_slave": ""}, "sys/class/net/eth1")
        self.soft_device("rxe0")
        plain, exotic, soft = (each["untested"] for each in self.tool("--json", "status").json()["devices"])
        self.assertRegex("|".join(plain), r"^any real ConnectX[^|]*$")
        self.assertEqual(exotic[1:], ["RoCE", "virtual functions and subfunctions", "bonding"])
        self.assertEqual(soft, [])

    def test_counters_and_latency(self) -> None:
        self.serve("mlx5_ib")
        self.write({"faults": 100, "fault_ns": 2_500_000, "new_one": 7}, COUNTERS)
        self.write({"8": 50, "16": 48, "128": 1, "1024": 0, "more": 1}, "sys/module/rdma_pager/fault_latency")
        out = self.tool("status").out
        self.assertRegex(out, r"new_one +7")
        self.assertIn("mean 25 µs, median under 8 µs, 99% under 128 µs", out)
        self.assertRegex(out, r"under 128 µs +1 #\n +longer +1 #\n")

    def test_watching_shows_each_change_and_survives_a_reload(self) -> None:
        self.serve("mlx5_ib")
        self.write({"faults": 10}, COUNTERS)
        totals = iter([25, 25, 4])
        with mock.patch("time.sleep", lambda _: self.write({"faults": next(totals)}, COUNTERS)):
            lines = self.tool("status", "--watch", "--count", "3", "--json").out.splitlines()
        self.assertEqual([json.loads(line)["change"]["counters"]["faults"] for line in lines], [15, 0, 4])

    def test_watching_divides_by_the_time(self) -> None:
        self.serve("mlx5_ib")
        with (
            mock.patch("time.sleep", lambda _: self.write({"faults": 50}, COUNTERS)),
            mock.patch("time.monotonic", side_effect=[1, 3]),
        ):
            self.assertRegex(self.tool("status", "--count", "1").out, r"faults +50 +25\n")


class CommandLine(FakeHostTest):
    def test_bad_options(self) -> None:
        self.expect_refusal(2, "exit status")
        self.expect_refusal(2, "invalid choice", "stats")
        for seconds in ("0", "nan", "inf", "soon"):
            self.expect_refusal(2, "number of seconds", "status", "--interval", seconds)
        for count in ("0", "1.5", "9" * 30):
            self.expect_refusal(2, "not a count", "bench", "--repeat", count)

    def test_an_error_is_json_too(self) -> None:
        self.assertEqual(self.tool("check", "--json").json().keys(), {"error", "do"})

    def test_the_scripts_get_their_arguments(self) -> None:
        self.program("switch", 'echo "switch $*"')
        self.program("rebuild", 'echo "rebuild $*" >&2; exit 7')
        self.assertEqual(self.tool("disable", "--json").json(), {"succeeded": True, "output": ["switch off"]})
        self.assertEqual(self.tool("enable", "--json").json()["output"], ["switch on"])
        said = self.tool("rebuild", "6.1.0-1", "--json")
        self.assertEqual((said.status, said.json()["output"]), (1, ["rebuild 6.1.0-1"]))

    def test_the_scripts_need_root(self) -> None:
        self.program("switch", "touch ran")
        self.user.return_value = 1000
        self.expect_refusal(3, "sudo", "disable")
        self.assertFalse((self.root / "ran").exists())
