# SPDX-License-Identifier: GPL-2.0
"""A table with its results: ratios, verdicts, Markdown and JSON."""

from collections.abc import Iterable
from dataclasses import dataclass

from . import units
from .guests import Results
from .layout import markdown
from .table import Bound, Count, Row, Run, Table

ABSENT = "-"


def _columns(items: Iterable[Row | Bound]) -> list[str]:
    return list(dict.fromkeys(column for item in items for column in item.runs))


def _show(value: float | None) -> str:
    return ABSENT if value is None else units.figure(value)


@dataclass(frozen=True)
class Report:
    table: Table
    results: Results

    def value(self, row: Row, column: str, key: str) -> float | None:
        measurement = self.results.measurement(row.runs[column]) if column in row.runs else None
        return measurement.get(key) if measurement else None

    def ratio(self, row: Row, column: str | None = None) -> float | None:
        """How many times as fast as the baseline `column` is; by default, the table's subject."""
        baseline = self.value(row, self.table.baseline, "time_ns")
        other = self.value(row, column or self.table.subject, "time_ns")
        return baseline / other if baseline and other else None

    def figure(self, bound: Bound, column: str) -> float | None:
        measurements = [self.results.measurement(run) for run in bound.runs.get(column, ())]
        return bound.figure(*measurements) if measurements and all(measurements) else None

    def misses(self) -> list[tuple[float, str]]:
        """Each missed target or bound, after the fraction of it that was reached."""
        found = []
        for row in self.table.rows:
            ratio = self.ratio(row)
            if ratio and row.target and ratio < row.target:
                text = f"{row.workload}, {row.variant}: {ratio:.3g}, target {row.target:g}"
                found.append((ratio / row.target, f"{self.table.name}: {text}"))
            subject = row.runs.get(self.table.subject)
            if subject and self.results.outcome(subject).refusal:
                found.append((0, f"{self.table.name}: {row.workload}, {row.variant}: refused"))
        for bound in self.table.bounds:
            figure = self.figure(bound, self.table.subject)
            if figure and figure > bound.limit:
                text = f"{bound.text}: {units.figure(figure)}, limit {bound.limit:g}"
                found.append((bound.limit / figure, f"{self.table.name}: {text}"))
        return found

    def markdown(self) -> str:
        parts = []
        if self.table.rows:
            parts.append(self._rows_markdown())
        if self.table.rows and self.table.counts:
            parts.append(f"Pairs are {self.table.baseline} / {self.table.subject}.")
        if self.table.bounds:
            parts.append(self._bounds_markdown())
        return "\n\n".join(parts)

    def as_json(self) -> dict[str, object]:
        rows = [
            {
                "workload": row.workload,
                "variant": row.variant,
                "ratio": self.ratio(row),
                "target": row.target,
                "runs": {column: self._run_json(run) for column, run in row.runs.items()},
            }
            for row in self.table.rows
        ]
        bounds = [
            {
                "text": bound.text,
                "limit": bound.limit,
                "figures": {column: self.figure(bound, column) for column in bound.runs},
            }
            for bound in self.table.bounds
        ]
        return {"title": self.table.title, "rows": rows, "bounds": bounds}

    def _run_json(self, run: Run) -> dict[str, object]:
        return {
            "vm_options": run.vm_options,
            "command": run.command,
            "refusal": self.results.outcome(run).refusal,
            "measurement": self.results.measurement(run),
        }

    def _rows_markdown(self) -> str:
        columns = _columns(self.table.rows)
        headings = ["Workload", "Variant", *columns, "Ratio", "Target"]
        headings += [count.heading for count in self.table.counts]
        rows = [
            [
                row.workload,
                row.variant,
                *(self._time_cell(row, column) for column in columns),
                _show(self.ratio(row)),
                self._target_cell(row),
                *(self._count_cell(row, count) for count in self.table.counts),
            ]
            for row in self.table.rows
        ]
        return markdown(headings, rows, text_columns=2)

    def _time_cell(self, row: Row, column: str) -> str:
        if column not in row.runs:
            return ABSENT
        outcome = self.results.outcome(row.runs[column])
        if not outcome.succeeded:
            return "FAILED"
        if outcome.refusal:
            return "refused"
        time = self.value(row, column, "time_ns")
        return ABSENT if time is None else units.duration(time)

    def _target_cell(self, row: Row) -> str:
        if row.target is None:
            return ABSENT
        ratio = self.ratio(row)
        return f"{'MISSED ' if ratio and ratio < row.target else ''}{row.target:g}"

    def _count_cell(self, row: Row, count: Count) -> str:
        values = (self.value(row, column, count.key) for column in (self.table.baseline, self.table.subject))
        return " / ".join(ABSENT if value is None else count.show(value) for value in values)

    def _bounds_markdown(self) -> str:
        columns = _columns(self.table.bounds)
        rows = []
        for bound in self.table.bounds:
            figure = self.figure(bound, self.table.subject)
            limit = f"{'MISSED ' if figure and figure > bound.limit else ''}{bound.limit:g}"
            rows.append([bound.text, *(_show(self.figure(bound, column)) for column in columns), limit])
        return markdown(["Figure", *columns, "At most"], rows, text_columns=1)
