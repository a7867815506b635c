# SPDX-License-Identifier: GPL-2.0
"""ci/vm --gdb, as docs/contributing.md describes it."""

import shlex
import subprocess

from .. import CHECKOUT
from . import ProgramTest

INVITATION = "ci/vm: waiting for "


class Debugger(ProgramTest):
    def test_a_breakpoint_in_the_module_stops_the_command(self) -> None:
        options = ("--gdb", "--nic", "rxe", "--no-build", "--timeout", "600")
        command = (CHECKOUT / "ci/verbs/run", "PagerCounters.ALone*/explicit")
        vm = self.enterContext(
            subprocess.Popen(
                [CHECKOUT / "ci/vm", *options, "--", *command],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        self.addCleanup(vm.terminate)
        assert vm.stderr
        invitation = next(line for line in vm.stderr if line.startswith(INVITATION))
        gdb = [*shlex.split(invitation.removeprefix(INVITATION)), "--batch", "--nx"]
        for order in ("break pager::paging::Region::fault", "continue", "backtrace 5", "delete", "detach"):
            gdb += ["-ex", order]
        session = subprocess.run(gdb, cwd=self.directory, capture_output=True, text=True, check=True)
        self.assertRegex(
            session.stdout, r"#0 .*Region::fault.* at .*kmod/paging/region\.cpp:\d+", session.stderr
        )
        self.assertRegex(session.stdout, r"#[1-4] .*kmod/rxe/")
        complaints = vm.stderr.read()
        self.assertEqual(vm.wait(), 0, complaints)
