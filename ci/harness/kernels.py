# SPDX-License-Identifier: GPL-2.0
"""The kernels that guests boot: Debian's own, unpacked and never installed, and those with sanitizers."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import CHECKOUT, Failure, cache
from .step import CPUS, Step, output_of

SERIES = "6.12"
# Debian's own kernels, and the package that leads to the newest headers of each.
DEBIAN = {SERIES: "linux-headers-6.12-amd64", "6.1": "linux-headers-amd64"}
CONFIGS = CHECKOUT / "ci/kernel-config"


@dataclass(frozen=True)
class Recipe:
    """A kernel that is built here, from the source of SERIES."""

    configs: tuple[str, ...]  # Files in CONFIGS.
    cost: str  # In CPU-minutes.
    compiler: str = "gcc"
    toolchain: tuple[str, ...] = ()  # make's variables, for the kernel and for modules.
    variables: tuple[str, ...] = ()  # And those for the kernel alone.
    image: str = "arch/x86/boot/bzImage"


ARM64_CLANG = ("ARCH=arm64", "LLVM=-22")
ARM64_GCC = ("ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "CC=aarch64-linux-gnu-gcc-12")
ARM64_IMAGE = "arch/arm64/boot/Image"
BUILT = {
    "debug": Recipe(("common", "debug"), "20 to 40"),
    # KCSAN watches outside modules alone: it takes samples, and the rest of the kernel would use them up
    # on races that are not ours.
    "kcsan": Recipe(("common", "kcsan"), "20 to 40", variables=("KCSAN_SANITIZE=n",)),
}
# These are for ci/ports, not for ci/vm.
PORTS = {
    "arm64-4k": Recipe(("arm64", "4k"), "5", "clang-22", ARM64_CLANG, image=ARM64_IMAGE),
    "arm64-64k": Recipe(("arm64", "64k"), "5", "aarch64-linux-gnu-gcc-12", ARM64_GCC, image=ARM64_IMAGE),
}
NAMES = (*DEBIAN, *BUILT)


@dataclass(frozen=True)
class Kernel:
    image: Path
    build: Path  # A KDIR.
    modules: Path  # <prefix>/lib/modules/<release>
    series: str = SERIES
    toolchain: tuple[str, ...] = ()


def provide(name: str) -> Kernel:
    return _debian_kernel(name) if name in DEBIAN else _built_kernel(name, (BUILT | PORTS)[name])


def source(series: str = SERIES) -> Path:
    packages = _packages(series)

    def unpack(directory: Path, step: Step) -> None:
        step.run("dpkg-deb", "--extract", _only(packages, "linux-source-*.deb"), directory)
        archive = directory / f"usr/src/linux-source-{series}.tar.xz"
        step.run("tar", "--extract", "--use-compress-program=xz -T0", "--file", archive, "-C", directory)
        archive.unlink()

    unpacked = cache.entry(f"source-{_version(packages)}", f"Unpacking the source of Linux {series}", unpack)
    return unpacked / f"linux-source-{series}"


def _only(directory: Path, pattern: str) -> Path:
    (match,) = directory.glob(pattern)
    return match


def _version(packages: Path) -> str:
    return _only(packages, "linux-source-*.deb").name.split("_")[1].replace("~", "-")


def _packages(series: str) -> Path:
    """Image, headers and source are fetched together, which is what keeps them at one version."""

    def download(directory: Path, step: Step) -> None:
        record = subprocess.run(
            ["apt-cache", "show", "--no-all-versions", DEBIAN[series]],
            capture_output=True,
            text=True,
            check=False,
        ).stdout
        depends = rf"^Depends: linux-headers-({re.escape(series)}\.\S+)-amd64 \(= (\S+)\)"
        found = re.search(depends, record, re.MULTILINE)
        if not found:
            raise Failure(f"apt knows no Linux {series}: enable bookworm-security and run apt-get update")
        abi, version = found.groups()
        names = (
            f"linux-image-{abi}-amd64-unsigned",
            f"linux-headers-{abi}-amd64",
            f"linux-headers-{abi}-common",
            f"linux-kbuild-{series if series == '6.1' else abi}",
            f"linux-source-{series}",
        )
        step.run("apt-get", "download", *(f"{name}={version}" for name in names), cwd=directory)

    return cache.entry(f"packages-{series}", f"Downloading Debian's Linux {series}", download)


def _debian_kernel(series: str) -> Kernel:
    packages = _packages(series)

    def unpack(directory: Path, step: Step) -> None:
        for pattern in ("linux-image-*.deb", "linux-headers-*.deb", "linux-kbuild-*.deb"):
            for package in packages.glob(pattern):
                step.run("dpkg-deb", "--extract", package, directory)
        makefile = _only(directory, "usr/src/linux-headers-*-amd64/Makefile")
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{directory}/usr/src/"))

    unpacked = cache.entry(f"debian-{_version(packages)}", f"Unpacking Debian's Linux {series}", unpack)
    return Kernel(
        image=_only(unpacked, "boot/vmlinuz-*"),
        build=_only(unpacked, "usr/src/linux-headers-*-amd64"),
        modules=_only(unpacked, "lib/modules/*"),
        series=series,
    )


def _built_kernel(name: str, recipe: Recipe) -> Kernel:
    config = "".join((CONFIGS / f"{part}.config").read_text() for part in recipe.configs)
    wanted = sorted(line for line in config.splitlines() if line.startswith("CONFIG_"))
    variables = (*recipe.toolchain, *recipe.variables)
    tree = source()

    def build(directory: Path, step: Step) -> None:
        make = ("make", "-C", str(tree), f"O={directory}/build", f"-j{CPUS}", *variables)
        (directory / "config").write_text(config)
        step.run(*make, f"KCONFIG_ALLCONFIG={directory}/config", "allnoconfig")
        lost = set(wanted) - set((directory / "build/.config").read_text().splitlines())
        if lost:
            raise Failure(f"Kconfig dropped these lines of {CONFIGS}: {' '.join(sorted(lost))}")
        step.run(*make, Path(recipe.image).name, "modules")
        step.run(*make, f"INSTALL_MOD_PATH={directory}", "DEPMOD=/sbin/depmod", "modules_install")

    # A module must come from its kernel's compiler, so another compiler means another kernel.
    inputs = " ".join([output_of(recipe.compiler, "--version"), *wanted, *variables])
    entry = f"{name}-{_version(_packages(SERIES))}-{cache.digest(inputs)}"
    built = cache.entry(entry, f"Building the {name} kernel (once; {recipe.cost} CPU-minutes)", build)
    return Kernel(
        image=built / "build" / recipe.image,
        build=built / "build",
        modules=_only(built, "lib/modules/*"),
        toolchain=recipe.toolchain,
    )
