# SPDX-License-Identifier: GPL-2.0
"""A whole run of ci/vm: build, boot one guest or two, pass the output on, and give the verdict."""

import os
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from .. import build, kernels, tell
from . import debugger, kernel_log
from .guest import Guest, LinkEnd, boot
from .options import DEFAULT_TIMEOUT, MODELS, Options

TIMED_OUT = 124
FAILED = 125
POLL_SECONDS = 0.03
DUMP_SECONDS = 15


def build_for(runs: Sequence[Options]) -> None:
    """Bring up to date everything that these runs need."""
    for kernel in sorted({run.kernel for run in runs}):
        kernels.provide(kernel)
    for kernel in sorted({run.kernel for run in runs if "pager" in (run.driver, run.peer_driver)}):
        build.make_modules(kernel)
    if any(run.nic in MODELS for run in runs):
        build.make("devices")
    if any(run.timed for run in runs):
        build.make(build.INSTANT_IO)
    build.make("programs")


def run(options: Options) -> int:
    if not options.command and not sys.stdin.isatty():
        options = replace(options, command=["bash", "-c", sys.stdin.read()])
    if not options.no_build:
        build_for([options])
    return _attempt(options, may_repeat=True)


def _attempt(options: Options, may_repeat: bool) -> int:
    with ExitStack() as stack:
        guests = _boot_all(options, stack)
        timeout = options.timeout or (
            DEFAULT_TIMEOUT if options.command and not options.gdb else float("inf")
        )
        deadline = time.monotonic() + timeout
        if options.gdb:
            _await_debugger(guests[0], options.kernel, deadline)
        in_time = _supervise(guests, deadline)
        if may_repeat and any(
            kernel_log.hit_stale_breakpoint_in_boot(each.text("kernel")) for each in guests
        ):
            stack.close()
            return _attempt(options, may_repeat=False)
        for peer in guests[1:]:
            for line in (peer.text("stdout") + peer.text("stderr")).splitlines():
                tell(f"peer: {line}")
        if not in_time:
            tell(f"ci/vm: timed out after {timeout:g} s")
            _show_stuck_tasks(guests)
        if options.kernel_log:
            options.kernel_log.write_text("".join(guest.text("kernel") for guest in guests))
        status = _verdict(guests)
    return status if in_time else TIMED_OUT


def _boot_all(options: Options, stack: ExitStack) -> list[Guest]:
    variables = {}
    if not options.command:
        columns, lines = shutil.get_terminal_size()
        variables = {"TERM": os.environ.get("TERM", "dumb"), "COLUMNS": str(columns), "LINES": str(lines)}
    if options.peer is None:
        return [stack.enter_context(boot(options, variables, None))]
    near, far = (stack.enter_context(end) for end in socket.socketpair())
    peer = replace(
        options, driver=options.peer_driver or options.driver, command=["bash", "-c", options.peer]
    )
    return [
        stack.enter_context(boot(options, variables, LinkEnd(near, 1))),
        stack.enter_context(boot(peer, {}, LinkEnd(far, 2))),
    ]


def _wait(guests: list[Guest], reached: Callable[[Guest], bool], deadline: float) -> bool:
    """Pass output on until every guest has reached that point or stopped. False if time runs out."""
    while True:
        finished = all(not guest.running() or reached(guest) for guest in guests)
        guests[0].relay("stdout", sys.stdout.buffer)
        guests[0].relay("stderr", sys.stderr.buffer)
        if finished or time.monotonic() > deadline:
            return finished
        time.sleep(POLL_SECONDS)


def _await_debugger(guest: Guest, kernel: str, deadline: float) -> None:
    _wait([guest], lambda _: guest.event("sections") is not None, deadline)
    if (sections := guest.event("sections")) is None:
        return
    script = debugger.write_script(guest.directory, kernel, sections)
    tell(f"ci/vm: waiting for gdb -x {shlex.quote(str(script))}")
    if _wait([guest], lambda _: debugger.has_attached(guest.directory), deadline):
        guest.order("go")


def _supervise(guests: list[Guest], deadline: float) -> bool:
    if len(guests) > 1:
        # Linked guests start their commands together, and neither unloads its driver before both are done.
        if not _wait(guests, lambda guest: guest.event("ready") is not None, deadline):
            return False
        _order_all(guests, "go" if all(guest.running() for guest in guests) else "stop")
        if not _wait(guests, lambda guest: guest.event("exited") is not None, deadline):
            return False
        _order_all(guests, "go")
    return _wait(guests, lambda _: False, deadline)


def _order_all(guests: list[Guest], word: str) -> None:
    for guest in guests:
        guest.order(word)


def _show_stuck_tasks(guests: list[Guest]) -> None:
    _order_all(guests, "dump")
    _wait(guests, lambda guest: guest.event("dumped") is not None, time.monotonic() + DUMP_SECONDS)
    for guest in guests:
        tell(guest.text("setup"))


def _verdict(guests: list[Guest]) -> int:
    clean = True
    for prefix, guest in zip(("ci/vm", "ci/vm: peer"), guests, strict=False):
        for problem in guest.problems():
            tell(f"{prefix}: {problem}")
            clean = False
    if not clean:
        return FAILED
    statuses = [int(guest.event("exited") or FAILED) for guest in guests]
    return next(filter(None, statuses), 0)
