# SPDX-License-Identifier: GPL-2.0
"""The reporting side of the benchmarks, on made-up guest output."""

import tempfile
import unittest
from operator import itemgetter
from pathlib import Path
from xml.etree import ElementTree

import tables
from benchkit import chart, publish
from benchkit.guests import Results
from benchkit.output import parse_output
from benchkit.report import Report
from benchkit.selection import Selection
from benchkit.table import PAGER, STOCK, Bound, Count, Row, Run, Table

RUNS = {column: Run((column,), ("work",)) for column in (STOCK, PAGER)}
TABLE = Table(
    "example",
    "An <example>",
    [Row("work", "small", RUNS, target=4)],
    [Bound("work", "Faults", {PAGER: [RUNS[PAGER]]}, itemgetter("faults"), limit=2)],
    [Count("faults", "Faults")],
)


def report_of(pager_output: str) -> Report:
    outputs = {STOCK: "measured whole time_ns=8000 faults=90\nexited 0", PAGER: pager_output}
    outcomes = {
        (run.vm_options, run.command): parse_output(outputs[column].splitlines())[0]
        for column, run in RUNS.items()
    }
    return Report(TABLE, Results(outcomes))


class Reporting(unittest.TestCase):
    def test_targets_that_are_just_met(self) -> None:
        report = report_of("measured whole time_ns=2000 faults=2\nexited 0")
        self.assertEqual(report.misses(), [])
        self.assertRegex(report.markdown(), r"8 µs \| +2 µs \| +4 \| +4 \| 90 / 2 \|")

    def test_misses_say_how_much_was_reached(self) -> None:
        report = report_of("measured whole time_ns=4000 faults=8\nexited 0")
        self.assertEqual([reached for reached, _ in report.misses()], [0.5, 0.25])
        self.assertEqual(report.markdown().count("MISSED"), 2)

    def test_a_refusal_is_a_miss(self) -> None:
        self.assertEqual(len(report_of("refused too large\nexited 0").misses()), 1)

    def test_figures_of_a_failed_or_unfinished_run_are_dropped(self) -> None:
        for ending in ("wrong byte\nexited 1", ""):
            report = report_of(f"measured whole time_ns=1 faults=1\n{ending}")
            self.assertIsNone(report.ratio(TABLE.rows[0]))
            self.assertIn("FAILED", report.markdown())

    def test_the_chart_is_well_formed(self) -> None:
        drawing = ElementTree.fromstring(
            chart.svg(report_of("measured whole time_ns=1000 faults=1\nexited 0"))
        )
        self.assertLessEqual({"An <example>", "work, small", "8"}, set(drawing.itertext()))

    def test_publishing_replaces_only_its_own_block(self) -> None:
        report = report_of("measured whole time_ns=2000 faults=2\nexited 0")
        other = "<!-- table other -->\nkept\n<!-- end -->\n"
        with tempfile.TemporaryDirectory() as docs:
            page = Path(docs, "page.md")
            page.write_text(f"<!-- table example -->\nstale\n<!-- end -->\n{other}")
            publish.update_pages([report], Path(docs))
            self.assertEqual(
                page.read_text(), f"<!-- table example -->\n\n{report.markdown()}\n\n<!-- end -->\n{other}"
            )

    def test_one_workload_can_be_chosen_and_changed(self) -> None:
        selection = Selection(["connectx"], ["warm"], [PAGER], ["--seed=7"])
        runs = [run for table in selection.apply(tables.load()) for run in table.runs()]
        self.assertEqual(
            [run.command[-2:] for run in runs],
            [("--region=explicit", "--seed=7"), ("--region=implicit", "--seed=7")],
        )
