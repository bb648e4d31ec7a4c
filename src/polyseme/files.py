"""Paths as users give them, writes that survive a crash, and outputs that can harm no store."""

import csv
import errno
import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

from polyseme.errors import InputError, wrong_argument
from polyseme.types import PathLike

# `Path` makes one slash of the two. Then only a known scheme tells a URL from an odd folder name.
_URL = re.compile(
    r"([a-z][a-z0-9+.:-]+)://|(s3a?|gc?s|az|abfss?|https?|s?ftp|ssh|hdfs|hf|smb|file):[/\\]",
    re.IGNORECASE,
)

Answer = TypeVar("Answer")

_RETRIES = 20
_SECONDS_BETWEEN_RETRIES = 0.1
# What virtual machines' shared folders, and some network drives, say to syncing a folder.
_NO_FOLDER_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)

MANIFEST = "manifest.json"

_START_OF_A_MANIFEST = re.compile(rb'{"format": \d+, "encoder"')
_LITTER = re.compile(
    r"\._.*|\.DS_Store|\.directory|Icon\r|@eaDir|\.dropbox|Thumbs\.db|desktop\.ini", re.IGNORECASE
)

# Apostrophes at the start count too, so that guarding can always be undone. -44 is only a year.
_FORMULA = re.compile(r"(?!-\d+$)'*(\s*[=+\-@]|[\t\r])")

Content = Literal["HTML", "CSV"]

_SUFFIXES: dict[Content, tuple[str, ...]] = {
    "HTML": (".html", ".htm"),
    "CSV": (".csv", ".tsv", ".txt"),
}
# A name that ends in one of these promises a format. Any other name is the user's own affair.
_FORMAT_SUFFIXES = {
    *(".html", ".htm", ".csv", ".txt", ".tsv", ".json", ".jsonl", ".parquet", ".npz"),
    *(".pdf", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".eps", ".tif", ".tiff", ".webp"),
    *(".doc", ".docx", ".odt", ".rtf", ".md", ".tex", ".ppt", ".pptx", ".xls", ".xlsx", ".ods"),
    *(".zip", ".gz", ".bz2", ".xz", ".zst"),
}


def as_path(path: PathLike) -> Path:
    """Return a local path, with `~` expanded. A URL is refused: it would make a folder `s3:`."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_argument("path", "a string or a Path", path)
    name = os.fspath(path)
    if url := _URL.match(name):
        raise InputError(
            f"{without_credentials(name)} is a URL ({url[1] or url[2]}://), and only the inputs of "
            "`index` can be. Copy the data here, or mount it as a folder."
        )
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own raises on an unknown user


def is_url(given: object) -> bool:
    """Say whether this is a string that is a whole URL."""
    return isinstance(given, str) and bool((url := _URL.match(given)) and url[1])


def without_credentials(url: str) -> str:
    """Return a URL less its user, password and query. A password may well hold a slash."""
    return re.sub(r"(?<=:/)(/?)([^/@]*:(?!\d+/).*?@(?:[^/?]*@)?|[^/?]*@)|\?.*", r"\1", url)


def patiently(action: Callable[[], Answer]) -> Answer:
    """Call `action`, and keep trying for two seconds if it is refused.

    Windows refuses to rename or open a file while a reader, a virus scanner or OneDrive has it.
    """
    for _ in range(_RETRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(_SECONDS_BETWEEN_RETRIES)
    return action()


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":
        return  # Windows can't open a folder
    descriptor = patiently(lambda: os.open(path, os.O_RDONLY if is_folder else os.O_RDWR))
    try:
        os.fsync(descriptor)
    except OSError as error:
        if not (is_folder and error.errno in _NO_FOLDER_SYNC):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` whole, or not at all."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[-8:]}.draft")
    try:
        yield draft
        sync(draft)
        patiently(lambda: draft.replace(path))
        sync(path.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


def looks_like_store(folder: Path) -> bool:
    """Say whether `folder` has a store's manifest, be it cut short or laid out anew."""
    try:
        if not (folder / MANIFEST).is_file():
            return False
        content = (folder / MANIFEST).read_bytes()
        if _START_OF_A_MANIFEST.match(content):
            return True
        fields = json.loads(content)
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and {"format", "encoder", "checksum"} <= fields.keys()


def is_litter(path: Path) -> bool:
    """Say whether this is one of the files that a file manager or a network drive strews about."""
    return bool(_LITTER.fullmatch(path.name))


def guarded(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Undo `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(
    path: Path, header: Iterable[str], rows: Iterable[Iterable[object]], delimiter: str = ","
) -> None:
    """Write rows whose text is guarded."""
    # Excel needs the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(header)
        for row in rows:
            writer.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in row)


def check_output(path: Path | None, content: Content | None = None) -> None:
    """Refuse a path that `output_file` would refuse, so that it shows before minutes of work."""
    if path is None:
        return
    _refuse_inside_a_store(path)
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if content and path.suffix.lower() in _FORMAT_SUFFIXES.difference(_SUFFIXES[content]):
        raise InputError(
            f"{path.name} would hold {content}, not what its name says. "
            f"End the name in {_SUFFIXES[content][0]}."
        )


@contextmanager
def output_file(path: Path, content: Content | None = None) -> Iterator[Path]:
    """Yield a path to write, which then takes the place of `path` whole."""
    check_output(path, content)
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error


def save_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file, or one with tabs if its name ends in .tsv."""
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    with output_file(path, "CSV") as draft:
        write_csv(draft, header, rows, delimiter)


def output_folder(folder: Path) -> Path:
    """Make a folder for outputs, and return it."""
    _refuse_inside_a_store(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {folder}: {error.strerror}.") from error
    return folder


def _refuse_inside_a_store(path: Path) -> None:
    # A link may lead into a store, or lie in one. Path.resolve would raise on a loop of links.
    for spelling in (path, path.parent):
        real = Path(os.path.realpath(spelling))
        for folder in (real, *real.parents):
            if looks_like_store(folder):
                raise InputError(f"{path} is inside the store {folder}. Choose another folder.")
