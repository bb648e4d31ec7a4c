"""Reading XML of any format safely, as a stream of tags and text.

This calls expat itself, since defusedxml's parser is several times slower. Expat fetches nothing,
and entities are refused here.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from polyseme.errors import InputError, option
from polyseme.readers.decoding import check_unpacked_size, open_bytes, open_text, readable
from polyseme.readers.records import BYTES_PER_CELL, MOST_CHARACTERS, NotACorpusError

Attributes = dict[str, str]
# "start" or "end" with an element's name, less any prefix, or "text" with a piece of text.
_Event = tuple[str, str, Attributes]
Events = Iterator[_Event]

_NO_ATTRIBUTES: Attributes = {}
_BLOCK_SIZE = 1 << 18

_MOST_NESTING = 64
_MOST_NESTED_FILES = 8
_TOO_LONG = f"{MOST_CHARACTERS:,} characters"


def read_xml_events(path: Path, encoding: str | None) -> Events:
    """Yield the tags and text of a file. It declares its encoding, which `encoding` overrides."""
    events: list[_Event] = []
    parser = _parser(path, events)
    size = 0
    try:
        check_unpacked_size(path)
        with readable(path), open_text(path, encoding) if encoding else open_bytes(path) as file:
            while block := file.read(_BLOCK_SIZE):
                parser.Parse(block)
                size += len(block.encode() if isinstance(block, str) else block)
                # Expat holds an unfinished tag, and scans all of it again for each block. Its
                # count of bytes has 32 bits on some systems.
                if (size - parser.CurrentByteIndex) % 2**32 > MOST_CHARACTERS:
                    raise InputError(f"{path} has a tag or comment of over {_TOO_LONG}.")
                yield from events
                events.clear()
            parser.Parse(block, True)
            yield from events
    except expat.ExpatError as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} is in an encoding that can't be read: {error}. "
            f"Save it as UTF-8 or, to index it, name its encoding with {option('encoding')}."
        ) from error


def with_includes(files: list[Path], encoding: str | None, seen: set[Path]) -> Events:
    """Yield the events of the last of `files`, and of each that it includes and is not `seen`."""
    events = read_xml_events(files[-1], encoding)
    for event in events:
        if event[1] == "include" and (included := _included(event[2], files, seen)):
            skip_element(events)
            yield from with_includes([*files, included], encoding, seen)
        else:
            yield event


def included_files(files: list[Path], seen: set[Path]) -> Iterator[Path]:
    """Yield all that the last of `files` includes. Its faults are reported when it is read."""
    with suppress(InputError), readable(files[-1]), open_bytes(files[-1]) as file:
        check_unpacked_size(files[-1])
        blocks = iter(lambda: file.read(_BLOCK_SIZE) + file.readline(_BLOCK_SIZE), b"")
        if any(b"XInclude" in block.replace(b"\0", b"") for block in blocks):
            for _, tag, attributes in read_xml_events(files[-1], None):
                if tag == "include" and (included := _included(attributes, files, seen)):
                    yield included
                    yield from included_files([*files, included], seen)


def _included(attributes: Attributes, files: list[Path], seen: set[Path]) -> Path | None:
    """Return the file that an <xi:include> names, if it is new and within the first's folder."""
    named = files[-1].parent / unquote(attributes.get("href", ""))
    is_whole = attributes.get("parse", "xml") == "xml" and "xpointer" not in attributes
    if not is_whole or len(files) > _MOST_NESTED_FILES or not os.path.isfile(named):  # noqa: PTH113
        return None
    real = named.resolve()
    if real in seen or real == files[0].resolve() or files[0].parent.resolve() not in real.parents:
        return None
    seen.add(real)
    return named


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


def element_events(path: Path, name: str, attributes: Attributes, events: Events) -> list[_Event]:
    """Return all the events of the element that has just started, unless they are too many."""
    held: list[_Event] = [("start", name, attributes)]
    size = 0
    for event in rest_of_element(events):
        held.append(event)
        size += len(event[1])
        if event[0] == "start":
            size += BYTES_PER_CELL + sum(map(len, event[2].values()))
        if size > MOST_CHARACTERS:
            raise InputError(f"{path} has a <{name}> of over {_TOO_LONG}.")
    return [*held, ("end", name, _NO_ATTRIBUTES)]


def whole_element(path: Path, name: str, attributes: Attributes, events: Events) -> Element:
    """Return the element that has just started as a tree."""
    builder = TreeBuilder()
    for kind, value, own_attributes in element_events(path, name, attributes, events):
        if kind == "start":
            builder.start(value, own_attributes)
        else:
            (builder.end if kind == "end" else builder.data)(value)
    return builder.close()


def _parser(path: Path, events: list[_Event]) -> expat.XMLParserType:
    """Return expat with our limits. It adds to `events`."""
    depth = 0

    def start(name: str, attributes: Attributes) -> None:
        nonlocal depth
        depth += 1
        if depth > _MOST_NESTING:
            raise InputError(f"{path} is nested over {_MOST_NESTING} deep.")
        events.append(("start", name.rpartition(":")[2], attributes))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        events.append(("end", name.rpartition(":")[2], _NO_ATTRIBUTES))

    def refuse_entities(*_: object) -> None:
        raise InputError(f"{path} declares XML entities, which are not expanded.")

    def named_character(name: str, is_parameter: bool) -> None:
        """Read `&eacute;` and its like, which a file may leave to a DTD that we never open."""
        if f"{name};" not in html5:
            raise InputError(
                f"{path}, line {parser.CurrentLineNumber}: the entity &{name[:40]}; is "
                "defined in a DTD, which is not read. Replace it with its text."
            )
        events.append(("text", html5[f"{name};"], _NO_ATTRIBUTES))

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults could multiply a file's size
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: events.append(("text", text, _NO_ATTRIBUTES))
    parser.EntityDeclHandler = refuse_entities
    parser.SkippedEntityHandler = named_character
    return parser
