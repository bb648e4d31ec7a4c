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
# The Python arguments that commands take by position, as the help names them.
_POSITIONAL = {
    "data": "DATA",
    "inputs": "INPUT",
    "sentence": "SENTENCE",
    "words": "WORD",
}


def as_flag(name: str, value: object) -> str:
    """Spell an option, and its value if it has one, as a command takes them."""
    if name in _POSITIONAL:
        return _POSITIONAL[name]
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-")
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {key}={item}" for key, item in value.items())
    return f"{flag} {value}"
