"""The formats that dictionaries are published in, each read into the rows that a table has."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import msgspec

from polyseme.errors import InputError, listing
from polyseme.readers.corpora.base import Preview
from polyseme.readers.decoding import open_bytes, read_lines, readable
from polyseme.readers.dictionaries import SenseRow, name_by_definition
from polyseme.readers.dictionaries.headwords import HeadwordReader, printed_class
from polyseme.readers.dictionaries.senses import UsersDictionary
from polyseme.readers.dictionaries.table import read_table
from polyseme.readers.records import Skip
from polyseme.readers.xml_events import read_xml_events, skip_element, whole_element
from polyseme.text.lemmas import standard_code
from polyseme.text.words import fold_word, normalise_word, word_class

_Rows = Iterator[SenseRow | Skip]
_IsWanted = Callable[[str | None], bool]  # says so of a language's code

_PREVIEW_BYTES = 1 << 20  # one of Wiktionary's entries may have half of this
_WIKTEXTRACT = re.compile(rb'"senses": ?\[\{.*"glosses": ?\[')
_RARE = {"obsolete", "archaic", "dated", "rare", "dialectal", "misspelling", "abbreviation"}
_TEI_ENTRIES = ("entry", "entryFree", "superEntry", "hom", "re")
_TEI_ASIDES = ("lbl", "note", "bibl", "gramGrp", "pron")
_TEI_CLASSES = ("gramGrp/gram[@type='pos']", "gramGrp/pos", "gram[@type='pos']", "pos")

_last_read: dict[object, UsersDictionary] = {}  # kept, since a server asks for it at each query


def read_dictionary(path: Path, language: str = "en", name: str | None = None) -> UsersDictionary:
    """Read the words of `language` from a dictionary in any format. Messages call it `name`."""
    with readable(path), open_bytes(path) as file:
        preview = Preview(path, "", file.read(_PREVIEW_BYTES).replace(b"\0", b""))
        # The bytes too, since a file's time may not have moved between two quick edits.
        version = path.stat().st_size, path.stat().st_mtime_ns, preview.first_bytes
        stamp = path.resolve(), version, language
    dictionary = _last_read.get(stamp) or _read(preview, language, name or str(path))
    # A small one with faults is read again, so that each call warns of them.
    if stamp not in _last_read and not (dictionary.is_small and dictionary.skipped):
        _last_read.clear()
        _last_read[stamp] = dictionary
    return dictionary


def _read(preview: Preview, language: str, name: str) -> UsersDictionary:
    path, root = preview.path, preview.xml_root
    headwords = None
    if root == "lexicalresource":
        read = _wordnet_rows
    elif root in ("tei", "tei.2", "teicorpus", "entry"):
        read, headwords = _tei_rows, HeadwordReader((), language)
    elif root:
        raise InputError(
            f"{path} is no dictionary in TEI or WN-LMF: its root is <{root[:40]}>. Convert it to "
            "one of those, or to a table with word and definition."
        )
    elif _WIKTEXTRACT.search(preview.first_bytes):
        read = _wiktextract_rows
    else:
        rows = read_table(path, name)
        words = (row.word for row in rows if isinstance(row, SenseRow) and row.word)
        return UsersDictionary(rows, name, language, HeadwordReader(words, language))
    return UsersDictionary(_in_language(read, path, language), name, language, headwords)


def _in_language(read: Callable[[Path, _IsWanted], _Rows], path: Path, language: str) -> _Rows:
    """Yield the rows of one language, and of entries that name none."""
    seen: set[str] = set()

    def is_wanted(tag: str | None) -> bool:
        seen.add(code := standard_code(re.split(r"[\W_]", fold_word(tag or language))[0]))
        return code == language

    yield from read(path, is_wanted)
    if seen and language not in seen:
        raise InputError(
            f"{path} has no words in the language {language}, but only in {listing(sorted(seen))}. "
            "Give a dictionary of the store's language."
        )


class _Example(msgspec.Struct):
    text: str | None = None
    bold_text_offsets: list[tuple[int, int]] = []

    def marked(self) -> str:
        """Return the text with its bold word in brackets, and its own brackets made round."""
        text = (self.text or "").replace("[", "(").replace("]", ")")
        for start, end in sorted(self.bold_text_offsets, reverse=True):
            text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
        return text


class _Link(msgspec.Struct):
    word: str = ""


class _Gloss(msgspec.Struct):
    glosses: list[str] = []  # from the outermost sense to this one
    examples: list[_Example] = []
    tags: set[str] = set()
    form_of: list[_Link] = []
    alt_of: list[_Link] = []


class _Article(msgspec.Struct):
    word: str | None = None
    pos: str | None = None
    lang_code: str | None = None
    senses: list[_Gloss] | None = None  # a redirect has none


def _wiktextract_rows(path: Path, is_wanted: _IsWanted) -> _Rows:
    decode = msgspec.json.Decoder(_Article, strict=False).decode
    for number, line in enumerate(read_lines(path), 1):
        if isinstance(line, Skip):
            yield line
            continue
        try:
            article = _Article() if line.isspace() else decode(line.lstrip("\ufeff"))
        except (msgspec.DecodeError, RecursionError) as error:
            yield Skip("the line is not an entry of wiktextract's", number, str(error))
            continue
        for sense in article.senses if article.senses and is_wanted(article.lang_code) else ():
            row = SenseRow(number, article.word, printed_class(article.pos))
            if sense.alt_of:
                yield row._replace(see=sense.alt_of[0].word, is_rare=bool(_RARE & sense.tags))
            is_form = sense.form_of or sense.alt_of or {"form-of", "alt-of"} & sense.tags
            if sense.glosses and not is_form:
                *outer, own = sense.glosses
                definition = normalise_word(f"{own} ({' '.join(outer)})" if outer else own)
                name = name_by_definition(definition)
                examples = tuple(example.marked() for example in sense.examples)
                yield row._replace(sense=name, definition=definition, examples=examples)


def _wordnet_rows(path: Path, is_wanted: _IsWanted) -> _Rows:
    """Read WN-LMF, whose synsets follow all the entries that refer to them."""
    senses: list[tuple[str, SenseRow]] = []
    members: dict[str, tuple[str, ...]] = defaultdict(tuple)
    synsets: dict[str, SenseRow] = {}
    events = read_xml_events(path, None)
    for tag, attributes in (event[1:] for event in events if event[0] == "start"):
        if tag == "Lexicon" and not is_wanted(attributes.get("language")):
            skip_element(events)
        elif tag == "Synset":
            synset = whole_element(path, tag, attributes, events)
            definition = next(iter(_texts(synset, "Definition")), None)
            examples = _texts(synset, "Example")
            synsets[synset.get("id", "")] = SenseRow(0, None, None, None, definition, examples)
        elif tag == "LexicalEntry":
            entry = whole_element(path, tag, attributes, events)
            lemma = next(entry.iter("Lemma"), entry)
            word = lemma.get("writtenForm", "").replace("_", " ")
            forms = tuple(form.get("writtenForm", word) for form in entry.iter("Form"))
            for sense in entry.iter("Sense"):
                name = sense.get("dc:identifier") or sense.get("id")  # the first is its sense key
                row = SenseRow(0, word, word_class(lemma.get("partOfSpeech")), name, variants=forms)
                senses.append(
                    (sense.get("synset", ""), row._replace(examples=_texts(sense, "Example")))
                )
                members[sense.get("synset", "")] += (word,)
    for number, row in senses:
        shared = synsets.get(number, SenseRow(0, None))
        examples = row.examples + shared.examples
        if shared.definition or examples:
            yield row._replace(
                definition=shared.definition, examples=examples, synonyms=members[number]
            )
        else:
            yield Skip("the sense's synset has no definition or example", 0, row.word or "")


def _tei_rows(path: Path, is_wanted: _IsWanted) -> _Rows:
    events = read_xml_events(path, None)
    entry = None
    for kind, tag, attributes in events:
        if kind == "start" and tag in _TEI_ENTRIES:
            entry = whole_element(path, tag, attributes, events)
            if is_wanted(entry.get("xml:lang")):
                yield from _tei_senses(entry, SenseRow(0, None))
    if entry is None:
        raise InputError(f"{path} is TEI, but has no <entry>. Give a dictionary, and not a text.")


def _tei_senses(element: Element, above: SenseRow) -> _Rows:
    """Yield the senses in an entry or a sense, which takes what it lacks from the one `above`."""
    row = above if element.tag == "sense" else above._replace(sense=None)
    spellings = list(_tei_spellings(element, above.word or ""))
    if lemmas := [word for word, is_variant in spellings if not is_variant]:
        row = SenseRow(0, lemmas[0], above.pos if lemmas[0] == above.word else None)
    variants = (word for word, _ in spellings if word != row.word)
    paths = (prefix + path for prefix in ("", "form[1]/") for path in _TEI_CLASSES)
    tags = (tag for path in paths for tag in element.iterfind(path))
    pos = next((tag.get("norm") or _text(tag) or tag.get("value") for tag in tags), row.pos)
    row = row._replace(pos=pos, variants=(*row.variants, *variants))

    translations: list[str] = []
    examples: list[str] = []
    for cited in element.iterfind("cit"):
        is_translation = cited.get("type", "").startswith("trans")
        (translations if is_translation else examples).extend(_texts(cited, "quote", "form/orth"))
    definition = "; ".join(_texts(element, "def") or translations or _texts(element, "gloss"))
    if definition:
        row = row._replace(sense=element.get("xml:id") or name_by_definition(definition))
    elif examples and element.tag == "sense":
        row = row._replace(sense=row.sense or element.get("xml:id"))
    if definition or (examples and element.tag == "sense"):
        yield row._replace(definition=definition or None, examples=tuple(examples))
    for child in element:
        if child.tag in ("sense", *_TEI_ENTRIES):
            yield from _tei_senses(child, row)


def _tei_spellings(element: Element, headword: str) -> Iterator[tuple[str, bool]]:
    """Yield each spelling of an entry's word, and whether it is only a variant."""
    for form in element.iterfind("form"):
        if form.get("type") not in ("inflected", "infl", "paradigm"):
            for orth in form.iterfind("orth"):
                word = orth.get("expand") or _text(orth).replace("~", headword)
                yield word, form.get("type") == "variant"
            yield from _tei_spellings(form, headword)


def _texts(element: Element, *paths: str) -> tuple[str, ...]:
    return tuple(filter(None, (_text(child) for path in paths for child in element.iterfind(path))))


def _text(element: Element) -> str:
    """Return the text without notes and homograph numbers, and with `~` for the headword."""

    def pieces(parent: Element) -> Iterator[str]:
        yield parent.text or ""
        for child in parent:
            text = "".join(pieces(child))
            if "oRef" in (child.tag, child.get("type")) and not any(map(str.isalpha, text)):
                yield "~"
            elif child.tag not in _TEI_ASIDES and not (
                text.isdigit() and "sup" in child.get("rend", "")
            ):
                yield text
            yield child.tail or ""

    return normalise_word("".join(pieces(element)))
