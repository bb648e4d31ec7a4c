"""The XML and gold keys of Raganato, Camacho-Collados and Navigli's WSD framework."""

import logging
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.compression import unpacked_name
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.lines import read_all_lines
from polyseme.readers.records import Dialect, Items, Record, join_tokens
from polyseme.readers.xml_events import other_xml_error, read_xml_events, whole_element
from polyseme.text.formatting import counted
from polyseme.text.words import normalise_word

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


FORMAT = Format(
    name="Raganato XML",
    recognises=_is_raganato,
    read=read_raganato,
    partner=_existing_key_file,
    partner_suffixes=(KEY_SUFFIX,),
    lists_usages=True,
)
