# SPDX-License-Identifier: GPL-2.0
"""Where the tool's other files are, in a checkout or under a prefix."""

from dataclasses import dataclass
from pathlib import Path

from . import Exit, Problem


@dataclass(frozen=True)
class Installation:
    programs: Path
    scripts: Path
    version_file: Path

    @staticmethod
    def find() -> "Installation":
        home = Path(__file__).resolve().parents[1]
        if home.name == "tools":
            top = home.parent
            return Installation(top / "build/bin", top / "packaging/host", top / "VERSION")
        libexec = home.parents[1] / "libexec/rdma-pager"
        return Installation(libexec, libexec, home / "VERSION")

    def version(self) -> str:
        return self.version_file.read_text().strip()

    def program(self, name: str) -> Path:
        return _present(self.programs / name, "run 'make tool' in a checkout, or install rdma-pager again.")

    def script(self, name: str) -> Path:
        return _present(self.scripts / name, "install rdma-pager again.")


def _present(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise Problem(Exit.CANNOT_RUN, f"{path} is missing.", remedy)
    return path
