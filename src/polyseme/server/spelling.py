"""How messages name options over HTTP."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from polyseme.errors.wording import Spelling, spelling_options
from polyseme.server.requests import FIELD_NAMES


@dataclass(frozen=True)
class FieldSpelling:
    """Middleware under which messages name an option as the field of a request.

    An option that no request can set, such as those of `serve` itself, is for whoever starts the
    server. It is spelled by `spell_for_operator`.
    """

    app: ASGIApp
    spell_for_operator: Spelling

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with spelling_options(self._spell):
            await self.app(scope, receive, send)

    def _spell(self, name: str, value: object) -> str:
        if name not in FIELD_NAMES:
            return self.spell_for_operator(name, value)
        if value is None:
            return f"`{name}`"
        if isinstance(value, bool):
            value = "true" if value else "false"
        return f"`{name}={value}`"
