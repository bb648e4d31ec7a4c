"""Who may ask, and how much."""

import hmac
import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyseme.errors import InputError

MOST_BODY_BYTES = 1 << 20
_WITHOUT_DATA = ("/", "/health", "/openapi.json", "/explorer/script.js", "/explorer/style.css")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Access:
    token: str | None = None
    any_host: bool = False

    @classmethod
    def on(cls, host: str, token: str | None, no_token: bool) -> "Access":
        if token is not None and no_token:
            raise InputError("Give either a token or --no-token, not both.")
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise InputError("A token is made of visible ASCII characters, without spaces.")
        if not (token or no_token or _is_loopback(host)):
            raise InputError(
                f"On {host!r}, others could read the whole corpus. Set --token or POLYSEME_TOKEN, "
                "or allow it with --no-token."
            )
        return cls(token, any_host=bool(token) or no_token)

    def refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        # A web page can point a name of its own at loopback, and then read the answers.
        host = re.sub(r":\d*$", "", headers.get("host", "localhost")).strip("[]")
        if not (self.any_host or _is_loopback(host)):
            return JSONResponse({"detail": "Use the address localhost, or set a token."}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token is None or path in _WITHOUT_DATA:
            return None
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self.token.encode()):
            return None
        detail = "Send the server's token in the header `Authorization: Bearer TOKEN`."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


@dataclass(frozen=True)
class Guard:
    """Middleware that applies `Access`, and stops reading a body once it is too large."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_little() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BODY_BYTES:
                raise HTTPException(413, f"A body has at most {MOST_BODY_BYTES:,} bytes.")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self.access.refusal(scope["path"], Headers(scope=scope))
        await (refusal or self.app)(scope, receive_little, send_with_headers)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"
