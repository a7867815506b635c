# SPDX-License-Identifier: GPL-2.0
"""Runs a test or benchmark program on one port."""

import contextlib
import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import Exit, Problem
from .host import HFI1, MLX5, RXE, Host, Target

MIB = 1 << 20
PAGE = 4096
NICS = {MLX5: "connectx", HFI1: "hfi1", RXE: "rxe"}
# A process that is stuck in a driver outlasts even SIGKILL, and then the report matters most.
SECONDS_TO_DIE = 10


@dataclass(frozen=True)
class Ending:
    lines: list[str]
    # Empty if the program exited with success.
    complaint: str


def require_fit_host(locked_bytes: int) -> None:
    if resource.getpagesize() != PAGE:
        raise Problem(
            Exit.CANNOT_RUN, "the tests and workloads assume pages of 4 KiB.", "try perftest with --odp."
        )
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    if os.geteuid() != 0 and limit != resource.RLIM_INFINITY and limit < locked_bytes:
        raise Problem(
            Exit.CANNOT_RUN,
            f"this pins up to {locked_bytes // 1024} KiB, and 'ulimit -Hl' is {limit // 1024}.",
            "raise that limit, or run it again with sudo.",
        )


def _environment(target: Target) -> dict[str, str]:
    """Without the variables of ci/vm, the programs take a guest for a host like any other."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("RDMA_PAGER_", "GTEST_"))
    }
    return {
        **kept,
        "RDMA_PAGER_DEVICE": target.device.name,
        "RDMA_PAGER_PORT": str(target.port),
        "RDMA_PAGER_NIC": NICS[target.device.driver],
        "RDMA_PAGER_DRIVER": "pager" if target.device.served else "stock",
    }


def _complaint(status: int) -> str:
    if status < 0:
        return f"was killed: {signal.strsignal(-status)}"
    return f"exited with status {status}" if status else ""


def execute(
    host: Host,
    target: Target,
    command: Sequence[str],
    seconds: float,
    on_line: Callable[[str], None] = lambda _: None,
) -> Ending:
    program, *arguments = command
    deadline = time.monotonic() + seconds
    process = subprocess.Popen(
        [host.installation.program(program), *arguments],
        env=_environment(target),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout is not None
    output, exited = process.stdout.fileno(), os.pidfd_open(process.pid)
    lines: list[str] = []
    partial = b""
    try:
        # A stopped child of a test that has crashed holds the pipe open, so its end is not enough.
        while (left := deadline - time.monotonic()) > 0:
            ready = select.select([output, exited], [], [], left)[0]
            chunk = os.read(output, MIB) if output in ready else b""
            if ready and not chunk:
                select.select([exited], [], [], left)
                break
            *whole, partial = (partial + chunk).split(b"\n")
            for line in whole:
                lines.append(line.decode(errors="replace"))
                on_line(lines[-1])
        timed_out = not select.select([exited], [], [], 0)[0]
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_DIE)
        process.stdout.close()
        os.close(exited)
    if partial:
        lines.append(partial.decode(errors="replace"))
    complaint = f"did not end within {seconds:g} s" if timed_out else _complaint(process.returncode)
    return Ending(lines, complaint and f"{program} {complaint}")
