"""How messages name options in the terminal."""

from collections.abc import Mapping

# The Python arguments whose flag is not simply their name with hyphens.
_FLAGS = {
    "between": "--from and --to",
    "columns": "--column",
    "k": "-k",
    "names": "--name",
    "periods": "--period",
    "within": "--in",
}


def as_flag(name: str, value: object) -> str:
    """Spell an option, and its value if it has one, as a command takes them."""
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-")
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {key}={item}" for key, item in value.items())
    return f"{flag} {value}"
