"""What is done to every request and response, whatever the route."""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyseme.server.access import Access
from polyseme.server.limits import MOST_BODY_BYTES
from polyseme.server.problems import problem_response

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
