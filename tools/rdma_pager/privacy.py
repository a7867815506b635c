# SPDX-License-Identifier: GPL-2.0
"""Keeps what names a host or its network out of a report."""

import re

ADDRESS = re.compile(
    r"""(?<![\w:.]) (
        (\d{1,3}\.){3} \d{1,3}                                  # IPv4
      | ([0-9a-f]{0,4}:){3,} ([0-9a-f]{1,4} | (\d{1,3}\.){3}\d{1,3})  # MAC, GUID, GID, IPv6
      | [0-9a-f]{4} :: [0-9a-f]{1,4}
    ) (?![\w]|[.:]\w)""",
    re.VERBOSE | re.IGNORECASE,
)
LABELLED = re.compile(r"\b(guid|serial(?: number)?)([ :=]+)\w{6,}", re.IGNORECASE)


def redact(text: str, host_name: str) -> str:
    for name in filter(None, (host_name, host_name.partition(".")[0])):
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "HOST", text)
    return LABELLED.sub(r"\1\2HIDDEN", ADDRESS.sub("ADDRESS", text))
