# SPDX-License-Identifier: GPL-2.0
"""The module's counters and its histogram of fault latency."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from benchkit import units

from .host import Host, values

BAR_WIDTH = 40


def _numbers(directory: Path) -> dict[str, int]:
    return {name: int(text) for name, text in values(directory).items() if text.isdecimal()}


def _bucket_name(bound: str) -> str:
    if not bound.isdecimal():
        return "longer"
    return f"under {units.duration(int(bound) * 1000)}"


@dataclass(frozen=True)
class Reading:
    counters: dict[str, int]
    # The faults under each bound and over the one before, in rising order.
    fault_latency_us: dict[str, int]

    @staticmethod
    def of(host: Host) -> "Reading":
        return Reading(_numbers(host.module() / "counters"), _numbers(host.module() / "fault_latency"))

    def since(self, earlier: "Reading") -> "Reading":
        if any(count < earlier.counters.get(name, 0) for name, count in self.counters.items()):
            return self  # The module was loaded anew.

        def less(now: Mapping[str, int], before: Mapping[str, int]) -> dict[str, int]:
            return {name: max(0, count - before.get(name, 0)) for name, count in now.items()}

        return Reading(
            less(self.counters, earlier.counters), less(self.fault_latency_us, earlier.fault_latency_us)
        )

    def latency_lines(self) -> list[str]:
        buckets = self.fault_latency_us
        total = sum(buckets.values())
        if not total:
            return ["Fault latency: no faults"]

        def percentile(percent: int) -> str:
            running = zip(buckets, accumulate(buckets.values()), strict=True)
            return _bucket_name(next(bound for bound, count in running if count * 100 >= total * percent))

        mean = units.duration(self.counters.get("fault_ns", 0) / total)
        lines = [f"Fault latency: mean {mean}, median {percentile(50)}, 99% {percentile(99)}"]
        for bound, count in buckets.items():
            if count:
                bar = "#" * -(-count * BAR_WIDTH // max(buckets.values()))
                lines.append(f"  {_bucket_name(bound):>14} {count:>12} {bar}")
        return lines
