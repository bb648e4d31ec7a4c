"""The XML and gold keys of Raganato, Camacho-Collados and Navigli's WSD framework."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import open_text, readable
from polyseme.readers.limits import MOST_NESTING
from polyseme.readers.records import Dialect, Items, NotACorpusError, Record, join_tokens
from polyseme.text.words import normalise_word

log = logging.getLogger(__name__)

KEY_SUFFIX = ".gold.key.txt"


def key_file(path: Path) -> Path:
    return path.parent / (path.stem.removesuffix(".data") + KEY_SUFFIX)


def read_keys(path: Path) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    with open_text(path) as file:
        for number, cells in enumerate(map(str.split, file), 1):
            if len(cells) == 1:
                raise InputError(f"{path}, line {number}: an id needs a sense key after it.")
            if cells:
                keys.setdefault(cells[0], []).extend(cells[1:])
    return keys


def read_raganato(path: Path, name: str, dialect: Dialect) -> Items:
    """The instances, each labelled with its first gold key if the key file is there."""
    keys = read_keys(key_file(path)) if key_file(path).exists() else {}
    document, offset, depth, unused = None, 0, 0, set(keys)
    try:
        with readable(path), path.open("rb") as file:
            for event, element in iterparse(file, events=("start", "end")):
                if (depth := depth + (1 if event == "start" else -1)) > MOST_NESTING:
                    raise InputError(f"{path} is nested over {MOST_NESTING} deep.")
                if event == "start" and element.tag == "text":
                    document = element.get("id")
                elif event == "end" and element.tag == "sentence" and len(element):
                    for record in _instances(element, document, keys):
                        unused.discard(record.id or "")
                        record.offset = offset
                        yield record
                    offset += sum(len(token.text or "") + 1 for token in element)
                if event == "end" and element.tag in ("sentence", "text"):
                    element.clear()
    except ParseError as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not expanded.") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{path} is in an encoding that can't be read: {error}.") from error
    if unused:
        log.warning(
            "%d ids in %s are not in the XML: %s.",
            len(unused),
            key_file(path),
            listing(sorted(unused), 3),
        )
    if not offset:
        raise NotACorpusError(
            f"{path} is XML, but has no <sentence> of <wf> and <instance> tokens."
        )


def _instances(sentence: Any, document: str | None, keys: dict[str, list[str]]) -> Iterator[Record]:
    text, spans = join_tokens([(token.text or "").strip() for token in sentence])
    for token, span in zip(sentence, spans, strict=True):
        if token.tag == "instance":
            yield Record(
                text,
                (span,),
                id=token.get("id"),
                word=normalise_word(token.get("lemma", "")) or None,
                pos=token.get("pos"),
                sense=next(iter(keys.get(token.get("id"), [])), None),
                document=document,
            )


def _is_xml(file: Preview) -> bool:
    return file.path.suffix.lower() == ".xml"


def _existing_key_file(path: Path) -> Path | None:
    return key_file(path) if key_file(path).exists() else None


FORMAT = Format(
    name="Raganato XML",
    recognises=_is_xml,
    read=read_raganato,
    partner=_existing_key_file,
    partner_suffixes=(KEY_SUFFIX,),
)
