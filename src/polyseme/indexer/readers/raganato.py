"""The XML and gold keys of Raganato, Camacho-Collados and Navigli's WSD framework."""

from pathlib import Path
from typing import Any

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from polyseme.errors import InputError
from polyseme.indexer.readers.decoding import open_text, readable
from polyseme.indexer.records import Items, NotACorpusError, Record, join_tokens
from polyseme.words import tidy

KEY_SUFFIX = ".gold.key.txt"


def key_file(path: Path) -> Path:
    return path.with_name(path.stem.removesuffix(".data") + KEY_SUFFIX)


def read_keys(path: Path) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    with open_text(path) as file:
        for number, cells in enumerate(map(str.split, file), 1):
            if len(cells) == 1:
                raise InputError(f"{path}, line {number}: an id needs a sense key after it.")
            if cells:
                keys.setdefault(cells[0], []).extend(cells[1:])
    return keys


def read_raganato(path: Path, name: str, language: str) -> Items:
    """The instances, each labelled with its first gold key if the key file is there."""
    keys = read_keys(key_file(path)) if key_file(path).exists() else {}
    document, has_sentences = None, False
    try:
        with readable(path), path.open("rb") as file:
            for event, element in iterparse(file, events=("start", "end")):
                if event == "start" and element.tag == "text":
                    document = element.get("id")
                elif event == "end" and element.tag == "sentence" and len(element):
                    has_sentences = True
                    yield from _instances(element, document, keys)
                if event == "end" and element.tag in ("sentence", "text"):
                    element.clear()
    except ParseError as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not expanded.") from error
    if not has_sentences:
        raise NotACorpusError(
            f"{path} is XML, but has no <sentence> of <wf> and <instance> tokens."
        )


def _instances(sentence: Any, document: str | None, keys: dict[str, list[str]]) -> Items:
    text, spans = join_tokens([(token.text or "").strip() for token in sentence])
    for token, span in zip(sentence, spans, strict=True):
        if token.tag == "instance":
            yield Record(
                text,
                (span,),
                id=token.get("id"),
                word=tidy(token.get("lemma", "")) or None,
                pos=token.get("pos"),
                sense=next(iter(keys.get(token.get("id"), [])), None),
                document=document,
            )
