"""Corpora with WordNet's senses: Raganato's XML with its gold keys, and SemCor's tagfiles."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from polyseme.errors import InputError, listing
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import read_all_lines, read_lines, unpacked_name
from polyseme.readers.records import Dialect, Items, Record, Skip, join_tokens
from polyseme.readers.xml_events import other_xml_error, read_xml_events, whole_element
from polyseme.text.formatting import counted
from polyseme.text.words import WORDNET_CLASSES, normalise_word

log = logging.getLogger(__name__)

KEY_SUFFIX = ".gold.key.txt"

Keys = dict[str, list[str]]  # the sense keys of each instance's id


def key_file(path: Path) -> Path:
    """Return where the keys of an XML file would lie."""
    return path.parent / (unpacked_name(path).stem.removesuffix(".data") + KEY_SUFFIX)


def read_keys(path: Path, encoding: str | None = None) -> Keys:
    """Read lines of an id and its sense keys."""
    keys: Keys = {}
    for number, line in enumerate(read_all_lines(path, encoding), 1):
        if not line.strip():
            continue
        instance_id, *senses = line.split()
        if not senses:
            raise InputError(f"{path}, line {number}: an id needs a sense key after it.")
        keys.setdefault(instance_id, []).extend(senses)
    return keys


def read_raganato(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the instances, each labelled with its first gold key if the key file is there."""
    keys_path = _existing_key_file(path)
    keys = read_keys(keys_path, dialect.encoding) if keys_path else {}
    unused_ids = set(keys)
    document = None
    offset = 0
    events = read_xml_events(path, dialect.encoding)
    for kind, tag, attributes in events:
        if kind == "start" and tag == "text":
            document = attributes.get("id")
        elif kind == "start" and tag == "sentence":
            sentence = whole_element(path, tag, attributes, events)
            for record in _instances(sentence, offset, document, keys):
                unused_ids.discard(record.id or "")
                yield record
            offset += sum(len(token.text or "") + 1 for token in sentence)

    if unused_ids:
        log.warning(
            "%s in %s %s not in the XML: %s.",
            counted(len(unused_ids), "id"),
            keys_path,
            "is" if len(unused_ids) == 1 else "are",
            listing(sorted(unused_ids), 3),
        )
    if not offset:
        raise other_xml_error(path)


def _instances(
    sentence: Element, offset: int, document: str | None, keys: Keys
) -> Iterator[Record]:
    text, spans = join_tokens([(token.text or "").strip() for token in sentence])
    for token, span in zip(sentence, spans, strict=True):
        if token.tag != "instance":
            continue
        senses = keys.get(token.get("id", ""))
        yield Record(
            text,
            (span,),
            offset=offset,
            id=token.get("id"),
            word=normalise_word(token.get("lemma", "")) or None,
            pos=token.get("pos"),
            sense=senses[0] if senses else None,
            document=document,
        )


def _existing_key_file(path: Path) -> Path | None:
    keys_path = key_file(path)
    return keys_path if keys_path.exists() else None


def _is_raganato(file: Preview) -> bool:
    return file.suffix == ".xml" and (file.xml_root == "corpus" or b"<sentence" in file.start)


RAGANATO = Format(
    name="Raganato XML",
    recognises=_is_raganato,
    read=read_raganato,
    partner=_existing_key_file,
    partner_suffixes=(KEY_SUFFIX,),
    lists_usages=True,
)


_TOKEN = re.compile(r"<(?P<tag>wf|punc)\b(?P<attributes>[^>]*)>(?P<form>.*)</(?P=tag)>")
_ATTRIBUTE = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))')
_ADJECTIVE_POSITION = re.compile(r"\((a|p|ip)\)")
_LONGEST_TOKEN_LINE = 2000
_DROPPED_SENSE = "0"  # the number of a sense that this version of WordNet no longer has


class _Token(NamedTuple):
    """A word or a punctuation mark."""

    form: str
    attributes: dict[str, str]
    line: int


def read_semcor(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the words that are tagged with a sense."""
    tokens: list[_Token] = []
    sentence_number = 0
    for number, line in enumerate(read_lines(path, dialect.encoding), 1):
        if isinstance(line, Skip):
            yield line
            continue
        line = line.strip()
        if token := _parse_token(line, number):
            tokens.append(token)
        elif line.startswith(("<wf", "<punc")):
            yield Skip("the token's tag is broken", number)
        elif line == "</s>":
            sentence_number += 1
            yield from _tagged_words(tokens, path.name, sentence_number)
            tokens = []
    if tokens:
        raise InputError(f"{path} ends inside a sentence. Get a whole copy of the file.")


def _parse_token(line: str, number: int) -> _Token | None:
    element = _TOKEN.fullmatch(line) if len(line) < _LONGEST_TOKEN_LINE else None
    if element is None:
        return None
    pairs = _ATTRIBUTE.findall(element["attributes"])
    attributes = {key: quoted or bare for key, quoted, bare in pairs}
    return _Token(element["form"].replace("_", " "), attributes, number)


def _tagged_words(tokens: Sequence[_Token], document: str, sentence_number: int) -> Items:
    text, spans = join_tokens([token.form for token in tokens])
    for index, (_, attributes, line) in enumerate(tokens):
        if "lexsn" not in attributes or "lemma" not in attributes:
            continue
        lexsn = _first_current_sense(attributes)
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


def _first_current_sense(attributes: Mapping[str, str]) -> str | None:
    """Return the `lexsn`, which is a sense key after its %, of the first sense not dropped."""
    lexsns = attributes["lexsn"].split(";")
    sense_numbers = attributes.get("wnsn", "").split(";")
    for lexsn, sense_number in zip(lexsns, sense_numbers, strict=False):
        if sense_number != _DROPPED_SENSE:
            return lexsn
    return None


def _is_semcor(file: Preview) -> bool:
    return b"<contextfile" in file.start[:20]  # perhaps after a byte order mark


SEMCOR = Format(name="SemCor", recognises=_is_semcor, read=read_semcor, lists_usages=True)
