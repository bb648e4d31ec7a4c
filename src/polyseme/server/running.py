"""Listening and serving."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from polyseme.api.store import Store
from polyseme.errors import InputError
from polyseme.server.access import Access
from polyseme.server.app import new_app
from polyseme.server.service import Service


def run(
    store: Store,
    host: str,
    port: int,
    access: Access,
    wordnet: Path | None,
    announce: Callable[[str], None],
) -> None:
    """Until interrupted. `announce` gets the address once the first query will be quick."""
    service = Service(store, wordnet)
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        service.warm_up()
        app = new_app(service, access)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port} ({error}). Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait for 40 ms
    return listener
