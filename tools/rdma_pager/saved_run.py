# SPDX-License-Identifier: GPL-2.0
"""A run of `rdma-pager bench`, and the file that keeps it. A change of its meaning takes a new VERSION."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from . import Exit, Problem

FORMAT, VERSION = "rdma-pager bench", 1
LARGEST_FILE = 1 << 20
LONGEST_TIME = 1 << 63

Value = TypeVar("Value")


@dataclass(frozen=True)
class Row:
    workload: str
    variant: str
    # Two rows did the same work only if these are the same.
    arguments: str
    # One for each repeat, or none if the driver refused the work.
    times_ns: list[int]
    faults: int | None

    def time(self) -> float | None:
        return median(self.times_ns) if self.times_ns else None

    def spread(self) -> float:
        return (max(self.times_ns) - min(self.times_ns)) / median(self.times_ns) if self.times_ns else 0


@dataclass(frozen=True)
class SavedRun:
    device: str
    driver: str
    served: bool
    hardware: str
    host: dict[str, str]
    rows: list[Row]

    def owner(self) -> str:
        return "rdma_pager" if self.served else "stock"

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=1)


def _typed(value: object, kind: type[Value], what: str) -> Value:
    # Not isinstance, for which True is a number.
    if type(value) is not kind or (isinstance(value, str) and not value.isprintable()):
        raise ValueError(f"{what} is missing or of the wrong kind")
    return value


def _number(value: object, least: int, what: str) -> int:
    number = _typed(value, int, what)
    if not least <= number < LONGEST_TIME:
        raise ValueError(f"{what} is out of range")
    return number


def _row(number: int, value: object) -> Row:
    fields = _typed(value, dict, f"row {number}")
    workload, variant, arguments = (
        _typed(fields.get(key), str, f"'{key}' of row {number}")
        for key in ("workload", "variant", "arguments")
    )
    times = _typed(fields.get("times_ns"), list, f"'times_ns' of row {number}")
    faults = fields.get("faults")
    return Row(
        workload,
        variant,
        arguments,
        [_number(time, 1, f"a time of row {number}") for time in times],
        None if faults is None else _number(faults, 0, f"'faults' of row {number}"),
    )


def _run(fields: dict[str, Any]) -> SavedRun:
    device, driver, hardware = (
        _typed(fields.get(key), str, f"'{key}'") for key in ("device", "driver", "hardware")
    )
    host = {
        key: _typed(value, str, "a fact of 'host'")
        for key, value in _typed(fields.get("host"), dict, "'host'").items()
    }
    rows = [_row(number, row) for number, row in enumerate(_typed(fields.get("rows"), list, "'rows'"), 1)]
    if len({(row.workload, row.variant) for row in rows}) != len(rows):
        raise ValueError("a row comes twice")
    return SavedRun(device, driver, _typed(fields.get("served"), bool, "'served'"), hardware, host, rows)


def load(path: Path) -> SavedRun:
    def bad(why: str, do: str = "make one with 'rdma-pager bench --save FILE'.") -> Problem:
        return Problem(Exit.BAD_INPUT, f"{path} {why}.", do)

    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        fields = json.loads(data) if len(data) <= LARGEST_FILE else None
    except OSError as error:
        raise bad(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise bad(f"is not a saved run, or is damaged: {error}") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise bad("is not a saved run")
    try:
        version = _typed(fields.get("version"), int, "'version'")
        if version != VERSION:
            raise bad(
                f"is of version {version}, and this tool reads version {VERSION}",
                "compare it with the rdma-pager that saved it.",
            )
        return _run(fields)
    except ValueError as error:
        raise bad(f"is damaged: {error}") from None
