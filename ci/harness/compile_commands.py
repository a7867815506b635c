# SPDX-License-Identifier: GPL-2.0
"""How each source file is compiled, in flags that clang accepts. Paths are relative to the checkout."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import CHECKOUT, build, kernels
from .step import output_of
from .suites import listing

Commands = dict[Path, list[str]]

MODULE_TREE = Path(f"build/modules/{kernels.SERIES}/tree")
FREESTANDING = ("kmod", "kunit")
# kbuild's own flags are for GCC, and freestanding code needs none of them to parse.
FREESTANDING_FLAGS = (
    *("-std=c++20", "-ffreestanding", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra"),
    *("-Iinclude", "-Ikmod", "-I.", "-isystem", str(MODULE_TREE)),
)
# The kernel's C needs these of them, and its search paths.
KERNEL_FLAGS = ("-D", "-std=", "-O", "-nostdinc", "-fshort-wchar", "-funsigned-char", "-fms-extensions")
FUZZERS = Path("ci/fuzz")
# These compile no hosted code, and one would build the debug kernel.
KBUILD_TARGETS = {"modules", "moving-exporter"}


def of_cxx(sources: Sequence[Path]) -> Commands:
    """For these C++ files, and whatever else the same make targets compile."""
    commands = {
        file: ["c++", *FREESTANDING_FLAGS, "-c", str(file)]
        for file in sources
        if file.parts[0] in FREESTANDING
    }
    fuzzers = [file for file in sources if file.is_relative_to(FUZZERS)]
    if commands or fuzzers:
        build.make_modules(kernels.SERIES)  # For the headers that kbuild generates.
    if len(commands) + len(fuzzers) < len(sources):
        commands |= _hosted()
    if fuzzers:
        commands = _planned(("clang++",), ["fuzzers"]) | commands
    return commands


def of_shims() -> Commands:
    """From the record that kbuild keeps beside each object."""
    build.make_modules(kernels.SERIES)
    kdir = kernels.provide(kernels.SERIES).build
    commands = {}
    for record in sorted((CHECKOUT / MODULE_TREE).rglob(".*.[os].cmd")):
        link = record.with_name(record.name.split(".")[1] + ".c")
        if link.is_symlink() and link.exists() and link.resolve().is_relative_to(CHECKOUT):
            source = link.resolve().relative_to(CHECKOUT)
            words = shlex.split(record.read_text().partition("\n")[0].partition(";")[0])
            # The glue finds its driver's headers beside the link.
            flags = ["-iquote", str(link.parent), *_kernel_flags(words, kdir)]
            commands[source] = ["cc", *flags, "-c", str(source)]
    return commands


def write(commands: Commands, directory: Path) -> None:
    database = [
        {"directory": str(CHECKOUT), "file": str(file), "arguments": words}
        for file, words in commands.items()
    ]
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "compile_commands.json").write_text(json.dumps(database, indent=1))


def _kernel_flags(words: list[str], kdir: Path) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if before == "-include":
            yield from (before, str(kdir / word))
        elif before == "-I" or (word.startswith("-I") and word != "-I"):
            folder = kdir / word.removeprefix("-I")
            # clang has much to say about headers that were configured for GCC.
            yield from ("-I" if folder.is_relative_to(CHECKOUT / MODULE_TREE) else "-isystem", str(folder))
        elif word.startswith(KERNEL_FLAGS):
            yield word


def _hosted() -> Commands:
    suites = [*listing.load(CHECKOUT / "ci/suites"), *listing.load(CHECKOUT / "ci/clients")]
    extra = {target for suite in suites for target in suite.make}
    targets = ["devices", "programs", *sorted(extra - KBUILD_TARGETS)]
    for target in targets:
        build.make(target)  # For the headers that the build generates.
    # Left to itself, clang reads the C++ library of the system's older GCC.
    library = f"--gcc-install-dir={Path(output_of('g++', '-print-libgcc-file-name')).parent}"
    return _planned(("g++ ", "cc "), [*targets, build.INSTANT_IO], library)


def _planned(compilers: tuple[str, ...], targets: list[str], *more_flags: str) -> Commands:
    commands: Commands = {}
    plan = output_of("make", "-C", CHECKOUT, "--dry-run", "--always-make", *targets)
    for line in plan.replace("\\\n", " ").splitlines():
        if line.startswith(compilers):
            words = shlex.split(line)
            sources = [word for word in words if word.endswith((".cpp", ".c"))]
            flags = [word for word in words if word not in sources]
            commands |= {Path(source): [*flags, *more_flags, source] for source in sources}
    return commands
