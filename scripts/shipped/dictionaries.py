"""The examples under dictionaries' senses: old text, plain definitions and other languages."""

import gzip
import re
import struct
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from polyseme.readers.dictionaries import Entry, tower_text
from polyseme.readers.dictionaries.wordnet import WordNet, lemma_in_key
from polyseme.readers.examples import find_word
from polyseme.train.examples import Label
from polyseme.types import Target
from shipped.labelled import keys_by_synset
from shipped.sources import SPACE_OF_TOKENISING, Labelled, Source, as_sentence

# Where Debian's dict-gcide and stardict-xmlittre put them.
_WEBSTER = Path("/usr/share/dictd/gcide.dict.dz")
_LITTRE = Path("/usr/share/stardict/dic/XMLittre")

_WEBSTER_HEAD = re.compile(r"([A-Z][a-z]+) \\[^\\]*\\[^\[]*?\b(n|v|a|adv)\.")
_WEBSTER_CLASSES = {"n": "NOUN", "v": "VERB", "a": "ADJ", "adv": "ADV"}
_OF_1913 = "[1913 Webster]"
_NUMBERED = re.compile(r"^   \d+\. ", re.MULTILINE)
_INDENT_OF_A_QUOTATION = " " * 12
_LABEL = re.compile(r"\([A-Z][^()]{0,20}\.\)|\[[^\]]*\]|[{}]|--\S.*")

_LITTRE_SENSE = re.compile(r"<b>\d+°</b> (.*)\n((?:<span.*\n)*)")
_LITTRE_QUOTATION = re.compile(r'<span foreground="#0000CD">([^<\[\]]+)</span>')
_LITTRE_LABEL = re.compile(r"^((Fig|Absolument|Par extension|Familièrement|Populairement)\. )+")
_LITTRE_LOCATION = struct.Struct(">II")

_WORDNETS = {"als": "sq", "bul": "bg", "cat": "ca", "eus": "eu", "glg": "gl", "ita": "it"}
_WORDNET_CLASSES = {"n": "NOUN", "v": "VERB", "a": "ADJ", "r": "ADV"}

_WIKI_MARKUP = re.compile("^''[^']*: ''|'' ?")  # a label in italics, and other italics

_MOST_EXAMPLES_OF_A_SENSE = 3  # the shortest, since each has one label however long it is
_EXAMPLE_CHARACTERS = range(8, 250)
_DEFINITION_CHARACTERS = range(3, 300)

_Sense = tuple[str, list[str]]  # a definition and its examples


def webster(_data: Path, _: WordNet) -> Source:
    """Read Webster's dictionary of 1913, without what later editors have added."""
    with gzip.open(_WEBSTER, "rt", encoding="latin-1") as file:
        articles = re.split(r"\n(?=\S)", file.read())
    senses = defaultdict(list)
    for article in articles:
        if head := _WEBSTER_HEAD.match(article):
            word = head[1].lower(), _WEBSTER_CLASSES[head[2]]
            senses[word] += filter(None, map(_webster_sense, _NUMBERED.split(article)[1:]))
    return _of_senses("webster", "en", senses)


def _webster_sense(text: str) -> _Sense | None:
    first, *others = text.split("\n\n")
    if not first.rstrip().endswith(_OF_1913):
        return None
    definition, _, phrases = " ".join(first.split()).partition("; as, ")
    examples = re.split(r"[;.] ", _LABEL.sub("", phrases))
    for paragraph in others:
        if not paragraph.startswith(_INDENT_OF_A_QUOTATION):
            break
        if paragraph.rstrip().endswith(_OF_1913):
            examples.append(_LABEL.sub("", " ".join(paragraph.split())))
    return _LABEL.sub("", definition).strip(" ;"), examples


def littre(_data: Path, _: WordNet) -> Source:
    """Read Littré's numbered senses. Idioms follow a sense's own quotations, and are left out."""
    content = gzip.decompress(_LITTRE.with_suffix(".dict.dz").read_bytes())
    index = _LITTRE.with_suffix(".idx").read_bytes()
    names = defaultdict(list)
    for name, location in re.findall(rb"([^\0]+)\0(.{8})", index, re.DOTALL):
        names[_LITTRE_LOCATION.unpack(location)].append(name.decode().lower())
    senses = defaultdict(list)
    for (start, length), spellings in names.items():
        word = max((name.partition(",")[0] for name in spellings), key=_accents)
        for line, quotations in _LITTRE_SENSE.findall(content[start : start + length].decode()):
            line = _LITTRE_LABEL.sub("", re.sub("<[^>]*>", "", line))
            sentences = line.strip().split(". ")
            definition = ". ".join(sentences[: 1 + line.startswith("Terme ")])
            senses[word, None].append((definition, _LITTRE_QUOTATION.findall(quotations)))
    return _of_senses("littre", "fr", senses)


def _accents(word: str) -> int:
    return len(unicodedata.normalize("NFD", word)) - len(word)


def _of_senses(name: str, language: str, words: dict[tuple[str, str | None], list[_Sense]]):
    """Label the examples of the words that have several senses."""
    source = Source(language=language)
    for (word, word_class), senses in words.items():
        defined = [sense for sense in senses if len(sense[0]) in _DEFINITION_CHARACTERS]
        for definition, examples in defined if len(defined) > 1 else ():
            label = source.define(name, Entry(word, word_class, definition, definition, (word,)))
            found = _usages(examples, word, language, label)
            source.usages += list(found)[:_MOST_EXAMPLES_OF_A_SENSE]
    return source


def _usages(examples: Iterable[str], word: str, language: str, label: Label) -> Iterator[Labelled]:
    """Yield the examples that have the word once, the shortest first."""
    for example in sorted((" ".join(own.split()) for own in examples), key=len):
        if len(example) in _EXAMPLE_CHARACTERS:
            text = as_sentence(example)
            if len(found := find_word(text, word, language)) == 1:
                yield Labelled(Target(text, found[0]), label, text)


def wordnets(data: Path, wordnet: WordNet) -> Source:
    """Read six wordnets, whose synsets are WordNet's and so have its definitions too."""
    keys = keys_by_synset(data / "wordnet3.0")
    synsets = sorted(keys)
    source = Source()
    for code, language in _WORDNETS.items():
        (path,) = (data / "omw").rglob(f"wn-data-{code}.tab")
        rows = defaultdict(lambda: defaultdict(list))
        for line in path.read_text(encoding="utf-8").splitlines():
            if line[:1].isdigit():
                synset, kind, *_, value = line.split("\t")
                rows[synset][kind.partition(":")[2]].append(value)
        for synset, own in rows.items():
            offset, _, letter = synset.partition("-")
            # Some distributions have moved the synsets down by a few bytes.
            key, *_ = keys[synsets[bisect_left(synsets, (_WORDNET_CLASSES[letter], offset))]]
            (entry,) = (own for own in wordnet.entries(lemma_in_key(key)) if own.sense == key)
            for word in own["lemma"]:
                label = source.define(language, entry._replace(word=word))
                source.usages += _usages(own["exe"], word, language, label)
            if own["lemma"] and own["def"]:
                translation = tower_text(own["lemma"][:1], own["def"][0])
                source.translations[entry.text, language] = translation
    return source


def wic_tsv(data: Path, _: WordNet) -> Source:
    """Read WiC-TSV's training sets. A definition that fits no usage is still a word's sense."""
    source = Source()
    for language in ("de", "en"):
        folder = data / "wic_tsv" / language / "Training"
        names = ("examples", "definitions", "labels")
        files = [(folder / f"train_{name}.txt").read_text("utf-8").split("\n") for name in names]
        for example, definition, fits in filter(all, zip(*files, strict=True)):
            word, place, text = example.split("\t")
            definition = SPACE_OF_TOKENISING.sub("", _WIKI_MARKUP.sub("", definition)).strip()
            entry = Entry(word, None, definition, definition, (word,))
            label = source.define(f"tsv-{language}", entry)
            if fits == "T":
                span = [token.span() for token in re.finditer(r"\S+", text)][int(place)]
                source.usages.append(Labelled(Target(text, (span,)), label, text))
    return source
