"""Lemmas: which stored words count together, and which of them are function words."""

from unittest.mock import Mock

import pytest
from support import MODEL, printed, usage, vector_store, write_jsonl

from polyseme import Store
from polyseme.query.inputs import queries_in_sentences
from polyseme.query.words import Lemmatiser, words_to_scan
from polyseme.store.volumes import OpenVolume
from polyseme.text import lemmas
from polyseme.text.lemmas import function_words, lemma_as_written
from polyseme.text.words import fold_word


@pytest.mark.parametrize(
    ("language", "form", "lemma"),
    [("de", "Füße", "Fuß"), ("de", "Klassen", "Klasse"), ("el", "λόγους", "λόγος")],
)
def test_a_stored_form_finds_its_lemma(language, form, lemma):
    assert lemma_as_written(fold_word(form), False, language) == lemma


def test_a_query_is_lemmatised_as_it_is_written():
    (query,) = queries_in_sentences(["Die [Straßen] sind leer."], None, None, "de")
    lexemes = query.lexemes(Lemmatiser("de", wordnet=None))
    assert [reading.word for reading in lexemes] == ["straßen", "Straße"]


def add_lines(store, name, lines):
    """Index marked lines as one file. A pair of a line and a lemma gives that lemma."""
    rows = []
    for line in lines:
        marked, lemma = line if isinstance(line, tuple) else (line, None)
        row = usage(marked, word=lemma, vector=[1.0, len(marked)])
        rows.append({field: value for field, value in row.items() if value is not None})
    store.index(write_jsonl(store.path.parent / f"{name}.jsonl", rows))


def store_of(folder, lines, language="en"):
    store = Store.create(folder / "store", model="none", language=language, progress=False)
    add_lines(store, "first", lines)
    return store


def forms_of(store, word):
    return store.view().usages(word).forms


def test_any_form_names_all_forms(tmp_path):
    store = store_of(tmp_path, ["Two [mice] ran.", "A [mouse] ran.", "The [banks] shut."])
    assert forms_of(store, "Mice") == forms_of(store, "mouse") == ("mice", "mouse")
    assert forms_of(store, "bank") == ("banks",)
    assert store.view().usages("mice", lemmatise=False).total == 1


def test_a_form_that_is_a_lemma_too_keeps_its_own_lines(tmp_path):
    store = store_of(tmp_path, ["We [found] a town.", "It was [founded].", "We [find] it."])
    assert forms_of(store, "found") == ("found", "founded")
    assert forms_of(store, "find") == ("find",)


def test_german_nouns_are_lemmatised_as_they_are_written(tmp_path):
    nouns = ["Haus", "Häuser", "Arbeit", "Arbeiten", "Straße", "Straßen"]
    lines = [f"Da: [{noun}]." for noun in nouns] + ["Sie [hausen] da."]
    view = store_of(tmp_path, lines, "de").view()
    found = [view.usages(word) for word in ("Haus", "Arbeiten", "Straßen")]
    assert {lines.word: lines.forms for lines in found} == {
        "Haus": ("haus", "häuser"),
        "Arbeit": ("arbeit", "arbeiten"),
        "Straße": ("strasse", "strassen"),
    }


def test_a_given_lemma_is_not_lemmatised_again(tmp_path):
    given = [
        ("They [founded] a school.", "found"),
        ("She [found] a coin.", "find"),
        ("The [saw] was blunt.", "saw"),
        ("We [saw] the harbour.", "see"),
        ("[Congress] met.", "Congress"),
        ("It cost [1,000] pounds.", "1000"),
        ("They [went] home.", "go"),
    ]
    store = store_of(tmp_path, given)
    assert [forms_of(store, word) for word in ("see", "find")] == [("see",), ("find",)]

    add_lines(store, "plain", ["He [sees] it.", "The [Congress] sat.", "A [ﬁnd] indeed."])
    assert forms_of(store, "see") == ("see", "sees")
    assert forms_of(store, "Congress") == ("Congress", "congress")
    assert len(list(store.path.glob("cache/lemmas-*"))) == 1


def test_an_english_form_joins_its_lemma_however_it_is_written(tmp_path):
    lines = ["The [States] met.", "A [state] met.", "[Americans] met.", "An [American] met."]
    store = store_of(tmp_path, lines)
    assert forms_of(store, "state") == ("state", "states")
    assert forms_of(store, "American") == ("american", "americans")


def test_a_given_name_takes_in_no_common_word(tmp_path):
    store = store_of(tmp_path, [("Bob [Hope] sang.", "Hope"), ("They [went] home.", "go")])
    add_lines(store, "plain", ["We [hope] so.", "She [hoped] so."])
    lines = store.view().usages("hoped")
    assert (lines.word, lines.forms) == ("hope", ("hope", "hoped"))
    assert forms_of(store, "went") == ("go",)


def test_a_noun_that_is_spelt_like_a_pronoun_is_scanned(tmp_path):
    store = store_of(tmp_path, ["The [mines] shut.", "Two [mines] shut.", "[Mine] is.", "[It] is."])
    scanned, left_out = words_to_scan(store._handle.snapshot(), True, 1, unfiltered=False)
    assert (list(scanned), left_out) == (["mine"], 1)


def test_an_append_lemmatises_only_its_own_words(tmp_path, monkeypatch):
    lemma_as_written.cache_clear()
    store = store_of(tmp_path, ["Two [mice] ran.", "A [bank] shut."])
    assert forms_of(store, "mouse") == ("mice",)
    add_lines(store, "second", ["A [mouse] ran."])
    lemma_of = Mock(wraps=lemmas.lemma_of)
    monkeypatch.setattr(lemmas, "lemma_of", lemma_of)
    monkeypatch.setattr(OpenVolume, "usages", None)  # nor does it read any usage
    assert forms_of(store, "mouse") == ("mice", "mouse")
    assert [call.args[0] for call in lemma_of.call_args_list] == ["mouse"]


def test_a_language_without_a_lemmatiser_has_a_word_for_each_form(tmp_path):
    store = store_of(tmp_path, ["Ein [umuntu].", "Zwei [abantu]."], "zu")
    assert forms_of(store, "umuntu") == ("umuntu",)


def test_the_lemmas_are_found_once_for_each_commit(tmp_path, monkeypatch):
    store = store_of(tmp_path, ["Two [mice] ran.", "A [mouse] ran."])
    expected = forms_of(store, "mouse")
    monkeypatch.delattr("polyseme.query.words.lemma_as_written")
    assert forms_of(Store.open(store.path), "mouse") == expected


@pytest.mark.parametrize(
    ("language", "grammar", "nouns"),
    [
        ("de", "der dass zwischen", "Recht Ordnung Zeit Mensch Gott"),
        ("fr", "le dans être", "état force valeur"),
        ("es", "el según haber", "estado trabajo poder"),
        ("ru", "этот между быть", "мир война народ"),
    ],
)
def test_function_words_are_of_closed_classes(language, grammar, nouns):
    assert set(grammar.split()) <= function_words(language)
    assert not set(nouns.lower().split()) & function_words(language)


@pytest.mark.parametrize(
    ("language", "nouns"),
    [("it", "stato stati"), ("de", "Würde Waren"), ("pl", "rok człowiek"), ("et", "aeg ja")],
)
def test_a_scan_drops_no_noun_for_its_lemma_or_its_language(tmp_path, language, nouns):
    rows = [{"word": word, "vector": [1, 0]} for word in nouns.split()]
    snapshot = vector_store(tmp_path, rows, language=language)._handle.snapshot()
    scanned, left_out = words_to_scan(snapshot, True, 1, unfiltered=False)
    assert (sum(map(len, scanned.values())), left_out) == (2, 0)


def test_context_words_have_nouns_and_no_grammar(tmp_path):
    rows = [
        {"word": "Schloss", "marked": f"{n}: {line}", "sense": line, "vector": [axis, 1 - axis]}
        for axis, line in enumerate(["Das [Schloss] ohne Recht.", "Das [Schloss] mit Zeit."])
        for n in range(5)
    ]
    senses = vector_store(tmp_path, rows, language="de").view().explain("Schloss")
    assert {" ".join(sense.context_words).lower() for sense in senses} == {"recht", "zeit"}


def text_store(folder, language="en", **files):
    """Read files, named as in `a_txt`, without encoding them."""
    (folder / "in").mkdir()
    for name, text in files.items():
        (folder / "in" / name.replace("_", ".")).write_text(text, "utf-8")
    store = Store.create(folder / "store", model=MODEL, language=language, progress=False)
    store.index(folder / "in", text_only=True)
    return store


def vertical(*tokens):
    return "<s>\n" + "".join("\t".join(token.split()) + "\n" for token in tokens) + "</s>\n"


@pytest.mark.parametrize(
    ("language", "pairs"),
    [
        ("en", "rais'd raise us'd use deny'd deny stopp'd stop pow'r power vpon upon euery every"),
        ("en", "singeth sing putteth put hopeth hope know'st know warre war musick music"),
        ("en", "daies day iudges judge shewed show giuen give dropt drop"),
        ("en", "playing play thinking think singing sing gone go preferred prefer singe singe"),
        ("de", "thun tun gethan tun Thaten Tat Freyheit Freiheit Aerzte Arzt studirte studieren"),
        ("fr", "avoit avoir enfans enfant"),
        ("sv", "hvad vad qvinnor kvinna"),
        ("ru", "хлѣбъ хлеб новаго новый"),
    ],
)
def test_an_old_spelling_has_the_lemma_of_the_modern_one(language, pairs):
    old, modern = pairs.split()[::2], pairs.split()[1::2]
    assert [lemma_as_written(form.lower(), form.istitle(), language) for form in old] == modern


@pytest.mark.parametrize(
    ("language", "pairs"),
    [
        ("en", "he'd he she'd she he'll he value value teeth tooth Cooke Cooke Myles Myles"),
        ("de", "Theater Theater Thriller Thriller Goethe Goethe Masse Masse Maße Maß"),
    ],
)
def test_what_only_looks_old_is_not_respelt(language, pairs):
    forms, own = pairs.split()[::2], pairs.split()[1::2]
    assert [lemma_as_written(form.lower(), form.istitle(), language) for form in forms] == own


def test_words_lists_the_variants_that_the_store_has(tmp_path):
    text = (
        "We honour him. She honour'd us, and he honoureth her. I honor all. We mov'd and us'd it."
    )
    store = text_store(tmp_path, a_txt=text)
    listed = printed(f"words {store.path} honoured --variants")["rows"]
    assert [row["word"] for row in listed] == ["honor", "honour", "honour'd", "honoureth"]
    assert [row.word for row in store.view().words("honour")] == ["honour"]
    assert forms_of(store, "use") == ("us'd",)
    assert forms_of(store, "we") == ("us", "we")


def test_a_german_plural_stays_with_its_noun_beside_a_verb(tmp_path):
    text = "Eine Frage bleibt. Viele Fragen auch. Er fragt und fragte am Fluss nach dem Weg."
    store = text_store(tmp_path, "deu", a_txt=text)
    scanned = {word: store.view().usages(word) for word in ("Fragen", "fragte", "fluss")}
    assert {lines.word: lines.forms for lines in scanned.values()} == {
        "Frage": ("frage", "fragen"),
        "fragen": ("fragt", "fragte"),
        "Fluss": ("fluss",),
    }


def test_a_word_is_named_as_the_text_spells_its_lemma(tmp_path):
    store = text_store(tmp_path, "de", a_txt="Ein Fluss. Zwei Flüsse und drei Flüsse.")
    lines = store.view().usages("Flüsse")
    assert (lines.word, lines.total) == ("Fluss", 3)


def test_a_folded_german_noun_is_looked_up_as_a_noun_too():
    found = {word for word, _ in Lemmatiser("de", wordnet=None).lexemes("kriege", None)}
    assert found >= {"Krieg", "kriegen"}


@pytest.mark.parametrize("lemmatise", [True, False])
def test_raw_text_and_given_lemmas_have_one_word(tmp_path, lemmatise):
    tagged = vertical("The DT the", "Senate NP Senate", "voted VVD vote", ". SENT .")
    view = text_store(tmp_path, a_txt="The Senate rose.", b_vrt=tagged).view()
    for word in ("Senate", "senate"):
        lines = view.usages(word, lemmatise=lemmatise)
        assert (lines.word, lines.total) == ("Senate", 2)
    for listed in (view.words(), view.words("senate")):
        assert [row.count for row in listed if row.word.lower() == "senate"] == [2]


def test_a_column_of_words_may_have_any_capitals(tmp_path):
    rows = [("The [Mill] at Ely.", "Mill"), ("A [mill] stood.", "mill"), ("[MILL] sold.", "MILL")]
    store = store_of(tmp_path, rows)
    assert forms_of(store, "Mill") == ("MILL", "Mill", "mill")
    scanned, _ = words_to_scan(store._handle.snapshot(), False, 1, unfiltered=False)
    assert list(scanned.values()) == [("MILL", "Mill", "mill")]


def test_lemmas_that_a_capital_parts_stay_apart_and_are_told(tmp_path, caplog):
    given = [("Das [Essen] ist gut.", "Essen"), ("Wir [aßen] gut.", "essen")]
    store = store_of(tmp_path, given, "de")
    assert [forms_of(store, word) for word in ("Essen", "essen")] == [("Essen",), ("essen",)]
    assert "also has 'Essen', which counts as another word" in caplog.text


@pytest.mark.parametrize(
    ("given", "code"), [("eng", "en"), ("GER", "de"), ("fra-CA", "fr"), ("no", "nb"), ("hr", "hr")]
)
def test_any_code_of_a_language_has_its_lemmas(tmp_path, given, code):
    plural, singular = {
        "en": ("mice", "mouse"),
        "de": ("Mäuse", "Maus"),
        "fr": ("chevaux", "cheval"),
        "nb": ("bøker", "bok"),
        "hr": ("kuće", "kuća"),
    }[code]
    store = store_of(tmp_path, [f"1 [{plural}]", f"2 [{singular}]"], given)
    assert store.info().language == code
    assert store.view().usages(singular).total == 2


def test_a_store_that_was_made_with_three_letters_has_lemmas(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        for module in ("api.arguments", "store.manifest"):
            older.setattr(f"polyseme.{module}.standard_code", str)
        store = store_of(tmp_path, ["Ein [Baum].", "Zwei [Bäume]."], "deu")
        assert forms_of(store, "Baum") == ("baum",)
    assert forms_of(Store.open(store.path), "Baum") == ("baum", "bäume")


def test_what_a_language_lacks_is_said_once(tmp_path, caplog):
    store = store_of(tmp_path, ["Ein [umuntu]."], "zu")
    add_lines(store, "second", ["Zwei [abantu]."])
    assert caplog.text.count("without lemmas or function words, which are unknown for zu") == 1


@pytest.mark.parametrize(
    ("expected", "tags"),
    [
        ("NOUN", "NNS NN2 nn-tl SUBST subst:sg:nom NOM NCFP000 Ncfsg N(soort,mv) NN.UTR.SIN n"),
        ("VERB", "VBD VVZ VER:impf VMIP3S0 WW(pv,tgw) VVFIN v"),
        ("ADJ", "JJR AJ0 ADJA AQ0MS0 s"),
        ("ADP", "ADP"),
        (None, "NN1-VVB rr_jj S R X Vf--------A---- 名詞 _"),
    ],
)
def test_a_tag_rules_out_only_the_senses_that_it_is_known_to(expected, tags):
    for tag in tags.split():
        (lexeme,) = Lemmatiser("it", wordnet=None).lexemes("blu", tag)
        assert lexeme.word_class == expected, tag
        assert lexeme.admits("NOUN") == (expected in ("NOUN", None))
