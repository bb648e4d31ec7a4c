"""wiktextract's JSON Lines, WN-LMF and TEI. The entries are made up."""

import gzip
import json
import tracemalloc

import pytest

from polyseme.errors import InputError
from polyseme.readers.dictionaries import senses as senses_module
from polyseme.readers.dictionaries.formats import read_dictionary


def article(word, *senses, pos="noun", language="en"):
    return json.dumps({"senses": senses, "pos": pos, "word": word, "lang_code": language})


def gloss(*glosses, **fields):
    return {"glosses": glosses, **fields}


WIKTIONARY = [
    json.dumps({"title": "Wire!", "redirect": "wire", "pos": "hard-redirect"}),
    article(
        "wire",
        gloss("Metal thread.", examples=[{"text": "Copper wires [sic].", "ref": "1900, A wire"}]),
        gloss("Metal thread.", "A fence."),
        gloss("A telegram.", examples=[{"text": "Wire a wyre.", "bold_text_offsets": [[7, 11]]}]),
        {"tags": ["no-gloss"]},
    ),
    article("wire", gloss("Old spelling of weir.", alt_of=[{"word": "weir"}], tags=["obsolete"])),
    article("wire", gloss("To telegraph."), pos="verb"),
    article("wires", gloss("plural of wire", form_of=[{"word": "wire"}], tags=["form-of"])),
    article("wyre", gloss("Old spelling of wire.", alt_of=[{"word": "wire"}], tags=["obsolete"])),
    article("weir", gloss("A dam.")),
    article("to date", gloss("Until now."), pos="prep_phrase"),
    article("tick", gloss("Spelling of tock.", alt_of=[{"word": "tock"}])),
    article("tock", gloss("Spelling of tick.", alt_of=[{"word": "tick"}])),
    article(
        "Bank",
        gloss("bench", examples=[{"text": "Die Bänke sind naß.", "english": "Benches, no bank."}]),
        language="de",
    ),
]

WORDNET = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "WN-LMF-1.1.dtd">
<LexicalResource xmlns:dc="https://globalwordnet.github.io/schemas/dc/">
 <Lexicon id="a" language="en-GB">
  <LexicalEntry id="e1"><Lemma writtenForm="grey" partOfSpeech="s"/><Form writtenForm="gray"/>
   <Sense id="grey-1" synset="s1"><Example>a gray day</Example></Sense>
   <Sense id="grey-2" synset="s2" dc:identifier="grey%5:00:00:old:00"/>
   <Sense id="grey-3" synset="s3"/></LexicalEntry>
  <LexicalEntry id="e2"><Lemma writtenForm="white-haired" partOfSpeech="s"/>
   <Sense id="white-1" synset="s2"/></LexicalEntry>
  <Synset id="s1"><Definition>dull</Definition><ILIDefinition>no</ILIDefinition></Synset>
  <Synset id="s2"><Definition>showing
    age</Definition><Example>a grey head</Example><Example>a white-haired man</Example></Synset>
  <Synset id="s3"/>
 </Lexicon>
 <Lexicon id="b" language="sv">
  <LexicalEntry id="e3"><Lemma writtenForm="grey" partOfSpeech="n"/>
   <Sense id="sv-1" synset="s4"/></LexicalEntry>
  <Synset id="s4"><Definition>en hund</Definition></Synset>
 </Lexicon>
</LexicalResource>"""

TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader/><text><body>
<entry xml:lang="en" n="1">
 <form type="lemma"><orth>bank<hi rend="sup">1</hi></orth><pron>bangk</pron>
  <form type="variant"><orth>banke</orth></form></form>
 <form type="inflected"><orth extent="suffix">s</orth></form>
 <etym><cit type="etymon"><form><orth>bakki</orth></form><def>a ridge</def></cit></etym>
 <entry type="homonymicEntry"><gramGrp><gram type="pos" norm="NOUN">s.</gram></gramGrp>
  <sense xml:id="shore" n="1"><def>the side of a <hi>river</hi><note>rare</note></def>
   <cit type="example"><quote>on the <oRef/></quote><bibl>A bank book</bibl>
    <cit type="translation"><quote>an der Bank</quote></cit></cit>
   <sense n="a"><cit type="example"><quote>a steep banke</quote></cit></sense>
   <sense xml:id="shoal" n="b"><def>a shoal</def></sense>
   <entry type="relatedEntry"><form type="lemma"><orth>~ vole</orth></form>
    <sense><def>a rodent</def></sense></entry>
  </sense></entry>
 <entry type="homonymicEntry"><gramGrp><gram type="pos">v. t.</gram></gramGrp>
  <sense xml:id="heap" n="1"><def>to heap up</def></sense></entry>
</entry>
<entry n="2"><form><orth>bank²</orth><gramGrp><pos>n.</pos></gramGrp></form>
 <sense n="1"><cit type="translationEquivalent"><form><orth>banque</orth></form></cit></sense>
</entry>
<entry xml:lang="de"><form><orth>Bank</orth></form><sense><def>ein Sitz</def></sense></entry>
</body></text></TEI>"""


def read(path, text, language="en"):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return read_dictionary(path, language)


def senses(dictionary, word):
    return [
        (own.sense, own.word_class, own.text, [text[slice(*at[0])] for text, at in own.examples])
        for own in dictionary.entries(word)
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz"])
def test_wiktextract(tmp_path, name):
    dictionary = read(tmp_path / name, "\n".join(WIKTIONARY))
    assert senses(dictionary, "wire") == [
        ("Metal thread.", "NOUN", "wire: Metal thread.", ["wires"]),
        ("A fence. (Metal thread.)", "NOUN", "wire: A fence. (Metal thread.)", []),
        ("A telegram.", "NOUN", "wire: A telegram.", ["wyre"]),
        ("To telegraph.", "VERB", "wire: To telegraph.", []),
    ]
    assert dictionary.entries("wyre") == dictionary.entries("wire")[:3]
    assert dictionary.words() == ["wire", "wyre", "weir", "to date"]
    assert not dictionary.skipped
    german = read_dictionary(tmp_path / name, "de")
    assert senses(german, "bank") == [("bench", "NOUN", "Bank: bench", ["Bänke"])]


def test_a_common_spelling_has_its_own_senses_and_those_of_its_word(tmp_path):
    harbour = article("harbour", gloss("British.", alt_of=[{"word": "harbor"}]), gloss("A kiln."))
    dictionary = read(tmp_path / "a.jsonl", f"{harbour}\n{article('harbor', gloss('A port.'))}")
    assert [entry.sense for entry in dictionary.entries("harbour")] == ["A kiln.", "A port."]


def test_a_broken_article_costs_only_itself(tmp_path):
    dictionary = read(tmp_path / "a.jsonl", "\n".join([WIKTIONARY[1][:-9], "", WIKTIONARY[6]]))
    assert dictionary.words() == ["weir"]
    (skipped,) = dictionary.skipped
    assert (skipped.count, "a.jsonl, line 1" in skipped.example) == (1, True)


def test_a_dump_is_not_held_in_memory_and_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr(senses_module, "MOST_ROWS_OF_A_SMALL_ONE", 100)
    path = tmp_path / "a.jsonl"
    path.write_text("\n".join(article(f"w{n}", gloss(f"{n} " + "x" * 9000)) for n in range(2000)))
    tracemalloc.start()
    dictionary = read_dictionary(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert dictionary.entries("w1999")[0].definition.startswith("1999 x")
    assert read_dictionary(path) is dictionary
    assert read(path, WIKTIONARY[6]).words() == ["weir"]


def test_a_large_table_is_checked_as_its_words_are_looked_up(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(senses_module, "MOST_ROWS_OF_A_SMALL_ONE", 1)
    rows = "word,sense,definition,example\nbat,1,a club,No.\nbat,1,an animal,\n"
    dictionary = read(tmp_path / "a.csv", rows)
    assert (dictionary.skipped, caplog.text) == ((), "")
    assert dictionary.entries("bat")[0].definition == "a club; an animal"
    assert "they are joined: 1 of bat (line 2)" in caplog.text
    assert dictionary.skipped[0].reason.startswith("the example does not have its word")


@pytest.mark.parametrize("name", ["a.xml", "a.xml.gz"])
def test_wn_lmf(tmp_path, name):
    dictionary = read(tmp_path / name, WORDNET)
    assert senses(dictionary, "grey") == [
        ("grey-1", "ADJ", "grey: dull", ["gray"]),
        ("grey%5:00:00:old:00", "ADJ", "grey, white-haired: showing age", ["grey"]),
    ]
    assert dictionary.entries("gray") == dictionary.entries("grey")
    assert senses(dictionary, "white-haired")[0][3] == ["white-haired"]
    assert [(own.reason, own.count) for own in dictionary.skipped] == [
        ("the sense's synset has no definition or example", 1)
    ]


def test_tei(tmp_path):
    dictionary = read(tmp_path / "a.xml", TEI)
    assert senses(dictionary, "bank") == [
        ("shore", "NOUN", "bank: the side of a river", ["bank", "banke"]),
        ("shoal", "NOUN", "bank: a shoal", []),
        ("heap", "VERB", "bank: to heap up", []),
        ("banque", "NOUN", "bank: banque", []),
    ]
    assert dictionary.entries("banke") == dictionary.entries("bank")[:3]
    assert senses(dictionary, "bank vole") == [("a rodent", None, "bank vole: a rodent", [])]
    assert sorted(dictionary.words()) == ["bank", "bank vole", "banke"]
    assert not dictionary.skipped


def test_a_files_only_language_may_have_a_code_of_three_letters(tmp_path):
    entry = '<entry xml:lang="deu"><form><orth>blöd(e)</orth></form><def>dumm</def></entry>'
    assert read(tmp_path / "a.xml", f"<TEI>{entry}</TEI>", "de").words() == ["blöd", "blöde"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "\n".join(WIKTIONARY), "no words in the language fi, but only in de, en"),
        ("a.xml", WORDNET, "no words in the language fi, but only in en, sv"),
        ("a.xml", TEI[:-30], "not well-formed XML"),
        ("a.xml", "<TEI><text><p>A novel.</p></text></TEI>", "is TEI, but has no <entry>"),
        ("a.xml", "<lift><entry/></lift>", "no dictionary in TEI or WN-LMF: its root is <lift>"),
        ("a.jsonl", '{"word": "a", "text": "b"}', "needs the columns.*It has: word, text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_gives_no_senses_is_refused_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, text, "fi")
