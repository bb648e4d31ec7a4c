"""Inputs at URLs. Each is fetched into a temporary folder, under a path that spells its URL."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyseme.errors import InputError
from polyseme.files import without_credentials

_PREFIX = "polyseme-urls-"
_FETCHED = re.compile(rf"[^\s'\"]*{_PREFIX}\w+[/\\]([\w+.-]+)[/\\]")
# Parameters with such names may differ between runs, and must not be stored even as a digest.
_SECRETS = "sig|signature|token|key|keyid|auth|secret|pass|password|credentials?|expires"
_SIGNING = re.compile(rf"x-amz-|x-goog-|([^=]*({_SECRETS})|s\w)=", re.I)


def lasting_name(path: Path | str) -> str:
    """Return the URL of a fetched file or folder, less any credentials, and any other path."""
    found = _FETCHED.search(name := str(path))
    return f"{found[1]}://{name[found.end() :]}" if found else name


@contextmanager
def fetched(url: str) -> Iterator[Path]:
    """Yield a copy of the whole file or folder at a URL. Errors name the URL and not the copy."""
    from fsspec.core import url_to_fs

    shown = without_credentials(url)
    scheme, _, address = shown.partition("://")
    host, _, rest = address.partition("/")
    if query := [part for part in re.findall(r"[?&]([^&]+)", url) if not _SIGNING.match(part)]:
        host += "~" + hashlib.sha256("&".join(query).encode()).hexdigest()[:8]
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        copy = Path(folder, scheme, host.replace(":", "_"), *filter(_is_name, rest.split("/")))
        try:
            system, top = url_to_fs(url, skip_instance_cache=True)  # whose listings are fresh
            _fetch(system, system.info(top) | {"name": top}, copy)
        except Exception as error:  # each driver has its own, whose words may quote credentials
            is_safe = shown == url or isinstance(error, ImportError | InputError)
            cause = f"{type(error).__name__}: {error}" if is_safe else type(error).__name__
            advice = "" if isinstance(error, ImportError) else " Check the URL and your access."
            raise InputError(f"Can't fetch {shown} ({cause}).{advice}") from None
        try:
            yield copy
        except InputError as error:
            error.args = (_FETCHED.sub(r"\1://", str(error)),)
            raise


def _fetch(system: Any, entry: dict[str, Any], copy: Path) -> None:
    """Not by fsspec's own walk, which passes over a folder that it can't list."""
    name = entry["name"].rstrip("/")
    if entry.get("mimetype") == "text/html":
        raise InputError("it is a web page, and no corpus")
    if entry["type"] != "directory":
        copy.parent.mkdir(parents=True, exist_ok=True)
        system.get_file(entry["name"], str(copy))
        return
    copy.mkdir(parents=True, exist_ok=True)
    for inner in system.ls(name, detail=True):
        own = inner["name"].rstrip("/")
        if own != name and _is_name(last := own.rpartition("/")[2]):
            _fetch(system, inner, copy / last)


def _is_name(part: str) -> bool:
    return part != ".." and Path(part).name == part != ""
