# SPDX-License-Identifier: GPL-2.0
"""What `make install-tool` lays out."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd="/").stdout


class Installed(unittest.TestCase):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        directory = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="a place "))
        output_of(
            "make", "-C", CHECKOUT, "--old-file=tool", "install-tool", f"DESTDIR={directory}", "prefix=/opt"
        )
        cls.prefix = Path(directory, "opt")

    def test_it_runs_by_itself_and_leaves_nothing(self) -> None:
        tool = self.prefix / "bin/rdma-pager"
        before = set(self.prefix.rglob("*"))
        self.assertEqual(output_of(tool, "--version"), f"rdma-pager {(CHECKOUT / 'VERSION').read_text()}")
        for command in (["check", "--device", "absent"], ["bench", "--device", "absent"]):
            result = subprocess.run([tool, *command], capture_output=True, text=True, check=False)
            self.assertRegex(result.stderr, "^rdma-pager: there is no RDMA device 'absent'")
        self.assertEqual(set(self.prefix.rglob("*")), before)

    def test_the_programs_need_nothing_of_the_compilers(self) -> None:
        programs = list((self.prefix / "libexec/rdma-pager").iterdir())
        self.assertTrue(programs)
        for program in programs:
            dynamic = output_of("readelf", "--dynamic", program)
            self.assertNotRegex(dynamic, r"libstdc|libgcc|libgflags|RPATH|RUNPATH")
            self.assertIn("NOW PIE", dynamic)

    def test_the_manual_has_every_command_and_option(self) -> None:
        tool = self.prefix / "bin/rdma-pager"
        manual = (self.prefix / "share/man/man1/rdma-pager.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^    (\w+) ", output_of(tool, "--help"), re.MULTILINE)
        self.assertIn("status", commands)
        for command in commands:
            for word in (command, *re.findall(r"--\w+", output_of(tool, command, "--help"))):
                self.assertIn(word, manual)
