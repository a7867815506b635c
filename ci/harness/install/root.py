# SPDX-License-Identifier: GPL-2.0
"""A real Debian 12 root file system, as a folder and as a disk, and the packages that it may add later."""

import os
from pathlib import Path

from .. import CHECKOUT, cache
from ..step import Step, output_of

PACKAGES = CHECKOUT / "ci/install/root-packages.txt"
DPKG_OPTIONS = "ci/install/dpkg-options.txt"
SETTINGS = "ci/install/settings"
LATER = ("linux-source-6.12", "linux-source-6.1", "linux-image-amd64", "linux-headers-amd64")
AS_ROOT = () if os.geteuid() == 0 else ("sudo",)


def provide() -> Path:
    """The entry holds `files`, the same as the ext4 image `disk`, and `later`, a folder of packages."""
    packages = ",".join(line for line in PACKAGES.read_text().splitlines() if line[:1].isalpha())

    def fill(directory: Path, step: Step) -> None:
        files, later = directory / "files", directory / "later"
        later.mkdir()
        hooks = (
            'rm -f "$1"/var/cache/apt/archives/*.deb',
            f'chroot "$1" apt-get --yes --download-only --no-install-recommends install {" ".join(LATER)}',
            'mv "$1"/var/cache/apt/archives/*.deb "$1"/../later',
            'chroot "$1" useradd --create-home admin',
        )
        step.run(
            *(*AS_ROOT, "mmdebstrap", "--variant=apt", f"--include={packages}", f"--dpkgopt={DPKG_OPTIONS}"),
            f"--essential-hook=sync-in {SETTINGS} /",
            *(f"--customize-hook={hook}" for hook in hooks),
            *("bookworm", str(files), *_sources()),
            cwd=CHECKOUT,
        )
        (directory / "disk").touch()
        step.run(*AS_ROOT, "/sbin/mke2fs", "-q", "-t", "ext4", "-d", files, directory / "disk", "6G")

    inputs = [PACKAGES, CHECKOUT / DPKG_OPTIONS, *sorted((CHECKOUT / SETTINGS).rglob("*"))]
    key = cache.digest(" ".join([*LATER, *(file.read_text() for file in inputs if file.is_file())]))
    return cache.entry(f"root-{key}", "Making a Debian host", fill)


def _sources() -> list[str]:
    """Debian's archives, wherever this machine gets them."""
    line = "deb $(REPO_URI) $(RELEASE) main"
    found = output_of("apt-get", "indextargets", "--format", line, "Origin: Debian", "Component: main")
    return sorted(set(found.splitlines()))
