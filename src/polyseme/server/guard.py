"""What is done to every request and response: who may ask, how much, and errors as JSON."""

import hmac
import re
import secrets
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated, Self

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyseme.errors import (
    InputError,
    NotFoundError,
    PolysemeError,
    Spelling,
    StoreError,
    option,
    spelling_options,
)

_MOST_BODY_BYTES = 1 << 20
_MOST_FAULTS_NAMED = 5
_TOKEN_BYTES = 24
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

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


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

    async def require_token(self, sent: _Credentials) -> None:
        """Refuse a request that lacks the token. Every route with data depends on this.

        Only the header counts. Addresses are logged, and a cookie goes to every port of its host.
        """
        sent_token = sent.credentials if sent else ""
        if self.token and not hmac.compare_digest(sent_token.encode(), self.token.encode()):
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
    Under it, messages name their options by `spell`.
    """

    app: ASGIApp
    access: Access
    spell: Spelling

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > _MOST_BODY_BYTES:
                raise HTTPException(413, f"A body has at most {_MOST_BODY_BYTES:,} bytes.")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        app = self.app
        # A web page can point a name of its own at loopback, and then read the answers.
        host = _PORT.sub("", Headers(scope=scope).get("host", "localhost")).strip("[]")
        if not (self.access.any_host or _is_loopback(host)):
            app = _problem(403, "Use the address localhost, or set POLYSEME_TOKEN for the server.")
        with spelling_options(self.spell):
            await app(scope, receive_within_limit, send_with_headers)


# The body of every error. A docstring here would be published in /openapi.json.
class Problem(BaseModel):
    detail: str


def answer_error(_: Request, error: PolysemeError) -> Response:
    """Return the response to an error that the API raised."""
    if isinstance(error, StoreError):
        return _problem(503, str(error))
    return _problem(404 if isinstance(error, NotFoundError) else 400, str(error))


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


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
