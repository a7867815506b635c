# SPDX-License-Identifier: GPL-2.0
"""The lines of the kernel's log that belong in a bug report."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

RELATED = re.compile(r"rdma|mlx5|hfi1|rxe|infiniband|ib_core|uverbs|DMAR|AMD-Vi", re.IGNORECASE)
# These may mention a driver, and hold a password beside it.
PRIVATE = re.compile(r"command line|^audit:", re.IGNORECASE)
KERNEL_REPORT = re.compile(
    r"BUG:|WARNING:|Oops|general protection fault|blocked for more than|detected stall"
)
OUR_FRAME = re.compile(r"\[(rdma_pager|mlx5_ib|hfi1|rdma_rxe)\]")
ERROR_LEVEL = 3
LONGEST_RECORD = 8192
EARLIER_LINES, NEW_LINES = 20, 200


@dataclass(frozen=True)
class Record:
    sequence: int
    microseconds: int
    level: int
    text: str

    def __str__(self) -> str:
        return f"[{self.microseconds / 1e6:12.6f}] {self.text}"


def read(path: Path) -> list[Record] | None:
    """None if this user may not."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    chunks = []
    while True:
        try:
            chunks.append(os.read(descriptor, LONGEST_RECORD))
        except BrokenPipeError:
            continue  # The next record was overwritten.
        except BlockingIOError:
            break
        if not chunks[-1]:
            break
    os.close(descriptor)
    fields = re.findall(
        r"^(\d+),(\d+),(\d+),[^;]*;(.*)", b"".join(chunks).decode(errors="replace"), re.MULTILINE
    )
    # Priorities above 7 are what programs wrote.
    return [
        Record(int(number), int(time), int(level), text)
        for level, number, time, text in fields
        if int(level) < 8 and not PRIVATE.search(text)
    ]


@dataclass(frozen=True)
class Excerpt:
    earlier: list[str]
    during: list[str]
    shows_a_fault: bool


def excerpt(before: list[Record], after: list[Record]) -> Excerpt:
    last = before[-1].sequence if before else -1
    new = [record for record in after if record.sequence > last]
    start = next((index for index, record in enumerate(new) if KERNEL_REPORT.search(record.text)), len(new))
    report = new[start:] if any(OUR_FRAME.search(record.text) for record in new[start:]) else []
    related = [record for record in new[: len(new) - len(report)] if RELATED.search(record.text)]
    errors = [
        record for record in related if record.level <= ERROR_LEVEL and record.text.startswith("rdma_pager")
    ]
    return Excerpt(
        earlier=[str(record) for record in before if RELATED.search(record.text)][-EARLIER_LINES:],
        during=[str(record) for record in related[:NEW_LINES] + report[:NEW_LINES]],
        shows_a_fault=bool(report or errors),
    )
