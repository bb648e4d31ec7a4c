"""How messages name options in the terminal."""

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
    """An option as a command takes it."""
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is False:
        return flag.replace("--", "--no-")
    return flag if value is None or value is True else f"{flag} {value}"
