# SPDX-License-Identifier: GPL-2.0
"""Other compilers and architectures: building the modules for them, and running the KUnit suites on arm64."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from . import BUILD, CHECKOUT, Failure, build, cache, kernels
from .step import Step
from .vm import initramfs, kernel_log

# With 64 KiB pages a huge page is 512 MiB. The host gives only what the guest touches.
MEMORY = "6G"
TIMEOUT_SECONDS = 3600
KERNEL_ARGUMENTS = "console=ttyAMA0 console_msg_format=syslog loglevel=5 panic=-1 oops=panic"
# ci/guest/arm64-init prints this last.
FINISHED = "ci/ports: finished"


def check(name: str, kunit_arguments: list[str]) -> None:
    """Prints the results, as TAP."""
    build.make_modules(name)
    if kernels.PORTS[name].image is None:
        print(f"1..1\nok 1 the modules compile for {name}")
        return
    console = _run_guest(name, kunit_arguments)
    output = kernel_log.other_output(console)
    print(output, end="")
    if complaints := kernel_log.complaints(console, []):
        raise Failure("\n    ".join(["the kernel log is not clean:", *complaints]))
    if FINISHED not in output:
        raise Failure("the guest stopped early")
    if "not ok" in output:
        raise Failure("a case failed")


def _run_guest(name: str, kunit_arguments: list[str]) -> str:
    kernel = kernels.provide(name)
    modules = f"lib/modules/{kernel.modules.name}"
    files: dict[str, bytes | Path] = {
        "init": (CHECKOUT / "ci/guest/arm64-init").read_bytes(),
        "arguments": f"set -- {shlex.join(kunit_arguments)}\n".encode(),
        "run": (CHECKOUT / "kunit/run").read_bytes(),
        "bin/busybox": _busybox().read_bytes(),
        "bin/sh": Path("busybox"),
    }
    for module in ("rdma_pager.ko", "rdma_pager_kunit.ko"):
        files[f"{modules}/{module}"] = (build.modules_of(name) / module).read_bytes()
    with tempfile.NamedTemporaryFile(dir=BUILD) as archive:
        Path(archive.name).write_bytes(initramfs.archive(files))
        command = [
            *("timeout", "--foreground", str(TIMEOUT_SECONDS), "setpriv", "--pdeathsig", "KILL"),
            *("qemu-system-aarch64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-machine", "virt", "-cpu", "neoverse-n1", "-smp", "2", "-m", MEMORY, "-serial", "stdio"),
            *("-kernel", str(kernel.image), "-initrd", archive.name, "-append", KERNEL_ARGUMENTS),
        ]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace", check=False
        ).stdout


def _busybox() -> Path:
    """From the machine's own mirrors, with lists of our own so that its apt state is not touched."""

    def unpack(directory: Path, step: Step) -> None:
        (directory / "lists/partial").mkdir(parents=True)
        apt = (
            *("apt-get", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64"),
            *(f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"),
            "-oDir::State::status=/dev/null",
        )
        step.run(*apt, "update")
        step.run(*apt, "download", "busybox-static", cwd=directory)
        step.run("dpkg-deb", "--extract", *directory.glob("busybox-static_*.deb"), directory)

    return cache.entry("busybox-arm64", "Downloading busybox for arm64", unpack) / "bin/busybox"
