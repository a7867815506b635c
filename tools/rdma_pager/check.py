# SPDX-License-Identifier: GPL-2.0
"""rdma-pager check."""

import json
import resource
import sys
import time
from argparse import Namespace
from dataclasses import asdict, dataclass, replace

from . import Exit, Problem, kernel_log, programs, results, status
from .advice import Advice, explain
from .counters import Reading
from .host import DRIVERS, HFI1, MLX5, NO_DEVICE, RXE, Host, Target, read, values
from .privacy import redact

LOCKED_BYTES = 8 * programs.MIB
PROGRESS = {results.PASSED: ".", results.FAILED: "F", results.SKIPPED: "S"}


@dataclass(frozen=True)
class Checked:
    target: Target
    advice: Advice
    results: results.Results
    seconds: float


@dataclass(frozen=True)
class Report:
    facts: dict[str, str]
    parameters: dict[str, dict[str, str]]
    checked: list[Checked]
    inactive: list[str]
    before: Reading
    after: Reading
    log: kernel_log.Excerpt | None

    def passed(self) -> bool:
        return all(each.results.passed() for each in self.checked) and not (
            self.log and self.log.shows_a_fault
        )


def _targets(host: Host, names: list[str]) -> tuple[list[Target], list[str]]:
    """Also names the devices that are passed over. Many a card has a port with no cable."""
    if names:
        targets = [host.target(name) for name in dict.fromkeys(names)]
        if any(target.device.driver == RXE and not target.device.served for target in targets):
            raise Problem(
                Exit.CANNOT_RUN,
                "stock rdma_rxe has no on-demand paging to check.",
                "see 'rdma-pager status'.",
            )
        return targets, []
    devices = [device for device in host.devices() if device.driver in DRIVERS]
    served = [device for device in devices if device.served]
    if not devices:
        raise NO_DEVICE
    if not served:
        raise Problem(
            Exit.CANNOT_RUN,
            "rdma_pager serves no device here.",
            "run 'rdma-pager status' to learn why, or name a --device to check its stock driver.",
        )
    active = [device for device in served if device.active_ports()] or served
    return [host.target(device.name) for device in active], [
        device.name for device in served if device not in active
    ]


def _anonymous(host: Host, lines: list[str]) -> list[str]:
    return [redact(line, read(host.root / "proc/sys/kernel/hostname")) for line in lines]


def _show_progress(line: str) -> None:
    # GoogleTest names each failure again in its summary, with no time.
    if (mark := results.MARK.search(line)) and line.endswith(" ms)"):
        print(PROGRESS.get(results.MARKS[mark[1]], ""), end="", file=sys.stderr, flush=True)


def _check(host: Host, target: Target, options: Namespace) -> Checked:
    device = target.device
    program, proof = ("check-sdma", "sdma_requests") if device.driver == HFI1 else ("check-verbs", "faults")
    print(f"Checking {device.name} ", end="", file=sys.stderr, flush=True)
    before, start = Reading.of(host), time.monotonic()
    try:
        ending = programs.execute(host, target, [program, *options.tests], options.timeout, _show_progress)
    finally:
        print(file=sys.stderr)
    seconds = time.monotonic() - start

    found = results.parse(ending)
    found.problems = _anonymous(host, found.problems)
    for test in found.tests:
        test.output = _anonymous(host, test.output)
    if (
        device.served
        and found.passed()
        and not options.tests
        and not Reading.of(host).since(before).counters.get(proof)
    ):
        found.problems.append(f"the counter {proof} did not rise, so the traffic never reached rdma_pager")
    return Checked(target, explain(host, device.driver), found, seconds)


def _log_since(host: Host, before: list[kernel_log.Record] | None) -> kernel_log.Excerpt | None:
    after = kernel_log.read(host.root / "dev/kmsg")
    if before is None or after is None:
        return None
    found = kernel_log.excerpt(before, after)
    return replace(found, earlier=_anonymous(host, found.earlier), during=_anonymous(host, found.during))


def _gather(host: Host, options: Namespace) -> Report:
    targets, inactive = _targets(host, options.device)
    programs.require_fit_host(LOCKED_BYTES)
    log, before = kernel_log.read(host.root / "dev/kmsg"), Reading.of(host)
    checked = [_check(host, target, options) for target in targets]
    drivers = {target.device.driver for target in targets}
    modules = ["rdma_pager", *sorted(drivers), *["mlx5_core"] * (MLX5 in drivers)]
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    return Report(
        facts={**host.facts(), "memlock": "unlimited" if limit < 0 else f"{limit // 1024} KiB"},
        parameters={module: values(host.module(module) / "parameters") for module in modules},
        checked=checked,
        inactive=inactive,
        before=before,
        after=Reading.of(host),
        log=_log_since(host, log),
    )


def _device_lines(checked: Checked) -> list[str]:
    found = checked.results
    lines = status.describe(checked.target.device, checked.advice)
    tally = ", ".join(
        f"{found.count(result)} {result}"
        for result in (results.PASSED, results.FAILED, results.SKIPPED, results.UNFINISHED, results.NOT_RUN)
        if found.count(result) or result in (results.PASSED, results.FAILED)
    )
    lines.append(f"  tests on port {checked.target.port}: {tally}, in {checked.seconds:.0f} s")
    lines += [f"  {len(names)} left out: {reason}" for reason, names in found.left_out.items()]
    for test in found.tests:
        if test.result not in (results.PASSED, results.NOT_RUN):
            lines += [f"  {test.result.upper()}: {test.name}", *(f"    {line}" for line in test.output)]
    return lines + [f"  FAILED: {problem}" for problem in found.problems]


def _counter_lines(before: Reading, after: Reading) -> list[str]:
    lines = [f"{'Counters other than zero':<26}{'before':>15}{'after':>15}"]
    lines += [
        f"  {name:<24}{before.counters.get(name, 0):>15}{count:>15}"
        for name, count in after.counters.items()
        if count
    ]
    change = after.since(before)
    return lines + (change.latency_lines() if any(change.fault_latency_us.values()) else [])


def _log_lines(log: kernel_log.Excerpt | None) -> list[str]:
    if log is None:
        return ["Kernel log: not read. Run this with sudo to have it checked and included."]
    lines = []
    for when, part in (("before", log.earlier), ("during", log.during)):
        lines += [f"Kernel log, {when} the check", *(f"  {line}" for line in part or ["nothing related"])]
    return lines + ["  FAILED: the kernel reported a fault in an RDMA driver"] * log.shows_a_fault


def _as_text(report: Report) -> str:
    facts = [f"  {name.replace('_', ' '):<15} {value}" for name, value in report.facts.items() if value]
    parameters = [f"  {module}: {status.settings_line(each)}" for module, each in report.parameters.items()]
    passed = sum(each.results.count(results.PASSED) for each in report.checked)
    planned = sum(len(each.results.tests) for each in report.checked)
    sections = [
        ["Report of rdma-pager check", *facts],
        ["Parameters", *parameters],
        _counter_lines(report.before, report.after) if report.after.counters else [],
        _log_lines(report.log),
        *map(_device_lines, report.checked),
        [f"{name}: not checked, as it has no active port" for name in report.inactive],
        [f"{'PASSED' if report.passed() else 'FAILED'}: {passed} of {planned} tests passed"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _as_json(report: Report) -> str:
    devices: list[dict[str, object]] = [
        {
            **status.device_json(each.target.device, each.advice),
            **asdict(each.results),
            "port": each.target.port,
            "passed": each.results.passed(),
            "seconds": round(each.seconds, 1),
        }
        for each in report.checked
    ]
    whole = {
        "passed": report.passed(),
        "host": report.facts,
        "parameters": report.parameters,
        "devices": devices,
        "inactive": report.inactive,
        "before": asdict(report.before),
        "after": asdict(report.after),
        "kernel_log": report.log and asdict(report.log),
    }
    return json.dumps(whole, indent=1)


def run(host: Host, options: Namespace) -> Exit:
    report = _gather(host, options)
    print(_as_json(report) if options.json else _as_text(report))
    return Exit.OK if report.passed() else Exit.FAILED
