"""What the options of all calls share."""

from dataclasses import dataclass

from polyseme.errors import InputError, option
from polyseme.old_checks import whole_number
from polyseme.readers.decoding import has_undecoded


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one call, which are checked when they are made."""

    def _require_whole(self, name: str, least: int) -> None:
        """Check a count, and keep it as a plain int: NumPy's can't be written as JSON."""
        value = getattr(self, name)
        object.__setattr__(self, name, whole_number(name, value, least))

    def _require_text(self, *names: str) -> None:
        """Refuse bytes that a terminal has passed in another encoding than UTF-8."""
        for name in names:
            value = getattr(self, name) or ""
            if has_undecoded("".join(value)):
                raise InputError(f"{option(name)} has bytes that are not UTF-8 text.")
