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
from fastapi.routing import APIRoute

from polyseme.errors import InputError, PolysemeError, option, spelling
from polyseme.server import routes
from polyseme.server.explorer import downloads, screens
from polyseme.server.explorer.answers import RecentScans
from polyseme.server.guard import Access, Guard, Problem, answer_error, answer_invalid_request
from polyseme.server.requests import spell_field
from polyseme.server.routes import Service
from polyseme.server.workload import Workload


def new_app(service: Service, access: Access, workload: Workload) -> FastAPI:
    """Return an application that answers by `service`, within the limits of `workload`."""
    app = FastAPI(
        title="Polyseme",
        version=version("polyseme"),
        docs_url=None,  # FastAPI's own documentation pages load their scripts from other sites
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "The request is refused."},
            503: {"model": Problem, "description": "The store or a limit prevents an answer."},
        },
        generate_unique_id_function=_operation_id,
    )
    app.state.service = service
    app.state.workload = workload
    app.state.scans = RecentScans()

    app.add_middleware(Guard, access=access, spell=partial(spell_field, spelling.get()))
    app.exception_handler(PolysemeError)(answer_error)
    app.exception_handler(RequestValidationError)(answer_invalid_request)
    app.exception_handler(401)(downloads.answer_without_token)

    token_check = [Depends(access.require_token)] if access.token else []
    app.include_router(routes.without_data)
    app.include_router(routes.with_data, dependencies=token_check)
    app.include_router(screens.without_data, include_in_schema=False)
    for router in (screens.with_data, downloads.with_data):
        app.include_router(router, dependencies=token_check, include_in_schema=False)
    return app


def _operation_id(route: APIRoute) -> str:
    """Return an id such as post_change. Generated clients name their functions by it."""
    return route.endpoint.__name__


# After a signal: when running work is cancelled, and when the process ends in any case.
_SECONDS_TO_FINISH = 1
_SECONDS_TO_EXIT = 2

_SIGNAL_STATUS_BASE = 128  # a shell reports this plus the number of the signal that ended a process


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
        bound_port = listener.getsockname()[1]  # differs from `port` if that is 0
        url = _url_of(host, bound_port)
        server = _Server(service, workload, access, on_ready=lambda: announce(url))
        server.run([listener])


class _Server(uvicorn.Server):
    """A server that warms up before it serves, and stops promptly whatever is running."""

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
        status = 0 if sig == signal.SIGINT else _SIGNAL_STATUS_BASE + sig
        if self.should_exit:  # a second signal
            os._exit(status)
        super().handle_exit(sig, frame)
        deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [status])
        deadline.daemon = True
        deadline.start()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port} ({error}). "
            f"Choose another {option('port')} or {option('host')}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait for 40 ms
    return listener


def _url_of(host: str, port: int) -> str:
    if _is_ipv6(host):
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def _is_ipv6(host: str) -> bool:
    return ":" in host
