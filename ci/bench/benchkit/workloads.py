# SPDX-License-Identifier: GPL-2.0
"""The paging workloads, as options of build/bin/workload, for the tables of any device that pages."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from . import units
from .table import Count, Run

PROGRAM = "build/bin/workload"
KINDS = ("explicit", "implicit")

LATENCY_COUNTS = (Count("mean_ns", "Mean", units.duration), Count("p99_ns", "99%", units.duration))
CARD_COUNTS = (
    Count("faults", "Faults"),
    Count("updates", "Updates"),
    Count("update_bytes", "Update bytes", units.size),
    Count("commands", "Commands"),
)
MEMORY_COUNTS = (
    Count("kernel_bytes", "Kernel", units.size),
    Count("resident_bytes", "Resident", units.size),
    Count("unused_bytes", "Unused", units.size),
)


@dataclass(frozen=True)
class Work:
    """`options` are the program's. `pinned` holds what a program on pinned memory must do differently."""

    name: str
    options: Mapping[str, str | int]
    pinned: Mapping[str, str | int] = field(default_factory=dict)
    can_pin: bool = True

    def but(self, **options: str | int) -> "Work":
        return replace(self, options={**self.options, **options})

    def named(self, name: str) -> "Work":
        return replace(self, name=name)

    def advised(self) -> "Work":
        steps = str(self.options.get("steps", "transfer"))
        return self.but(steps=steps.replace("transfer", "advise,transfer"))

    def arguments(self, region: str) -> list[str]:
        changes = self.pinned if region == "pinned" else {}
        options: dict[str, str | int] = {**self.options, **changes, "region": region}
        return [f"--{key}={value}" for key, value in options.items()]

    def run(self, vm_options: tuple[str, ...], region: str, part: str = "whole") -> Run:
        return Run(vm_options, (PROGRAM, *self.arguments(region)), part)


def _filled(name: str, **options: str | int) -> Work:
    return Work(name, {"setup": "register,fill", **options})


def _untouched(name: str, **options: str | int) -> Work:
    return Work(name, {"setup": "register", **options})


def _file(backing: str) -> Work:
    # The kernel refuses long-term pins of a file that it must write back or may truncate.
    work = _untouched(f"file-{backing}", backing=backing, size="32M", message="16K")
    return replace(work, can_pin=backing == "tmpfs")


STREAM_4K = _filled("stream-4k", size="64M", message="4K", operation="send", direction="out")
STREAM_16K = _filled("stream-16k", size="64M", message="16K")
INTERLEAVED = _filled("interleaved", size="64M", message="8K", order="interleaved", streams=4)
RANDOM_READS = _filled("random-reads", size="128M", message=256, order="random", direction="out", count=2048)
UNTOUCHED = _untouched("untouched", size="32M", message="8K")
SHUFFLED = _untouched("shuffled", size="32M", message="16K", order="shuffled")
SCATTERED = replace(
    _untouched("scattered", size="4G", message=64, stride="4K", order="scattered", count=1024), can_pin=False
)
RECYCLE = Work(
    "recycle",
    {
        "setup": "register",
        "steps": "fill,transfer,unmap,map",
        "rounds": 64,
        "size": "1M",
        "message": "64K",
        "operation": "send",
        "direction": "out",
    },
    pinned={"setup": "", "steps": "fill,register,transfer,deregister,unmap,map"},
)
SPARSE = Work(
    "sparse",
    {
        "setup": "",
        "steps": "register,transfer,unmap,deregister",
        "size": "32G",
        "order": "scattered",
        "count": 8,
    },
    can_pin=False,
)
USE_ONCE = Work(
    "use-once",
    {
        "setup": "fill",
        "steps": "register,transfer,deregister",
        "rounds": 32,
        "size": "4M",
        "message": "4M",
        "direction": "out",
    },
)
FILES = tuple(_file(backing) for backing in ("disk", "tmpfs", "dax"))
WARM = Work("warm", {"setup": "register,fill,transfer", "rounds": 4, "size": "4M", "message": "4K"})
