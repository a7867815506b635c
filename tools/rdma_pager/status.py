# SPDX-License-Identifier: GPL-2.0
"""rdma-pager status."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from itertools import count, islice, zip_longest

from . import Exit
from .advice import Advice, explain, untested
from .counters import Reading
from .host import DRIVERS, NO_DEVICE, Device, Host, values

CLEAR_SCREEN = "\x1b[H\x1b[2J"


def describe(device: Device, advice: Advice) -> list[str]:
    details = [device.hardware(), *map(str, device.ports), *advice.lines()]
    if gaps := untested(device):
        details.append(f"untested: {'; '.join(gaps)}")
    return [f"{device.name}: {device.owner()}", *(f"  {line}" for line in details)]


def device_json(device: Device, advice: Advice) -> dict[str, object]:
    return {**asdict(device), **asdict(advice), "untested": untested(device)}


def settings_line(settings: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items()) or "none"


def _advice_for_host(host: Host, devices: list[Device]) -> Advice:
    if cards := host.cards_without_mlx5_ib():
        return Advice(
            [f"mlx5_ib is not loaded, so {', '.join(cards)} has no RDMA device."], ["run 'modprobe mlx5_ib'."]
        )
    if not any(device.driver in DRIVERS for device in devices):
        return Advice([NO_DEVICE.why], [NO_DEVICE.do])
    return Advice()


def _verdict(devices: list[Device]) -> Exit:
    served = [device.served for device in devices if device.driver in DRIVERS]
    if not served:
        return Exit.CANNOT_RUN
    return Exit.OK if all(served) else Exit.FAILED


def _counter_lines(reading: Reading) -> list[str]:
    cells = [f"  {name:<22}{value:>15}" for name, value in reading.counters.items()]
    half = (len(cells) + 1) // 2
    return [
        f"{left} {right}".rstrip() for left, right in zip_longest(cells[:half], cells[half:], fillvalue="")
    ]


def _show(host: Host, devices: list[Device], *, as_json: bool) -> None:
    advice = {driver: explain(host, driver) for driver in {device.driver for device in devices}}
    for_host = _advice_for_host(host, devices)
    facts, reading, parameters = host.facts(), Reading.of(host), values(host.module() / "parameters")
    if as_json:
        listed = [device_json(device, advice[device.driver]) for device in devices]
        whole = {
            "host": facts,
            "devices": listed,
            **asdict(for_host),
            "parameters": parameters,
            **asdict(reading),
        }
        print(json.dumps(whole, indent=1))
        return

    lines = [
        f"rdma-pager {facts['tool']}, module {facts['module']}, Linux {facts['kernel'].partition(' ')[0]}"
    ]
    for device in devices:
        lines += ["", *describe(device, advice[device.driver])]
    if for_host.why:
        lines += ["", *for_host.lines()]
    if reading.counters:
        lines += [
            "",
            f"Parameters: {settings_line(parameters)}",
            "",
            "Counters, for all devices, since the module was loaded",
        ]
        lines += [*_counter_lines(reading), "", *reading.latency_lines()]
    print("\n".join(lines))


def _frame(devices: list[Device], now: Reading, change: Reading, seconds: float) -> list[str]:
    owners = "; ".join(f"{device.name}: {device.owner()}" for device in devices)
    lines = [f"{time.strftime('%X')}  {owners}"]
    if not now.counters:
        return [*lines, "rdma_pager is not loaded", ""]
    lines.append(f"  {'':<22}{'total':>15}{'each second':>15}")
    lines += [
        f"  {name:<22}{total:>15}{change.counters[name] / seconds:>15.0f}"
        for name, total in now.counters.items()
        if total
    ]
    return [*lines, *change.latency_lines(), ""]


def _watch(host: Host, options: Namespace) -> None:
    before, then = Reading.of(host), time.monotonic()
    for _ in islice(count(), options.count):
        time.sleep(options.interval)
        reading, now = Reading.of(host), time.monotonic()
        change = reading.since(before)
        if options.json:
            print(
                json.dumps(
                    {"time": time.time(), "seconds": now - then, **asdict(reading), "change": asdict(change)}
                ),
                flush=True,
            )
        else:
            frame = "\n".join(_frame(host.devices(), reading, change, now - then))
            print(CLEAR_SCREEN + frame if sys.stdout.isatty() else frame, flush=True)
        before, then = reading, now


def run(host: Host, options: Namespace) -> Exit:
    if options.watch or options.count:
        _watch(host, options)
        return _verdict(host.devices())
    devices = host.devices()
    _show(host, devices, as_json=options.json)
    return _verdict(devices)
