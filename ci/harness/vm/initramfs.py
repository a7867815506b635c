# SPDX-License-Identifier: GPL-2.0
"""The guest's first file system. All that is under /overlay ends up laid over the host's files."""

import os
import shlex
import stat
from pathlib import Path, PurePosixPath

from .. import CHECKOUT
from .boot_files import BootFiles
from .options import Options

GUEST_SCRIPTS = CHECKOUT / "ci/guest"
MODULES_FOR_ROOT = ("9pnet_virtio", "9p", "overlay")


def create(options: Options, boot: BootFiles, variables: dict[str, str]) -> bytes:
    files: dict[str, bytes | Path] = {
        "init": (GUEST_SCRIPTS / "init").read_bytes(),
        "bin/busybox": Path("/bin/busybox").read_bytes(),
        "overlay/run/vm/job.sh": _job(options, variables),
        "overlay/run/vm/main.sh": (GUEST_SCRIPTS / "main.sh").read_bytes(),
        "overlay/run/vm/nic.sh": (GUEST_SCRIPTS / f"nic/{options.nic}.sh").read_bytes(),
    }
    for position, module in enumerate(boot.stock_modules(MODULES_FOR_ROOT)):
        files[f"modules/{position:02}-{module.name}"] = module.read_bytes()
    for name, content in boot.module_tree(options.driver).items():
        files[f"overlay/usr/lib/modules/{boot.release}/{name}"] = content
    return _archive(files)


def _job(options: Options, variables: dict[str, str]) -> bytes:
    environment = {
        "RDMA_PAGER_NIC": options.nic,
        "RDMA_PAGER_DRIVER": options.driver,
        "RDMA_PAGER_KERNEL": options.kernel,
        "RDMA_PAGER_SCHEME": options.scheme,
        "RDMA_PAGER_COSTS": options.costs,
        "RDMA_PAGER_IOMMU": str(int(options.iommu)),
        "RDMA_PAGER_TIMED": str(int(options.timed)),
        "RDMA_PAGER_CARDS": str(options.cards),
        "RDMA_PAGER_CHECKOUT": str(CHECKOUT),
        "RDMA_PAGER_DIRECTORY": str(Path.cwd()),
        **variables,
    }
    if options.disk:
        environment |= {"RDMA_PAGER_DISK": "/dev/vda", "RDMA_PAGER_SWAP": "/dev/vdb"}
    if coverage := os.environ.get("RDMA_PAGER_COVERAGE"):
        environment["RDMA_PAGER_COVERAGE"] = coverage
    if options.gdb:
        environment["RDMA_PAGER_GDB"] = "1"
    if options.pmem:
        environment["RDMA_PAGER_PMEM"] = "/dev/pmem0"
    lines = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
    return os.fsencode("\n".join([*lines, f"set -- {shlex.join(options.command)}", ""]))


def _archive(files: dict[str, bytes | Path]) -> bytes:
    """A cpio archive in the "newc" format, the same bytes every time. A Path becomes a link to it."""
    directories = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    members = [(name, stat.S_IFDIR | 0o755, b"") for name in sorted(directories)]
    for name, content in sorted(files.items()):
        if isinstance(content, Path):
            members.append((name, stat.S_IFLNK | 0o777, bytes(content)))
        else:
            members.append((name, stat.S_IFREG | 0o755, content))
    archive = bytearray()
    for inode, (name, mode, data) in enumerate([*members, ("TRAILER!!!", 0, b"")], 1):
        fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in (header.encode(), data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)
