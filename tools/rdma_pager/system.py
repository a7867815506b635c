# SPDX-License-Identifier: GPL-2.0
"""rdma-pager disable, enable and rebuild. The package's scripts do the work, and speak for themselves."""

import json
import os
import subprocess
from argparse import Namespace

from . import Exit, Problem
from .host import Host


def run(host: Host, options: Namespace) -> Exit:
    name, *arguments = options.script
    command = [str(host.installation.script(name)), *arguments, *options.releases]
    if os.geteuid() != 0:
        raise Problem(
            Exit.CANNOT_RUN,
            f"'{options.command}' changes the system, and you are not root.",
            "run it again with sudo.",
        )
    output = subprocess.PIPE if options.json else None
    errors = subprocess.STDOUT if options.json else None
    result = subprocess.run(command, stdout=output, stderr=errors, text=True, errors="replace", check=False)
    if options.json:
        print(
            json.dumps({"succeeded": result.returncode == 0, "output": result.stdout.splitlines()}, indent=1)
        )
    return Exit.OK if result.returncode == 0 else Exit.FAILED
