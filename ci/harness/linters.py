# SPDX-License-Identifier: GPL-2.0
"""For each linter, the commands that check a list of files. Paths are relative to the checkout."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import BUILD, CHECKOUT, Failure, build, cache, compile_commands, kernels
from .step import Step

CLANG_FORMAT = "clang-format-22"
CLANG_TIDY = "clang-tidy-22"
RUFF = "ruff=0.16"
WORK = BUILD / "lint"


@dataclass(frozen=True)
class Check:
    name: str
    command: Sequence[str | Path]


def _with_suffix(files: list[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.suffix in suffixes]


def _scripts(files: list[Path], suffix: str, *interpreters: str) -> list[Path]:
    def has_shebang(file: Path) -> bool:
        line = (CHECKOUT / file).read_bytes().partition(b"\n")[0].decode(errors="replace")
        return line.startswith("#!") and any(Path(word).name in interpreters for word in line.split())

    return [file for file in files if file.suffix == suffix or has_shebang(file)]


def _licence(files: list[Path]) -> Iterator[Check]:
    exempt = ("LICENSE", ".gitignore", ".clang-format", "VERSION")
    sources = [
        file
        for file in files
        if file.suffix not in (".md", ".svg") and file.name not in exempt and file.parts[0] != "debian"
    ]
    if sources:
        script = '! grep --files-without-match SPDX-License-Identifier: "$@" | grep .'
        yield Check("files with no SPDX line", ["sh", "-c", script, "sh", *sources])


def _clang_format(files: list[Path]) -> Iterator[Check]:
    if sources := _with_suffix(files, ".cpp", ".hpp"):
        yield Check("clang-format", [CLANG_FORMAT, "--dry-run", "--Werror", *sources])


def _clang_tidy(files: list[Path]) -> Iterator[Check]:
    # A header is checked as a part of the files that include it, unless none was asked for.
    sources = _with_suffix(files, ".cpp") or _with_suffix(files, ".hpp")
    if not sources:
        return
    compile_commands.write(compile_commands.of_cxx(sources), WORK)
    quiet = ("--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments")
    for source in sources:
        yield Check(f"clang-tidy {source}", [CLANG_TIDY, *quiet, "-p", WORK, source])


def _checkpatch(files: list[Path]) -> Iterator[Check]:
    for source in _with_suffix(files, ".c", ".h"):
        script = kernels.source() / "scripts/checkpatch.pl"
        # C++ defines what these files export, and one of these macros opens an `extern "C"` block.
        excused = {"*_exports.c": "EXPORT_SYMBOL", "include/pager/types.h": "COMPLEX_MACRO"}
        excused["kunit/race.c"] = "YIELD"  # Between real-time threads, where it is well defined.
        ignore = [f"--ignore={rule}" for pattern, rule in excused.items() if source.match(pattern)]
        options = ("--no-tree", "--terse", "--show-types", *ignore)
        yield Check(f"checkpatch {source}", [script, *options, "--file", source])


def _sparse(files: list[Path]) -> Iterator[Check]:
    """kbuild knows each shim's flags, so it calls sparse: through a script that lets other files pass."""
    shims = [CHECKOUT / file for file in _with_suffix(files, ".c") if file.parts[0] == "shim"]
    if not shims:
        return
    build.make_modules(kernels.SERIES)
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / "shims").write_text("".join(f"{shim}\n" for shim in shims))
    checker = f"CHECK={CHECKOUT}/ci/harness/sparse-listed {WORK}/shims"
    yield Check(
        "sparse", ["flock", build.LOCK, "make", "--silent", "--keep-going", "modules", "C=2", checker]
    )


def _shellcheck(files: list[Path]) -> Iterator[Check]:
    if scripts := _scripts(files, ".sh", "sh", "bash"):
        yield Check("shellcheck", ["shellcheck", "--format=gcc", *scripts])


def _ruff_program() -> Path:
    def install(directory: Path, step: Step) -> None:
        if not shutil.which("micromamba"):
            raise Failure("Debian 12 has no ruff, and fetching it from conda-forge needs micromamba")
        places = ("--root-prefix", directory / "mamba", "--prefix", directory / "env")
        step.run("micromamba", "create", "--yes", *places, "--channel", "conda-forge", RUFF)

    return cache.entry(RUFF.replace("=", "-"), "Fetching ruff", install) / "env/bin/ruff"


def _ruff(files: list[Path]) -> Iterator[Check]:
    if scripts := _scripts(files, ".py", "python3"):
        ruff = _ruff_program()
        yield Check("ruff check", [ruff, "check", "--output-format=concise", *scripts])
        yield Check("ruff format", [ruff, "format", "--diff", *scripts])


def _mypy(files: list[Path]) -> Iterator[Check]:
    mypy = ("/usr/bin/python3", "-m", "mypy", "--strict", "--scripts-are-modules")
    by_directory: dict[Path, list[Path]] = {}
    # Scripts in different directories may share a name, which one call of mypy would refuse.
    for script in _scripts(files, ".py", "python3"):
        by_directory.setdefault(script.parent, []).append(script)
    for directory, scripts in by_directory.items():
        # As Python does, look for imports beside a script, but not beside a module of a package.
        search = "" if (CHECKOUT / directory / "__init__.py").exists() else str(directory)
        if directory == compile_commands.FUZZERS:
            search += ":ci"  # Its script puts the harness on the path.
        yield Check(
            f"mypy {directory}",
            ["env", f"MYPYPATH={search}", *mypy, f"--cache-dir={WORK}/mypy/{directory}", *scripts],
        )


def formatters(files: list[Path]) -> Iterator[Check]:
    """Commands that rewrite the files in the layout that the linters want."""
    if sources := _with_suffix(files, ".cpp", ".hpp"):
        yield Check("clang-format", [CLANG_FORMAT, "-i", *sources])
    if scripts := _scripts(files, ".py", "python3"):
        yield Check("ruff format", [_ruff_program(), "format", *scripts])


ALL: dict[str, Callable[[list[Path]], Iterator[Check]]] = {
    "licence": _licence,
    "clang-format": _clang_format,
    "shellcheck": _shellcheck,
    "ruff": _ruff,
    "mypy": _mypy,
    "checkpatch": _checkpatch,
    "sparse": _sparse,
    "clang-tidy": _clang_tidy,
}
