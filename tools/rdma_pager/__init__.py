# SPDX-License-Identifier: GPL-2.0
"""The rdma-pager command: how each part of it ends."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    CANNOT_RUN = 3
    INTERRUPTED = 130


class Problem(Exception):
    """Stops a command, with what is wrong and what to do about it."""

    def __init__(self, status: Exit, why: str, do: str) -> None:
        super().__init__(why)
        self.status, self.why, self.do = status, why, do
