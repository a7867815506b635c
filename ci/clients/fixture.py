# SPDX-License-Identifier: GPL-2.0
"""Running a client, in one guest or across two, and requiring that its traffic took page faults."""

import atexit
import contextlib
import functools
import itertools
import select
import socket
import time
import unittest
from collections.abc import Callable
from dataclasses import dataclass

from guest import PATIENCE_SECONDS, PEER_ADDRESS, Guest, setting

LOOPBACK = "127.0.0.1"
REGIONS_HAVE_STATISTICS = setting("NIC") == "connectx"

server_ports = itertools.count(18600)


@functools.cache
def guests() -> list[Guest]:
    """Clients run in the first, and servers in the last."""
    if not PEER_ADDRESS:
        return [Guest()]
    import link  # Here, since it takes an emulated CPU a second to load.

    atexit.register(link.dismiss_peer)
    return [Guest(), link.peer()]


@dataclass(frozen=True)
class Program:
    guest: Guest
    pid: int

    def is_running(self) -> bool:
        return self.guest.is_running(self.pid)

    def output(self) -> str:
        return self.guest.output(self.pid)


class FaultWatch:
    """One guest's two kinds of evidence. A region's statistics go with it, so look() while it lives."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._faults_before = guest.faults()
        self.pages = 0

    def faults(self) -> int:
        return self._guest.faults() - self._faults_before

    def look(self) -> None:
        if not self.pages and self.faults():
            self.pages = self._guest.pages_faulted()


class ClientTest(unittest.TestCase):
    def setUp(self) -> None:
        self._watches = [FaultWatch(guest) for guest in guests() if guest.has_odp()]

    def environment(self, guest: Guest) -> dict[str, str]:
        return {}

    def use_connection_manager(self) -> None:
        for guest in guests():
            guest.start_connection_manager()
            self.addCleanup(guest.stop_connection_manager)

    def start(self, guest: Guest, command: list[str]) -> Program:
        pid = guest.start(command, self.environment(guest))
        self.addCleanup(guest.forget, pid)
        return Program(guest, pid)

    def finish(self, *programs: Program) -> None:
        for program in programs:
            status = program.guest.wait(program.pid)
            outputs = "\n".join(each.output() for each in programs)
            self.assertEqual(status, 0, outputs)
            self.assertNotRegex(outputs, "invalid data|Couldn't|UCX +ERROR")

    def look_at_regions(self) -> None:
        for watch in self._watches if REGIONS_HAVE_STATISTICS else []:
            watch.look()

    def assert_faults(self) -> None:
        for watch in self._watches:
            self.assertGreater(watch.faults(), 0, "no page fault was counted")

    def assert_regions_faulted(self) -> None:
        self.assert_faults()
        for watch in self._watches if REGIONS_HAVE_STATISTICS else []:
            self.assertGreater(watch.pages, 0, "`rdma stat show mr` showed no page fault")

    def run_pair(self, command: Callable[[Guest], list[str]], port_options: str = "pp") -> str:
        """Runs a server and its client, and returns the client's output.

        These programs touch their buffers before they register them, so the driver maps them at once and no
        fault would happen. But they set up over TCP, and this relays that connection. Before it passes a
        message on, it has the kernel invalidate both processes' pages, so that the traffic starts cold.
        """
        near, far = guests()[0], guests()[-1]
        listen_on, connect_to = (f"-{letter}" for letter in port_options)
        port = next(server_ports)
        with socket.create_server((LOOPBACK, 0)) as listener:
            relay_port = listener.getsockname()[1]
            server = self.start(far, [*command(far), listen_on, str(port)])
            client = self.start(near, [*command(near), connect_to, str(relay_port), LOOPBACK])
            # The programs' own output explains a broken connection better.
            with (
                contextlib.suppress(ConnectionError),
                _connect(server, port) as to_server,
                _accept(client, listener) as to_client,
            ):
                self._relay(to_client, to_server, [server, client])
        self.finish(server, client)
        return client.output()

    def _relay(self, first: socket.socket, second: socket.socket, programs: list[Program]) -> None:
        other_end = {first: second, second: first}
        while ready := select.select(list(other_end), [], [], PATIENCE_SECONDS)[0]:
            message = ready[0].recv(4096)
            if not message:
                return
            self.look_at_regions()
            for program in programs:
                program.guest.invalidate(program.pid)
            other_end[ready[0]].sendall(message)
        self.fail("\n".join(["the programs stopped talking", *(each.output() for each in programs)]))


def _connect(server: Program, port: int) -> socket.socket:
    while server.is_running():
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection((PEER_ADDRESS or LOOPBACK, port))
        time.sleep(0.05)
    raise ConnectionError("the server ended without listening")


def _accept(client: Program, listener: socket.socket) -> socket.socket:
    while client.is_running():
        if select.select([listener], [], [], 0.05)[0]:
            return listener.accept()[0]
    raise ConnectionError("the client ended without connecting")
