# SPDX-License-Identifier: GPL-2.0
"""rdma-pager bench --compare."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from benchkit import units
from benchkit.layout import markdown

from . import Exit, Problem
from .saved_run import Row, SavedRun, load

PINNED = "pinned"


@dataclass(frozen=True)
class Pair:
    workload: str
    variant: str
    first_ns: float | None
    second_ns: float | None
    times_as_fast: float | None
    # Of the repeats, in whichever run they differ more.
    spread: float
    against_pinned: bool


def time_cell(time: float | None) -> str:
    return "refused" if time is None else units.duration(time)


def _stand_in(row: Row, run: SavedRun) -> Row:
    """Where a driver has no on-demand paging, a program would pin."""
    pinned = (
        each for each in run.rows if (each.workload, each.variant) == (row.workload, PINNED) and each.times_ns
    )
    return row if row.times_ns else next(pinned, row)


def _pairs(first: SavedRun, second: SavedRun) -> list[Pair]:
    others = {(row.workload, row.variant, row.arguments): row for row in second.rows}
    pairs = []
    for row in first.rows:
        if other := others.get((row.workload, row.variant, row.arguments)):
            left, right = (
                (_stand_in(row, first), _stand_in(other, second))
                if row.times_ns or other.times_ns
                else (row, other)
            )
            before, after = left.time(), right.time()
            ratio = before / after if before and after else None
            spread = max(left.spread(), right.spread())
            pairs.append(
                Pair(
                    row.workload,
                    row.variant,
                    before,
                    after,
                    ratio,
                    spread,
                    left is not row or right is not other,
                )
            )
    return pairs


def _notes(first: SavedRun, second: SavedRun, pairs: list[Pair]) -> list[str]:
    def facts(run: SavedRun) -> dict[str, str | None]:
        return {"device": run.device, "hardware": run.hardware} | {
            key: run.host.get(key) for key in ("kernel", "cpu", "iommu")
        }

    notes = [
        f"the {key} differs: {value}, then {facts(second)[key]}."
        for key, value in facts(first).items()
        if value != facts(second)[key]
    ]
    if unmatched := len(first.rows) + len(second.rows) - 2 * len(pairs):
        notes.append(f"rows left out, as the other run has none with the same work: {unmatched}.")
    if any(pair.against_pinned for pair in pairs):
        notes.append("one driver refused the rows marked *, so its time on pinned memory stands in.")
    return notes


def run(first_path: Path, second_path: Path, *, as_json: bool) -> Exit:
    first, second = load(first_path), load(second_path)
    if first.driver != second.driver:
        raise Problem(
            Exit.BAD_INPUT,
            f"one run is of {first.driver}, and the other of {second.driver}.",
            "compare two runs on one device.",
        )
    pairs = _pairs(first, second)
    if not pairs:
        raise Problem(
            Exit.BAD_INPUT,
            "the two runs have no work in common.",
            "make both with the same workloads, and both with or without --quick.",
        )
    notes = _notes(first, second, pairs)
    if as_json:
        print(
            json.dumps(
                {
                    "first": first.owner(),
                    "second": second.owner(),
                    "rows": list(map(asdict, pairs)),
                    "note": notes,
                },
                indent=1,
            )
        )
        return Exit.OK

    headings = [
        "Workload",
        "Variant",
        f"First, {first.owner()}",
        f"Second, {second.owner()}",
        "Times as fast",
        "Spread",
    ]
    rows = [
        [
            pair.workload,
            pair.variant + " *" * pair.against_pinned,
            time_cell(pair.first_ns),
            time_cell(pair.second_ns),
            units.figure(pair.times_as_fast) if pair.times_as_fast else "-",
            f"{pair.spread:.0%}",
        ]
        for pair in pairs
    ]
    print(markdown(headings, rows, text_columns=2), *(f"note: {note}" for note in notes), sep="\n")
    return Exit.OK
