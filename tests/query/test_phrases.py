"""Words and phrases through the commands. The sentences are model-written."""

from pathlib import Path

import pytest
from support import MODEL, printed, run, usage, write_jsonl

TOKENS = [
    "The/the fair/fair took/take place/place in/in New/New Ross/Ross",
    "Games/game take/take place/place daily/daily",
    "He/he takes/take his/his place/place",
    "Take/take ,/, place/place",
    "Human/human rights/right matter/matter",
]
SENTENCES = [[token.split("/") for token in line.split()] for line in TOKENS]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def conllu(sentences, misc="_"):
    return "\n".join(
        "".join(
            f"{number}\t{form}\t{lemma}\t_\t_\t_\t_\t_\t_\t{misc}\n"
            for number, (form, lemma) in enumerate(tokens, 1)
        )
        for tokens in sentences
    )


FILES = {
    "a.conllu": conllu(SENTENCES),
    "a.vrt": "word\tlemma\n"
    + "".join("\n".join(["<s>", *map("\t".join, own), "</s>\n"]) for own in SENTENCES),
    "a.txt": "\n\n".join(" ".join(form for form, _ in tokens) for tokens in SENTENCES),
}


def index(name, text, options="--text-only", targets=()):
    Path(name).write_text(text, "utf-8")
    if targets:
        Path("targets.txt").write_text("\n".join(targets), "utf-8")
        options += " --targets targets.txt"
    return printed(f"index store {name} --model {MODEL} --layers 1 {options}")


def lines(word, options=""):
    rows = printed(f"usages store '{word}' {options}")["rows"]
    return sorted(row["text"][row["start"] : row["end"]] for row in rows)


def counts(options=""):
    return {row["word"]: row["count"] for row in printed(f"words store {options}")["rows"]}


@pytest.mark.parametrize(
    ("language", "text", "word", "forms", "vocabulary"),
    [
        ("en", "A crane. See cranes.org/crane or @crane", "crane", "crane", "a crane see or"),
        (
            "en",
            "Gov[er]nor, governo[r], governor",
            "governor",
            "Gov[er]nor governo[r] governor",
            "",
        ),
        ("ca", "La pel·lícula pel camí", "pel", "pel", "la pel·lícula pel camí"),
        ("fi", "YK:n ja YK", "YK:n", "YK:n", "yk:n ja yk"),
        ("ru", "Му́ка, мука́, мука", "му́ка", "Му́ка мука мука́", "мука"),
        ("la", "rosā rosa", "rosa", "rosa rosā", "rosa"),
    ],
)
def test_a_store_has_whole_words(language, text, word, forms, vocabulary):
    index("a.txt", text, f"--language {language} --text-only")
    assert lines(word, "--no-lemmatise") == forms.split()
    assert set(counts()) == set((vocabulary or word).split())


def test_an_address_is_found_as_a_whole():
    index("a.txt", "Ask @crane, or @crane_fan, at www.example.org.")
    assert lines("@crane") == ["@crane"]
    assert lines("www.example.org") == ["www.example.org"]


@pytest.mark.parametrize("name", FILES)
def test_a_phrase_is_found_in_all_its_forms(name):
    index(name, FILES[name])
    for phrase in ("take place", "took place", "taking places"):
        assert lines(phrase) == ["take place", "took place"]
        assert printed(f"usages store '{phrase}'")["word"] == "take place"
    assert lines("took place", "--no-lemmatise") == ["took place"]
    assert lines("human right") == lines("human rights") == ["Human rights"]


@pytest.mark.parametrize("name", ["a.conllu", "a.vrt"])
def test_a_target_is_matched_by_the_lemmas_or_the_forms_that_a_file_gives(name):
    targets = ["take place", "new ross", "human rights"]
    assert index(name, FILES[name], "", targets)["added"] == 4
    assert counts("'take place' 'new ross' 'human rights'") == dict(
        zip(targets, [2, 1, 1], strict=True)
    )
    assert lines("take place", "--encoded") == ["take place", "took place"]
    assert index(name, FILES[name], "", targets)["added"] == 0


def test_a_table_that_marks_a_phrase_does_not_hide_it_in_tokenised_text():
    write_jsonl(Path("rows.jsonl"), [usage("Off to [New Ross].")])
    index("a.conllu", FILES["a.conllu"], "rows.jsonl --text-only")
    assert lines("new ross") == ["New Ross", "New Ross"]


def test_a_phrase_is_one_word_in_a_scan():
    index("1900.txt", "Fairs take place. It took place.")
    index("2000.txt", "Games take place. One takes place.")
    assert printed("encode store 'take place'")["added"] == 4
    rows = printed("change store --from 1900 --to 2000 --min-count 1")["rows"]
    assert [row["word"] for row in rows if " " in row["word"]] == ["take place"]


UNSEGMENTED = [
    ("zh", "我的电脑坏了。他买了一台新电脑。", "电脑"),
    ("ja", "コーヒーを飲む。朝のコーヒーが好きだ。", "コーヒー"),
    ("th", "ฉันกินข้าวที่บ้าน แล้วเขาก็กินข้าวที่โรงเรียน", "ข้าว"),
]


@pytest.mark.parametrize(("language", "text", "word"), UNSEGMENTED)
def test_characters_are_not_words(language, text, word):
    Path("a.txt").write_text(text, "utf-8")
    indexed = run(f"index store a.txt --model {MODEL} --layers 1 --language {language}")
    assert "no spaces between its words" in indexed.stderr
    assert counts() == {}
    assert lines(word) == [word, word]
    assert index("a.txt", text, f"--language {language}", [word])["added"] == 2
    assert counts() == {word: 2}


def test_a_word_of_segmented_text_is_whole_and_is_also_found_in_other_text():
    index("a.txt", "北京 大学 有 电脑 和 电脑桌 。")
    index("b.conllu", conllu([[("北京", "_"), ("大学", "_"), ("电话", "_")]], "SpaceAfter=No"))
    assert run("usages store 电").exit_code == 1
    assert lines("北京大学") == ["北京大学"]
    index("c.txt", "我的电脑没有电了。")
    assert lines("电脑") == ["电脑", "电脑"]
    assert lines("电") == ["电", "电"]
    assert printed("words store 电 --in file=c.txt")["rows"][0]["per_million"] == 1e6 * 2 / 8
