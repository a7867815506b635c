# SPDX-License-Identifier: GPL-2.0
"""The host and its RDMA devices, as sysfs and procfs show them. Nothing here writes."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from . import Exit, Problem
from .installation import Installation

MLX5, HFI1, RXE = DRIVERS = ("mlx5_ib", "hfi1", "rdma_rxe")
NO_DEVICE = Problem(
    Exit.CANNOT_RUN,
    "this host has no ConnectX, Omni-Path or Soft-RoCE device.",
    "load its driver, or make a Soft-RoCE device with 'rdma link add rxe0 type rxe netdev INTERFACE'.",
)


def read(path: Path) -> str:
    """Empty if there is no such file. A device can go at any moment, and some files refuse a read."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def entries(directory: Path) -> list[Path]:
    """In natural order, so that mlx5_2 comes before mlx5_10."""
    try:
        found = list(directory.iterdir())
    except OSError:
        return []
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def values(directory: Path) -> dict[str, str]:
    return {file.name: value for file in entries(directory) if (value := read(file))}


@dataclass(frozen=True)
class Port:
    number: int
    state: str
    link_layer: str
    rate: str

    def __str__(self) -> str:
        return f"port {self.number} {self.state}, {self.link_layer}, {self.rate}"


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    served: bool
    board: str
    pci_id: str
    firmware: str
    ports: list[Port]
    virtual_function: bool
    bonded: bool

    def owner(self) -> str:
        return f"{self.driver} with rdma_pager" if self.served else f"stock {self.driver}"

    def hardware(self) -> str:
        facts = (
            self.board,
            self.pci_id and f"PCI {self.pci_id}",
            self.firmware and f"firmware {self.firmware}",
        )
        return ", ".join(filter(None, facts)) or "in software"

    def active_ports(self) -> list[int]:
        return [port.number for port in self.ports if port.state == "ACTIVE"]


@dataclass(frozen=True)
class Target:
    """A port that can carry traffic."""

    device: Device
    port: int


@dataclass(frozen=True)
class Host:
    installation: Installation
    root: Path = Path("/")

    def module(self, name: str = "rdma_pager") -> Path:
        return self.root / "sys/module" / name

    def devices(self) -> list[Device]:
        return [self._device(path) for path in entries(self.root / "sys/class/infiniband")]

    def cards_without_mlx5_ib(self) -> list[str]:
        if self.module(MLX5).exists():
            return []
        return [
            path.name for path in entries(self.root / "sys/bus/pci/drivers/mlx5_core") if ":" in path.name
        ]

    def target(self, name: str) -> Target:
        """`name` is DEVICE, for its first active port, or DEVICE/PORT."""
        device_name, slash, port = name.partition("/")
        devices = {device.name: device for device in self.devices()}
        if device_name not in devices:
            known = f"name one of {', '.join(devices)}." if devices else NO_DEVICE.do
            raise Problem(Exit.BAD_INPUT, f"there is no RDMA device '{device_name}'.", known)
        device = devices[device_name]
        if device.driver not in DRIVERS:
            raise Problem(
                Exit.CANNOT_RUN,
                f"{device.name} belongs to {device.driver}.",
                f"name a device of {', '.join(DRIVERS)}.",
            )
        if slash and port not in (str(each.number) for each in device.ports):
            raise Problem(Exit.BAD_INPUT, f"{device.name} has no port '{port}'.", "see 'rdma-pager status'.")
        active = [number for number in device.active_ports() if not slash or str(number) == port]
        if not active:
            raise Problem(
                Exit.CANNOT_RUN,
                f"{name} is not ACTIVE.",
                "check its cable, and that a subnet manager runs or its Ethernet interface is up.",
            )
        return Target(device, active[0])

    def facts(self) -> dict[str, str]:
        """What a bug report needs, and nothing that names the host."""

        def field(file: str, label: str) -> str:
            found = re.search(rf'^{label}\s*[:=]\s*"?([^"\n]*)', read(self.root / file), re.MULTILINE)
            return found[1] if found else "unknown"

        kernel = self.root / "proc/sys/kernel"
        arguments = read(self.root / "proc/cmdline").split()
        return {
            "tool": self.installation.version(),
            "module": read(self.module() / "version") or "not loaded",
            "kernel": f"{read(kernel / 'osrelease')} {read(kernel / 'version')}",
            "taint": read(kernel / "tainted"),
            "kernel_options": " ".join(
                word
                for word in arguments
                if re.match(r"(\w*iommu|rdma_pager|mlx5_\w+|hfi1|mitigations)\b", word)
            ),
            "system": field("etc/os-release", "PRETTY_NAME"),
            "libibverbs": " ".join(
                path.name.partition(".so.")[2] for path in self.root.glob("usr/lib/*/libibverbs.so.1.*")
            ),
            "architecture": os.uname().machine,
            "cpu": f"{os.cpu_count()} x {field('proc/cpuinfo', 'model name')}",
            "memory": field("proc/meminfo", "MemTotal"),
            "huge_pages": read(self.root / "sys/kernel/mm/transparent_hugepage/enabled"),
            "iommu": "on" if entries(self.root / "sys/kernel/iommu_groups") else "off",
        }

    def _device(self, path: Path) -> Device:
        driver = _driver_of(path)
        card = path / "device"
        is_card = driver != RXE
        return Device(
            name=path.name,
            driver=driver,
            served=driver in DRIVERS and (self.module() / "holders" / driver).exists(),
            board=read(path / "board_id"),
            pci_id=":".join(
                filter(None, (read(card / file)[2:] for file in ("vendor", "device") if is_card))
            ),
            firmware=read(path / "fw_ver") if is_card else "",
            ports=[_port(port) for port in entries(path / "ports")],
            virtual_function=is_card and ((card / "physfn").exists() or (card / "sfnum").exists()),
            bonded=any(
                (self.root / "sys/class/net" / name / role).exists()
                for name in _interfaces(path)
                for role in ("bonding", "bonding_slave")
            ),
        )


def _driver_of(device: Path) -> str:
    # Only the software devices have a parent interface, and the other one, siw, is an RNIC.
    if (device / "parent").exists():
        return RXE if read(device / "node_type").endswith("CA") else "siw"
    link = device / "device/driver"
    bound = link.resolve().name if link.exists() else "an unknown driver"
    return MLX5 if bound.startswith("mlx5_core") else bound


def _interfaces(device: Path) -> list[str]:
    own = [path.name for path in entries(device / "device/net")]
    return [name for name in (*own, read(device / "parent")) if name]


def _port(path: Path) -> Port:
    state = read(path / "state").rpartition(" ")[2]
    return Port(int(path.name), state, read(path / "link_layer"), read(path / "rate"))
