"""What is done to every request and response: who may ask, how much, and errors as JSON."""

import hmac
import re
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

from polyseme.errors import InputError, NotFoundError, PolysemeError, StoreError, option
from polyseme.server.requests import MOST_BODY_BYTES

_VISIBLE_ASCII = re.compile(r"[!-~]+")
_PORT = re.compile(r":\d*$")

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Access:
    """The token that clients must send, if any, and whether any host name may address us."""

    token: str | None = None
    any_host: bool = False

    @classmethod
    def on(cls, host: str, token: str | None, no_token: bool) -> Self:
        """Return the rules of a server on `host`, unless they would expose the corpus unasked."""
        if token is not None and no_token:
            raise InputError(f"Give either a token or {option('no_token', True)}, not both.")
        if token is not None and not _VISIBLE_ASCII.fullmatch(token):
            raise InputError("A token is made of visible ASCII characters, without spaces.")
        any_host = token is not None or no_token
        if not any_host and not _is_loopback(host):
            raise InputError(
                f"On {host!r}, others could read the whole corpus. Set {option('token')} or "
                f"POLYSEME_TOKEN, or allow it with {option('no_token', True)}."
            )
        return cls(token, any_host)

    def allows_host(self, host_header: str) -> bool:
        """Return whether a request may address the server by this name."""
        # A web page can point a name of its own at loopback, and then read the answers.
        host = _PORT.sub("", host_header).strip("[]")
        return self.any_host or _is_loopback(host)

    async def require_token(self, sent: _Credentials) -> None:
        """Refuse a request that lacks the token. Every route with data depends on this."""
        sent_token = sent.credentials if sent else ""
        if self.token and hmac.compare_digest(sent_token.encode(), self.token.encode()):
            return
        raise HTTPException(
            401,
            "Send the server's token in the header `Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": "Bearer"},
        )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


_MOST_FAULTS_NAMED = 5


# The body of every error. A docstring here would be published in /openapi.json.
class Problem(BaseModel):
    detail: str


def problem_response(status: int, detail: str) -> Response:
    """Return an error's response."""
    # The detail may quote a request, whose JSON can spell half of a surrogate pair.
    encodable = detail.encode(errors="replace").decode()
    return JSONResponse({"detail": encodable}, status)


def answer_error(_: Request, error: PolysemeError) -> Response:
    """Return the response to an error that the API raised."""
    if isinstance(error, StoreError):
        return problem_response(503, str(error))
    if isinstance(error, NotFoundError):
        return problem_response(404, str(error))
    return problem_response(400, str(error))


def answer_invalid_request(_: Request, error: RequestValidationError) -> Response:
    """Return the response to a request that does not fit its model, naming the faulty fields."""
    causes = []
    for fault in error.errors()[:_MOST_FAULTS_NAMED]:
        field = ".".join(str(part) for part in fault["loc"])
        causes.append(f"{field}: {fault['msg']}.")
    return problem_response(422, " ".join(causes))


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
class Guard:
    """Middleware that refuses foreign host names and large bodies, and adds security headers.

    Starlette has middleware for both refusals, but it answers in plain text, and with 400 for 403.
    """

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        receive = _with_body_limit(receive)
        send = _with_security_headers(send)
        host = Headers(scope=scope).get("host", "localhost")
        if self.access.allows_host(host):
            await self.app(scope, receive, send)
        else:
            refusal = problem_response(403, "Use the address localhost, or set a token.")
            await refusal(scope, receive, send)


def _with_body_limit(receive: Receive) -> Receive:
    """Wrap `receive` so that it stops reading a body once it is too large."""
    received_bytes = 0

    async def receive_within_limit() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > MOST_BODY_BYTES:
            raise HTTPException(413, f"A body has at most {MOST_BODY_BYTES:,} bytes.")
        return message

    return receive_within_limit


def _with_security_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
        await send(message)

    return send_with_headers
