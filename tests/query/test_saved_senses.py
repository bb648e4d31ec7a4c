"""Senses that are taught, named, merged and split, and that last."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from support import tag_by_id, tags_by_id, usage, vector_store, write_jsonl

from polyseme import PCA, Store
from polyseme.api.senses import grouping_of
from polyseme.errors import InputError
from polyseme.files import MANIFEST
from polyseme.query.history.dating import Dating
from polyseme.store.space import VectorSpace
from polyseme.types import NONE_OF_THESE

SIZES = {"money": 120, "city": 60, "letter": 30}
CENTRES = dict(zip(SIZES, 5 * np.eye(8), strict=False))


def lines(sizes, seed=0, prefix="", noise=0.5, word="capital"):
    rng = np.random.default_rng(seed)
    return [
        {
            "word": word,
            "id": f"{kind}-{prefix}{n}",
            "date": str(2000 - n),
            "document": f"{prefix}{n % 10}",
            "vector": rng.normal(CENTRES[kind], noise).tolist(),
        }
        for kind, size in sizes.items()
        for n in range(size)
    ]


def append(store, rows, corpus, **options):
    usages = [usage(f"Line {row['id']} has [{row['word']}].", **row) for row in rows]
    store.index(
        write_jsonl(store.path.parent / f"{corpus}.jsonl", usages), corpus=corpus, **options
    )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return vector_store(tmp_path_factory.mktemp("saved"), lines(SIZES))


@pytest.fixture
def store(original, tmp_path):
    return Store.open(shutil.copytree(original.path, tmp_path / "store"), progress=False)


@pytest.fixture
def named(store):
    store.view().name_senses("capital", dict(enumerate(SIZES, 1)))
    return store


def sizes(store, view=None):
    return {row.sense: row.n for row in store.view(view).senses("capital")}


def numbers(store, view=None):
    return {row.sense: row.number for row in store.view(view).senses("capital")}


def labels(store):
    return {line.id: line.sense for line in store.view().usages("capital") if line.sense}


def model_of(store):
    return grouping_of(VectorSpace(store._handle.snapshot())).of_word("capital", ["capital"])


def first_dates(store):
    dating = Dating(model_of(store), None)
    lines = (next(iter(dating.lines(start.counted[:1])), None) for start in dating.starts)
    return {
        own.number: line and line.date for own, line in zip(dating.found.senses, lines, strict=True)
    }


def state(store):
    """Return the lines of each sense, with whether each is confident, by its number."""
    found = model_of(store)
    ids = np.array(found.usages.space.snapshot.table(found.usages.rows, ["id"])["id"].to_pylist())
    return {
        sense.number: dict(zip(ids[own], found.is_confident[own], strict=True))
        for sense, own in zip(found.senses, map(found.members, range(99)), strict=False)
    }


def test_three_lines_under_a_new_name_take_over_nothing(store):
    store.label({f"money-{n}": "gains" for n in range(3)})
    assert sizes(store) == {"capital.1": 117, "capital.2": 60, "capital.3": 30, "gains": 3}
    assert store.view().review("capital").accuracy is None
    store.label({f"city-{n}": "Paris" for n in range(3)})
    store.view().merge_senses("capital", [2, 3])
    assert sizes(store) == {"capital.1": 117, "capital.2": 87, "gains": 3, "Paris": 3}


def test_three_lines_moved_to_another_sense_take_over_nothing(store):
    store.label({f"letter-{n}": "capital.1" for n in range(3)})
    assert (sizes(store)["capital.2"], sizes(store)["capital.3"]) == (60, pytest.approx(27, abs=3))


@pytest.mark.parametrize("by_review", [True, False])
def test_ten_answers_in_a_persons_own_words_give_their_senses(store, by_review):
    ids = [f"{kind}-{n}" for kind in SIZES for n in range(4)]
    for name in ids[:10]:
        name = store.view().review("capital", lines=1)[0].id if by_review else name
        store.label({name: name.split("-")[0]})
    assert sizes(store) == SIZES


def test_a_sense_lists_the_lines_that_it_counts_before_it_is_saved(store):
    store.label({line.id: line.id.split("-")[0] for line in store.view().review("capital")})
    assert sizes(store) == SIZES
    listed = store.view().usages("capital", sense="city")
    assert {(line.id, line.tag) for line in listed} == {(f"city-{n}", "city") for n in range(60)}


def test_lines_show_their_guesses_in_a_store_without_tags(store):
    store.label({"city-0": "capital.2"})
    assert {line.tag for line in store.view().usages("capital", sense="capital.3")} == {"capital.3"}


def test_odd_lines_under_several_names_name_their_clusters(store):
    rows = sorted(lines(SIZES), key=lambda row: row["vector"][5])
    for kind in ("money", "city"):
        store.label(dict.fromkeys([row["id"] for row in rows if kind in row["id"]][:4], kind))
    assert sizes(store) == {"money": 120, "city": 60, "capital.3": 30}
    assert store.view().review("capital").accuracy == pytest.approx(175 / 210, abs=5 / 210)


def test_the_first_questions_find_a_kind_that_is_inside_a_cluster(tmp_path):
    rows = lines({"money": 100, "city": 100}, noise=1)
    hidden = lines({"money": 30}, seed=1, prefix="hidden", noise=1)
    for row in hidden:
        row["vector"][7] += 4
    store = vector_store(tmp_path, rows + hidden)
    asked = store.view().review("capital", lines=5)
    assert len(asked.senses) == 2
    assert any("hidden" in line.id for line in asked)


def test_a_word_without_dates_is_not_settled_for_lack_of_early_lines(tmp_path):
    store = vector_store(tmp_path, [row | {"date": None} for row in lines(SIZES)])
    asked = store.view().review("capital", earliest=True)
    assert (len(asked), asked.is_settled) == (0, False)


def test_labels_from_one_corner_of_a_cluster_do_not_name_it(store):
    corner = sorted(lines({"money": 120}), key=lambda row: row["vector"][5])[:7]
    store.label({row["id"]: "gains" for row in corner})
    assert sizes(store)["capital.1"] == 113


def test_naming_makes_no_label_and_labels_follow(store):
    store.label({"city-0": "capital.2", "money-0": "capital.2"})
    store.view().name_senses("capital", {2: "city"})
    store.view().name_senses("capital", {"city": "town"})
    assert labels(store) == {"city-0": "town", "money-0": "town"}
    assert sizes(store) == {"capital.1": 119, "town": 61, "capital.3": 30}
    assert store.info().saved_words == 1
    step = store.info().history[-1]
    assert (step.command, step.options) == ("senses", {"word": "capital", "edit": "name"})


def test_another_senses_name_makes_one_sense(store):
    store.view().name_senses("capital", {3: "capital.2"})
    assert sizes(store) == {"capital.1": 120, "capital.2": 90}


def test_clusters_of_a_chosen_number_can_be_named(store):
    shown = {n: store.view().usages("capital", sense_number=n, senses=4).total for n in range(1, 5)}
    store.view().name_senses("capital", {number: f"s{number}" for number in shown}, senses=4)
    assert sizes(store) == {f"s{number}": n for number, n in shown.items()}


def test_a_new_sense_keeps_its_number_and_goes_with_its_last_label(named):
    named.label({"money-0": "zinc"})
    named.label({"money-1": "gains", "money-2": "gains"})
    assert numbers(named) == {"money": 1, "city": 2, "letter": 3, "zinc": 4, "gains": 5}
    named.label({"money-0": None})
    assert numbers(named) == {"money": 1, "city": 2, "letter": 3, "gains": 5}


def test_senses_last_through_other_text_and_in_other_views(named):
    before = numbers(named)
    append(named, lines({"letter": 300}, 1, "new"), "more")
    named.compact()
    named.compress(PCA(axes=4), name="small")
    for view in ("full", "small"):
        assert sizes(named, view) == {"letter": 330, "money": 120, "city": 60}
        assert numbers(named, view) == before
    append(
        named,
        lines({"letter": 300}, 1, "new")[:250] + lines({"city": 200}, 2, "new"),
        "more",
        replace=True,
    )
    named.remove_view("full")
    assert (sizes(named), numbers(named)) == ({"city": 260, "money": 120, "letter": 280}, before)
    named.remove_corpus("more")
    assert (sizes(named), numbers(named)) == (SIZES, before)


def test_senses_that_lose_every_line_take_no_others(named):
    (first,) = named.info().corpora
    append(named, lines({"city": 40, "letter": 20}, 1, "new"), "more")
    named.remove_corpus(first)
    assert sizes(named) == {"capital.4": 40, "capital.5": 20} | dict.fromkeys(SIZES, 0)
    (problem,) = named.view().review("capital").problems
    assert "have no lines: money, city" in problem


def test_a_removed_word_line_or_label_leaves_no_trace(named):
    def saved():
        (path,) = named.path.glob("tables/*senses*")
        return [json.loads(text) for text in pq.read_table(path)["json"].to_pylist()]

    append(named, lines({"city": 20}, 1, "x") + lines({"city": 9}, 2, "y", word="zork"), "more")
    named.view().name_senses("zork", {1: "secret"})
    named.label({"city-x0": "secret"})
    named.view().split_sense("capital", "city")
    named.remove_corpus("more")
    (inventory,) = saved()
    anchors = {key for branch in inventory["branches"] for key in branch["anchors"]}
    assert len(anchors) == sum(SIZES.values())
    kept = json.dumps(inventory) + (named.path / MANIFEST).read_text()
    assert not any(word in kept for word in ("zork", "secret"))


def test_damaged_senses_are_found_and_their_tags_keep_the_names(named):
    (path,) = named.path.glob("tables/*senses*")
    path.write_bytes(path.read_bytes()[:-9])
    (damage,) = named.verify()
    assert "saved senses" in damage.remedy
    named.repair()
    assert named.verify().ok
    assert (sizes(named), named.info().saved_words) == (SIZES, 0)


def test_tags_without_saved_senses_can_be_named(store):
    tags = {row["id"]: (row["id"][0], "capital", None, 0.9, 0.9) for row in lines(SIZES)}
    tag_by_id(store, tags | {"city-0": tags["money-0"]})
    store.view().name_senses("capital", {"c": "city"})
    assert (sizes(store), labels(store)) == ({"m": 121, "city": 59, "l": 30}, {})


def test_tags_without_saved_senses_keep_their_fits_and_misfits(store):
    tags = {row["id"]: (row["id"][0], "capital", None, 0.9, 0.9) for row in lines(SIZES)}
    misfits = {f"letter-{n}": (NONE_OF_THESE, "capital", None, 0.2, 0.9) for n in range(30)}
    tag_by_id(store, tags | misfits)
    store.view().name_senses("capital", {"c": "city"})
    assert [fit for *_, fit, _ in tags_by_id(store).values()].count(pytest.approx(0.9)) == 180
    listed = store.view().usages("capital", sense=NONE_OF_THESE, sort="fit")
    assert {line.id: line.fit for line in listed} == pytest.approx(dict.fromkeys(misfits, 0.2))


def test_like_lines_under_different_labels_are_reported(named):
    (twin,) = lines({"money": 1})
    append(named, [twin | {"id": "twin", "vector": [*twin["vector"][:-1], 0.4]}], "more")
    named.label({"money-0": "money", "money-1": "money", "city-0": "city"})
    assert named.view().review("capital").problems == ()
    named.label({"twin": "city"})
    (problem,) = named.view().review("capital").problems
    assert all(words in problem for words in ("contradict", "twin (city)", "money-0 (money)"))


def test_a_few_usages_are_not_enough_data(tmp_path):
    view = vector_store(tmp_path, lines({"city": 3})).view()
    review = view.review("capital")
    assert (review.status, review.accuracy) == ("not enough data", None)
    with pytest.raises(InputError, match="not enough data"):
        view.split_sense("capital", 1)


@pytest.mark.parametrize("seed", range(4))
def test_an_edit_changes_only_its_own_senses_whatever_came_before(tmp_path, seed):
    rng = np.random.default_rng(seed)
    store = vector_store(tmp_path, lines(SIZES, seed, noise=1.3))
    view = store.view()
    view.name_senses("capital", {1: "a", 2: "b", 3: "c"}, senses=4)
    for step in range(14):
        before, names, given = state(store), numbers(store), labels(store)
        dates = first_dates(store)
        large = [number for number, own in before.items() if len(own) >= 10]
        first, second = rng.choice(list(before) * (1 + (len(before) < 2)), 2, False).tolist()
        action = rng.choice(["label", "label", "append", "name", "merge", "split", "split"])
        if action == "label":
            ids = rng.choice([name for own in before.values() for name in own], 5).tolist()
            store.label({name: str(rng.choice([*names, f"new{step}"])) for name in ids})
            assert all(numbers(store).get(name, own) == own for name, own in names.items())
            continue
        if action == "append":
            append(store, lines({"city": 15}, step, f"{step}-", 1.3), f"more{step}")
            assert numbers(store) == names
            continue
        if action == "merge" and first != second:
            view.merge_senses("capital", [first, second])
            assert state(store)[first].keys() == (before.pop(first) | before.pop(second)).keys()
        elif action == "split":
            whole = int(rng.choice(large))
            view.split_sense("capital", whole)
            parts = [own for number, own in state(store).items() if number not in before]
            assert {name for own in parts for name in own} == before.pop(whole).keys()
        else:
            view.name_senses("capital", {first: f"name{step}"})
        assert before.items() <= state(store).items()
        assert {(number, dates[number]) for number in before} <= first_dates(store).items()
        assert labels(store).keys() == given.keys()
