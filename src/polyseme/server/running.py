"""Listening, serving and stopping."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn

from polyseme.errors import InputError
from polyseme.server.access import Access
from polyseme.server.app import new_app
from polyseme.server.service import Service
from polyseme.server.workload import Workload

_SECONDS_TO_FINISH = 1
_SECONDS_TO_EXIT = 2


def run(
    service: Service,
    workload: Workload,
    host: str,
    port: int,
    access: Access,
    announce: Callable[[str], None],
) -> None:
    """Serve until a signal ends the process.

    `announce` gets the address once the first query will be quick.
    """
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        _Server(service, workload, access, lambda: announce(url)).run([listener])


class _Server(uvicorn.Server):
    """Warms up before it serves, and stops promptly whatever is running."""

    def __init__(
        self, service: Service, workload: Workload, access: Access, on_ready: Callable[[], None]
    ) -> None:
        app = new_app(service, access, workload)
        super().__init__(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        self._service = service
        self._workload = workload
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # In the main thread, a long call of FAISS or torch would hold up the signal's handler.
        await asyncio.to_thread(self._service.warm_up)
        await super().startup(sockets)
        if not self.should_exit:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_SECONDS_TO_FINISH, self._workload.stop)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Start to shut down, and set a deadline for what can't be stopped or won't hang up.

        That loses nothing, as the server writes only caches, and each of them whole or not at all.
        """
        status = 0 if sig == signal.SIGINT else 128 + sig
        if self.should_exit:
            os._exit(status)
        super().handle_exit(sig, frame)
        deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [status])
        deadline.daemon = True
        deadline.start()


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
