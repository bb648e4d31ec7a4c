"""WordNet's senses, glosses and lemmas. Senses go by their keys: offsets differ by distribution."""

import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from polyseme.errors import InputError
from polyseme.text.words import WORDNET_CLASSES, loose_key

_INSIDE = ("", "dict", "wordnet", "corpora/wordnet", "WordNet-3.0/dict")
_ENDINGS = {
    "NOUN": "s> ses>s xes>x zes>z ches>ch shes>sh men>man ies>y",
    "VERB": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "ADJ": "er> est> er>e est>e",
    "ADV": "",
}

Folder = Path | zipfile.Path


class _Entry(NamedTuple):
    offset: str
    tag_count: int


class WordNet:
    def __init__(self, folder: Folder) -> None:
        self.folder, self._files = folder, dict[str, dict[str, str]]()
        self._entries: dict[str, _Entry] = {}
        self._first: dict[str, dict[str, str]] = {}
        try:
            for key, offset, number, count in filter(
                None, map(str.split, self._lines("index.sense"))
            ):
                self._entries[key] = _Entry(offset, int(count))
                if number == "1":
                    self._first.setdefault(key.partition("%")[0], {})[_class_of(key)] = key
        except (ValueError, KeyError) as error:
            raise InputError(
                f"Can't read {folder / 'index.sense'} as a sense index: {error}."
            ) from error

    def first_sense(self, words: Iterable[tuple[str, str | None]]) -> str | None:
        """Of these words and classes (None for any), the first sense that was seen most often."""
        keys = [
            key
            for word, wanted in words
            for its_class, key in self._first.get(loose_key(word), {}).items()
            if wanted in (None, its_class)
        ]
        return max(keys, key=lambda key: self._entries[key].tag_count, default=None)

    def gloss(self, key: str) -> str | None:
        """The definition, without its examples."""
        return self._synset(key).partition(" | ")[2].split('; "')[0].strip() or None

    def lemmas(self, form: str) -> list[tuple[str, str]]:
        """The words that `form` may be an inflection of, each with its class."""
        form, found = loose_key(form), []
        first, gap, rest = form.partition("_")
        for its_class in _ENDINGS:
            bases = self._bases(form, its_class)
            if gap:  # a phrase may inflect its first word: took place
                bases += (base + gap + rest for base in self._bases(first, its_class))
            found += [(base, its_class) for base in bases if its_class in self._first.get(base, {})]
        return found

    def _bases(self, form: str, its_class: str) -> list[str]:
        rules = (rule.split(">") for rule in _ENDINGS[its_class].split())
        regular = [form.removesuffix(old) + new for old, new in rules if form.endswith(old)]
        return self._lookup(f"{its_class.lower()}.exc", form).split()[1:] or regular

    def path_similarity(self, first: str, second: str) -> float | None:
        """1 / (1 + steps through hypernyms), for two nouns or two verbs. Verbs share a top."""
        ours, theirs = self._ancestors(first), self._ancestors(second)
        steps = [ours[synset] + theirs[synset] for synset in ours.keys() & theirs.keys()]
        return 1 / (1 + min(steps)) if steps else None

    def _ancestors(self, key: str) -> dict[tuple[str, str], int]:
        if key not in self._entries or (its_class := _class_of(key)) not in ("NOUN", "VERB"):
            return {}
        steps, level, depth = dict[tuple[str, str], int](), [self._entries[key].offset], 0
        while level := [offset for offset in level if (its_class, offset) not in steps]:
            steps |= {(its_class, offset): depth for offset in level}
            lines = (self._lookup(f"data.{its_class.lower()}", offset) for offset in level)
            level = [
                up
                for line in lines
                for up in re.findall(r" @i? (\d{8}) ", line.partition(" | ")[0])
            ]
            depth += 1
        return steps | {(its_class, "top"): depth}

    def _synset(self, key: str) -> str:
        entry = self._entries.get(key)
        return self._lookup(f"data.{_class_of(key).lower()}", entry.offset) if entry else ""

    def _lookup(self, name: str, head: str) -> str:
        """The line of a file that starts with `head`."""
        if name not in self._files:
            self._files[name] = {line.partition(" ")[0]: line for line in self._lines(name)}
        return self._files[name].get(head, "")

    def _lines(self, name: str) -> list[str]:
        path = self.folder / name
        try:
            return (
                path.read_bytes().decode("utf-8-sig", "replace").splitlines()
                if path.exists()
                else []
            )
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Can't read {path}: {error}.") from error


_kept: dict[str, WordNet] = {}


def find_wordnet(path: Path | None) -> WordNet | None:
    """The WordNet at `path` or, without one, the first in the usual places."""
    for place in [path] if path else usual_places():
        if (folder := _database_in(place)) is not None:
            return _opened(folder)
    if path:
        raise InputError(
            f"{path} has no index.sense. Give the folder or zip file of WordNet's database. On "
            "Debian, install wordnet-base and wordnet-sense-index."
        )
    return None


def _opened(folder: Folder) -> WordNet:
    """Reading one takes a second, so it is kept for the next query."""
    if str(folder) not in _kept:
        _kept[str(folder)] = WordNet(folder)
    return _kept[str(folder)]


def usual_places() -> list[Path]:
    variables = (os.environ.get(name, "") for name in ("WNSEARCHDIR", "WNHOME", "NLTK_DATA"))
    named = [Path(folder) for value in variables for folder in value.split(os.pathsep) if folder]
    shared = ("share/wordnet", "local/WordNet-3.0", "share/nltk_data", "local/share/nltk_data")
    places = [*named, Path.home() / "nltk_data", *(Path("/usr", folder) for folder in shared)]
    if application_data := os.environ.get("APPDATA"):  # where nltk downloads to on Windows
        places += [Path(application_data, "nltk_data"), Path("C:/nltk_data")]
    homebrew = os.environ.get("HOMEBREW_PREFIX", "/opt/homebrew")
    return [*places, Path(homebrew, "opt/wordnet")]


def _database_in(place: Path) -> Folder | None:
    archives = (file for file in (place, place / "corpora/wordnet.zip") if zipfile.is_zipfile(file))
    roots: list[Folder] = [place, *map(zipfile.Path, archives)]
    folders = (
        root.joinpath(*filter(None, inside.split("/"))) for root in roots for inside in _INSIDE
    )
    return next((folder for folder in folders if (folder / "index.sense").exists()), None)


def _class_of(key: str) -> str:
    return WORDNET_CLASSES[key.partition("%")[2][:1]]
