"""WordNet's first senses, from its sense index. Keys are the same in every distribution."""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.words import loose, word_class

_CLASSES = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}


class WordNet:
    def __init__(self, folder: Path) -> None:
        places = [folder / "index.sense", folder / "dict" / "index.sense"]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise InputError(f"{folder} has no index.sense. Give the folder of WordNet's database.")
        self._first: dict[str, list[tuple[str, int, str]]] = {}
        try:
            with path.open(encoding="utf-8-sig") as file:
                for key, _, number, count in filter(None, map(str.split, file)):
                    if number == "1":
                        lemma, rest = key.split("%")
                        entry = _CLASSES[rest[:1]], int(count), key
                        self._first.setdefault(lemma, []).append(entry)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"Can't read {path} as WordNet's sense index: {error}.") from error

    def first_sense(self, word: str, pos: str | None) -> str | None:
        """Without a part of speech, the first sense that WordNet has seen most often."""
        wanted = word_class(pos)
        senses = [s for s in self._first.get(loose(word), []) if wanted in (None, s[0])]
        return max(senses, key=lambda sense: sense[1])[2] if senses else None
