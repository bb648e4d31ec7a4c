"""Reading XML of any format safely, as a stream of tags and text.

This calls expat itself, since defusedxml's parser is several times slower. Expat fetches nothing,
and entities are refused here.
"""

from collections.abc import Iterator, Mapping
from html.entities import html5
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from polyseme.errors import InputError, option
from polyseme.readers.decoding import check_unpacked_size, open_bytes, open_text, readable
from polyseme.readers.records import BYTES_PER_CELL, MOST_CHARACTERS, NotACorpusError

Attributes = Mapping[str, str]
# "start" or "end" with an element's name, less any prefix, or "text" with a piece of text.
_Event = tuple[str, str, Attributes]
Events = Iterator[_Event]

_NO_ATTRIBUTES: Attributes = {}
_BLOCK_SIZE = 1 << 18

_MOST_NESTING = 64


def read_xml_events(path: Path, encoding: str | None) -> Events:
    """Yield the tags and text of a file. It declares its encoding, which `encoding` overrides."""
    parser = _Parser(path)
    try:
        check_unpacked_size(path)
        with readable(path), open_text(path, encoding) if encoding else open_bytes(path) as file:
            while block := file.read(_BLOCK_SIZE):
                yield from parser.feed(block)
            yield from parser.feed(block)
    except expat.ExpatError as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} is in an encoding that can't be read: {error}. "
            f"Save it as UTF-8 or, to index it, name its encoding with {option('encoding')}."
        ) from error


def other_xml_error(path: Path, root: str | None = None) -> NotACorpusError:
    """Return the error for XML of a kind that we don't read."""
    kind = f": its root is <{root[:40]}>" if root else ""
    return NotACorpusError(
        f"{path} is XML of a kind that Polyseme can't read{kind}. The kinds that are read are "
        "TEI, ALTO, vertical text, and Raganato's <sentence>s of <wf> and <instance> tokens."
    )


def rest_of_element(events: Events) -> Events:
    """Yield what the element that has just started holds, and use up its end."""
    depth = 1
    for event in events:
        if event[0] == "start":
            depth += 1
        elif event[0] == "end":
            depth -= 1
            if not depth:
                return
        yield event


def skip_element(events: Events) -> None:
    """Pass over the element that has just started."""
    for _ in rest_of_element(events):
        pass


def whole_element(path: Path, name: str, attributes: Attributes, events: Events) -> Element:
    """Return the element that has just started as a tree, unless it is too large to hold."""
    builder = TreeBuilder()
    builder.start(name, dict(attributes))
    size = 0
    for kind, value, inner_attributes in rest_of_element(events):
        size += len(value)
        if kind == "start":
            size += BYTES_PER_CELL + sum(map(len, inner_attributes.values()))
            builder.start(value, dict(inner_attributes))
        elif kind == "end":
            builder.end(value)
        else:
            builder.data(value)
        if size > MOST_CHARACTERS:
            raise InputError(f"{path} has a <{name}> of over {MOST_CHARACTERS:,} characters.")
    return builder.end(name)


class _Parser:
    """Expat with our limits, giving the events of each block that it is fed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._events: list[_Event] = []
        self._depth = 0
        self._size_fed = 0
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.specified_attributes = True  # a DTD's defaults could multiply a file's size
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._refuse_entities
        self._expat.SkippedEntityHandler = self._named_character

    def feed(self, block: bytes | str) -> list[_Event]:
        """Return the events that a block completes. An empty block ends the file."""
        self._events = []
        self._expat.Parse(block, not block)
        self._size_fed += len(block.encode() if isinstance(block, str) else block)
        # Expat holds an unfinished tag, and scans all of it again for each block. Its count of
        # bytes has 32 bits on some systems.
        if block and (self._size_fed - self._expat.CurrentByteIndex) % 2**32 > MOST_CHARACTERS:
            raise InputError(
                f"{self._path} has a tag or comment of over {MOST_CHARACTERS:,} characters."
            )
        return self._events

    def _start(self, name: str, attributes: Attributes) -> None:
        self._depth += 1
        if self._depth > _MOST_NESTING:
            raise InputError(f"{self._path} is nested over {_MOST_NESTING} deep.")
        self._events.append(("start", name.rpartition(":")[2], attributes))

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._events.append(("end", name.rpartition(":")[2], _NO_ATTRIBUTES))

    def _text(self, text: str) -> None:
        self._events.append(("text", text, _NO_ATTRIBUTES))

    def _refuse_entities(self, *_: object) -> NoReturn:
        raise InputError(f"{self._path} declares XML entities, which are not expanded.")

    def _named_character(self, name: str, is_parameter: bool) -> None:
        """Read `&eacute;` and its like, which a file may leave to a DTD that we never open."""
        if f"{name};" not in html5:
            raise InputError(
                f"{self._path}, line {self._expat.CurrentLineNumber}: the entity &{name[:40]}; is "
                "defined in a DTD, which is not read. Replace it with its text."
            )
        self._text(html5[f"{name};"])
