"""However a tool has counted its offsets, a usage is at its word or is not stored."""

import csv
import random

import pandas as pd
import pytest
from archives import checksum_store
from support import read_usages, usage, write_jsonl

from polyseme import PolysemeError
from polyseme.readers.records import SkipTally

WORDS = ["owl", "a", "I", "reed", "Straße", "été", "ночь", "λόγος", "well-fed", "OAK", "1850"]
BETWEEN = [" ", " ", " ", ", ", " — ", " 🦉 ", " 🦉🌲🌲 ", ". “"]
UNITS = {
    "code points": len,
    "UTF-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "bytes": lambda text: len(text.encode()),
}
SHIFTS = [(0, 0), (1, 1), (1, 0), (0, -1), (-1, -1)]


def random_rows(draw, count, between=BETWEEN):
    """Return texts, each with the span of one of its words."""
    rows = []
    for _ in range(count):
        before, after = (
            "".join(draw.choice(WORDS) + draw.choice(between) for _ in range(draw.randint(1, 6)))
            for _ in range(2)
        )
        word = draw.choice(WORDS)
        rows.append((before + word + draw.choice(between) + after, len(before), len(before + word)))
    return rows


def table_of(rows, unit="code points", shift=(0, 0)):
    return pd.DataFrame(
        {
            "id": str(number),
            "text": text,
            "start": UNITS[unit](text[:start]) + shift[0],
            "end": UNITS[unit](text[:end]) + shift[1],
            "word": text[start:end],
        }
        for number, (text, start, end) in enumerate(rows)
    )


def found_in(folder, table, skips=None):
    table.to_json(folder / "u.jsonl", orient="records", lines=True)
    return {int(u.id): (u.text, u.start, u.end) for u in read_usages(folder / "u.jsonl", skips)}


def marked(folder, rows, skips=None):
    found = read_usages(write_jsonl(folder / "u.jsonl", rows), skips)
    return [f"{u.text[: u.start]}[{u.text[u.start : u.end]}]{u.text[u.end :]}" for u in found]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("left_out", [[], ["word"]])
def test_every_way_of_counting_gives_the_true_spans(tmp_path, unit, shift, left_out):
    rows = random_rows(random.Random(f"{unit}{shift}"), 120)
    table = table_of(rows, unit, shift).drop(columns=left_out)
    assert found_in(tmp_path, table) == dict(enumerate(rows))


@pytest.mark.parametrize("seed", range(10))
def test_stray_offsets_are_mended_or_refused_and_cost_no_other_row(tmp_path, seed):
    draw = random.Random(seed)
    rows = random_rows(draw, 60)
    table = table_of(rows)
    strays = draw.sample(range(60), 10)
    for name in ("start", "end"):
        table.loc[strays, name] += [draw.randint(-3, 3) for _ in strays]
    skips = SkipTally()
    found = found_in(tmp_path, table, skips)
    assert len(found) + skips.total() == 60
    assert all(found[row] == rows[row] for row in range(60) if row not in strays)
    for text, start, end in found.values():
        assert text[start:end] == text[start:end].strip()
        assert not any(text[edge - 1 : edge + 1].isalpha() for edge in (start, end) if edge)


@pytest.mark.parametrize("unit", UNITS)
def test_whole_batches_learn_the_way_from_late_rows(tmp_path, checksums, unit):
    draw = random.Random(0)
    rows = [(f"An owl of {number}", 3, 6) for number in range(150)] + random_rows(draw, 150)
    store = checksum_store(tmp_path / "store")
    table_of(rows, unit).to_parquet(tmp_path / "u.parquet")
    store.index(tmp_path / "u.parquet")
    stored = store.view().to_arrow().select(["id", "text", "start", "end"]).to_pylist()
    assert {int(row.pop("id")): tuple(row.values()) for row in stored} == dict(enumerate(rows))


def test_a_span_on_another_whole_word(tmp_path, caplog):
    row = {"text": "🦉🦉🦉🦉 an owl can see", "start": 12, "end": 15}
    assert marked(tmp_path, [row | {"word": "owl"}]) == ["🦉🦉🦉🦉 an [owl] can see"]
    assert "Corrected 1 span" in caplog.text
    assert marked(tmp_path, [row | {"word": "can"}]) == ["🦉🦉🦉🦉 an owl [can] see"]
    skips = SkipTally()
    assert not marked(tmp_path, [row], skips)
    assert "can or owl" in str(skips)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("Zwei Sand[bänke] dort", {"word": "Bank"}),
        ("he wlos[iäuet], nin", {"word": "jäädä", "form": "iäuet"}),
        ("ein [Ohr,] das", {"word": "Ohr"}),
        ("She [went] to go", {"word": "go"}),
        ("他去[银行]取钱", {}),
        ("나는 [은행]에 갔다", {}),
        ("جاء و[قال] لنا", {}),
        ("قرأت [الكتاب] أمس", {"word": "كتاب"}),
    ],
)
def test_right_offsets_stay(tmp_path, text, cells):
    assert marked(tmp_path, [usage(text, **cells)]) == [text]


@pytest.mark.parametrize("shift", SHIFTS)
def test_many_rows_show_the_way_in_a_script_with_prefixes(tmp_path, shift):
    rows = [("قرأت الكتاب أمس", 5, 11)] * 20 + [("جاء وقال لنا", 5, 8)]
    table = table_of(rows, shift=shift).drop(columns="word")
    assert found_in(tmp_path, table) == dict(enumerate(rows))


def test_an_editors_brackets_are_not_the_rows_word(tmp_path):
    texts = ["The owls [4] left.", "He [Tom] saw owls.", "Two [ owls ] sat.", "It left [4]."]
    rows = [{"text": text, "word": "owl"} for text in texts]
    rows.append({"text": "She [went] to go.", "word": "go"})
    skips = SkipTally()
    found = marked(tmp_path, rows, skips)
    assert found == ["The [owls] [4] left.", "Two  [owls]  sat.", "She [went] to go."]
    assert "different places" in str(skips)


def test_a_blank_edge_is_trimmed_and_a_stump_refused(tmp_path):
    rows = [usage("An [owl] flew.")] * 6
    rows += [usage("An [owl ]flew."), usage("The [her]ons flew.", word="heron")]
    skips = SkipTally()
    assert marked(tmp_path, rows, skips) == ["An [owl] flew."] * 7
    assert "cuts a word" in str(skips)


def test_a_vast_offset_costs_only_its_row(tmp_path):
    rows = [usage("An [owl]."), {"text": "An owl.", "start": 10**25, "end": 6}]
    assert [own.word for own in read_usages(write_jsonl(tmp_path / "a.jsonl", rows))] == ["owl"]


def test_a_table_whose_offsets_count_something_else_is_refused(tmp_path):
    rows = [usage("Here[ab]outs a heron stood")] * 12 + [usage("So [a] heron stood")]
    with pytest.raises(PolysemeError, match="Most offsets"):
        marked(tmp_path, rows)


def test_an_export_keeps_the_parts_of_its_tokens(tmp_path, checksums):
    words = ["1-2\twon't\t_", "1\two\twill", "2\tn't\tnot"]
    (tmp_path / "a.conllu").write_text("".join(word + "\t_" * 7 + "\n" for word in words))
    store = checksum_store(tmp_path / "store")
    store.index(tmp_path / "a.conllu")
    store.view().export(tmp_path / "u.parquet")
    found = {(u.word, u.start, u.end) for u in read_usages(tmp_path / "u.parquet")}
    assert found == {("will", 0, 2), ("not", 2, 5)}


@pytest.mark.parametrize("is_quoted", [True, False])
def test_a_dwug_file_as_published_and_as_saved_again(tmp_path, is_quoted):
    rows = [('"An owl," she said, "flew."', 4, 7), ('An owl said "hoo"', 3, 6), ("An owl", 3, 6)]
    quoting = {} if is_quoted else {"quoting": csv.QUOTE_NONE, "quotechar": None}
    with (tmp_path / "uses.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter="\t", **quoting)
        writer.writerow(["lemma", "context", "indexes_target_token"])
        writer.writerows(["owl", text, f"{start}:{end}"] for text, start, end in rows)
    assert [(u.text, u.start, u.end) for u in read_usages(tmp_path / "uses.csv")] == rows
