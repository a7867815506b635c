# SPDX-License-Identifier: GPL-2.0
"""The command line. Each command's module is imported only when it is asked for."""

import argparse
import importlib
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from . import Exit, Problem
from .host import Host
from .installation import Installation

EXIT_STATUS = """\
exit status:
  0  all is well
  1  a device is on its stock driver, or a test, a workload or a change failed
  2  a bad option, device name or file
  3  it cannot run here: no device, no active port, or not root

rdma-pager(1) has the rest."""
DAY = 86_400


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= DAY:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0 and up to {DAY}")


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"'{text}' is not a count of 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rdma-pager",
        description="Shows, checks and measures the RDMA devices that rdma_pager serves.",
        epilog=EXIT_STATUS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the tool's version")
    parser.add_argument("--json", action="store_true", help="print JSON")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *script: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
        added.set_defaults(module="system" if script else name, script=script, releases=[])
        return added

    status = command("status", "show which devices are served, why not, and the counters")
    status.add_argument("--watch", action="store_true", help="show rates and fault latency until interrupted")
    status.add_argument(
        "--interval", type=_seconds, default=1, metavar="SECONDS", help="between readings (1)"
    )
    status.add_argument("--count", type=_count, metavar="N", help="watch for this many readings")

    check = command("check", "run the safe end-to-end tests, and print a report")
    check.add_argument("tests", nargs="*", metavar="TEST", help="run only these (shell patterns)")
    check.add_argument(
        "--device",
        action="append",
        default=[],
        metavar="NAME[/PORT]",
        help="may be repeated, and may be on stock (all that are served)",
    )
    check.add_argument(
        "--timeout", type=_seconds, default=1800, metavar="SECONDS", help="for each device (1800)"
    )

    bench = command("bench", "time the headline workloads, or compare two saved runs")
    bench.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help="stream-4k, random-reads, untouched, scattered or warm (all)",
    )
    bench.add_argument(
        "--device", metavar="NAME[/PORT]", help="on stock or not (the first with an active port)"
    )
    bench.add_argument("--save", type=Path, metavar="FILE", help="keep the run, for --compare")
    bench.add_argument(
        "--repeat", type=_count, default=5, metavar="N", help="take the median of this many (5)"
    )
    bench.add_argument("--quick", action="store_true", help="use small buffers")
    bench.add_argument(
        "--timeout", type=_seconds, default=600, metavar="SECONDS", help="for each workload (600)"
    )
    bench.add_argument(
        "--compare",
        nargs=2,
        type=Path,
        metavar=("FIRST", "SECOND"),
        help="run nothing, and compare two saved runs",
    )

    command("disable", "use the stock drivers from their next load", "switch", "off")
    command("enable", "use rdma_pager's drivers from their next load", "switch", "on")
    rebuild = command("rebuild", "build and install the modules again", "rebuild")
    rebuild.add_argument(
        "releases",
        nargs="*",
        metavar="RELEASE",
        help="as 'uname -r' prints it (each kernel that has headers)",
    )
    return parser


def dispatch(host: Host, arguments: Sequence[str]) -> Exit:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not options.command and not options.version:
        parser.print_help(sys.stderr)
        return Exit.BAD_INPUT
    try:
        if options.version:
            version = host.installation.version()
            print(json.dumps({"version": version}) if options.json else f"rdma-pager {version}")
            return Exit.OK
        status: Exit = importlib.import_module(f".{options.module}", __package__).run(host, options)
        return status
    except OSError as error:
        problem = Problem(Exit.CANNOT_RUN, f"{error}.", "mend that, and run it again.")
    except Problem as raised:
        problem = raised
    print(f"rdma-pager: {problem.why}\ndo: {problem.do}", file=sys.stderr)
    if options.json:
        print(json.dumps({"error": problem.why, "do": problem.do}))
    return problem.status


def main() -> Exit:
    # The programs that it starts have sessions of their own, so it must live to end them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return dispatch(Host(Installation.find()), sys.argv[1:])
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
