# SPDX-License-Identifier: GPL-2.0
"""The first guest's control of the second, over the link that ci/vm --peer puts between them."""

import contextlib
import threading
import time
from multiprocessing.managers import BaseManager
from typing import cast

from guest import PATIENCE_SECONDS, PEER_ADDRESS, Guest, setting

PORT = 18500
KEY = b"ci/clients"  # No secret: only the two guests are on the link.


class Manager(BaseManager):
    pass


def serve() -> None:
    """Until the first guest calls dismiss_peer()."""
    guest, dismissed = Guest(), threading.Event()
    Manager.register("guest", lambda: guest)
    Manager.register("dismissed", lambda: dismissed)
    server = Manager((_on_link("ADDRESS"), PORT), KEY).get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    dismissed.wait()


def peer() -> Guest:
    return cast(Guest, _proxy("guest"))


def dismiss_peer() -> None:
    # The peer may be gone before it has answered.
    with contextlib.suppress(EOFError, ConnectionError):
        cast(threading.Event, _proxy("dismissed")).set()


def _on_link(name: str) -> str:
    if not PEER_ADDRESS:
        raise SystemExit("This guest has no peer: see ci/vm --peer")
    return setting(name)


def _proxy(name: str) -> object:
    Manager.register(name)
    manager = Manager((_on_link("PEER_ADDRESS"), PORT), KEY)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            manager.connect()
            return getattr(manager, name)()
        time.sleep(0.1)
    raise TimeoutError("the peer does not run ci/clients/serve")
