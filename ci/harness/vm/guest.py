# SPDX-License-Identifier: GPL-2.0
"""One running QEMU, and what went wrong in it."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .. import BUILD, CHECKOUT
from . import initramfs, kernel_log, machine
from .boot_files import BootFiles
from .options import Options

MAX_LINES_SHOWN = 1000


@dataclass(frozen=True)
class LinkEnd:
    cable: socket.socket
    station: int  # 1 or 2

    def variables(self, loss: float) -> dict[str, str]:
        return {
            "RDMA_PAGER_ADDRESS": f"192.0.2.{self.station}",
            "RDMA_PAGER_PEER_ADDRESS": f"192.0.2.{3 - self.station}",
            "RDMA_PAGER_LOSS": f"{loss:g}",
        }


class Guest:
    """The guest reports an event a line: ready, sections LIST, exited STATUS, done, failed STAGE, dumped."""

    def __init__(
        self, options: Options, directory: Path, qemu: subprocess.Popen[bytes], control: socket.socket
    ) -> None:
        self._options = options
        self.directory = directory
        self._qemu = qemu
        self._control = control
        self._relayed = {"stdout": 0, "stderr": 0}

    def running(self) -> bool:
        return self._qemu.poll() is None

    def event(self, name: str) -> str | None:
        """What came with that event, or None if it has not happened."""
        for line in self.text("events").split("\n")[:-1]:
            event, _, detail = line.partition(" ")
            if event == name:
                return detail
        return None

    def order(self, word: str) -> None:
        with suppress(ConnectionError):  # A guest that has died is reported by problems().
            self._control.sendall(f"{word}\n".encode())

    def text(self, name: str) -> str:
        return (self.directory / name).read_text(errors="replace")

    def relay(self, name: str, destination: BinaryIO) -> None:
        with (self.directory / name).open("rb") as file:
            file.seek(self._relayed[name])
            data = file.read()
        self._relayed[name] += len(data)
        destination.write(data)
        destination.flush()

    def problems(self) -> list[str]:
        found = []
        qemu_output = self.text("qemu")
        if any(line.startswith("BREACH: ") for line in qemu_output.splitlines()):
            found.append(_quoting("the card model reported a breach", qemu_output))
        elif self._qemu.poll():
            found.append(_quoting(f"QEMU failed with status {self._qemu.returncode}", qemu_output))
        if stage := self.event("failed"):
            found.append(_quoting(f"{stage} failed", self.text("setup") + qemu_output))
        elif self._qemu.poll() == 0 and self.event("done") is None:
            console = kernel_log.other_output(self.text("kernel"))
            found.append(_quoting("the guest stopped early", console + self.text("setup") + qemu_output))
        if complaints := kernel_log.complaints(self.text("kernel"), self._options.expect_log):
            found.append(_quoting("the kernel log is not clean", "\n".join(complaints)))
        return found


def _quoting(problem: str, evidence: str) -> str:
    lines = evidence.splitlines()
    if len(lines) > MAX_LINES_SHOWN:
        lines[MAX_LINES_SHOWN:] = [f"({len(lines) - MAX_LINES_SHOWN} more lines)"]
    return "\n    ".join([problem + (":" if lines else ""), *lines])


@contextmanager
def boot(options: Options, variables: dict[str, str], link: LinkEnd | None) -> Iterator[Guest]:
    files = BootFiles(options.kernel)
    (BUILD / "vm").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=BUILD / "vm")))
        control, far_end = (stack.enter_context(end) for end in socket.socketpair())
        command = machine.command(options, files.image(options.paging), directory, far_end.fileno())
        inherited = [far_end.fileno()]
        if link:
            command += machine.link(link.cable.fileno(), link.station)
            inherited.append(link.cable.fileno())
            variables = variables | link.variables(options.loss)
        (directory / "initramfs").write_bytes(initramfs.create(options, files, variables))
        for name in (*machine.OUTPUT_PORTS, "kernel"):
            (directory / name).touch()
        log = stack.enter_context((directory / "qemu").open("wb"))
        qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "env", *machine.environment(options), *command],
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL if options.command else None,
            stdout=log if options.command else None,
            stderr=log,
            pass_fds=inherited,
        )
        stack.callback(_stop, qemu)
        yield Guest(options, directory, qemu, control)


def _stop(qemu: subprocess.Popen[bytes]) -> None:
    qemu.terminate()  # Asked first, so that it gives the terminal back as it found it.
    with suppress(subprocess.TimeoutExpired):
        qemu.wait(2)
    qemu.kill()
    qemu.wait()
