# SPDX-License-Identifier: GPL-2.0
"""A guest that boots from its own disk, with its own kernel and initramfs, and has both cards."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .. import CHECKOUT, build
from ..step import output_of
from ..suites import cases
from ..vm import kernel_log, machine
from ..vm.options import MODELS

BOOT_SECONDS = 3600
START = (
    "mkdir -p /host /work && mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose host /host && "
    "mount -t 9p -o trans=virtio,msize=512000 work /work && exec /bin/bash /work/start"
)


@dataclass(frozen=True)
class Boot:
    step: str  # A function of ci/install/steps.sh.
    arguments: str = ""
    series: str = "6.12"


class Host:
    def __init__(self, disk: Path, work: Path, variables: dict[str, str]) -> None:
        self._disk = disk
        self._work = work
        self._variables = variables

    def boot(self, boot: Boot, log: Path) -> list[cases.Case]:
        job = self._variables | {"STEP": boot.step}
        (self._work / "job.sh").write_text("".join(f"{key}={shlex.quote(job[key])}\n" for key in job))
        (self._work / "start").write_text(shlex.quote(f"/host{CHECKOUT}/ci/install/guest"))
        (self._work / "output").write_text("")
        self._read_boot_files(boot.series)
        qemu = subprocess.run(
            ["timeout", str(BOOT_SECONDS), "env", f"LD_PRELOAD={build.MODELS}", *self._command(boot)],
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        output = (self._work / "output").read_text(errors="replace")
        log.write_text(output + qemu.stdout + qemu.stderr)
        ended = qemu.returncode == 0 and re.search(r"^1\.\.", output, re.MULTILINE)
        clean = "BREACH: " not in qemu.stderr and not kernel_log.REPORT.search(qemu.stdout)
        return [*cases.find(output), cases.Case(f"{boot.step} ends with no report", bool(ended and clean))]

    def _read_boot_files(self, series: str) -> None:
        """In place of a boot loader."""
        listing = output_of("/sbin/debugfs", "-R", "ls -p /boot", self._disk)
        (release,) = re.findall(rf"/vmlinuz-({re.escape(series)}\.[^/]*)/", listing)
        for name in ("vmlinuz", "initrd.img"):
            output_of("/sbin/debugfs", "-R", f'dump /boot/{name}-{release} "{self._work / name}"', self._disk)

    def _command(self, boot: Boot) -> list[str]:
        arguments = (
            "root=/dev/vda rw console=ttyS0 loglevel=5 panic=-1 mitigations=off norandmaps tsc=reliable",
            "no_timer_check cryptomgr.notests fsck.mode=skip",
            "systemd.show_status=false udev.event_timeout=900",
            "systemd.unit=multi-user.target systemd.wants=kernel-command-line.service",
            "systemd.run_success_action=reboot systemd.run_failure_action=reboot",
            f"systemd.run=\"/bin/sh -c '{START}'\"",
            boot.arguments,
        )
        cards = []
        for slot, model in enumerate(MODELS.values(), 1):
            cards += machine.card(slot, model, "costs:free")
        return [
            *machine.BOARD,
            *machine.processors(timed=False, paging=4),
            *("-m", f"{machine.MEMORY_MIB}M", "-serial", "stdio", "-append", " ".join(arguments)),
            *("-kernel", str(self._work / "vmlinuz"), "-initrd", str(self._work / "initrd.img")),
            *machine.disk("root", self._disk),
            *machine.share("host", Path("/"), ",readonly=on"),
            *machine.share("work", self._work, ""),
            *machine.share("ccache", Path(self._variables["CCACHE"]), ""),
            *cards,
        ]
