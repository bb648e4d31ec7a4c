"""Who may ask."""

import hmac
import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated, Self

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException

from polyseme.errors import InputError
from polyseme.errors.wording import option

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
