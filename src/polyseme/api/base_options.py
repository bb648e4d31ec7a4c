"""What the options of all calls share."""

from dataclasses import dataclass

from polyseme.errors.checks import whole_number


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one call, which are checked when they are made."""

    def _require_whole(self, name: str, least: int) -> None:
        """Check a count, and keep it as a plain int: NumPy's can't be written as JSON."""
        value = getattr(self, name)
        object.__setattr__(self, name, whole_number(name, value, least))
