# SPDX-License-Identifier: GPL-2.0
"""Deciding whether a kernel log is clean."""

import re
from collections.abc import Sequence

from .. import CHECKOUT

EXPECTED_LINES = CHECKOUT / "ci/guest/expected-log.txt"
# ci/guest/main.sh logs this once the kernel has booted, before it loads the driver.
BOOTED = "ci/vm: booted"
LOG_WARNING = 4
RECORD = re.compile(r"<(\d+)>(?:\[[ \d.]+\] )?(.*)")
REPORT = re.compile(r"\b(WARNING|BUG|UBSAN|Oops|Kernel panic)\b|Call Trace:")
# Regions that overlap rightly map one page many times, which DMA debugging takes for a leak.
OVERLAPPING_MAPPINGS = re.compile(
    r"^.*-\[ cut here \]-.*\n.*DMA-API: exceeded \d+ overlapping mappings.*\n"
    r"(?:(?!.*(?:BUG|cut here)).*\n)*?.*-\[ end trace .*\n",
    re.MULTILINE,
)


def complaints(log: str, also_expected: Sequence[re.Pattern[str]]) -> list[str]:
    """Every report, and every other unexpected line of warning level or worse that came after boot."""
    lines = EXPECTED_LINES.read_text().splitlines()
    expected = [*(re.compile(line) for line in lines if line and not line.startswith("#")), *also_expected]
    found = []
    strict = False
    for line in OVERLAPPING_MAPPINGS.sub("", log).splitlines():
        record = RECORD.match(line)
        if not record:
            continue
        level, text = int(record[1]) % 8, record[2]
        if text == BOOTED:
            strict = True
        elif level <= LOG_WARNING and not any(pattern.search(text) for pattern in expected):
            strict = strict or bool(REPORT.search(text))
            if strict:
                found.append(line)
    return found


def hit_stale_breakpoint_in_boot(log: str) -> bool:
    """The kernel patches its code by way of a breakpoint, which QEMU can still run once it is gone."""
    return "Oops: int3" in log and BOOTED not in log


def other_output(log: str) -> str:
    """What programs wrote to the console: ci/guest/init's errors."""
    return "".join(f"{line}\n" for line in log.splitlines() if not RECORD.match(line))
