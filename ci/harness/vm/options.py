# SPDX-License-Identifier: GPL-2.0
"""The command line of ci/vm."""

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import kernels

# The QEMU device behind each --nic that has a model.
MODELS = {"connectx": "connectx", "hfi1": "omnipath"}
DRIVERS = ("pager", "stock")
DEFAULT_TIMEOUT = 600


@dataclass(frozen=True)
class Options:
    nic: str
    driver: str
    kernel: str
    scheme: str
    costs: str
    no_spare_keys: bool
    iommu: bool
    timed: bool
    settings: list[tuple[str, str]]
    cards: int
    paging: int
    numa: bool
    disk: bool
    pmem: bool
    peer: str | None
    peer_driver: str | None
    loss: float
    timeout: float | None
    expect_log: list[re.Pattern[str]]
    kernel_log: Path | None
    gdb: bool
    no_build: bool
    command: list[str]


def parse(arguments: Sequence[str]) -> Options:
    words = list(arguments)
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    parsed, unknown = parser.parse_known_args(words[:split])
    if unknown:
        parser.error(f"unknown option {unknown[0]!r} (a command goes after --)")
    options = Options(**vars(parsed), command=words[split + 1 :])
    for broken, message in _conflicts(options):
        if broken:
            parser.error(message)
    return options


def _conflicts(options: Options) -> list[tuple[bool, str]]:
    modelled = options.nic in MODELS
    linked = options.peer is not None
    return [
        (bool(options.settings) and not modelled, f"--set needs a card model, and {options.nic} has none"),
        (options.cards > 1 and not modelled, f"--cards needs a card model, and {options.nic} has none"),
        (options.scheme != "transport" and options.nic != "connectx", "--scheme is for --nic connectx"),
        (options.nic == "rxe" and options.kernel == "6.1", "--nic rxe needs Linux 6.12, not --kernel 6.1"),
        (options.timed and options.numa, "--timed has one CPU, and --numa needs two"),
        (options.timed and linked, "--timed cannot keep two guests on one clock"),
        (linked and options.gdb, "--gdb is for one guest, and --peer makes two"),
        (linked and options.nic != "rxe", "--peer needs --nic rxe"),
        (not linked and bool(options.peer_driver or options.loss), "--peer-driver and --loss need --peer"),
    ]


def _setting(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"([\w-]+)=([\w.-]+)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return match[1], match[2]


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from error


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


def _percent(text: str) -> float:
    if not re.fullmatch(r"\d\d?(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage below 100")
    return float(text)


def _writable(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {text!r}")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ci/vm",
        usage="%(prog)s [OPTION...] [-- COMMAND [ARG...]]",
        description="Boot a guest with an RDMA device up and run COMMAND, or a shell, in it as root. "
        "The first of each option's choices is the default.",
        allow_abbrev=False,
    )
    add = parser.add_argument

    def choice(name: str, values: Sequence[object], text: str) -> None:
        add(name, choices=values, default=values[0], type=type(values[0]), help=text)

    def flag(name: str, text: str) -> None:
        add(name, action="store_true", help=text)

    def repeated(name: str, metavar: str, text: str, **more: object) -> None:
        add(name, action="append", default=[], metavar=metavar, help=text, **more)  # type: ignore[arg-type]

    choice("--nic", ("connectx", "rxe", "hfi1", "none"), "the RDMA device")
    choice("--driver", DRIVERS, "the driver rebuilt with rdma_pager, or the kernel's own")
    choice("--kernel", kernels.NAMES, "one of Debian's binaries, or 6.12 with KUnit and sanitizers")
    choice("--scheme", ("transport", "memory"), "the ConnectX fault scheme")
    choice("--costs", ("published", "free"), "how long the card takes")
    repeated("--set", "KEY=VALUE", "a setting of the card model", dest="settings", type=_setting)
    flag("--no-spare-keys", "mlx5 makes no keys ahead of need, which saves time")
    choice("--cards", (1, 2, 3, 4), "how many cards")
    flag("--iommu", "translate DMA through VT-d")
    flag("--timed", "one CPU on a virtual clock, so that a run repeats exactly")
    choice("--paging", (4, 5), "levels of page table")
    flag("--numa", "three memory nodes, the last with no CPU")
    flag("--disk", "blank disks $RDMA_PAGER_DISK and $RDMA_PAGER_SWAP")
    flag("--pmem", "blank persistent memory $RDMA_PAGER_PMEM")
    add("--peer", metavar="SCRIPT", help="run this shell script in a second guest, linked to the first")
    add("--peer-driver", choices=DRIVERS, help="the second guest's driver (default: as --driver)")
    add("--loss", type=_percent, default=0.0, metavar="PERCENT", help="packets that the link drops")
    add("--timeout", type=_seconds, metavar="SECONDS", help=f"default {DEFAULT_TIMEOUT}; none for a shell")
    repeated("--expect-log", "REGEX", "kernel log lines that do not fail the run", type=_pattern)
    add("--kernel-log", type=_writable, metavar="FILE", help="save the whole kernel log")
    flag("--gdb", "hold the command back until gdb has attached, and set no time limit")
    flag("--no-build", "use what is built already")
    return parser
