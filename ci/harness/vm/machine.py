# SPDX-License-Identifier: GPL-2.0
"""QEMU's and the kernel's command lines."""

from pathlib import Path

from .. import build
from . import debugger
from .options import MODELS, Options

MEMORY_MIB = 2048
PMEM_MIB = 256
DISK_BYTES = 1 << 30
# Files that the guest writes, each through a serial port of that name.
OUTPUT_PORTS = ("stdout", "stderr", "setup", "events")
# Without ioeventfd a request is served before the guest's next instruction, so no output is lost at the end.
VIRTIO = "disable-legacy=on,ioeventfd=off"
BOARD = (
    *("qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
    *("-machine", "q35,sata=off,smbus=off,smm=off,vmport=off,i8042=off"),
)


def environment(options: Options) -> list[str]:
    preloaded = [build.MODELS] * (options.nic in MODELS) + [build.INSTANT_IO] * options.timed
    return ["LD_PRELOAD=" + ":".join(preloaded)]


def command(options: Options, image: Path, directory: Path, control: int) -> list[str]:
    """`directory` holds the initramfs and takes the guest's output. `control` is a socket to the guest."""
    return [
        *BOARD,
        *("-kernel", str(image), "-initrd", str(directory / "initramfs")),
        *("-append", " ".join(_kernel_arguments(options))),
        *processors(options.timed, options.paging),
        *_memory(options),
        *(("-device", "intel-iommu,intremap=on,aw-bits=48") if options.iommu else ()),
        *_ports(options, directory, control),
        *share("host", Path("/"), ",readonly=on"),
        *share("current", Path.cwd(), ""),
        *(debugger.qemu_arguments(directory) if options.gdb else ()),
        *(_disks(directory) if options.disk else ()),
        *(_cards(options) if options.nic in MODELS else ()),
    ]


def link(socket: int, station: int) -> list[str]:
    return [
        *("-netdev", f"socket,id=link,fd={socket}"),
        *("-device", f"virtio-net-pci,netdev=link,mac=02:00:00:00:00:{station:02x},romfile=,{VIRTIO}"),
    ]


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _kernel_arguments(options: Options) -> list[str]:
    arguments = [
        *("console=ttyS0", "console_msg_format=syslog", "printk.devkmsg=on", "log_buf_len=2M"),
        f"loglevel={8 if options.kernel_log else 5}",
        *("panic=-1", "oops=panic", "nokaslr"),
        # An emulated CPU on a busy host keeps poor time, and has no use for these self-tests.
        *("tsc=reliable", "no_timer_check", "cryptomgr.notests", "noreplace-smp"),
    ]
    if not options.timed:
        # QEMU translates a program's code anew at each address that it is loaded at.
        arguments += ["mitigations=off", "norandmaps"]
    if options.numa:
        # It invalidates pages when it likes, the more often the slower the host.
        arguments.append("numa_balancing=disable")
    if options.no_spare_keys:
        arguments.append("mlx5_core.prof_sel=1")
    if options.iommu:
        arguments.append("intel_iommu=on")
    if options.pmem:
        arguments.append(f"memmap={PMEM_MIB}M!1G")
    return arguments


def processors(timed: bool, paging: int) -> list[str]:
    # QEMU takes each byte of a `rep` instruction as an instruction, so steer the guest away from them.
    cpu = f"max,erms=off,fsrm=off,la57={'on' if paging == 5 else 'off'}"
    if not timed:
        return ["-accel", "tcg,thread=multi", "-cpu", cpu, "-smp", "2,sockets=2"]
    return [
        *("-accel", "tcg", "-cpu", cpu, "-smp", "1"),
        *("-icount", "shift=0,sleep=off", "-rtc", "base=2025-01-01,clock=vm", "-seed", "1"),
    ]


def _memory(options: Options) -> list[str]:
    total = MEMORY_MIB + (PMEM_MIB if options.pmem else 0)
    arguments = ["-m", f"{total}M"]
    if options.numa:
        small = MEMORY_MIB // 4
        for node, (size, cpus) in enumerate(
            [(total - 2 * small, ",cpus=0"), (small, ",cpus=1"), (small, "")]
        ):
            arguments += ["-object", f"memory-backend-ram,id=node{node},size={size}M"]
            arguments += ["-numa", f"node,nodeid={node},memdev=node{node}{cpus}"]
    return arguments


def _ports(options: Options, directory: Path, control: int) -> list[str]:
    """ci/guest/main.sh knows the ports by their numbers."""
    arguments = [
        *("-chardev", f"file,id=kernel,path={_escaped(directory / 'kernel')}", "-serial", "chardev:kernel"),
        *("-device", f"virtio-serial-pci,max_ports=6,{VIRTIO}"),
    ]
    backends = {name: f"file,path={_escaped(directory / name)}" for name in OUTPUT_PORTS}
    backends["control"] = f"socket,fd={control}"
    for number, (name, backend) in enumerate(backends.items(), 1):
        arguments += ["-chardev", f"{backend},id={name}"]
        arguments += ["-device", f"virtserialport,chardev={name},nr={number}"]
    if not options.command:
        arguments += ["-chardev", "stdio,id=shell,signal=off", "-device", "virtconsole,chardev=shell,nr=0"]
    return arguments


def share(tag: str, path: Path, access: str) -> list[str]:
    return [
        *("-fsdev", f"local,id={tag},path={_escaped(path)},security_model=none,multidevs=remap{access}"),
        *("-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},{VIRTIO}"),
    ]


def _disks(directory: Path) -> list[str]:
    arguments = []
    for name in ("disk", "swap"):
        with (directory / name).open("wb") as file:
            file.truncate(DISK_BYTES)
        arguments += disk(name, directory / name)
    return arguments


def disk(name: str, file: Path) -> list[str]:
    return [
        *("-drive", f"id={name},file={_escaped(file)},format=raw,if=none,cache=unsafe"),
        *("-device", f"virtio-blk-pci,drive={name},{VIRTIO}"),
    ]


def _cards(options: Options) -> list[str]:
    settings = {"costs": options.costs}
    if options.nic == "connectx":
        settings["scheme"] = options.scheme
    settings.update(options.settings)
    text = "+".join(f"{key}:{value}" for key, value in settings.items())
    return [word for slot in range(1, options.cards + 1) for word in card(slot, MODELS[options.nic], text)]


def card(slot: int, model: str, settings: str) -> list[str]:
    return [
        *("-device", f"pcie-root-port,id=slot{slot},chassis={slot},hotplug=off"),
        *("-device", f"{model},bus=slot{slot},settings={settings}"),
    ]
