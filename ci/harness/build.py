# SPDX-License-Identifier: GPL-2.0
"""Bringing the checkout's build up to date, one make at a time."""

from pathlib import Path

from . import BUILD, CHECKOUT, cache, kernels
from .step import CPUS, Step

# Relative to the checkout, whose own path may hold characters that LD_PRELOAD cannot.
MODELS = "build/devices/models.so"
INSTANT_IO = "build/vm/instant_io.so"
LOCK = BUILD / "make.lock"


def modules_of(kernel: str) -> Path:
    return BUILD / "modules" / kernel / "out"


def make(target: str, *variables: str) -> None:
    with cache.locked(LOCK):
        step = Step(f"Building {target}", BUILD / f"logs/{Path(target).name}.log")
        step.run("make", f"-j{CPUS}", target, *variables, cwd=CHECKOUT)


def make_modules(name: str) -> None:
    kernel = kernels.provide(name)
    make(
        "modules",
        f"KDIR={kernel.build}",
        f"KSRC={kernels.source(kernel.series)}",
        f"MODULE_DIR=build/modules/{name}",
        *kernel.toolchain,
    )
