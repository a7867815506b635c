# SPDX-License-Identifier: GPL-2.0
"""rdma-pager bench."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median_low

from benchkit import workloads
from benchkit.layout import markdown
from benchkit.output import parse_output
from benchkit.table import Measurement
from benchkit.workloads import KINDS, Work

from . import Exit, Problem, compare, programs
from .host import DRIVERS, HFI1, NO_DEVICE, Host, Target
from .saved_run import Row, SavedRun

# Each headline workload, and what --quick makes of it.
PAGING = {
    work.name: (work, quick)
    for work, quick in (
        (workloads.STREAM_4K, workloads.STREAM_4K.but(size="2M")),
        (workloads.RANDOM_READS, workloads.RANDOM_READS.but(size="4M", count=128)),
        (workloads.UNTOUCHED, workloads.UNTOUCHED.but(size="2M")),
        (workloads.SCATTERED, workloads.SCATTERED.but(size="256M", count=64)),
        (workloads.WARM, workloads.WARM.but(size="512K")),
    )
}
LOCKED_BYTES, LOCKED_BYTES_IF_QUICK = 192 * programs.MIB, 8 * programs.MIB

Parts = Mapping[str, Measurement]


def _target(host: Host, name: str | None) -> Target:
    """The choice must not depend on who serves what, or two runs would be of different devices."""
    if name is not None:
        return host.target(name)
    devices = [device for device in host.devices() if device.driver in DRIVERS]
    if not devices:
        raise NO_DEVICE
    return host.target(next((device for device in devices if device.active_ports()), devices[0]).name)


def _require_writable(path: Path) -> None:
    place = path if path.exists() else path.parent
    if path.is_dir() or not path.parent.is_dir() or not os.access(place, os.W_OK):
        raise Problem(
            Exit.BAD_INPUT, f"{path} cannot be written.", "give --save a file in a folder of yours."
        )


def _repeats(host: Host, target: Target, command: Sequence[str], options: Namespace) -> list[Parts]:
    """Empty if the driver refuses the work."""
    repeats: list[Parts] = []
    for _ in range(options.repeat):
        ending = programs.execute(host, target, command, options.timeout)
        outcome = parse_output(ending.lines)[0]
        if ending.complaint or not (outcome.parts or outcome.refusal):
            print(file=sys.stderr)
            why = f"{ending.complaint or 'nothing was measured'}: {outcome.last_words}"
            raise Problem(Exit.FAILED, why, "run 'rdma-pager check', and report what it says.")
        if outcome.refusal:
            return []
        repeats.append(outcome.parts)
        print(".", end="", file=sys.stderr, flush=True)
    return repeats


def _paging_rows(host: Host, target: Target, works: list[Work], options: Namespace) -> Iterator[Row]:
    for work in works:
        for region in (*KINDS, compare.PINNED) if work.can_pin else KINDS:
            arguments = work.arguments(region)
            wholes = [parts["whole"] for parts in _repeats(host, target, ["workload", *arguments], options)]
            # The stock driver has no counter of all its faults.
            faults = (
                median_low(int(whole["faults"]) for whole in wholes)
                if wholes and target.device.served
                else None
            )
            yield Row(
                work.name, region, " ".join(arguments), [int(whole["time_ns"]) for whole in wholes], faults
            )


def _sdma_rows(host: Host, target: Target, options: Namespace) -> Iterator[Row]:
    repeats = _repeats(host, target, ["hfi1-bench", *["--quick"] * options.quick], options)
    for part in dict.fromkeys(part for parts in repeats for part in parts):
        size, _, cache = part.rpartition("-")
        times = [int(parts[part]["time_ns"]) for parts in repeats if part in parts]
        yield Row(f"send-{size}", cache, "--quick" * options.quick, times, None)


def _rows(host: Host, target: Target, options: Namespace) -> Iterator[Row]:
    if target.device.driver == HFI1:
        if options.workloads:
            raise Problem(Exit.BAD_INPUT, "the sends on Omni-Path are timed together.", "name no workload.")
        return _sdma_rows(host, target, options)
    if unknown := [name for name in options.workloads if name not in PAGING]:
        raise Problem(
            Exit.BAD_INPUT, f"there is no workload '{unknown[0]}'.", f"choose from {', '.join(PAGING)}."
        )
    works = [PAGING[name][options.quick] for name in dict.fromkeys(options.workloads or PAGING)]
    return _paging_rows(host, target, works, options)


def _table(rows: list[Row]) -> str:
    cells = [
        [
            row.workload,
            row.variant,
            compare.time_cell(row.time()),
            f"{row.spread():.0%}",
            "-" if row.faults is None else str(row.faults),
        ]
        for row in rows
    ]
    return markdown(["Workload", "Variant", "Time", "Spread", "Faults"], cells, text_columns=2)


def run(host: Host, options: Namespace) -> Exit:
    if options.compare:
        if options.workloads or options.device or options.save or options.quick:
            raise Problem(
                Exit.BAD_INPUT, "--compare runs nothing.", "give it only two files, and --json if you like."
            )
        return compare.run(*options.compare, as_json=options.json)

    target = _target(host, options.device)
    device = target.device
    planned = _rows(host, target, options)
    if options.save:
        _require_writable(options.save)
    programs.require_fit_host(LOCKED_BYTES_IF_QUICK if options.quick else LOCKED_BYTES)
    print(f"Timing {device.name}, {device.owner()} ", end="", file=sys.stderr, flush=True)
    saved = SavedRun(
        device.name, device.driver, device.served, device.hardware(), host.facts(), list(planned)
    )
    print(file=sys.stderr)
    print(saved.as_json() if options.json else _table(saved.rows))
    if options.save:
        options.save.write_text(saved.as_json() + "\n")
    return Exit.OK
