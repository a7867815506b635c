# SPDX-License-Identifier: GPL-2.0
"""What became of each test, from the output of the programs in tools/check."""

import re
from dataclasses import dataclass, field

from .programs import Ending

PASSED, FAILED, SKIPPED, UNFINISHED, NOT_RUN = "passed", "failed", "skipped", "unfinished", "not run"
MARKS = {"RUN": UNFINISHED, "OK": PASSED, "FAILED": FAILED, "SKIPPED": SKIPPED}
MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w./]+)")
MOST_OUTPUT = 40


@dataclass
class Test:
    name: str
    result: str = NOT_RUN
    output: list[str] = field(default_factory=list)


@dataclass
class Results:
    tests: list[Test] = field(default_factory=list)
    # The tests that do not fit this device or host, by the reason.
    left_out: dict[str, list[str]] = field(default_factory=dict)
    # What is wrong beyond any one test.
    problems: list[str] = field(default_factory=list)

    def count(self, result: str) -> int:
        return sum(test.result == result for test in self.tests)

    def passed(self) -> bool:
        return not self.problems and self.count(PASSED) == len(self.tests)


def parse(ending: Ending) -> Results:
    results = Results()
    planned: dict[str, Test] = {}
    current = None
    for line in ending.lines:
        if (mark := MARK.search(line)) and mark[2] in planned:
            test = planned[mark[2]]
            test.result = MARKS[mark[1]]
            current = test if test.result == UNFINISHED else None
        elif current:
            if len(current.output) < MOST_OUTPUT:
                current.output.append(line)
        else:
            match line.split(maxsplit=2):
                case ["planned", name]:
                    planned[name] = Test(name)
                case ["left-out", name, reason]:
                    results.left_out.setdefault(reason, []).append(name)

    results.tests = list(planned.values())
    for test in results.tests:
        if test.result == PASSED:
            test.output.clear()
    explained = results.count(FAILED) and not (results.count(UNFINISHED) or results.count(NOT_RUN))
    if ending.complaint and not explained:
        last_words = "" if planned else " ".join(ending.lines[-3:])
        results.problems.append(f"{ending.complaint}: {last_words}" if last_words else ending.complaint)
    elif not planned:
        results.problems.append("no test ran")
    return results
