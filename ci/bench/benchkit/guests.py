# SPDX-License-Identifier: GPL-2.0
"""Carries out runs, with one boot for all that need the same guest."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .output import Outcome, parse_output
from .table import Measurement, Run

ROOT = Path(__file__).resolve().parents[3]
BOOT_SECONDS = 300
COMMAND_SECONDS = 120

Words = tuple[str, ...]


@dataclass
class Results:
    outcomes: dict[tuple[Words, Words], Outcome] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def outcome(self, run: Run) -> Outcome:
        return self.outcomes[run.vm_options, run.command]

    def measurement(self, run: Run) -> Measurement | None:
        outcome = self.outcome(run)
        return outcome.parts.get(run.part) if outcome.succeeded else None


def _vm_command(vm_options: Words, command: Sequence[str], *more_options: str) -> list[str]:
    return ["ci/vm", "--timed", *vm_options, *more_options, "--", *command]


def _script(commands: Sequence[Words]) -> str:
    return "".join(f'{shlex.join(command)} 2>&1; echo "exited $?"\n' for command in commands)


def _boot(vm_options: Words, commands: Sequence[Words], directory: Path) -> Results:
    stem = re.sub(r"\W+", "-", " ".join(vm_options)).strip("-")
    script, log = directory / f"{stem}.sh", directory / f"{stem}.log"
    script.write_text(_script(commands))
    timeout = BOOT_SECONDS + COMMAND_SECONDS * len(commands)
    started = time.monotonic()
    with log.open("w") as output:
        status = subprocess.call(
            _vm_command(vm_options, ["sh", str(script)], "--timeout", str(timeout)),
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    elapsed = time.monotonic() - started
    print(f"  {shlex.join(vm_options)}: {len(commands)} runs in {elapsed:.0f} s", file=sys.stderr)

    results = Results()
    if status != 0:
        results.failures.append(f"the guest with {shlex.join(vm_options)} failed: see {log}")
    outcomes = parse_output(log.read_text(errors="replace").splitlines())
    for index, command in enumerate(commands):
        outcome = outcomes[index] if index < len(outcomes) else Outcome()
        results.outcomes[vm_options, command] = outcome
        if not outcome.succeeded and index < len(outcomes):
            results.failures.append(f"{shlex.join(_vm_command(vm_options, command))}: {outcome.last_words}")
    return results


def execute(runs: Iterable[Run], directory: Path, jobs: int) -> Results:
    """Runs each distinct command once, `jobs` guests at a time, and leaves their logs in `directory`."""
    boots: dict[Words, list[Words]] = {}
    for vm_options, command in dict.fromkeys((run.vm_options, run.command) for run in runs):
        boots.setdefault(vm_options, []).append(command)
    directory.mkdir(parents=True, exist_ok=True)
    print(f"Booting {len(boots)} guests, with logs in {directory}", file=sys.stderr)

    results = Results()
    with ThreadPoolExecutor(jobs) as pool:
        for boot in pool.map(lambda options: _boot(options, boots[options], directory), boots):
            results.outcomes |= boot.outcomes
            results.failures += boot.failures
    return results
