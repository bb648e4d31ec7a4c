"""Files in the encodings that are detected, and in those that the user must name."""

import gzip
import json
import tracemalloc

import chardet
import pytest
from click.testing import CliRunner
from support import exported, read_records, read_usages, usage

from polyseme import Store
from polyseme.cli import main
from polyseme.errors import InputError
from polyseme.readers.decoding import open_text
from polyseme.readers.dictionaries.formats import read_dictionary
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.sources import short_digest
from polyseme.readers.targets import read_targets

WESTERN = "Zoë left the café before the rain.\n"
FRENCH = "Les élèves étaient déjà arrivés à l'école quand la pluie a commencé.\n"
FILLER = "The tide rose again.\n" * 20_000
OTHERS = {
    "cp1252": FRENCH.strip(),
    "cp1250": "Praha je hlavní a současně největší město České republiky, které leží na řece.",
    "koi8_r": "Этот банк закрыт до понедельника.",
    "gbk": "老师喜欢新的电脑。",
    "big5": "老師喜歡新的電腦。",
    "shift_jis": "銀行は今日休みです。",
    "euc_kr": "은행은 오늘 쉽니다.",
    "cp1251": "Этот банк закрыт.",
    "cp1253": "Η τράπεζα είναι κλειστή.",
}


def saved(folder, content, name="a.txt"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def text_of(path, encoding=None):
    with open_text(path, encoding) as file:
        return file.read()


@pytest.mark.parametrize(
    "text", ["bank\n", WESTERN, "Этот банк закрыт.\n", "The 𐌱𐌰𐌽𐌺 is shut today.\n"]
)
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"],
)
def test_unicode_with_or_without_a_mark(tmp_path, caplog, encoding, text):
    assert text_of(saved(tmp_path, text.encode(encoding))) == text
    assert not caplog.text


@pytest.mark.parametrize(
    "text",
    ["a ~{bank~} b", "x +AGEAYgBj- y", "bank\n\x1a", "GIF89a is", f"{FILLER[:99]}\0{FILLER}é"],
    ids=["hz", "utf-7", "control", "image", "zero"],
)
def test_utf8_that_a_detector_would_take_for_something_else(tmp_path, text):
    assert text_of(saved(tmp_path, text.encode())) == text


def test_windows_1252_whose_first_accent_comes_late(tmp_path, caplog):
    text = FILLER + WESTERN + FILLER
    assert text_of(saved(tmp_path, text.encode("cp1252"))) == text
    assert "read as cp1252. If that is wrong, give `encoding`" in caplog.text


@pytest.mark.parametrize("before", range(2**16 - 3, 2**16 + 1))
def test_a_character_across_the_edge_of_a_block_is_whole(tmp_path, before):
    text = FILLER[:before] + "“" + FILLER
    assert text_of(saved(tmp_path, text.encode())) == text


def test_a_bad_byte_costs_only_its_sentence(tmp_path):
    path = saved(tmp_path, "Où? It is \ufffd.\nA ".encode() + b"b\xffd one.\nThe end.")
    skips = SkipTally()
    usages = read_usages(path, skips)
    assert [found.word for found in usages] == ["où", "it", "is", "the", "end"]
    assert [(skip.count, skip.example) for skip in skips.reasons()] == [(1, "a.txt, line 2")]


def test_a_bad_byte_after_some_accents_leaves_the_file_utf8(tmp_path):
    path = saved(tmp_path, (FRENCH * 5).encode() + b"A b\xe9d one.\n" + WESTERN.encode())
    skips = SkipTally()
    assert {found.text for found in read_usages(path, skips)} == {FRENCH.strip(), WESTERN.strip()}
    assert skips.total() == 1


@pytest.mark.parametrize("text", [WESTERN, FRENCH * 50, "It’s “shut”.\n" * 50], ids=len)
@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xa0"])
def test_utf8_with_an_early_bad_byte_is_not_garbled(tmp_path, text, stray):
    path = saved(tmp_path, b"A b" + stray + b"d one.\n" + (FILLER + text).encode())
    assert text_of(path).endswith(text)


def test_utf8_with_a_bad_byte_outranks_the_named_encoding(tmp_path):
    assert text_of(saved(tmp_path, b"\x92 " + FRENCH.encode()), "iso8859-2").endswith(FRENCH)


@pytest.mark.parametrize("encoding", ["iso8859-2", "cp1250"])
@pytest.mark.parametrize(
    "text",
    [
        "Kůň je příliš žlutý.",
        "Příliš žluťoučký kůň úpěl ďábelské ódy.",
        "Śnieg sięga już po kolana, więc źle się idzie.",
        "Kôň ťahá ťažký voz až na kopec.",
        "A tűz mellett ülő őr felnézett.",
    ],
)
def test_central_european_text_is_read_right_or_refused_with_its_encoding(tmp_path, text, encoding):
    try:
        outcome = text_of(saved(tmp_path, text.encode(encoding)))
    except InputError as error:
        outcome = text if "its encoding is in doubt" in str(error) else None
    assert outcome == text


@pytest.mark.parametrize("first", ["Ash", "Zoë"])
def test_a_byte_that_windows_1252_lacks_costs_only_its_sentence(tmp_path, first):
    path = saved(tmp_path, f"{first} left. A ".encode("cp1252") + b"b\x9dd one. The end.")
    usages = read_usages(path, encoding="cp1252")
    assert [found.word for found in usages] == [first.lower(), "left", "the", "end"]


def test_detection_keeps_memory_flat(tmp_path):
    path = saved(tmp_path, (FILLER * 20 + FRENCH * 100_000).encode("cp1252"))
    text_of(saved(tmp_path, FRENCH.encode("cp1252"), "loads the detector.txt"))
    tracemalloc.start()
    try:
        with open_text(path) as file:
            assert file.encoding in ("cp1252", "iso8859-15")  # which spell it alike
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 10


@pytest.mark.parametrize("encoding", OTHERS)
def test_another_encoding_is_detected(tmp_path, caplog, encoding):
    path = saved(tmp_path, OTHERS[encoding].encode(encoding))
    assert text_of(path) == OTHERS[encoding]
    assert "is not UTF-8, so it is read as" in caplog.text


@pytest.mark.parametrize("newline", ["\r\n", " "])
def test_an_english_book_whose_only_other_bytes_are_quotes_and_dashes(tmp_path, newline):
    sentences = [
        "“It would be an improvement—if you could afford it,” said the doctor’s wife.",
        "She had walked to the village that morning, and the road was long and wet.",
        "Nobody answered her; the children’s voices came up from the garden—faintly.",
    ]
    text = newline.join(sentences * 300)
    assert text_of(saved(tmp_path, text.encode("cp1252"))) == text.replace("\r", "")


def test_tables_and_lists_as_excel_saves_them_in_western_europe(tmp_path):
    definitions = [
        "Enfant qui reçoit un enseignement à l'école, au collège ou au lycée",
        "Personne formée par un maître, même après des années de métier",
        "Animal né et élevé chez un éleveur qui le prépare à être présenté",
        "Jeune plante que l'on a fait pousser en pépinière dès le début de l'été",
        "Militaire qui suit les cours d'une école spéciale pour accéder à un grade",
    ]
    rows = "".join(f"élève;{number};{text}\r\n" for number, text in enumerate(definitions))
    table = saved(tmp_path, f"word;sense;definition\r\n{rows}".encode("cp1252"), "a.csv")
    entries = read_dictionary(table).entries("élève")
    assert [entry.definition for entry in entries] == definitions
    assert list(read_targets(table).word_of_form) == ["élève"]


def test_an_encoding_in_doubt_is_refused_with_the_option_to_add(tmp_path):
    text = "Kůň je příliš žlutý."
    path = saved(tmp_path, text.encode("latin2"))
    with pytest.raises(InputError, match=r"in doubt.* `encoding='iso-8859-2'`"):
        text_of(path)
    assert text_of(path, "iso8859-2") == text


def test_a_weak_guess_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(
        chardet, "detect", lambda *_, **__: {"encoding": "cp857", "confidence": 0.1}
    )
    with pytest.raises(InputError, match=r"in doubt.* `encoding='cp1252'`"):
        text_of(saved(tmp_path, "Mein Fuß".encode("cp1252")))


@pytest.mark.parametrize("text", ["word\nbank\ncafé\n", "It’s “shut”.\n", "It cost £5.\n"])
def test_a_few_words_in_windows_1252(tmp_path, text):
    assert text_of(saved(tmp_path, text.replace("\n", "\r\n").encode("cp1252"))) == text


FORMATS = {
    "text": {"a.txt.gz": "银行"},
    "delimited": {"a.csv": "text,start,end\n银行,0,2\n"},
    "json lines": {"a.jsonl": '{"text": "银行", "start": 0, "end": 2}'},
    "conllu": {"a.conllu": "1\t银行\t银行\tNOUN\t_\t_\t0\troot\t_\t_\n"},
    "dwug": {"uses.csv": "lemma\tcontext\tindexes_target_token\n银行\t银行\t0:2\n"},
    "semcor": {"a": "<contextfile>\n<wf lemma=银行 wnsn=1 lexsn=1:14:00::>银行</wf>\n</s>\n"},
    "semeval": {"token/a.txt": "银行\n", "lemma/a.txt": "银行\n"},
    "raganato": {
        "a.data.xml": '<?xml version="1.0" encoding="GBK"?>'
        '<text><sentence><instance id="i" lemma="银行">银行</instance></sentence></text>',
        "a.gold.key.txt": "i 银行一\n",
    },
}


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_each_format_takes_the_named_encoding(tmp_path, files):
    for name, text in files.items():
        content = text.encode("gbk")
        saved(tmp_path, gzip.compress(content) if name.endswith(".gz") else content, name)
    found = read_records(tmp_path, encoding="gbk")
    assert {each.text for each in found} == {"银行"}


def test_a_mark_outranks_the_named_encoding(tmp_path):
    assert text_of(saved(tmp_path, WESTERN.encode("utf-16")), "cp1251") == WESTERN


def test_a_folder_may_mix_utf8_with_the_named_encoding(tmp_path):
    saved(tmp_path, "Příliš".encode(), "a.txt")
    saved(tmp_path, "Příliš".encode("latin2"), "b.txt")
    assert [found.text for found in read_usages(tmp_path, encoding="iso8859-2")] == ["Příliš"] * 2


@pytest.mark.parametrize("name", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_refused(tmp_path, name):
    store = Store.create(tmp_path / "store", model="none")
    with pytest.raises(InputError, match=f"`encoding` must name an encoding.* not {name!r}"):
        store.index(saved(tmp_path, b"bank"), encoding=name)


def test_an_encoding_is_a_name(tmp_path):
    store = Store.create(tmp_path / "store", model="none")
    with pytest.raises(InputError, match=r"`encoding` must be a.* string"):
        store.index(saved(tmp_path, b"bank"), encoding=8)


def test_a_stored_file_that_is_detected_as_another_encoding_adds_nothing_until_replaced(
    tmp_path, monkeypatch, caplog
):
    rows = [
        usage("Я закрыл [банк] до понедельника.", word="bank", vector=[1, 2]),
        usage("Этот [берег] очень высокий, и с него видна вся река.", word="shore", vector=[2, 1]),
        usage("На другом [берегу] стоит старая деревня с церковью.", word="shore", vector=[2, 2]),
    ]
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    path = saved(tmp_path, lines.encode("cp1251"), "a.jsonl")
    store = Store.create(tmp_path / "store", model="none")
    with monkeypatch.context() as earlier:
        earlier.setattr(chardet, "detect", lambda *_, **__: {"encoding": "koi8-r", "confidence": 1})
        assert store.index(path, targets=["bank"]).added == 1

    assert store.index(path).added == 0
    assert "are left alone" in caplog.text
    store.index(path, replace=True)
    assert [row["text"] for row in exported(store)[0]] == [row["text"] for row in rows]


def test_another_encoding_counts_as_other_options(tmp_path, caplog):
    row = usage("Był [dzień].", word="day", vector=[1, 2])
    path = saved(tmp_path, json.dumps(row, ensure_ascii=False).encode("iso-8859-2"), "a.jsonl")
    arguments = ["index", str(tmp_path / "store"), str(path), "--encoding", "koi8-r"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    store = Store.open(tmp_path / "store")
    assert store.index(path, encoding="KOI8_R").added == 0
    assert "are left alone" not in caplog.text
    store.index(path, encoding="latin2")
    assert "are left alone" in caplog.text
    store.index(path, encoding="latin2", replace=True)
    rows, _ = exported(store)
    assert [stored["text"] for stored in rows] == ["Był dzień."]


@pytest.mark.parametrize(
    ("dialect", "options_digest"),
    [
        (Dialect(), "on3lkbgp6dgf"),
        (Dialect("de", (("text", "Satz"),), "dmy", "text"), "kj2c5mbaxu35"),
    ],
)
def test_without_an_encoding_the_digests_are_those_in_released_stores(dialect, options_digest):
    assert short_digest(json.dumps(dialect.hashed_options()).encode()) == options_digest


def test_stray_bytes_that_outnumber_the_accents_cost_only_their_sentences(tmp_path):
    content = "The café shut.\n\n".encode() + b"A \x92bad one.\n\nAnother \xe9 one.\n"
    skips = SkipTally()
    usages = read_usages(saved(tmp_path, content), skips, encoding="utf-8")
    assert [found.word for found in usages] == ["the", "café", "shut"]
    assert skips.total() == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("text", ["bank\ncréé\nélève\nété\n", "„Süß“, »größer« – „Öl“ für Mühe.\n"])
def test_text_that_is_dense_in_accents(tmp_path, text, encoding):
    assert text_of(saved(tmp_path, text.encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_surrogate_pair_across_the_end_of_the_sample(tmp_path, encoding):
    text = FILLER[:2047] + "🌊" + FILLER[:100]
    assert text_of(saved(tmp_path, text.encode(encoding))) == text


def test_a_short_file_in_gbk_is_not_taken_for_utf8(tmp_path):
    text = "学生喜欢旧的书。门坏了。\n"
    assert text_of(saved(tmp_path, text.encode("gbk"))) == text
