"""`tag` and search by meaning, with the fast model. The sentences are model-labelled."""

import json
import shutil
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from support import (
    DEFINITIONS,
    ENDINGS,
    corpus,
    exported,
    files_of,
    tags_by_id,
    usage,
    write_dictionary,
    write_jsonl,
)

from polyseme import PCA, SenseAxes, Store
from polyseme.cli import main
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, ModelError, NotFoundError
from polyseme.query.senses.calibration import CALIBRATIONS
from polyseme.types import NONE_OF_THESE, Target

PLURAL = "The pilots landed their [planes] at the airport {}."


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagging")
    rows = [{name: value for name, value in row.items() if name != "sense"} for row in corpus()]
    rows += [usage(PLURAL.format(ENDINGS[n]), id=f"aircraft-s{n}", date="1960") for n in range(3)]
    store = Store.create(folder / "store", model="polyseme:fast", precision="float32")
    store.index(write_jsonl(folder / "usages.jsonl", rows))
    return store


@pytest.fixture
def store(unlabelled, tmp_path):
    return Store.open(shutil.copytree(unlabelled.path, tmp_path / "store"))


@pytest.fixture
def dictionary(tmp_path):
    return write_dictionary(tmp_path / "senses.csv")


def table(tmp_path, *lines, header="word,sense,definition"):
    path = tmp_path / "own.csv"
    path.write_text("\n".join([header, *lines]) + "\n")
    return path


def tags(store):
    return {name: tag for name, (tag, *_) in tags_by_id(store).items()}


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_every_form_gets_its_sense_and_no_vector_is_written(store, dictionary):
    vectors = files_of(store.path / "vectors")
    result = store.tag(dictionary=dictionary)
    assert (result.tagged, result.none_of_these, result.untagged) == (87, 0, 0)
    assert all(name.startswith(f"{tag}-") for name, tag in tags(store).items())
    assert {row.tag: row.n for row in result} == dict.fromkeys(DEFINITIONS, 12) | {"aircraft": 15}
    assert files_of(store.path / "vectors") == vectors
    assert store.info().labelled == 0

    before = files_of(store.path)
    assert store.tag(dictionary=dictionary) == result
    assert files_of(store.path) == before


def test_fit_and_confidence_follow_from_the_cosines(store, dictionary):
    store.tag("bank", dictionary=dictionary)
    spec = store.info().encoder
    tower = bundled_tower(spec)
    texts = [Target.whole(f"bank: {DEFINITIONS[sense]}") for sense in ("river", "money")]
    definitions = tower.project(load_encoder(tower.encoder, "cpu").encode(texts).vectors)[:, :32]
    rows, vectors = exported(store)
    is_bank = [row["word"] == "bank" for row in rows]
    usages = normalize(bundled_axes(spec).project(vectors[is_bank])[:, :32])
    distances, nearest = NearestNeighbors(n_neighbors=20, metric="cosine").fit(usages).kneighbors()
    usages += (np.exp(-distances / 0.1)[:, :, None] * usages[nearest]).sum(axis=1)
    cosines = 1 - cdist(usages, definitions, "cosine")
    midpoint, slope, *_ = CALIBRATIONS[spec.model]

    lines = {line.id: line for line in store.view().usages("bank")}
    found = [lines[row["id"]] for row in rows if row["word"] == "bank"]
    fits = expit(slope * (cosines.max(axis=1) - midpoint))
    assert [line.fit for line in found] == pytest.approx(fits, abs=0.01)
    assert [line.tag for line in found] == [("river", "money")[n] for n in cosines.argmax(axis=1)]
    assert all(line.confidence > 0.5 for line in found)
    margins = np.abs(cosines[:, 0] - cosines[:, 1])
    for sense in ("river", "money"):
        own = [
            (gap, line.confidence)
            for gap, line in zip(margins, found, strict=True)
            if line.tag == sense
        ]
        assert (np.diff([confidence for _, confidence in sorted(own)]) >= -0.001).all()
    assert len(tags(store)) == 24


def test_a_sense_that_the_dictionary_lacks_is_told_and_may_be_a_candidate(store, tmp_path, caplog):
    known = table(tmp_path, f"bank,river,{DEFINITIONS['river']}", "kite,toy,a toy for the wind")
    assert store.tag(dictionary=known).none_of_these == 0
    assert "of the 24 lines of bank fit no definition" in caplog.text
    assert "`polyseme review`" in caplog.text
    (asked,) = store.view().review("bank", lines=1)
    assert (asked.reason, asked.id.split("-")[0]) == ("fits no definition", "money")

    result = store.tag(dictionary=known, min_fit=0.5)
    assert (result.tagged, result.none_of_these, result.untagged) == (12, 12, 63)
    assert result.unused_words == ("kite",)

    view = store.view()
    unknown = view.usages("bank", sense=NONE_OF_THESE)
    assert {line.id for line in unknown} == {f"money-{n}" for n in range(12)}
    assert all(0 < line.fit < 0.5 for line in unknown)
    assert view.usages("bank", sort="fit", limit=1)[0].tag == NONE_OF_THESE
    senses = {(row.source, row.is_candidate, row.n) for row in view.explain("bank")}
    assert senses == {("tag", False, 12), ("cluster", True, 12)}
    assert store.tag(dictionary=known, min_fit=0).none_of_these == 0


def test_inflected_examples_are_evidence_without_a_definition(store, tmp_path):
    examples = table(
        tmp_path,
        "mouse,pet,,The cats chased two mice round the barn.",
        "mouse,tool,,Move the mouse and click on the icon.",
        ",lost,no word,",
        header="word,sense,definition,example",
    )
    result = store.tag(dictionary=examples, min_fit=0)
    assert {(name.split("-")[0], tag) for name, tag in tags(store).items()} == {
        ("animal", "pet"),
        ("device", "tool"),
    }
    assert [skip.count for skip in result.skip_reasons] == [1]


def test_disambiguate_takes_labels_where_a_word_has_them_and_else_definitions(store, dictionary):
    store.label({f"money-{n}": "money" for n in range(3)})
    sentences = ["We fished from the river [bank].", "The [planes] landed.", "A [zork] came."]
    view = store.view()
    found = view.disambiguate(sentences, dictionary=dictionary)
    assert [(row.word, row.sense, row.source, row.gloss) for row in found] == [
        ("bank", "money", "knn", DEFINITIONS["money"]),
        ("plane", "aircraft", "definition", DEFINITIONS["aircraft"]),
        ("zork", None, "none", None),
    ]
    ignoring = view.disambiguate(sentences[0], dictionary=dictionary, classifier="definition")
    assert ignoring[0].sense == "river"
    printed = run("disambiguate", store.path, sentences[1], "--dictionary", dictionary, "--json")
    assert json.loads(printed.stdout)["rows"][0]["sense"] == "aircraft"


def test_wordnets_first_sense_gives_way_to_its_nearest_definition(store, tmp_path):
    (tmp_path / "index.sense").write_text(
        "bank%1:17:01:: 00000001 1 25\nbank%1:14:00:: 00000002 2 20\n"
    )
    (tmp_path / "data.noun").write_text(
        f"00000001 17 n 01 bank 0 000 | {DEFINITIONS['river']}\n"
        f"00000002 14 n 01 bank 0 000 | {DEFINITIONS['money']}\n"
    )

    def answer(**options):
        (row,) = store.view().disambiguate("The [bank] lent money.", wordnet=tmp_path, **options)
        return row.sense, row.source

    assert answer() == answer(metric="euclidean") == ("bank%1:14:00::", "definition")
    assert answer(classifier="word") == ("bank%1:17:01::", "fallback")
    assert answer(fallback=False) == (None, "none")


@pytest.mark.parametrize("classifier", [None, "definition"])
def test_disambiguate_names_senses_as_tag_does(store, tmp_path, classifier):
    senses = table(
        tmp_path,
        "mouse,1,,The cats chased two mice round the barn.,n.",
        "mouse,2,,Move the mouse and click on the icon.,n.",
        "mouse,1,to prowl about stealthily,,v.",
        header="word,sense,definition,example,pos",
    )
    store.tag(dictionary=senses, min_fit=0)
    usages = write_jsonl(tmp_path / "q.jsonl", [row for row in corpus() if row["word"] == "mouse"])
    found = store.view().disambiguate(input=usages, dictionary=senses, classifier=classifier)
    assert {row.id: row.sense for row in found} == tags(store)
    assert {row.sense for row in found} == {"1 (noun)", "2"}


def test_examples_count_by_default_and_not_for_definitions_alone(store, tmp_path):
    senses = table(
        tmp_path,
        f"bank,1,{DEFINITIONS['money']},We sat on the muddy bank of the river.",
        f"bank,2,{DEFINITIONS['money']},The bank lent us money.",
        header="word,sense,definition,example",
    )
    ask = partial(store.view().disambiguate, "My [bank] charges fees.", dictionary=senses)
    assert ask()[0].sense == "2"
    assert ask(classifier="definition")[0].confidence == pytest.approx(0.5)


def test_labels_are_evidence_and_are_never_replaced(store, tmp_path):
    store.label({"money-0": "firm", "money-1": "firm"})
    store.tag(dictionary=table(tmp_path, f"bank,river,{DEFINITIONS['river']}"))
    assert {tag for name, tag in tags(store).items() if name.startswith("money")} == {"firm"}

    store.label({"river-0": "firm"})
    lines = store.view().usages("bank", sense="firm")
    assert [(line.sense, line.tag) for line in lines if line.id == "river-0"] == [("firm", "river")]
    assert "river-0" not in {line.id for line in store.view().usages("bank", sense="river")}
    assert store.clear_tags() == 24
    assert (store.info().labelled, store.info().tagged) == (3, 0)


def test_a_guess_is_no_evidence_and_does_not_vote(store, dictionary, tmp_path):
    store.tag(dictionary=dictionary)
    with pytest.raises(InputError, match="no labelled usages"):
        store.view().disambiguate("The [bank] lent us money.", classifier="word")
    (answer,) = store.view().disambiguate("The [bank] lent us money.")
    assert (answer.sense, answer.source, answer.evidence) == ("money", "saved", ())
    store.tag(dictionary=table(tmp_path, f"bank,river,{DEFINITIONS['river']}"), min_fit=0.5)
    assert tags(store)["money-0"] == NONE_OF_THESE
    assert tags(store)["food-0"] == "food"

    store.view().export(tmp_path / "out.parquet")
    assert "food" in pq.read_table(tmp_path / "out.parquet")["polyseme.tag"].to_pylist()
    other = Store.create(tmp_path / "other", model="none")
    other.index(tmp_path / "out.parquet")
    assert (other.info().labelled, other.info().tagged, other.info().usages) == (0, 0, 87)


def test_tags_stay_with_their_usages_through_other_writes(store, dictionary, tmp_path):
    store.tag(dictionary=dictionary)
    before = tags_by_id(store)
    store.index(write_jsonl(tmp_path / "more.jsonl", [usage("An [ant] bit.")]), corpus="more")
    store.label({"food-0": "loaf"})
    store.compact()
    store.remove_corpus("more")
    assert tags_by_id(store) == before


def test_a_small_store_is_tagged_alike(store, dictionary):
    store.compress(SenseAxes(axes=32, dtype="int8"))
    store.remove_view("full")
    store.tag(dictionary=dictionary)
    assert all(name.startswith(f"{tag}-") for name, tag in tags(store).items())


def test_search_by_meaning_puts_the_described_lines_first(store):
    store.compress(PCA(axes=8))
    for sense in ("geometry", "aircraft"):
        lines = store.view().usages("plane", meaning=DEFINITIONS[sense])
        assert {line.id.split("-")[0] for line in lines.rows[:12]} == {sense}
        assert [line.distance for line in lines] == sorted(line.distance for line in lines)
    with pytest.raises(InputError, match="has no words"):
        store.view().usages("plane", meaning=" ? ")


def test_a_dictionary_names_clusters_that_it_fits(store, dictionary, tmp_path):
    named = store.view().explain("bank", dictionary=dictionary)
    assert {(row.sense.split()[0], row.typical[0].id.split("-")[0]) for row in named} == {
        ("river", "river"),
        ("money", "money"),
    }
    assert store.view().usages("bank", sense=named[0].sense).total == 12
    half = table(tmp_path, f"bank,river,{DEFINITIONS['river']}")
    definitions = {row.definition for row in store.view().explain("bank", dictionary=half)}
    assert definitions == {DEFINITIONS["river"], None}


def test_senses_that_are_numbered_alike_stay_apart(store, tmp_path):
    rows = [f"planes,1,{DEFINITIONS['aircraft']},n.", "planes,1,smooths wood with a tool,v."]
    rows.append("plane,1,a flat surface in geometry,n.")
    result = store.tag(dictionary=table(tmp_path, *rows, header="word,sense,definition,pos"))
    assert {row.tag for row in result if row.word == "planes"} == {"1 (noun)", "1 (verb)"}

    store.tag(dictionary=table(tmp_path, rows[0][:-3], rows[2][:-3]))
    with pytest.raises(InputError, match=r"Write '1 \(plane\)' or '1 \(planes\)'"):
        store.view().usages("plane", sense="1")
    assert store.view().usages("plane", sense="1 (planes)").total == 3


def test_a_corrected_dictionary_takes_back_its_tags_and_leaves_others(store, dictionary, tmp_path):
    store.tag(dictionary=dictionary)
    rows = ["bank,tilt,to tilt in a turn,v.", f"bread,loaf,{DEFINITIONS['food']},n."]
    result = store.tag(dictionary=table(tmp_path, *rows, header="word,sense,definition,pos"))
    assert (result.tagged, result.untagged, result.kept) == (12, 75, 51)
    assert not any(line.tag for line in store.view().usages("bank"))


def test_a_label_in_other_capitals_is_the_dictionarys_sense(store, dictionary, caplog):
    store.label({"money-0": "Money", "food-0": "loaf"})
    found = {row.tag: row.labelled for row in store.tag(dictionary=dictionary)}
    assert (found["money"], found["loaf"], "Money" in found) == (1, 1, False)
    assert "lacks 1 label" in caplog.text


def test_mistakes_change_nothing(store, shared_store, dictionary, tmp_path):
    store.view().usages("bank")  # which puts the lemmas in the cache
    before = files_of(store.path)
    with pytest.raises(InputError, match="no definitions to choose from"):
        store.tag()
    with pytest.raises(NotFoundError, match="no sense for bread"):
        store.tag("bread", dictionary=table(tmp_path, "bank,1,a firm"))
    with pytest.raises(NotFoundError, match="no word 'kite'"):
        store.tag("kite", dictionary=dictionary)
    assert files_of(store.path) == before

    untuned = Store.open(shutil.copytree(shared_store.path, tmp_path / "untuned"))
    with pytest.raises(ModelError, match=r"no definition tower.*polyseme:fast"):
        untuned.tag(dictionary=dictionary)
    with pytest.raises(ModelError, match=r"no definition tower.*`near`"):
        untuned.view().usages("bank", meaning="a firm")


def test_like_definitions_and_senses_without_lines_are_told(store, tmp_path, caplog):
    rows = [f"bank,{name},{DEFINITIONS[name[:5]]}" for name in ("river", "money", "money too")]
    store.tag(dictionary=table(tmp_path, *rows))
    alike, empty = store.view().review("bank").problems
    assert "can't tell some definitions of bank apart: money and money too" in alike
    assert "have no lines: money too" in empty
    assert {alike, empty} <= set(caplog.messages)


def test_senses_that_win_no_line_clearly_are_told(store, dictionary, tmp_path):
    store.tag("bank", dictionary=dictionary)
    assert not store.view().senses("bank").problems
    rows = ["bank,lender,a firm that lends money", "bank,branch,the office of a money lender"]
    store.tag(dictionary=table(tmp_path, *rows, f"bank,river,{DEFINITIONS['river']}"))
    told = " ".join(store.view().senses("bank").problems)
    assert "Hardly a line is clearly theirs" in told
    assert "river" not in told


def test_names_go_only_for_a_dictionarys_senses_and_aloud(store, dictionary, tmp_path, caplog):
    store.view().name_senses("bank", {1: "shore"})
    rows = ["bank,tilt,to tilt in a turn,v.", f"bread,loaf,{DEFINITIONS['food']},n."]
    store.tag(dictionary=table(tmp_path, *rows, header="word,sense,definition,pos"))
    assert "shore" in senses_of_bank(store)
    store.tag("bank", dictionary=dictionary)
    assert "The dictionary's senses replace those that you had named: shore of bank." in caplog.text


@pytest.mark.parametrize("label", ["shore", "bank%1:17:01::"])
def test_wordnet_at_hand_replaces_no_senses_in_own_words(store, tmp_path, monkeypatch, label):
    (tmp_path / "index.sense").write_text("bank%1:17:01:: 00000001 1 25\n")
    (tmp_path / "data.noun").write_text(f"00000001 17 n 01 bank 0 000 | {DEFINITIONS['river']}\n")
    monkeypatch.setattr("polyseme.readers.dictionaries.wordnet.usual_places", lambda: [tmp_path])
    store.label({f"river-{n}": label for n in range(8)})
    (row,) = (row for row in store.tag("bank") if row.definition or row.labelled)
    assert (row.tag, row.definition) == (label, None if label == "shore" else DEFINITIONS["river"])
    assert tags(store)["river-11"] == label


def senses_of_bank(store):
    return {row.sense: (row.number, row.n) for row in store.view().senses("bank")}


def test_three_corrections_take_over_no_defined_sense(store, dictionary):
    store.tag("bank", dictionary=dictionary)
    store.label({f"river-{n}": "money" for n in range(3)})
    assert senses_of_bank(store)["river"][1] >= 6


def test_names_outlast_a_reworded_dictionary_and_the_last_view_of_its_axes(store, tmp_path):
    rows = [f"bank,{name},{DEFINITIONS[name]}" for name in ("river", "money")]
    store.tag(dictionary=table(tmp_path, *rows))
    store.view().name_senses("bank", {"money": "lender"})
    store.tag(dictionary=table(tmp_path, rows[1] + " to people", rows[0]))
    assert store.view().usages("bank", sense="lender")[0].definition.endswith(" to people")
    expected = {"river": (1, 12), "lender": (2, 12)}
    assert senses_of_bank(store) == expected
    store.compress(PCA(axes=8), name="other")
    for view in store.info().views[:-1]:
        store.remove_view(view.name)
    assert senses_of_bank(store) == expected


@pytest.mark.parametrize("is_same_model", [True, False])
def test_a_store_as_input_brings_its_senses(
    store, empty_store, dictionary, tmp_path, is_same_model
):
    store.tag("bank", dictionary=dictionary)
    store.view().name_senses("bank", {"money": "lender"})
    store.view().name_senses("mouse", {1: "first"})
    other = Store.create(tmp_path / "new", model="polyseme:fast") if is_same_model else empty_store
    other.index(store.path)
    ours, theirs = (each.view().usages("mouse", sense="first") for each in (store, other))
    assert [line.id for line in ours] == [line.id for line in theirs]
    n = 12 if is_same_model else 0  # another model can't compare with these definitions
    assert senses_of_bank(other).items() >= {"river": (1, n), "lender": (2, n)}.items()


def test_the_commands(store, dictionary):
    printed = run("tag", store.path, "plane", "--dictionary", dictionary).stdout
    assert "Gave a sense to 27 usages." in printed
    assert DEFINITIONS["aircraft"] in printed
    lines = json.loads(run("usages", store.path, "planes", "--no-lemmatise", "--json").stdout)[
        "rows"
    ]
    assert {(line["sense"], line["tag"]) for line in lines} == {(None, "aircraft")}
    assert "~aircraft" in run("usages", store.path, "plane", "--sense", "aircraft").stdout
    history = run("timeline", store.path, "plane").stdout
    assert "aircraft: 15 usages (15 tagged), first seen about 1950" in history
    assert json.loads(run("tag", store.path, "--clear", "--json").stdout) == {"cleared": 27}
