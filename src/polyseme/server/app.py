"""The application put together, and how it listens, serves and stops."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError

from polyseme.errors import InputError, PolysemeError, option, spelling
from polyseme.runtime.temporary import delete_temporary_folders
from polyseme.server import explorer, guard, routes
from polyseme.server.guard import Access, Guard, Problem, Protocol, TokenCheck
from polyseme.server.routes import Service

_GRACE_AFTER_CTRL_C = 1  # seconds
_SECONDS_TO_EXIT = 1  # after the grace period, whatever is still running

_SIGNAL_STATUS_BASE = 128  # a shell reports this plus the number of the signal that ended a process


def run(
    service: Service,
    access: Access,
    host: str,
    port: int,
    grace: int,
    announce: Callable[[str], None],
) -> None:
    """Serve until a signal ends the process. After SIGTERM, requests get `grace` seconds.

    `announce` gets the address once the first query will be quick.
    """
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port} ({error}). "
            f"Choose another {option('port')} or {option('host')}."
        ) from error
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait for 40 ms
        name = f"[{host}]" if is_ipv6 else host
        address = f"http://{name}:{listener.getsockname()[1]}"  # `port` may be 0
        _Server(service, access, grace, on_ready=partial(announce, address)).run([listener])


def new_app(service: Service, access: Access) -> FastAPI:
    """Return an application that answers by `service`, to those whom `access` allows."""
    app = FastAPI(
        title="Polyseme",
        version=version("polyseme"),
        docs_url=None,  # FastAPI's own documentation pages load their scripts from other sites
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "The request is refused."},
            503: {"model": Problem, "description": "The store or a limit prevents an answer."},
        },
    )
    app.state.service = service
    spell = partial(routes.spell_field, spelling.get())
    app.add_middleware(Guard, access=access, spell=spell, monitor=service.monitor)
    app.exception_handler(PolysemeError)(guard.answer_error)
    app.exception_handler(RequestValidationError)(guard.answer_invalid_request)
    app.exception_handler(401)(explorer.answer_without_token)

    token_check = [Depends(TokenCheck(access.token))] if access.token else []
    # Routes are tried in turn. The queries must be quick, and the explorer's take any name.
    app.include_router(routes.with_data, dependencies=token_check)
    app.include_router(routes.without_data)
    app.include_router(explorer.without_data)
    app.include_router(explorer.with_data, dependencies=token_check)
    if service.is_writable:
        if not access.token:
            raise InputError(
                f"{option('writable', True)} needs a token, or anyone could change your senses. "
                f"Leave out {option('no_token', True)}."
            )
        checks = [*token_check, Depends(guard.require_own_origin)]
        app.include_router(routes.writing, dependencies=checks)
    return app


class _Server(uvicorn.Server):
    """A server that listens while it warms up, and stops in time whatever is running."""

    def __init__(
        self, service: Service, access: Access, grace: int, on_ready: Callable[[], None]
    ) -> None:
        app = new_app(service, access)
        config = uvicorn.Config(app, http=Protocol, log_level="warning", lifespan="off", ws="none")
        super().__init__(config)
        self._service = service
        self._grace = grace
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.workload.is_open.clear()
        await super().startup(sockets)

    async def main_loop(self) -> None:
        # In the main thread, a long call of FAISS or torch would hold up /health, and signals.
        await asyncio.to_thread(self._service.warm_up)
        self._service.workload.is_open.set()
        if not self.should_exit:
            self._on_ready()
        await super().main_loop()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(self._grace, self._service.workload.stop)
        await super().shutdown(sockets)
        self._service.monitor.write_log()
        delete_temporary_folders()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Start to shut down, and set a deadline for what can't be stopped or won't hang up.

        That damages nothing, as the server writes each commit and cache whole or not at all.
        """
        status = 0 if sig == signal.SIGINT else _SIGNAL_STATUS_BASE + sig
        if self.should_exit:  # a second signal
            _exit(status)
        if sig == signal.SIGINT or not self._service.workload.is_open.is_set():
            self._grace = _GRACE_AFTER_CTRL_C
        super().handle_exit(sig, frame)
        deadline = threading.Timer(self._grace + _SECONDS_TO_EXIT, _exit, [status])
        deadline.daemon = True
        deadline.start()


def _exit(status: int) -> None:
    delete_temporary_folders()
    os._exit(status)
