# SPDX-License-Identifier: GPL-2.0
"""What an administrator should know about a device: why it is on stock, and what about it is untested."""

import os
import subprocess
from dataclasses import dataclass, field

from .host import DRIVERS, HFI1, MLX5, RXE, Device, Host


@dataclass
class Advice:
    why: list[str] = field(default_factory=list)
    do: list[str] = field(default_factory=list)
    note: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [f"{label}: {text}" for label, texts in vars(self).items() for text in texts]


def explain(host: Host, driver: str) -> Advice:
    if driver not in DRIVERS:
        return Advice(why=[f"rdma_pager has nothing for {driver}."])
    advice = Advice()
    script = host.installation.script("explain")
    result = subprocess.run([script, driver], capture_output=True, text=True, errors="replace", check=False)
    for line in result.stdout.splitlines():
        label, _, text = line.partition(": ")
        if label in vars(advice):
            vars(advice)[label].append(text)
    if result.returncode != 0:
        advice.note.append(f"{script} failed: {result.stderr.strip() or result.returncode}")
    return advice


def untested(device: Device) -> list[str]:
    if device.driver not in DRIVERS:
        return []
    roce = device.driver == MLX5 and any(port.link_layer == "Ethernet" for port in device.ports)
    machine = os.uname().machine
    cases = {
        "any real ConnectX (only a model has run rdma_pager)": device.driver == MLX5,
        "any real Omni-Path card (only a model has run rdma_pager)": device.driver == HFI1,
        "RoCE": roce,
        "virtual functions and subfunctions": device.virtual_function,
        "bonding": device.bonded,
        "several ports on one device": len(device.ports) > 1 and device.driver != RXE,
        f"drivers on {machine}": machine != "x86_64",
    }
    return [text for text, applies in cases.items() if applies]
