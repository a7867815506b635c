# SPDX-License-Identifier: GPL-2.0
"""What the tests do to a guest: run programs, make their pages cold, and read the counters."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import IO

PATIENCE_SECONDS = 900
COUNTERS = Path("/sys/module/rdma_pager/counters")
CLEAR_SOFT_DIRTY = "4"  # Write-protects every page of a process, and tells the MMU notifiers.
IPOIB_ADDRESS = "192.0.2.1/24"


def setting(name: str) -> str:
    """One of the options that ci/vm passes on."""
    try:
        return os.environ[f"RDMA_PAGER_{name}"]
    except KeyError:
        raise SystemExit("This runs only in a guest: see docs/clients.md") from None


PROGRAMS = Path(setting("CHECKOUT"), "build/bin")
PEER_ADDRESS = os.environ.get("RDMA_PAGER_PEER_ADDRESS", "")


class Guest:
    """Takes and returns plain values, so that a proxy for the peer's can stand in for it."""

    def __init__(self) -> None:
        self._nic = setting("NIC")
        self._running: dict[int, tuple[subprocess.Popen[bytes], IO[str]]] = {}
        if PEER_ADDRESS:
            # MPI takes two machines of one name for the same machine.
            socket.sethostname("guest" + setting("ADDRESS").rpartition(".")[2])

    def has_pager(self) -> bool:
        return setting("DRIVER") == "pager"

    def has_odp(self) -> bool:
        return self._nic == "connectx" or (self._nic == "rxe" and self.has_pager())

    def start_connection_manager(self) -> None:
        """It finds a device by an IP address, which on InfiniBand takes IPoIB."""
        subprocess.run(["modprobe", "rdma_ucm"], check=True)
        if self._nic == "connectx":
            subprocess.run(["modprobe", "ib_ipoib"], check=True)
            subprocess.run(["ip", "address", "replace", IPOIB_ADDRESS, "dev", "ib0"], check=True)
            subprocess.run(["ip", "link", "set", "ib0", "up"], check=True)

    def stop_connection_manager(self) -> None:
        if self._nic == "connectx":
            subprocess.run(["modprobe", "--remove", "ib_ipoib"], check=True)

    def start(self, command: list[str], environment: dict[str, str]) -> int:
        log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - closed by forget()
        process = subprocess.Popen(
            command, env=os.environ | environment, stdin=subprocess.PIPE, stdout=log, stderr=log
        )
        self._running[process.pid] = process, log
        return process.pid

    def is_running(self, pid: int) -> bool:
        return self._running[pid][0].poll() is None

    def output(self, pid: int) -> str:
        # Opened anew, so that the program's own position in the file stays where it is.
        return Path(f"/proc/self/fd/{self._running[pid][1].fileno()}").read_text(errors="replace")

    def wait(self, pid: int) -> int | None:
        """Ends the program's input, and returns its status, or None if it does not exit."""
        process = self._running[pid][0]
        try:
            process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            return None
        return process.returncode

    def forget(self, pid: int) -> None:
        process, log = self._running.pop(pid)
        with process, log:
            process.kill()

    def invalidate(self, pid: int) -> None:
        if self.is_running(pid):
            Path(f"/proc/{pid}/clear_refs").write_text(CLEAR_SOFT_DIRTY)

    def counter(self, name: str) -> int:
        return int((COUNTERS / name).read_text())

    def faults(self) -> int:
        """Since boot. The stock driver keeps no such count, but the card's model does."""
        if self.has_pager():
            return self.counter("faults")
        report = subprocess.check_output([PROGRAMS / "connectx-probe", "mlx5_0"], text=True)
        return next(int(line.split()[1]) for line in report.splitlines() if line.startswith("faults "))

    def pages_faulted(self) -> int:
        """Of the regions that are registered now."""
        regions = json.loads(subprocess.check_output(["rdma", "--json", "stat", "show", "mr"]))
        return sum(int(region.get("page_faults", 0)) for region in regions)
