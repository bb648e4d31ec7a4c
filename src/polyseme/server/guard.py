"""What is done to every request and response: who may ask, how much, and errors as JSON."""

import hmac
import re
import secrets
import time
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from typing import Self

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from polyseme.errors import (
    InputError,
    NotFoundError,
    PolysemeError,
    Spelling,
    StoreError,
    WrongArgumentError,
    option,
    spelling_options,
)
from polyseme.server.monitoring import Monitor

_MOST_BODY_BYTES = 1 << 20
_MOST_HEADER_BYTES = 1 << 17
_MOST_FAULTS_NAMED = 5
_TOKEN_BYTES = 24
_STATUSES = {NotFoundError: 404, WrongArgumentError: 422, StoreError: 503}
_VISIBLE_ASCII = re.compile(r"[!-~]+")
_PORT = re.compile(r":\d*$")

# matplotlib styles each shape of a chart in an attribute.
_POLICY = (
    b"default-src 'self'; img-src data:; style-src-attr 'unsafe-inline'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    """The token that clients must send, if any, and whether any host name may address us."""

    token: str | None = None
    any_host: bool = False

    @classmethod
    def on(cls, host: str, token: str | None, no_token: bool) -> Self:
        """Return the rules of a server on `host`, with a new token unless one or none is given."""
        if token is not None and no_token:
            raise InputError(f"Give either a token or {option('no_token', True)}, not both.")
        if no_token:
            return cls(None, any_host=not _is_loopback(host))
        if token is not None:
            if not _VISIBLE_ASCII.fullmatch(token):
                raise InputError("A token is made of visible ASCII characters, without spaces.")
            return cls(token, any_host=True)
        if not _is_loopback(host):
            raise InputError(
                f"On {host!r}, other machines can reach the corpus. Set POLYSEME_TOKEN or "
                f"{option('token')}, or let anyone read it with {option('no_token', True)}."
            )
        return cls(secrets.token_hex(_TOKEN_BYTES))


class TokenCheck(HTTPBearer):
    """Refuses a request that lacks the token. Every route with data depends on this.

    Only the header counts. Addresses are logged, and a cookie goes to every port of its host.
    """

    def __init__(self, token: str) -> None:
        super().__init__(scheme_name="HTTPBearer", auto_error=False)
        self._token = token.encode()

    async def __call__(self, request: Request) -> None:  # type: ignore[override]
        sent = await super().__call__(request)
        if not (sent and hmac.compare_digest(sent.credentials.encode(), self._token)):
            raise HTTPException(
                401,
                "Send the server's token in the header `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )


async def require_own_origin(request: Request) -> None:
    """Refuse a write that a page of another site has sent. Other programs send neither header."""
    site = request.headers.get("sec-fetch-site")
    origin = request.headers.get("origin")
    is_own_host = origin is None or origin.partition("://")[2] == request.headers.get("host")
    # The browser's own word comes first, since a proxy may have changed the host.
    if not (site == "same-origin" if site else is_own_host):
        raise HTTPException(403, "A page of another site can't change the store.")


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses foreign host names and large bodies, and adds security headers.

    Starlette has middleware for both refusals, but it answers in plain text, and with 400 for 403.
    Under it, messages name their options by `spell`. It reports each request to the `monitor`.
    """

    app: ASGIApp
    access: Access
    spell: Spelling
    monitor: Monitor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()
        received_bytes = 0
        status = 500  # unless an answer is sent

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > _MOST_BODY_BYTES:
                raise HTTPException(413, f"A body has at most {_MOST_BODY_BYTES:,} bytes.")
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        app = self.app
        # A web page can point a name of its own at loopback, and then read the answers.
        host = _PORT.sub("", Headers(scope=scope).get("host", "localhost")).strip("[]")
        if not (self.access.any_host or _is_loopback(host)):
            app = _problem(403, "Use the address localhost, or set POLYSEME_TOKEN for the server.")
        try:
            with spelling_options(self.spell):
                await app(scope, receive_within_limit, send_with_headers)
        finally:
            self.monitor.record(scope, status, time.perf_counter() - start)


class Protocol(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would gather headers without end."""

    _bytes_of_headers = 0

    def data_received(self, data: bytes) -> None:
        self._bytes_of_headers += len(data)
        super().data_received(data)
        if self._bytes_of_headers > _MOST_HEADER_BYTES:
            self.transport.close()

    def on_body(self, body: bytes) -> None:
        self._bytes_of_headers = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._bytes_of_headers = 0
        super().on_message_complete()


# The body of every error. A docstring here would be published in /openapi.json.
class Problem(BaseModel):
    detail: str


def answer_error(_: Request, error: PolysemeError) -> Response:
    """Return the response to an error that the API raised."""
    statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return _problem(next(statuses, 400), str(error))


def answer_invalid_request(_: Request, error: RequestValidationError) -> Response:
    """Return the response to a request that does not fit its model, naming the faulty fields."""
    causes = []
    for fault in error.errors()[:_MOST_FAULTS_NAMED]:
        field = ".".join(str(part) for part in fault["loc"])
        causes.append(f"{field}: {fault['msg']}.")
    return _problem(422, " ".join(causes))


def _problem(status: int, detail: str) -> Response:
    # The detail may quote a request, whose JSON can spell half of a surrogate pair.
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)


@lru_cache
def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
