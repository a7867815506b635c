# SPDX-License-Identifier: GPL-2.0
"""ci/vm --gdb: QEMU's stub on a socket in the run's own directory, and a script that attaches gdb to it."""

import shlex
from pathlib import Path

from .. import CHECKOUT, build, kernels

SOCKET = "gdb.socket"


def qemu_arguments(directory: Path) -> list[str]:
    # A socket's path must be short, so QEMU and gdb both start from the checkout.
    path = directory.relative_to(CHECKOUT) / SOCKET
    return ["-chardev", f"socket,id=gdb,path={path},server=on,wait=off", "-gdb", "chardev:gdb"]


def write_script(directory: Path, kernel: str, sections: str) -> Path:
    """`sections` has a word /sys/module/MODULE/sections/SECTION:ADDRESS for each that the guest loaded."""
    placements: dict[str, list[str]] = {}
    for word in sections.split():
        file, _, address = word.rpartition(":")
        placements.setdefault(Path(file).parts[3], []).append(f"-s {Path(file).name} {address}")
    here = directory.relative_to(CHECKOUT)
    modules = build.modules_of(kernel).relative_to(CHECKOUT)
    lines = [f"cd {CHECKOUT}", "set confirm off", "set architecture i386:x86-64"]
    # Debian's kernels come with no symbols.
    if (symbols := kernels.provide(kernel).build / "vmlinux").exists():
        lines.append(f"symbol-file {shlex.quote(str(symbols))}")
    lines += [
        f"add-symbol-file {modules}/{name}.ko {' '.join(places)}" for name, places in placements.items()
    ]
    # Attaching stops the guest, so the command that this releases starts at the first `continue`.
    lines += ["set confirm on", f"target remote {here / SOCKET}", f"shell touch {_mark(here)}"]
    script = directory / "gdbinit"
    script.write_text("\n".join([*lines, ""]))
    return script


def has_attached(directory: Path) -> bool:
    return _mark(directory).exists()


def _mark(directory: Path) -> Path:
    return directory / "gdb.attached"
