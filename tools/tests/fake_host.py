# SPDX-License-Identifier: GPL-2.0
"""A made-up sysfs, with shell scripts in place of the programs."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from rdma_pager import cli
from rdma_pager.host import Host
from rdma_pager.installation import Installation

COUNTERS = "sys/module/rdma_pager/counters"


class Said(NamedTuple):
    status: int
    out: str
    errors: str

    def json(self) -> Any:
        return json.loads(self.out)


class FakeHostTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.user = self.enterContext(mock.patch("os.geteuid", return_value=0))
        self.write(
            {"VERSION": "9.9", "proc/sys/kernel/osrelease": "6.12.1", "proc/sys/kernel/hostname": "node7.lab"}
        )
        self.program("explain", "")

    def write(self, files: dict[str, object], under: str = "") -> None:
        for name, text in files.items():
            path = self.root / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

    def program(self, name: str, script: str) -> None:
        self.write({name: f"#!/bin/sh\ncd '{self.root}'\n{script}"}, under="libexec")
        (self.root / "libexec" / name).chmod(0o755)

    def port(self, device: str, number: int, state: str = "4: ACTIVE", link: str = "InfiniBand") -> None:
        self.write(
            {"state": state, "link_layer": link, "rate": "100 Gb/sec"},
            f"sys/class/infiniband/{device}/ports/{number}",
        )

    def card(self, name: str, pci_driver: str = "mlx5_core", **port: str) -> None:
        folder = f"sys/class/infiniband/{name}"
        self.write({"fw_ver": "16.35.4030", "device/vendor": "0x15b3", "device/device": "0x1017"}, folder)
        self.write({"bind": ""}, f"sys/bus/pci/drivers/{pci_driver}")
        (self.root / folder / "device/driver").symlink_to(self.root / "sys/bus/pci/drivers" / pci_driver)
        self.port(name, 1, **port)

    def soft_device(self, name: str, node_type: str = "1: CA") -> None:
        self.write({"parent": "eth0", "node_type": node_type}, f"sys/class/infiniband/{name}")
        self.port(name, 1, link="Ethernet")

    def serve(self, driver: str) -> None:
        self.write({"version": "9.8", f"holders/{driver}": "", "counters/faults": 0}, "sys/module/rdma_pager")

    def tool(self, *arguments: str | Path) -> Said:
        libexec = self.root / "libexec"
        host = Host(Installation(libexec, libexec, self.root / "VERSION"), self.root)
        out, errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
            try:
                status = int(cli.dispatch(host, list(map(str, arguments))))
            except SystemExit as ending:
                status = int(ending.code or 0)
        return Said(status, out.getvalue(), errors.getvalue())

    def expect_refusal(self, status: int, words: str, *arguments: str | Path) -> None:
        said = self.tool(*arguments)
        self.assertEqual(said.status, status, said)
        self.assertIn(words, said.errors)
