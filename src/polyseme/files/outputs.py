"""The files that users ask for. Every output is written through here, and so can harm no store."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from polyseme.errors import InputError
from polyseme.files.durable import replacing
from polyseme.files.folders import looks_like_store
from polyseme.files.spreadsheets import write_csv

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


def check_output(path: Path, content: Content | None = None) -> None:
    """Refuse a path that `output_file` would refuse, so that it shows before minutes of work."""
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
