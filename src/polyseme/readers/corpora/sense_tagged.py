"""Corpora with WordNet's senses: Raganato's XML with its gold keys, and SemCor's tagfiles."""

import logging
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from polyseme.errors import InputError, listing
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import read_all_lines, read_lines, unpacked_name
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.xml_events import other_xml_error, read_xml_events, whole_element
from polyseme.text.formatting import counted
from polyseme.text.words import WORDNET_CLASSES, normalise_word
from polyseme.types import Span

log = logging.getLogger(__name__)

KEY_SUFFIX = ".gold.key.txt"

_Token = tuple[str, dict[str, str], int]  # SemCor's: its form, its attributes and its line

_TOKEN = re.compile(r"<(?P<tag>wf|punc)\b(?P<attributes>[^>]*)>(?P<form>.*)</(?P=tag)>")
_ATTRIBUTE = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))')
_ADJECTIVE_POSITION = re.compile(r"\((a|p|ip)\)")
_LONGEST_TOKEN_LINE = 2000
_DROPPED_SENSE = "0"  # the number of a sense that this version of WordNet no longer has


def key_file(path: Path) -> Path:
    """Return where the keys of an XML file would lie."""
    return path.parent / (unpacked_name(path).stem.removesuffix(".data") + KEY_SUFFIX)


def read_keys(path: Path, encoding: str | None = None) -> dict[str, list[str]]:
    """Read lines of an id and its sense keys."""
    keys: dict[str, list[str]] = {}
    for number, line in enumerate(read_all_lines(path, encoding), 1):
        if len(cells := line.split()) == 1:
            raise InputError(f"{path}, line {number}: an id needs a sense key after it.")
        if cells:
            keys.setdefault(cells[0], []).extend(cells[1:])
    return keys


def _read_raganato(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the instances, each labelled with its first gold key if the key file is there."""
    keys_path = key_file(path)
    keys = read_keys(keys_path, dialect.encoding) if keys_path.exists() else {}
    unused_ids = set(keys)
    document = None
    offset = 0
    events = read_xml_events(path, dialect.encoding)
    for kind, tag, attributes in events:
        if kind == "start" and tag == "text":
            document = attributes.get("id")
        elif kind == "start" and tag == "sentence":
            sentence = whole_element(path, tag, attributes, events)
            text, spans = _join_tokens([(token.text or "").strip() for token in sentence])
            for token, span in zip(sentence, spans, strict=True):
                if token.tag == "instance":
                    unused_ids.discard(token.get("id", ""))
                    yield Record(
                        text,
                        (span,),
                        offset=offset,
                        id=token.get("id"),
                        word=normalise_word(token.get("lemma", "")) or None,
                        pos=token.get("pos"),
                        sense=keys.get(token.get("id", ""), [None])[0],
                        document=document,
                    )
            offset += sum(len(token.text or "") + 1 for token in sentence)

    if unused_ids:
        count = counted(len(unused_ids), f"id in {keys_path} is", f"ids in {keys_path} are")
        log.warning("%s not in the XML: %s.", count, listing(sorted(unused_ids), 3))
    if not offset:
        raise other_xml_error(path)


def _is_raganato(file: Preview) -> bool:
    return file.suffix == ".xml" and (file.xml_root == "corpus" or b"<sentence" in file.start)


RAGANATO = Format(
    name="Raganato XML",
    recognises=_is_raganato,
    read=_read_raganato,
    partners=lambda path: [key_file(path)] if key_file(path).exists() else [],
    lists_usages=True,
)


def _read_semcor(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the words that are tagged with a sense."""
    tokens: list[_Token] = []
    sentence_number = 0
    for number, line in enumerate(read_lines(path, dialect.encoding), 1):
        if isinstance(line, Skip):
            yield line
            continue
        line = line.strip()
        if len(line) < _LONGEST_TOKEN_LINE and (element := _TOKEN.fullmatch(line)):
            pairs = _ATTRIBUTE.findall(element["attributes"])
            attributes = {key: quoted or bare for key, quoted, bare in pairs}
            tokens.append((element["form"].replace("_", " "), attributes, number))
        elif line.startswith(("<wf", "<punc")):
            yield Skip("the token's tag is broken", number)
        elif line == "</s>":
            sentence_number += 1
            yield from _tagged_words(tokens, path.name, sentence_number)
            tokens = []
    if tokens:
        raise InputError(f"{path} ends inside a sentence. Get a whole copy of the file.")


def _tagged_words(tokens: Sequence[_Token], document: str, sentence_number: int) -> Items:
    text, spans = _join_tokens([form for form, _, _ in tokens])
    for index, (_, attributes, line) in enumerate(tokens):
        if "lexsn" not in attributes or "lemma" not in attributes:
            continue
        # A lexsn is a sense key after its %.
        numbers = attributes.get("wnsn", "").split(";")
        senses = zip(attributes["lexsn"].split(";"), numbers, strict=False)
        lexsn = next((lexsn for lexsn, number in senses if number != _DROPPED_SENSE), None)
        if lexsn is None:
            yield Skip("the sense is no longer in WordNet", line)
            continue
        yield Record(
            text,
            (spans[index],),
            line,
            id=f"{document}.s{sentence_number}.t{index + 1}",
            word=attributes["lemma"],
            pos=WORDNET_CLASSES.get(lexsn[:1]),
            sense=_ADJECTIVE_POSITION.sub("", f"{attributes['lemma']}%{lexsn}"),
            document=document,
        )


def _is_semcor(file: Preview) -> bool:
    return b"<contextfile" in file.start[:20]  # perhaps after a byte order mark


SEMCOR = Format(name="SemCor", recognises=_is_semcor, read=_read_semcor, lists_usages=True)


def _join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """Return a tokenised sentence as text, and each token's span in it."""
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    return " ".join(tokens), [(start, after - 1) for start, after in pairwise(starts)]
