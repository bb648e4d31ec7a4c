"""TEI: what is read of a body, and what is taken from a header."""

import tracemalloc
from contextlib import suppress

import pytest
from support import read_records

from polyseme import PolysemeError
from polyseme.readers.records import MOST_CHARACTERS, TOO_LONG, Dialect, Skip
from polyseme.readers.sources import find_sources

ENCODED = '<publicationStmt><date when="2021-04-09"/></publicationStmt>'
EDITION = "<bibl><date>1968</date></bibl>"
ESTIMATE = '<date type="firstPublication" notBefore="1820" notAfter="1890"/>'


def tei(body="<p>Yes.</p>", source="", profile="", titles="", beside="", front="", attributes=""):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0" {attributes}><teiHeader><fileDesc>'
        f"<titleStmt>{titles}</titleStmt><editionStmt><edition><date>2020</date></edition>"
        f"</editionStmt>{ENCODED}<sourceDesc>{source}</sourceDesc></fileDesc>"
        f'<profileDesc>{profile}</profileDesc><revisionDesc><change when="2019"/></revisionDesc>'
        f"</teiHeader>{beside}<text><front><p>Preface.</p>{front}</front><body>{body}</body>"
        "<back><p>Index.</p></back></text></TEI>"
    )


def read(folder, content, name="a.xml"):
    (folder / name).write_text(content, encoding="utf-8")
    return read_records(folder / name)


def words_of(record):
    return [(record.text[start:end], lemma, pos) for start, end, lemma, pos in record.tokens]


@pytest.mark.parametrize(
    ("paragraph", "text"),
    [
        ("The\n\n   mill<note>A <hi>note</hi>.</note> turns", "The mill turns"),
        ("The mill<note>A note.</note>, it<note>B</note>turns", "The mill, it turns"),
        ("The <del>wheel</del><add>mill</add> turns", "The mill turns"),
        ("The m<subst>\n<del>u</del>\n<add>i</add>\n</subst>ll", "The mill"),
        ("The <choice>\n<sic>mlil</sic>\n<corr>mill</corr>\n</choice>s", "The mills"),
        ("<choice><reg>Use</reg><orig>Vse</orig></choice> it", "Use it"),
        ("<choice><abbr>Dr</abbr><expan>Doctor</expan></choice> Ash", "Doctor Ash"),
        ("A <choice><unclear>mill</unclear><unclear>hill</unclear></choice>", "A mill"),
        ("A <app><lem>mill</lem><rdg>hill</rdg></app> turns", "A mill turns"),
        ("A <app><rdg>hill</rdg><lem>mill</lem></app>", "A mill"),
        ("A <app><rdgGrp><rdg>hill</rdg><lem>mill</lem></rdgGrp><rdg>rill</rdg></app>", "A mill"),
        ("A <app><rdgGrp><rdg>mill</rdg><rdg>mil</rdg></rdgGrp><rdg>rill</rdg></app>", "A mill"),
        ("A <app><note>torn</note><wit>B</wit><rdg>mill</rdg></app>", "A mill"),
        ("A <app><rdg>old</rdg><lem/></app> mill", "A mill"),
        (
            "<app><lem>A <app><rdg>hill</rdg><lem>mill</lem></app></lem><rdg>It</rdg></app>",
            "A mill",
        ),
        ('A mill<app from="#a"><lem>mill</lem><rdg>hill</rdg></app> turns', "A mill turns"),
        ('A mill<app loc="3"><rdg>hill</rdg></app> turns', "A mill turns"),
        ('A mill<app to="#a"><rdg>hill</rdg></app> turns', "A mill turns"),
        ('A mill<app loc="3"><lem>mill</lem><rdg>hill</rdg></app> turns', "A mill turns"),
        ('A <app loc="3"><lem>mill</lem><rdg>hill</rdg></app> turns', "A mill turns"),
        ('<lg><l>A mill turns</l><app loc="1"><lem>mill</lem></app></lg>', "A mill turns"),
        ("A mill<listApp><app><lem>mill</lem></app></listApp>", "A mill"),
        ("A <choice><sic>mlil</sic><sic>mlli</sic></choice>", "A mlil"),
        ('A mill<ref type="noteAnchor">2</ref> and <ref>a weir</ref>', "A mill and a weir"),
        ('Go <w norm="up">vp</w>, <w reg="love">loue</w>', "Go up, love"),
        ('<orig reg="Love">Loue</orig> <sic corr="the">teh</sic> <sic>mil</sic>', "Love the mil"),
        ("If a) he/she or b) u(x) a=b", "If a) he/she or b) u(x) a=b"),
        ("See (a)/(b), x = (y + a)/bc and C:\\data", "See (a)/(b), x = (y + a)/bc and C:\\data"),
        ("<hi>T</hi>he wind<hi>mill</hi>", "The windmill"),
        ('The wind\n <lb break="no"/>\n mill', "The windmill"),
        ('The wind-<lb break="no"/>mill', "The windmill"),
        ('An Anglo-<lb break="no"/>Saxon', "An Anglo-Saxon"),
        ("The har-<lb/>\nvest", "The har\xadvest"),
        ("The har-\n  <pb/>vest", "The har\xadvest"),
        ("The wind¬<lb/>\nmill", "The windmill"),
        ("The<lb/>mill<lb/><lb/>turns", "The mill turns"),
        ('The wind<pb n="2"/>mill <pb/>turns', "The windmill turns"),
        ('The wind<lb break="no"/><fw>mill</fw>\n<pb/>\n<fw>THE END</fw>mill', "The windmill"),
        ('The wind<g ref="char:EOLhyphen"/>mill', "The windmill"),
        ('The m<gap extent="1 letter"><desc>•</desc></gap>ll turns', "The […] turns"),
        ('The <gap reason="illegible"/>ill turns', "The […] turns"),
        ('The<gap extent="2 words"/>turns', "The […] turns"),
        ("The <gap><desc>illegible</desc></gap> turns", "The […] turns"),
        ("He said:<quote>go</quote>, and went", "He said: go, and went"),
        ("A <figure><figDesc>An etching</figDesc></figure> mill", "A mill"),
        ("Salt &amp; <![CDATA[<pepper>]]><!-- no -->", "Salt & <pepper>"),
    ],
)
def test_the_text_of_a_paragraph(tmp_path, paragraph, text):
    assert [record.text for record in read(tmp_path, tei(f"<p>{paragraph}</p>"))] == [text]


def test_blocks_end_sentences_and_verse_lines_do_not(tmp_path):
    body = (
        "<div><head>One</head><p>It turns. It stops</p><lg><l>the mill</l><l>is still</l></lg>"
        '<list><item>corn</item><item>flour</item></list></div><div type="notes"><p>No.</p></div>'
    )
    texts = [record.text for record in read(tmp_path, tei(body))]
    assert texts == ["One", "It turns.", "It stops", "the mill is still", "corn", "flour"]


def test_tokens_keep_their_lemmas_and_joins(tmp_path):
    body = """<p><s>
        <w lemma="mill" pos="NOUN">Mills</w>
        <w lemma="do" msd="UPosTag=AUX|Mood=Ind" join="right">do</w>
        <w lemma="not">n't</w><note><w>no</w></note><name><w lemma="lie|lay">l<lb/>ay</w></name>
        <w>del<w lemma="de"/><w lemma="el"/></w> <w>3</w> <pc join="left">.</pc>
    </s></p>"""
    (record,) = read(tmp_path, tei(body))
    assert record.text == "Mills don't lay del 3."
    assert words_of(record) == [
        ("Mills", "mill", "NOUN"),
        ("do", "do", "AUX"),
        ("n't", "not", None),
        ("lay", "lie", None),
        ("del", "de", None),
    ]


@pytest.mark.parametrize("between", ["", "\n<lb/>\n", "-<pb/><fw>MILLS</fw>", " <pc>-</pc> "])
def test_the_parts_of_a_token_are_one(tmp_path, between):
    parts = ['<w lemma="windmill" part="I">wi</w>', '<w part="M">nd</w>', '<w part="F">mills</w>']
    (record,) = read(tmp_path, tei(f"<s><w>Two</w> {between.join(parts)} <w>turn</w></s>"))
    assert words_of(record)[1:] == [("windmills", "windmill", None), ("turn", None, None)]


def test_a_norm_joins_its_word(archive, tmp_path):
    body = (
        "<s><w>Mills</w> <w>turned</w></s>"
        '<s><w norm="mills">mylles</w> <w norm="turned">tourned</w></s>'
        '<s><w norm="turning" lemma="turning">tournyng</w></s>'
    )
    (tmp_path / "a.xml").write_text(tei(body))
    archive.index(tmp_path / "a.xml")
    for word in ("mill", "turn"):
        texts = [line.text for line in archive.view().usages(word).rows]
        assert texts == ["Mills turned", "mylles tourned"]


def test_tokens_without_spaces_or_sentences(tmp_path):
    body = "<p><w>It</w><w>turns</w><pc>,</pc><w>slowly</w><pc>.</pc><w>Look</w></p>"
    assert [record.text for record in read(tmp_path, tei(body))] == ["It turns, slowly.", "Look"]


def test_a_few_marked_words_do_not_hide_the_others(tmp_path):
    (record,) = read(tmp_path, tei("<p>The <w>wind<lb/>mill</w> turns.</p>"))
    assert record.text == "The windmill turns."
    assert record.tokens is None


def test_speakers_and_rising_offsets(tmp_path):
    people = (
        '<particDesc><person xml:id="a" sex="F"><persName>Miller</persName></person></particDesc>'
    )
    body = (
        '<sp who="#a"><speaker>MIL.</speaker><p>Go.</p><stage>Exit.</stage><p>Go.</p></sp>'
        "<sp><speaker>Boy.</speaker><l><w>Go</w></l></sp>"
        '<u who="#Chair"><seg xml:id="1">Order</seg><seg xml:id="2">Go.</seg></u>'
    )
    records = read(tmp_path, tei(body, profile=people))
    miller = {"speaker": "Miller", "speaker-gender": "F"}
    assert [(record.text, record.metadata) for record in records] == [
        ("Go.", miller),
        ("Exit.", None),
        ("Go.", miller),
        ("Go", {"speaker": "Boy"}),
        ("Order", {"speaker": "Chair"}),
        ("Go.", {"speaker": "Chair"}),
    ]
    assert [record.offset for record in records] == [0, 4, 10, 14, 17, 23]


def test_the_fields_of_a_header(tmp_path):
    content = tei(
        titles='<title type="sub">A tale</title><title>The\n Mill : ELTeC edition</title>'
        "<author><persName><forename>Ann</forename><surname>Ash</surname></persName>"
        "<idno>Q1</idno></author><author>Birch, B.</author>",
        source='<bibl type="digitalSource"><publisher>A website</publisher></bibl>'
        "<bibl><publisher>Elm,</publisher><pubPlace>York :</pubPlace></bibl>",
        profile='<langUsage><language ident="en"/></langUsage><textClass><keywords>'
        '<term type="genre">Novel</term><term>Mills</term></keywords></textClass>',
    )
    assert read(tmp_path, content)[0].metadata == {
        "author": "Ann Ash; Birch, B.",
        "title": "The Mill",
        "genre": "Novel",
        "keywords": "Mills",
        "language": "en",
        "publisher": "Elm",
        "place": "York",
    }


@pytest.mark.parametrize(
    ("parts", "date"),
    [
        ({}, None),
        ({"source": "<bibl><date>[1841].</date></bibl>"}, "1841"),
        ({"source": "<bibl><date>in the reign of Anne</date></bibl>"}, None),
        ({"source": "<p>Typed in <date>2005</date></p>"}, None),
        ({"source": '<bibl type="digitalSource"><date>2005</date></bibl>'}, None),
        (
            {"source": "<bibl><publisher>Project Gutenberg</publisher><date>2005</date></bibl>"},
            None,
        ),
        ({"source": '<bibl><date type="accessed">2005</date></bibl>'}, None),
        (
            {"source": "<bibl><author>Ash <date>1800</date></author><date>1841</date></bibl>"},
            "1841",
        ),
        ({"source": '<bibl type="digitalSource"><bibl><date>1841</date></bibl></bibl>'}, "1841"),
        ({"source": "<bibl><date>1900</date></bibl><bibl><date>1841</date></bibl>"}, "1841"),
        (
            {
                "source": "<bibl><date>1500</date></bibl>"
                '<bibl type="firstEdition"><date>1841</date></bibl>'
            },
            "1841",
        ),
        (
            {
                "source": "<biblFull><publicationStmt><date>1625.</date></publicationStmt>"
                "</biblFull>"
            },
            "1625",
        ),
        (
            {
                "source": "<bibl><date>1900</date></bibl>",
                "profile": '<correspDesc><correspAction type="sent"><date when="1799-03-04"/>'
                "</correspAction></correspDesc>",
            },
            "1799-03-04",
        ),
        (
            {"profile": '<creation><date notBefore="1840" notAfter="1845"/></creation>'},
            "1840..1845",
        ),
        ({"profile": '<settingDesc><date when="2016-07-19"/></settingDesc>'}, "2016-07-19"),
        (
            {
                "source": "<bibl><date>1819</date></bibl>",
                "profile": '<settingDesc><date when="1194"/></settingDesc>',
            },
            "1819",
        ),
        (
            {
                "beside": '<standOff><listEvent><event type="print" when="1851"/>'
                '<event type="premiere" when="1849"/></listEvent></standOff>'
            },
            "1849",
        ),
        ({"front": "<titlePage><docDate>1722</docDate></titlePage>"}, "1722"),
        ({"source": EDITION, "front": "<docDate>Anno M. DC. XLIV.</docDate>"}, "1644"),
        ({"source": EDITION, "front": "<docImprint>Hull, <date>1722</date></docImprint>"}, "1722"),
        ({"source": "<bibl><date>1968</date><note>First printed in 1722</note></bibl>"}, "1722"),
        ({"source": EDITION, "body": "<dateline>Hull, 9 May 1802</dateline>"}, "1802-05-09"),
        ({"source": EDITION, "body": "<dateline>From J. Ash, M.D.</dateline>"}, "1968"),
        ({"source": EDITION, "front": "<docDate>Printed in 1722.</docDate>"}, "1722"),
        ({"source": EDITION, "profile": '<creation><date notAfter="1640"/></creation>'}, "1640"),
        ({"profile": '<creation><date from-iso="1640" to-iso="1642"/></creation>'}, "1640..1642"),
        ({"source": "<bibl>Online and Offline, transcribed, <date>1902</date></bibl>"}, "1902"),
        ({"source": "<bibl><publisher>Access Books</publisher><date>1988</date></bibl>"}, "1988"),
        ({"source": "<bibl>Transcribed for the web, <date>1998</date></bibl>"}, None),
        ({"source": "<bibl><author>A</author><editor>B</editor><date>1902</date></bibl>"}, None),
        ({"source": "<bibl><editor>B</editor><date>1902</date></bibl>"}, "1902"),
        ({"source": "<bibl><editor/><date>1902</date></bibl>", "titles": "<author/>"}, None),
        ({"source": EDITION, "profile": "<creation>c. 1640</creation>"}, "1640"),
        ({"source": f"<bibl><date>1870</date>{ESTIMATE}</bibl>"}, "1820..1890"),
        ({"source": f'<bibl>{ESTIMATE}<date type="firstPublication">1866</date></bibl>'}, "1866"),
    ],
)
def test_the_date_is_that_of_the_text(tmp_path, parts, date):
    (record,) = read(tmp_path, tei(**parts), "ENG18410_Ash.xml")
    assert record.date == date
    assert record.dated_by == ("TEI headers" if date else None)


def test_the_name_dates_a_file_whose_header_does_not(tmp_path):
    (record,) = read(tmp_path, tei(), "mill_1850.xml")
    assert (record.date, record.dated_by) == ("1850", "file names")


@pytest.mark.parametrize(
    ("name", "source", "date"),
    [
        ("1611_mill.xml", EDITION, "1611"),
        ("2004_mill.xml", EDITION, "1968"),
        ("1968_mill.xml", '<bibl><date when="1968-05"/></bibl>', "1968-05"),
        ("1611_mill.xml", '<bibl type="firstEdition"><date>1623</date></bibl>', "1623"),
    ],
)
def test_a_name_goes_before_a_later_edition(tmp_path, name, source, date):
    assert read(tmp_path, tei(source=source), name)[0].date == date


def dated(folder, content):
    return [(record.text, record.document, record.date) for record in read(folder, content)]


def test_each_text_of_a_group_has_its_title_page(tmp_path):
    group = (
        '<group><text xml:id="corn"><front><div><docDate>1744</docDate></div></front>'
        "<body>Corn</body></text><group><text><body>Flour</body></text>"
        '<text><front><docDate when="1990"/></front><body>Bread</body></text></group></group>'
    )
    assert dated(tmp_path, tei("", EDITION).replace("<body></body>", group)) == [
        ("Corn", "corn", "1744"),
        ("Flour", "a.xml, text 2", "1968"),
        ("Bread", "a.xml, text 3", "1990"),
    ]


@pytest.mark.parametrize(
    "letter",
    [
        '<div type="letter"><opener><date when="1802-05-09"/></opener><p>Corn</p></div>',
        '<div1 type="Brief"><p>Corn</p><closer><date>9. Mai 1802</date></closer></div1>',
        '<div type="letter"><dateline>Hull Mill, May 9th, 1802.</dateline><p>Corn</p></div>',
        '<div type="entry"><head><date when-iso="1802-05-09"/></head><div>Corn</div></div>',
        '<div type="letter"><dateline>9 May 1802, Hull Mill</dateline><p>Corn</p></div>',
        '<div type="letter"><head>To Ann, 9 May 1802</head><p>Corn</p></div>',
        '<div type="entry"><p><date when="1802-05-09"/>Corn</p></div>',
        '<div type="diaryEntry"><date when="1802-05-09"/><p>Corn</p></div>',
        '<div type="letter"><p>Corn</p><div><dateline>9 May 1802</dateline></div></div>',
    ],
)
def test_each_letter_has_its_own_date(tmp_path, letter):
    undated = '<div type="letter"><p>Flour <date when="1700"/></p></div>'
    poem = "<div><dateline>Hull, 1790</dateline><div><l>Bread</l></div></div>"
    found = dated(tmp_path, tei(f"<head>Mill</head><div>{undated}{letter}</div>{poem}", EDITION))
    assert [line for line in found if line[0].isalpha()] == [
        ("Mill", "a.xml", "1968"),
        ("Flour", "a.xml, text 1", None),
        ("Corn", "a.xml, text 2", "1802-05-09"),
        ("Bread", "a.xml, text 3", "1790"),
    ]


@pytest.mark.parametrize(
    ("body", "source"),
    [
        ('<div type="chapter">{}</div>', EDITION),
        ("<p><floatingText><body>{}</body></floatingText></p>", EDITION),
        ("{}", '<bibl type="firstEdition"><date>1968</date></bibl>'),
    ],
)
def test_a_letter_in_a_story_has_the_date_of_the_story(tmp_path, body, source):
    letter = '<div type="letter"><dateline><date when="1802"/></dateline><p>Corn</p></div>'
    assert dated(tmp_path, tei(body.format(letter), source)) == [("Corn", "a.xml", "1968")]


@pytest.mark.parametrize(
    ("kinds", "kept"),
    [
        ("commentary edition translation history apparatus bibliography", ["edition"]),
        ("letter commentary", ["letter"]),
        ("summary textpart translation", ["textpart"]),
        ("translation notes", ["translation"]),
        ("preface commentary", ["preface", "commentary"]),
    ],
)
def test_an_editors_parts_are_left_out(tmp_path, kinds, kept):
    body = "".join(f'<div type="{kind}"><div><p>{kind}</p></div></div>' for kind in kinds.split())
    assert [record.text for record in read(tmp_path, tei(body))] == kept


def test_a_comment_that_names_its_editor_is_left_out(tmp_path):
    body = '<div>Corn</div><div type="commentary" resp="#ed">Chaff</div>'
    assert [record.text for record in read(tmp_path, tei(body))] == ["Corn"]


def test_beta_code_is_refused_in_raw_text_too(tmp_path):
    with pytest.raises(PolysemeError, match="Beta Code"):
        read(tmp_path, "o( mu/los e)n th=| a)gora=|.", "a.txt")


@pytest.mark.parametrize("word", ["{}", "<w>{}</w>"])
def test_a_line_has_its_page_act_and_scene(tmp_path, word):
    def words(text):
        return " ".join(own if "<" in own else word.format(own) for own in text.split(" "))

    first = words("Go ! <pb\nn='8'/> Stay here by the <pb\nn='9'/> mill ! Run !")
    body = (
        f'<div type="act" n="II"><div type="scene"><p>{words("Hush")}</p></div><div type="scene">'
        f"<p>{first}</p></div><pb/><p>{words('Exit')}</p></div><p>{words('End')}</p>"
    )
    records = read(tmp_path, tei(body, front='<pb n="7"/>'))
    assert [(record.text[:3], record.metadata) for record in records] == [
        ("Hus", {"page": "7", "act": "II", "scene": "1"}),
        ("Go ", {"page": "7", "act": "II", "scene": "2"}),
        ("Sta", {"page": "8", "act": "II", "scene": "2"}),
        ("Run", {"page": "9", "act": "II", "scene": "2"}),
        ("Exi", {"act": "II"}),
        ("End", None),
    ]


def test_pages_stay_right_through_a_long_book(tmp_path):
    pages = (f'<pb n="{n}"/><p>{"The mill turns. " * 60}</p><p>Page {n}.</p>' for n in range(400))
    records = [own for own in read(tmp_path, tei("".join(pages))) if own.text[0] == "P"]
    assert [own.metadata["page"] for own in records] == list(map(str, range(400)))


def test_pages_stay_right_after_much_that_was_mended(tmp_path):
    page = '<p>A cafe\u0301 har-<lb/>vest &amp;amp; more. <pb n="{0}"/>Page {0}.</p><p>So.</p>'
    records = read(tmp_path, tei("".join(map(page.format, range(200)))))
    assert [own.metadata["page"] for own in records[1::3]] == list(map(str, range(200)))


def include(href, more=""):
    return f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{href}" {more}/>'


def test_included_files_are_read_once_and_followed_when_they_change(archive, tmp_path, caplog):
    (tmp_path / "in/more").mkdir(parents=True)
    (tmp_path / "in/all.xml").write_text(f"<teiCorpus>{include('more/a%201.xml')}</teiCorpus>")
    (tmp_path / "in/more/a 1.xml").write_text(tei(f"<p>The bank shut.</p>{include('b.xml')}"))
    for ending in ("fell.", "fell at noon."):
        (tmp_path / "in/more/b.xml").write_text(f"<p>The bank {ending}</p>")
        archive.index(tmp_path / "in", replace=True)
        texts = [line.text for line in archive.view().usages("bank").rows]
        assert texts == ["The bank shut.", f"The bank {ending}"]
    assert not caplog.text


@pytest.mark.parametrize(
    "href", ["../b.xml", "link.xml", "gone.xml", "a.xml", "file:///b.xml", "%00"]
)
def test_nothing_is_included_from_outside_the_folder(tmp_path, href):
    (tmp_path / "b.xml").write_text("<p>No.</p>")
    (tmp_path / "in").mkdir()
    with suppress(OSError):  # where links need a privilege
        (tmp_path / "in/link.xml").symlink_to(tmp_path / "b.xml")
    skip, record = read(tmp_path / "in", tei(f"{include(href)}<p>Yes.</p>"))
    assert (skip.detail, record.text) == (href, "Yes.")


def test_each_text_of_a_corpus_has_its_own_header(tmp_path):
    header = (
        "<teiHeader><fileDesc><titleStmt><title>Works</title><author>Ash</author></titleStmt>"
        "<sourceDesc><bibl><date>1990</date></bibl></sourceDesc></fileDesc></teiHeader>"
    )
    first = tei(
        source="<bibl><date>1841</date></bibl>",
        titles="<title>One</title>",
        attributes='xml:id="one"',
    )
    records = read(tmp_path, f"<teiCorpus>{header}{first}{tei()}</teiCorpus>")
    assert [(record.document, record.date, record.metadata) for record in records] == [
        ("one", "1841", {"author": "Ash", "title": "One"}),
        ("a.xml, text 2", None, {"author": "Ash"}),
    ]


def test_p4_with_the_characters_of_its_dtd(tmp_path):
    (tmp_path / "tei2.dtd").write_text('<!ENTITY own "never read">')
    content = (
        '<?xml version="1.0"?><!-- <a> --><!DOCTYPE TEI.2 SYSTEM "tei2.dtd"><TEI.2><text><body>'
        "<div1><p>A caf&eacute;.</p></div1></body></text></TEI.2>"
    )
    assert [record.text for record in read(tmp_path, content)] == ["A café."]
    with pytest.raises(PolysemeError, match="the entity &own; is defined in a DTD"):
        read(tmp_path, content.replace("&eacute;", "&own;"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_prefix_any_suffix_and_the_declared_encoding(tmp_path, encoding):
    content = (
        f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
        '<t:TEI xmlns:t="http://www.tei-c.org/ns/1.0"><t:body>Été.</t:body></t:TEI>'
    )
    (tmp_path / "a.txt").write_bytes(content.encode(encoding))
    assert [record.text for record in read_records(tmp_path / "a.txt")] == ["Été."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: tei(""), "no text in a <body>"),
        (lambda: tei("<p>e)/sti de\\ mu/lh</p>"), "Beta Code"),
        (lambda: tei("<p>e)n th=| a)gora=|</p>"), "Beta Code"),
        (lambda: tei("<s><w>o(</w> <w>mu/los</w></s>"), "Beta Code"),
        (lambda: tei("<l>TO\\N MU/LON</l>"), "Beta Code"),
        (lambda: tei()[:-9], "not well-formed"),
        (lambda: tei("<hi>" * 70), "nested over 64"),
        (lambda: '<!DOCTYPE TEI [<!ENTITY e "x">]>' + tei(), "declares XML entities"),
        (lambda: tei(f'<p n="{"a" * (MOST_CHARACTERS + 10**6)}"/>'), "a tag or comment of over"),
        (lambda: tei(titles="a" * MOST_CHARACTERS), "a <teiHeader> of over"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(PolysemeError, match=message):
        read(tmp_path, content())


def test_an_endless_paragraph_costs_only_itself(tmp_path):
    skip, record = read(tmp_path, tei(f"<p>{'a' * (MOST_CHARACTERS + 1)}</p><p>Yes.</p>"))
    assert skip == Skip(TOO_LONG, 0)
    assert record.text == "Yes."


def test_memory_stays_flat(tmp_path):
    paragraph = f"<p><s><w>Yes</w></s><note>{'no ' * 7000}</note></p>"
    (tmp_path / "a.xml").write_text(tei(paragraph * 1000))
    (source,) = find_sources([tmp_path])
    tracemalloc.start()
    try:
        assert sum(record.text == "Yes" for record in source.read(Dialect())) == 1000
        assert tracemalloc.get_traced_memory()[1] < source.path.stat().st_size / 5
    finally:
        tracemalloc.stop()
