# SPDX-License-Identifier: GPL-2.0
"""The kernels that guests boot: Debian's own, unpacked and never installed, and those with sanitizers."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import CHECKOUT, Failure, cache
from .step import CPUS, Step, output_of

SERIES = "6.12"
CONFIGS = CHECKOUT / "ci/kernel-config"
# The kernels that are built here, and make's variables for each. KCSAN watches outside modules alone:
# it takes samples, and the rest of the kernel would use them up on races that are not ours.
BUILT = {"debug": (), "kcsan": ("KCSAN_SANITIZE=n",)}
NAMES = (SERIES, *BUILT)


@dataclass(frozen=True)
class Kernel:
    image: Path
    build: Path  # A KDIR.
    modules: Path  # <prefix>/lib/modules/<release>


def provide(name: str) -> Kernel:
    return _built_kernel(name) if name in BUILT else _debian_kernel()


def source() -> Path:
    packages = _packages()

    def unpack(directory: Path, step: Step) -> None:
        step.run("dpkg-deb", "--extract", _only(packages, "linux-source-*.deb"), directory)
        archive = directory / f"usr/src/linux-source-{SERIES}.tar.xz"
        step.run("tar", "--extract", "--use-compress-program=xz -T0", "--file", archive, "-C", directory)
        archive.unlink()

    unpacked = cache.entry(f"source-{_version(packages)}", "Unpacking the kernel source", unpack)
    return unpacked / f"linux-source-{SERIES}"


def _only(directory: Path, pattern: str) -> Path:
    (match,) = directory.glob(pattern)
    return match


def _version(packages: Path) -> str:
    return _only(packages, "linux-source-*.deb").name.split("_")[1].replace("~", "-")


def _packages() -> Path:
    """Image, headers and source are fetched together, which is what keeps them at one version."""

    def download(directory: Path, step: Step) -> None:
        record = subprocess.run(
            ["apt-cache", "show", "--no-all-versions", f"linux-headers-{SERIES}-amd64"],
            capture_output=True,
            text=True,
            check=False,
        ).stdout
        found = re.search(r"^Depends: linux-headers-(\S+)-amd64 \(= (\S+)\)", record, re.MULTILINE)
        if not found:
            raise Failure(f"apt knows no Linux {SERIES}: enable bookworm-security and run apt-get update")
        abi, version = found.groups()
        names = (
            f"linux-image-{abi}-amd64-unsigned",
            f"linux-headers-{abi}-amd64",
            f"linux-headers-{abi}-common",
            f"linux-kbuild-{abi}",
            f"linux-source-{SERIES}",
        )
        step.run("apt-get", "download", *(f"{name}={version}" for name in names), cwd=directory)

    return cache.entry(f"packages-{SERIES}", f"Downloading Debian's Linux {SERIES}", download)


def _debian_kernel() -> Kernel:
    packages = _packages()

    def unpack(directory: Path, step: Step) -> None:
        for pattern in ("linux-image-*.deb", "linux-headers-*.deb", "linux-kbuild-*.deb"):
            for package in packages.glob(pattern):
                step.run("dpkg-deb", "--extract", package, directory)
        makefile = _only(directory, "usr/src/linux-headers-*-amd64/Makefile")
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{directory}/usr/src/"))

    unpacked = cache.entry(f"debian-{_version(packages)}", f"Unpacking Debian's Linux {SERIES}", unpack)
    return Kernel(
        image=_only(unpacked, "boot/vmlinuz-*"),
        build=_only(unpacked, "usr/src/linux-headers-*-amd64"),
        modules=_only(unpacked, "lib/modules/*"),
    )


def _built_kernel(name: str) -> Kernel:
    config = "".join((CONFIGS / f"{part}.config").read_text() for part in ("common", name))
    wanted = sorted(line for line in config.splitlines() if line.startswith("CONFIG_"))
    tree = source()

    def build(directory: Path, step: Step) -> None:
        make = ("make", "-C", str(tree), f"O={directory}/build", f"-j{CPUS}", *BUILT[name])
        (directory / "config").write_text(config)
        step.run(*make, f"KCONFIG_ALLCONFIG={directory}/config", "allnoconfig")
        lost = set(wanted) - set((directory / "build/.config").read_text().splitlines())
        if lost:
            raise Failure(f"Kconfig dropped these lines of {CONFIGS}: {' '.join(sorted(lost))}")
        step.run(*make, "bzImage", "modules")
        step.run(*make, f"INSTALL_MOD_PATH={directory}", "DEPMOD=/sbin/depmod", "modules_install")

    # A module must come from its kernel's compiler, so another compiler means another kernel.
    inputs = " ".join([output_of("gcc", "--version"), *wanted, *BUILT[name]])
    entry = f"{name}-{_version(_packages())}-{cache.digest(inputs)}"
    built = cache.entry(entry, f"Building the {name} kernel (once; 20 to 40 CPU-minutes)", build)
    return Kernel(
        image=built / "build/arch/x86/boot/bzImage",
        build=built / "build",
        modules=_only(built, "lib/modules/*"),
    )
