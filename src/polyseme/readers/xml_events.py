"""Reading XML of any format safely, an element at a time."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.readers.decoding import open_bytes, open_text, readable
from polyseme.readers.limits import MOST_XML_NESTING


def read_xml_events(path: Path, encoding: str | None) -> Iterator[tuple[str, Element]]:
    """Yield each element with "start" where it opens, and with "end" once it is whole.

    XML declares its own encoding, which `encoding` overrides. The caller clears the elements that
    it is done with.
    """
    depth = 0
    try:
        with readable(path), open_text(path, encoding) if encoding else open_bytes(path) as file:
            for event, element in iterparse(file, events=("start", "end")):
                depth += 1 if event == "start" else -1
                if depth > MOST_XML_NESTING:
                    raise InputError(f"{path} is nested over {MOST_XML_NESTING} deep.")
                yield event, element
    except ParseError as error:
        raise InputError(f"{path} is not well-formed XML: {error}.") from error
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not expanded.") from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path} is in an encoding that can't be read: {error}. "
            f"Save it as UTF-8 or, to index it, name its encoding with {option('encoding')}."
        ) from error
