# SPDX-License-Identifier: GPL-2.0
"""A kernel's image and modules, in the form in which an emulated CPU loads them fastest."""

import lzma
import re
import shutil
import struct
from collections.abc import Iterable
from pathlib import Path

from .. import BUILD, build, cache, kernels
from ..step import Step, output_of

# Every module but those for hardware that no guest has. What these depend on comes with them.
USEFUL_MODULES = re.compile(
    r"kernel/(arch/x86/crypto|crypto|fs|lib|mm|net/(9p|8021q|core|ipv4|ipv6|sched)"
    r"|drivers/(block|dax|dma-buf|infiniband|md|nvdimm|nvme|virtio))/|kernel/drivers/net/[^/]+$"
)
# Fields of a bzImage's header (Documentation/arch/x86/boot.rst).
SETUP_SECTORS_OFFSET = 0x1F1
PAYLOAD_OFFSET = 0x248


class BootFiles:
    def __init__(self, name: str) -> None:
        self._name = name
        self._kernel = kernels.provide(name)
        # With KASAN and GCC 16, Linux 6.12's entry for a bare image calls memcmp before KASAN is up.
        self._boots_bare = name not in kernels.BUILT
        self.release = self._kernel.modules.name
        key = cache.digest(f"{self._kernel.image} {USEFUL_MODULES.pattern}")
        self._directory = cache.entry(
            f"boot-{name}-{key}", f"Preparing the {name} kernel to boot", self._fill
        )
        self._stock = self._directory / "lib/modules" / self.release

    def image(self, paging: int) -> Path:
        # A bare ELF image saves decompression, but only the decompressor turns on 5-level paging.
        return self._directory / "vmlinux" if self._boots_bare and paging == 4 else self._kernel.image

    def stock_modules(self, names: Iterable[str]) -> list[Path]:
        """The files to load, in order, to have these modules. Built-in ones need none."""
        query = ("--dirname", self._directory, "--set-version", self.release, "--config", "/dev/null")
        plan = output_of("/sbin/modprobe", *query, "--show-depends", "--all", *names)
        return [Path(file) for file in dict.fromkeys(re.findall(r"^insmod (.*\.ko)", plan, re.MULTILINE))]

    def module_tree(self, driver: str) -> dict[str, bytes | Path]:
        """What goes in /lib/modules/<release>: contents, or the target of a link."""
        if driver == "stock":
            return {path.name: path for path in self._stock.iterdir()}
        prefix = BUILD / "vm" / f"modules-{self._name}"
        tree = prefix / "lib/modules" / self.release
        with cache.locked(build.LOCK):
            self._index_with_ours(prefix, tree)
            files = [*tree.glob("modules.*"), *tree.glob("updates/*.ko")]
            contents = {str(path.relative_to(tree)): path.read_bytes() for path in sorted(files)}
        return {**contents, "kernel": self._stock / "kernel"}

    def _index_with_ours(self, prefix: Path, tree: Path) -> None:
        ours = sorted(build.modules_of(self._name).glob("*.ko"))
        inputs = str([self._stock, *((path.name, path.stat().st_mtime_ns) for path in ours)])
        stamp = prefix / cache.digest(inputs)
        if stamp.exists():
            return
        if prefix.exists():
            shutil.rmtree(prefix)
        shutil.copytree(self._stock, tree, ignore=shutil.ignore_patterns("kernel"))
        (tree / "kernel").symlink_to(self._stock / "kernel")
        (tree / "updates").mkdir()
        for module in ours:
            _strip(module, tree / "updates" / module.name)
        self._depmod(prefix)
        stamp.touch()

    def _depmod(self, prefix: Path) -> None:
        output_of("/sbin/depmod", "--basedir", prefix, "--config", "/dev/null", self.release)

    def _fill(self, directory: Path, step: Step) -> None:
        if self._boots_bare:
            self._extract_elf(directory, step)
        tree = directory / "lib/modules" / self.release
        self._copy_modules(tree)
        for index in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
            shutil.copy(self._kernel.modules / index, tree)
        self._depmod(directory)

    def _extract_elf(self, directory: Path, step: Step) -> None:
        image = self._kernel.image.read_bytes()
        offset, length = struct.unpack_from("<II", image, PAYLOAD_OFFSET)
        start = (image[SETUP_SECTORS_OFFSET] + 1) * 512 + offset
        packed = directory / "vmlinux.packed"
        packed.write_bytes(image[start : start + length - 4])  # kbuild appends the unpacked size.
        # It reads xz too, which is what Debian's 6.1 has.
        step.run("zstd", "--decompress", "--rm", packed, "-o", directory / "vmlinux")

    def _copy_modules(self, tree: Path) -> None:
        root = self._kernel.modules
        available = {_module_name(path.name): path.relative_to(root) for path in root.glob("kernel/**/*.ko*")}
        pending = [name for name, path in available.items() if USEFUL_MODULES.match(str(path))]
        while pending:
            path = available.pop(pending.pop(), None)
            if path is None:
                continue
            content = (root / path).read_bytes()
            if path.suffix == ".xz":
                content, path = lzma.decompress(content), path.with_suffix("")
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(content)
            _strip(tree / path, tree / path)
            for names in re.findall(rb"\0depends=([\w,-]+)\0", content):
                pending += map(_module_name, names.decode().split(","))


def _module_name(file: str) -> str:
    return file.partition(".")[0].replace("-", "_")


def _strip(module: Path, result: Path) -> None:
    """Drop the type information and the signature, which the kernel would spend long checking."""
    output_of("objcopy", "--strip-debug", "--remove-section=.BTF", module, result)
