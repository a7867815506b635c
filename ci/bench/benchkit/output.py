# SPDX-License-Identifier: GPL-2.0
"""Reads what the benchmark programs print."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .table import Measurement


@dataclass
class Outcome:
    """What one command printed. It has failed until its exit status says otherwise."""

    parts: dict[str, Measurement] = field(default_factory=dict)
    refusal: str | None = None
    succeeded: bool = False
    last_words: str = "ended without a word"


def parse_output(lines: Iterable[str]) -> list[Outcome]:
    """Splits a guest's output into one outcome for each command that started."""
    outcomes = [Outcome()]
    for line in lines:
        match line.split():
            case ["measured", part, *pairs]:
                outcomes[-1].parts[part] = {
                    key: float(value) for key, value in (pair.split("=") for pair in pairs)
                }
            case ["refused", *reason]:
                outcomes[-1].refusal = " ".join(reason)
            case ["exited", status]:
                outcomes[-1].succeeded = status == "0"
                outcomes.append(Outcome())
            case [_, *_]:
                outcomes[-1].last_words = line.strip()
    return outcomes
