"""WordNet's senses, glosses and lemmas.

A sense goes by its key, such as `bank%1:17:01::`, since the offsets of synsets differ between
distributions. A key has the lemma before the `%`, and a digit for the word class after it.
"""

import os
import re
import zipfile
from collections.abc import Iterable
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from polyseme.errors import InputError
from polyseme.readers.dictionaries import Entry
from polyseme.readers.examples import occurrences
from polyseme.results.store import Skipped
from polyseme.text.lemmas import regular_english_bases
from polyseme.text.words import OPEN_CLASSES, WORDNET_CLASSES, loose_key
from polyseme.types import Target

_SENSE_INDEX = "index.sense"
# Where the distributions keep the database, within their folder or zip file.
_SUBFOLDERS = ((), ("dict",), ("wordnet",), ("corpora", "wordnet"), ("WordNet-3.0", "dict"))
# A synset's line in a data file has its words and pointers, then this, and then its gloss.
_BEFORE_GLOSS = " | "
_BEFORE_EXAMPLE = '; "'
_EXAMPLE = re.compile(r'"([^"]+)"')
# After four fields come the synset's words, each with a digit, and then the count of its pointers.
_SYNSET_WORDS = re.compile(r"(?:\S+ ){4}(?P<words>(?:\S+ [0-9a-f] )+)\d{3} ")
_ADJECTIVE_MARKER = re.compile(r"\((a|p|ip)\)$")
_HYPERNYM_POINTER = re.compile(r" @i? (\d{8}) ")

_Folder = Path | zipfile.Path
_Synset = tuple[str, str]  # a word class, and an offset in its data file


class _IndexLine(NamedTuple):
    offset: str  # of the sense's synset
    number: int  # among the senses of its lemma and word class, from 1
    tag_count: int  # how often the sense was seen in WordNet's tagged texts


class WordNet:
    """A WordNet database. Its sense index is read at once, and its other files when needed."""

    is_small = False

    def __init__(self, folder: _Folder) -> None:
        self.folder = folder
        self.skipped: tuple[Skipped, ...] = ()
        self._index: dict[str, _IndexLine] = {}  # by key
        self._keys_by_lemma: dict[str, list[str]] = {}
        self._files: dict[str, dict[str, str]] = {}  # lines, by file and first field
        self._entry = cache(self._read_entry)
        try:
            for fields in filter(None, map(str.split, self._lines(_SENSE_INDEX))):
                key, offset, sense_number, tag_count = fields
                self._index[key] = _IndexLine(offset, int(sense_number), int(tag_count))
                _class_in_key(key)  # which a damaged key lacks
                self._keys_by_lemma.setdefault(lemma_in_key(key), []).append(key)
        except (ValueError, KeyError) as error:
            raise InputError(
                f"Can't read {folder / _SENSE_INDEX} as a sense index: {error}."
            ) from error

    def first_sense(self, words: Iterable[tuple[str, str | None]]) -> str | None:
        """Return the most often seen among the first senses of `words`.

        Each word comes with its class, or with None for any.
        """
        senses = chain.from_iterable(self._keys(*word) for word in words)
        keys = (key for key in senses if self._index[key].number == 1)
        return max(keys, key=lambda key: self._index[key].tag_count, default=None)

    def gloss(self, key: str) -> str | None:
        """Return a sense's definition, without its examples."""
        if key not in self._index:
            return None
        line = self._line("data.{}", _class_in_key(key), self._index[key].offset)
        definition, _, _ = line.partition(_BEFORE_GLOSS)[2].partition(_BEFORE_EXAMPLE)
        return definition.strip() or None

    def words(self) -> list[str]:
        """Return every lemma."""
        return list(self._keys_by_lemma)

    def entries(self, word: str) -> list[Entry]:
        """Return a lemma's senses, those of each word class in WordNet's order."""
        keys = sorted(self._keys(word, None), key=lambda key: self._index[key].number)
        return list(map(self._entry, keys))

    def lemmas(self, form: str) -> list[tuple[str, str]]:
        """Return the words that `form` may be an inflection of, each with its class."""
        form = loose_key(form)
        first_word, gap, rest = form.partition("_")
        lemmas = []
        for its_class in OPEN_CLASSES:
            bases = self._bases(form, its_class)
            if gap:  # a phrase may inflect its first word: took place
                bases += [base + gap + rest for base in self._bases(first_word, its_class)]
            lemmas += [(base, its_class) for base in bases if self._keys(base, its_class)]
        return lemmas

    def path_similarity(self, first: str, second: str) -> float | None:
        """Return 1 / (1 + the fewest steps between two senses through a shared hypernym).

        It is None unless both are nouns or both are verbs.
        """
        from_first = self._steps_to_hypernyms(first)
        from_second = self._steps_to_hypernyms(second)
        shared = from_first.keys() & from_second.keys()
        steps = [from_first[synset] + from_second[synset] for synset in shared]
        return 1 / (1 + min(steps)) if steps else None

    def _keys(self, word: str, its_class: str | None) -> list[str]:
        keys = self._keys_by_lemma.get(loose_key(word), [])
        return [key for key in keys if its_class in (None, _class_in_key(key))]

    def _read_entry(self, key: str) -> Entry:
        definition = self.gloss(key)
        if definition is None:
            raise InputError(
                f"{self.folder} has no definition of {key}. Give a whole WordNet, with its "
                "data files."
            )
        lemma = lemma_in_key(key)
        its_class = _class_in_key(key)
        line = self._line("data.{}", its_class, self._index[key].offset)
        listed = _SYNSET_WORDS.match(line)
        words = listed["words"].split()[::2] if listed else [lemma]
        synonyms = tuple(_ADJECTIVE_MARKER.sub("", word).replace("_", " ") for word in words)

        _, opening, rest = line.partition(_BEFORE_GLOSS)[2].partition(_BEFORE_EXAMPLE)
        examples = []  # those of the synset that have this very word, and have it once
        for text in _EXAMPLE.findall(opening + rest):
            found = occurrences(text, lemma, "en", partial(self._bases, its_class=its_class))
            if len(found) == 1:
                examples.append(Target(text, found[0]))
        return Entry(lemma, its_class, key, definition, synonyms, tuple(examples))

    def _bases(self, form: str, its_class: str) -> list[str]:
        """Return the listed lemmas of an irregular form, or else what the rules make of it."""
        irregular = self._line("{}.exc", its_class, form).split()[1:]
        return irregular or regular_english_bases(form, its_class)

    def _steps_to_hypernyms(self, key: str) -> dict[_Synset, int]:
        """Return how far a sense is from its synset and each above it, by breadth-first search."""
        if key not in self._index or (its_class := _class_in_key(key)) not in ("NOUN", "VERB"):
            return {}

        steps: dict[_Synset, int] = {}
        offsets = [self._index[key].offset]
        depth = 0
        while offsets:
            steps |= {(its_class, offset): depth for offset in offsets}
            lines = (self._line("data.{}", its_class, offset) for offset in offsets)
            pointers = "".join(line.partition(_BEFORE_GLOSS)[0] + " " for line in lines)
            hypernyms = _HYPERNYM_POINTER.findall(pointers)
            offsets = [offset for offset in hypernyms if (its_class, offset) not in steps]
            depth += 1
        steps[its_class, "top"] = depth  # verbs have many roots, which this joins
        return steps

    def _line(self, pattern: str, its_class: str, first_field: str) -> str:
        """Return the line of a word class's file that has this first field, or an empty one."""
        if (name := pattern.format(its_class.lower())) not in self._files:
            self._files[name] = {line.partition(" ")[0]: line for line in self._lines(name)}
        return self._files[name].get(first_field, "")

    def _lines(self, name: str) -> list[str]:
        """Return the lines of the file `name`, or none if it is missing."""
        path = self.folder / name
        try:
            content = path.read_bytes() if path.exists() else b""
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Can't read {path}: {error}.") from error
        return content.decode("utf-8-sig", "replace").splitlines()


_opened: dict[str, WordNet] = {}  # reading one takes a second, so it is kept for the next query


def find_wordnet(path: Path | None) -> WordNet | None:
    """Return the WordNet at `path` or, without one, the first in the usual places, if any."""
    for place in [path] if path else usual_places():
        if (folder := _database_in(place)) is not None:
            if str(folder) not in _opened:
                _opened[str(folder)] = WordNet(folder)
            return _opened[str(folder)]
    if path:
        raise InputError(
            f"{path} has no index.sense. Give the folder or zip file of WordNet's database. On "
            "Debian, install wordnet-base and wordnet-sense-index."
        )
    return None


def usual_places() -> list[Path]:
    """Return the folders where WordNet is commonly installed, the user's choices first."""
    chosen = (os.environ.get(name, "") for name in ("WNSEARCHDIR", "WNHOME", "NLTK_DATA"))
    places = [Path(folder) for folders in chosen for folder in folders.split(os.pathsep) if folder]
    under_usr = ("share/wordnet", "local/WordNet-3.0", "share/nltk_data", "local/share/nltk_data")
    places += [Path.home() / "nltk_data", *(Path("/usr", folder) for folder in under_usr)]
    if application_data := os.environ.get("APPDATA"):  # where nltk downloads to on Windows
        places += [Path(application_data, "nltk_data"), Path("C:/nltk_data")]
    homebrew = os.environ.get("HOMEBREW_PREFIX", "/opt/homebrew")
    return [*places, Path(homebrew, "opt/wordnet")]


def lemma_in_key(key: str) -> str:
    """Return the lemma that a sense key starts with."""
    return key.partition("%")[0]


def _class_in_key(key: str) -> str:
    return WORDNET_CLASSES[key.partition("%")[2][:1]]


def _database_in(place: Path) -> _Folder | None:
    """Return the folder with the sense index, in `place` or in a zip file there."""
    archives = filter(zipfile.is_zipfile, (place, place / "corpora/wordnet.zip"))
    roots: list[_Folder] = [place, *map(zipfile.Path, archives)]
    folders = (root.joinpath(*subfolder) for root in roots for subfolder in _SUBFOLDERS)
    return next((folder for folder in folders if (folder / _SENSE_INDEX).exists()), None)
