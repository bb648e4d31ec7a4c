"""ALTO pages, and the METS file beside them."""

import pytest
from support import read_records

from polyseme import PolysemeError
from polyseme.readers.records import TOO_LONG, Skip, SkipTally
from polyseme.readers.sources import find_sources

HYPHEN = '<HYP CONTENT="-"/>'


def strings(text):
    return "<SP/>".join(f'<String CONTENT="{word}"/>' for word in text.split())


def part(number, content, whole=""):
    return f'<String CONTENT="{content}" SUBS_TYPE="HypPart{number}" SUBS_CONTENT="{whole}"/>'


def block(*lines):
    return f"<TextBlock>{''.join(f'<TextLine>{line}</TextLine>' for line in lines)}</TextBlock>"


def page(*blocks, namespace=""):
    return (
        f'<?xml version="1.0"?><alto xmlns="{namespace}"><Description><fileName>a.tif</fileName>'
        f"</Description><Layout><Page><TopMargin>{block(strings('THE POST'))}</TopMargin>"
        f"<PrintSpace>{''.join(blocks)}</PrintSpace></Page></Layout></alto>"
    )


def mets(date, link):
    return (
        '<m:mets xmlns:m="m" xmlns:d="d" xmlns:x="x"><m:metsHdr CREATEDATE="2019-08-09"/><d:mods>'
        "<d:titleInfo><d:title>The Post</d:title></d:titleInfo>"
        '<d:originInfo eventType="digitization"><d:dateIssued>2019</d:dateIssued></d:originInfo>'
        f"<d:originInfo><d:dateIssued>{date}</d:dateIssued></d:originInfo></d:mods>"
        "<d:mods><d:titleInfo><d:title>An article</d:title></d:titleInfo></d:mods>"
        f'<m:FLocat x:href="{link}"/></m:mets>'
    )


def texts(folder, content):
    (folder / "a.xml").write_text(content)
    return [record.text for record in read_records(folder / "a.xml")]


@pytest.mark.parametrize(
    "version", ["", *(f"http://www.loc.gov/standards/alto/ns-v{n}#" for n in "234")]
)
def test_blocks_end_sentences_and_lines_do_not(tmp_path, version):
    blocks = [block(strings("CORN")), block(strings("The price"), "", strings("rose. It fell."))]
    found = texts(tmp_path, page(*blocks, namespace=version))
    assert found == ["CORN", "The price rose.", "It fell."]


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        (part(1, "har", "harvest") + HYPHEN, part(2, "vest", "harvest"), "A harvest came"),
        (part(1, "har-", "harvest"), part(2, "vest,", "harvest"), "A harvest, came"),
        (part(1, "sea", "sea-fog") + HYPHEN, part(2, "fog", "sea-fog"), "A sea-fog came"),
        (part(1, "har", "harvest"), part(2, "vest"), "A harvest came"),
        (part(1, "har"), part(2, "vest"), "A harvest came"),
        (strings("har-"), strings("vest"), "A har\xadvest came"),  # as in raw text
        (strings("har") + HYPHEN, strings("vest"), "A harvest came"),
    ],
)
def test_a_broken_word_is_whole(tmp_path, first, second, text):
    lines = [strings("A") + first, second + strings("came")]
    assert texts(tmp_path, page(block(*lines))) == [text]
    if "Hyp" in first:
        assert texts(tmp_path, page(*map(block, lines))) == [text]


def named(content, name, sequel=""):
    return content.replace("Block>", f'Block ID="{name}" IDNEXT="{sequel}">', 1)


def group(kind, *names):
    refs = "".join(f'<ElementRef REF="{name}"/>' for name in names)
    return f"<{kind}Group>{refs}</{kind}Group>"


@pytest.mark.parametrize(
    ("sequel", "order", "expected"),
    [
        ("c", "", ["Oats", "The Grimsby mill"]),
        ("", group("Ordered", "a", "c", "b"), ["The Grimsby mill", "Oats"]),
        ("", group("Ordered", "a", "column"), ["The Grimsby mill", "Oats"]),
        ("", group("Unordered", "a", "b", "c"), ["The Grims-", "Oats", "by mill"]),
        ("a", "", ["by mill", "Oats", "The Grims-"]),
    ],
)
def test_blocks_are_read_and_joined_in_the_stated_order(tmp_path, sequel, order, expected):
    last = named(block(strings("by mill")), "c")
    content = page(
        f'<ComposedBlock ID="column">{last}</ComposedBlock>',
        named(block(strings("Oats")), "b"),
        named(block(strings("The Grims") + HYPHEN), "a", sequel),
    ).replace("<Layout>", f"<ReadingOrder>{order}</ReadingOrder><Layout>")
    assert texts(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("following", "expected"), [("vest", ["A har\xadvest"]), ("Oats", ["A har-", "Oats"])]
)
def test_without_an_order_only_a_likely_word_joins_two_blocks(tmp_path, following, expected):
    content = page(block(strings("A har") + HYPHEN), block(strings(following)))
    assert texts(tmp_path, content) == expected


def test_a_word_across_two_pages_is_read_once(tmp_path):
    assert texts(tmp_path, page(block(strings("A") + part(1, "har", "harvest")))) == ["A harvest"]
    assert texts(tmp_path, page(block(part(2, "vest", "harvest") + strings("came")))) == ["came"]


def test_an_endless_block_costs_only_itself(tmp_path):
    (tmp_path / "a.xml").write_text(page(block(strings("a" * 10**6) * 11), block(strings("Yes"))))
    skip, record = read_records(tmp_path / "a.xml")
    assert skip == Skip(TOO_LONG, 0)
    assert record.text == "Yes"


def test_each_page_takes_the_issue_that_lists_it(tmp_path, caplog):
    (tmp_path / "alto").mkdir()
    for name in ("a_1.xml", "alto/b_1.xml", "c_1850.xml"):
        (tmp_path / name).write_text(page(block(strings("Corn"))))
    (tmp_path / "a_mets.xml").write_text(mets("1824-02-17", "a_1.xml"))
    (tmp_path / "b_mets.xml").write_text(mets("25.12.1825", "file://./alto/b_1.xml"))
    assert [
        (record.date, record.dated_by, record.metadata) for record in read_records(tmp_path)
    ] == [
        ("1824-02-17", "METS files", {"title": "The Post"}),
        ("1825-12-25", "METS files", {"title": "The Post"}),
        ("1850", "file names", None),
    ]
    skips = SkipTally()
    assert len(find_sources([tmp_path], skips)) == 3
    assert len(find_sources(sorted(tmp_path.glob("*.xml")), skips)) == 2
    assert not skips.noted
    assert not caplog.text
    with pytest.raises(PolysemeError, match="its root is <mets>"):
        find_sources([tmp_path / "a_mets.xml"])


def test_a_broken_mets_file_does_not_cost_the_pages(tmp_path, caplog):
    (tmp_path / "mets.xml").write_text(mets("1824", "a.xml")[:-5])
    assert texts(tmp_path, page(block(strings("Corn")))) == ["Corn"]
    assert "Its pages are read without it" in caplog.text


def write_book(folder, date, pages):
    folder.mkdir(exist_ok=True, parents=True)
    for number, text in pages.items():
        (folder / f"{number}.xml").write_text(page(block(strings(text))))
    links = '"/><m:FLocat x:href="'.join(f"{number}.xml" for number in range(9))
    (folder / "mets.xml").write_text(mets(date, links))


def test_a_books_pages_are_one_document_and_come_and_go_singly(archive, tmp_path, caplog):
    def stored():
        return sorted((line.document, line.text) for line in archive.view().usages("bank").rows)

    first, second = (f"The Post {year} (pages of mets.xml)" for year in (1824, 1900))
    pages = {1: "The bank shut at noon.", 2: "The bank shut at night.", 3: "We swam to the bank."}
    write_book(tmp_path / "in/a", "1824", pages)
    write_book(tmp_path / "in/b", "1900", {1: "No bank lends money to a poet."})
    archive.index(sorted((tmp_path / "in/a").iterdir()))
    archive.index(tmp_path / "in/b")
    other = [(second, "No bank lends money to a poet.")]
    assert stored() == sorted((first, text) for text in pages.values()) + other
    assert archive.info().documents == 2

    pages |= {1: "The bank shut at noon too.", 4: "Reeds hid a bank of mud."}
    write_book(tmp_path / "in/a", "1824", pages)
    archive.index(tmp_path / "in", replace=True)
    assert stored() == sorted((first, text) for text in pages.values()) + other

    del pages[3]
    (tmp_path / "in/a/3.xml").unlink()
    archive.index(tmp_path / "in", sync=True)
    assert stored() == sorted((first, text) for text in pages.values()) + other
    assert not caplog.text
    archive.remove(f"document={first}")
    assert stored() == other
