# SPDX-License-Identifier: GPL-2.0
"""bench, its saved runs and their comparison, on a made-up workload program."""

import json
from pathlib import Path
from typing import Any

from .fake_host import FakeHostTest

SLOW = "echo measured whole time_ns=8000 faults=0"
FAST = "echo measured whole time_ns=2000 faults=3"
PINS_ONLY = f'case "$*" in *=pinned) {SLOW} ;; *) echo refused no paging ;; esac'
# A file as version 1 wrote it, which every later tool must read or refuse by its number.
VERSION_1 = {
    "format": "rdma-pager bench",
    "version": 1,
    "device": "mlx5_0",
    "driver": "mlx5_ib",
    "served": False,
    "hardware": "a card",
    "host": {"kernel": "6.1"},
    "rows": [{"workload": "warm", "variant": "explicit", "arguments": "", "times_ns": [5], "faults": None}],
}


class Bench(FakeHostTest):
    def setUp(self) -> None:
        super().setUp()
        self.card("mlx5_0")

    def saved(self, name: str, script: str, *options: str) -> Path:
        self.program("workload", script)
        said = self.tool("bench", "--repeat", "1", "--save", self.root / name, *options)
        self.assertEqual(said.status, 0, said)
        return self.root / name

    def file(self, content: Any) -> Path:
        path = self.root / "run.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def test_the_median_and_the_spread(self) -> None:
        self.serve("mlx5_ib")
        self.program(
            "workload", "echo >>runs; n=$(wc -l <runs); echo measured whole time_ns=$((n * n))000 faults=$n"
        )
        self.assertRegex(
            self.tool("bench", "--repeat", "3", "warm").out, r"warm +\| explicit \| +4 µs \| +200% \| +2 \|"
        )

    def test_stock_beside_ours(self) -> None:
        stock = self.saved("stock", SLOW)
        self.serve("mlx5_ib")
        said = self.tool("bench", "--compare", stock, self.saved("ours", FAST))
        self.assertIn("First, stock | Second, rdma_pager", said.out)
        self.assertRegex(said.out, r"scattered +\| implicit \| +8 µs \| +2 µs \| +4 \|")
        self.assertNotIn("note:", said.out)
        self.assertIsNone(json.loads(stock.read_text())["rows"][0]["faults"])

    def test_pinned_memory_stands_in_for_a_refusal(self) -> None:
        runs = (
            self.saved("stock", PINS_ONLY, "warm", "scattered"),
            self.saved("ours", FAST, "warm", "scattered"),
        )
        rows = self.tool("bench", "--json", "--compare", *runs).json()["rows"]
        found = [(row["times_as_fast"], row["against_pinned"]) for row in rows]
        self.assertEqual(found, [(4, True), (4, True), (4, False), (None, False), (None, False)])

    def test_different_work_is_never_compared(self) -> None:
        whole = self.saved("whole", SLOW, "warm", "untouched")
        self.expect_refusal(
            2, "no work in common", "bench", "--compare", whole, self.saved("quick", FAST, "--quick")
        )
        self.write({"proc/sys/kernel/osrelease": "6.1.0"})
        out = self.tool("bench", "--compare", whole, self.saved("part", FAST, "warm")).out
        self.assertRegex(out, r"note: the kernel differs.*\nnote: rows left out.*: 3")
        self.expect_refusal(
            2, "the other of hfi1", "bench", "--compare", whole, self.file({**VERSION_1, "driver": "hfi1"})
        )

    def test_a_failed_run_leaves_the_old_file(self) -> None:
        path = self.saved("run", FAST, "warm")
        before = path.read_bytes()
        for script, words in (
            (f"{FAST}; echo wrong byte; exit 1", "wrong byte"),
            ("", "nothing was measured"),
        ):
            self.program("workload", script)
            self.expect_refusal(1, words, "bench", "--save", path)
        self.assertEqual(path.read_bytes(), before)

    def test_bad_input_is_refused_before_anything_runs(self) -> None:
        self.program("workload", "touch ran")
        self.expect_refusal(2, "no workload 'cold'", "bench", "cold")
        self.expect_refusal(2, "cannot be written", "bench", "--save", self.root / "nowhere/run")
        self.expect_refusal(2, "cannot be written", "bench", "--save", self.root)
        self.expect_refusal(2, "runs nothing", "bench", "--compare", "a", "b", "--quick")
        self.assertFalse((self.root / "ran").exists())

    def test_version_1_is_read_however_an_editor_saved_it(self) -> None:
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            path = self.file(json.dumps(VERSION_1, indent=1).replace("\n", "\r\n").encode(encoding))
            self.assertEqual(
                self.tool("bench", "--json", "--compare", path, path).json()["rows"][0]["first_ns"], 5
            )

    def test_a_file_that_is_no_saved_run(self) -> None:
        self.expect_refusal(2, "cannot be read", "bench", "--compare", self.root / "absent", self.root)
        self.expect_refusal(2, "is not a saved run", "bench", "--compare", "/dev/zero", "/dev/zero")
        for content in (
            b"",
            b"| Workload |",
            b"\xff\x00\x80",
            b"[" * 99_999,
            json.dumps(VERSION_1).encode()[:-9],
            [1],
            {"version": 1},
        ):
            self.expect_refusal(2, "is not a saved run", "bench", "--compare", *[self.file(content)] * 2)
        self.expect_refusal(
            2, "is of version 2", "bench", "--compare", *[self.file({**VERSION_1, "version": 2})] * 2
        )

    def test_a_damaged_run(self) -> None:
        row = json.loads(json.dumps(VERSION_1))["rows"][0]
        damage: list[dict[str, Any]] = [{key: None} for key in VERSION_1 if key != "format"]
        damage += [{"rows": [row, row]}, {"rows": [3]}, {"host": {"cpu": 3}}, {"device": "\x1b[2J"}]
        damage += [
            {"rows": [{**row, "times_ns": [time]}]} for time in (0, -1, "5", True, float("nan"), 10**400)
        ]
        for change in damage:
            self.expect_refusal(2, "is damaged: ", "bench", "--compare", *[self.file(VERSION_1 | change)] * 2)
