"""Damaged files give usages that can be stored, or a clear error. FUZZ_SECONDS runs it longer."""

import bz2
import io
import itertools
import json
import lzma
import math
import os
import random
import time
import zipfile

import pandas as pd
import pytest
from support import corpus, read_usages, workbook

from polyseme import PolysemeError
from polyseme.readers.decoding import zstd
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.gold import read_change_gold, read_labels
from polyseme.readers.metadata import read_metadata_table
from polyseme.readers.pairs import read_pairs
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.targets import read_targets
from polyseme.text.dates import day_range, parse_date

ROUNDS = 100
SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;:-.[]{}<>&#=_\\0159\x81\xe9\xff"),
    *(
        text.encode()
        for text in ("\ufeff", "\u0301", "\u2028", "银", "🏦", "²", "٣", "\\ud800", " BC")
    ),
    *(b"null", b"NaN", b"true", b"1e999", b"9" * 25, b"9" * 5000, b"[]", b"{}", b"\n\n"),
]
FRAME = pd.DataFrame(corpus()[:3]).assign(vector=[[1.5, 2]] * 3, spans=["", "3-9,10-15", ""])
FRAME["date"] = ["4 March 44 BC", "1850-03-04", "25/12/1850"]
WORDS = "{}\t{}\t{}\tX\t_\t_\t0\t_\t_\tSpaceAfter=No\n".format


def usages(path):
    for usage in read_usages(path):
        assert 0 <= usage.start < usage.end <= len(usage.text)
        assert usage.word.strip()
        assert usage.date is None or all(parse_date(end) == end for end in usage.date.split(".."))
        "".join(
            filter(None, [usage.text, usage.word, usage.id, usage.sense, usage.document])
        ).encode()


def wordnet(path):
    found = WordNet(path.parent)
    found.lemmas("ducks")
    for key in filter(None, [found.first_sense([("duck", None)]), "duck%1:05:00::"]):
        (found.gloss(key) or "").encode()
        similarity = found.path_similarity(key, "bird%1:05:00::")
        assert similarity is None or 0 <= similarity <= 1


def targets_and_labels(path):
    word_of_form = read_targets(path.with_name("t.csv")).word_of_form
    assert word_of_form
    for form, word in word_of_form.items():
        assert form.strip().encode()
        assert word_of_form[word] == word
    for (_, usage_id), sense in read_labels(path).items():
        assert usage_id.encode()
        assert sense.encode()


def metadata_table(path):
    table = read_metadata_table(path, Dialect())
    matches = table.match([("c", "a/x.txt", "d"), ("c", "y.txt", None)], SkipTally())
    for fields in matches.fields.values():
        assert all(name.encode() and value.encode() for name, value in fields.items())
        assert day_range(fields.get("date", "0"))


def change_gold(path):
    gold = read_change_gold(path, path.with_name("b.txt"), ("1", "2"))
    assert gold.graded
    assert all(word.encode() and math.isfinite(score) for word, score in gold.graded.items())
    assert set(gold.binary.values()) <= {0, 1}


def wic(path):
    for data in sorted(path.parent.glob("*.data")):
        for pair in read_pairs(data, None):
            assert isinstance(pair.same, bool)
            if pair.fault() is None:
                for text, spans in (pair.first, pair.second):
                    assert all(text[start:end].encode() for start, end in spans)


READERS = {
    "text": (usages, {"a.txt": "Mr. Ash rowed.\n“Où?” she\nasked.\n\n银行关门了。"}),
    "front matter": (usages, {"a.md": "---\ndate: 1850-03-04\nby:\n - A\n---\nGo to a.org/b[c]."}),
    "texts in tags": (usages, {"a": '<doc id="a" date="1850">\nGo on.\n</doc>\n@@123 We went.\n'}),
    "lines with ids": (usages, {"a.txt": "1\tGo on.\n2\tWe lov'd parl[ia]ment.\n"}),
    "offsets in UTF-16": (
        usages,
        {"a": '{"text": "🏦 A bank.", "start": 5, "end": 9, "word": "bank", "date": "1/2/1850"}\n'},
    ),
    "jsonl": (usages, {"a.jsonl": FRAME.to_json(orient="records", lines=True)}),
    "delimited": (usages, {"a.csv": FRAME.to_csv(index=False) + '"A ""b""\n[c]",,,,,,,,,,,\n'}),
    "xlsx": (usages, {"a.xlsx": workbook([FRAME.columns, *FRAME.astype(str).values])}),
    "parquet": (usages, {"a.parquet": FRAME.to_parquet(compression=None)}),
    "conllu": (
        usages,
        {
            "a.conllu": "# newdoc id = d\n# date = 1850\n# text = ab c\n"
            + "".join(map(WORDS, ["1-2", 1, 2, 2.1, 3], ["ab", *"abxc"], "_ABXC"))
        },
    ),
    "semcor": (
        usages,
        {
            "br": "<contextfile>\n<wf lemma=go wnsn=0;1 lexsn=2:1::;2:2::>went_by</wf>\n"
            "<punc>.</punc>\n</s>\n"
        },
    ),
    "raganato": (
        usages,
        {
            "a.data.xml": '<?xml version="1.0" encoding="UTF-8"?><corpus>'
            '<text id="d"><sentence><wf>A</wf><instance id="i" lemma="b">b</instance>'
            "</sentence></text></corpus>",
            "a.gold.key.txt": "i k1 k2\n",
        },
    ),
    "tei": (
        usages,
        {
            "a.xml": "<TEI><teiHeader><fileDesc><sourceDesc><bibl><date>1850</date>"
            '</bibl></sourceDesc></fileDesc></teiHeader><body><sp who="#a"><speaker>A</speaker>'
            '<p>Go o-<lb break="no"/>n <gap/> <choice><sic>a</sic><corr>b</corr></choice></p></sp>'
            '<div type="letter"><dateline>1 May 1800</dateline><app><lem>a</lem></app><pb n="2"/>'
            '<s><w lemma="go" part="I">We</w><w part="F">nt</w> <pc join="left">.</pc></s></div>'
            "</body></TEI>"
        },
    ),
    "alto": (
        usages,
        {
            "a.xml": '<alto><TextBlock ID="a" IDNEXT="a"><TextLine>'
            '<String CONTENT="o" SUBS_TYPE="HypPart1" '
            'SUBS_CONTENT="on"/><HYP/></TextLine><String CONTENT="n" SUBS_TYPE="HypPart2"/>'
            "</TextBlock></alto>",
            "mets.xml": "<mets><mods><originInfo><dateIssued>1850</dateIssued></originInfo></mods>"
            '<FLocat href="a.xml"/></mets>',
        },
    ),
    "vertical": (
        usages,
        {"a.vrt": '<text id="a" year="1850">\n<s>\nGoes\tVBZ\tgo\n<g/>\n&amp;\tCC\t&amp;\n</s>\n'},
    ),
    "tagged": (usages, {"a.txt": "<s>A_DT crane_NN flew_VBD ._.</s>\nIt_PRP fell_VBD\n"}),
    "bz2": (usages, {"a.txt.bz2": bz2.compress(b"Go on.")}),
    "xz": (usages, {"a.txt.xz": lzma.compress(b"Go on.", preset=0)}),
    "zstd": (usages, {"a.txt.zst": zstd.compress(b"Go on.")}),
    "dwug": (
        usages,
        {"uses.csv": 'lemma\tdate\tcontext\tindexes_target_token\nFuß\t1811\t"Mein Fuß\t6:9\n'},
    ),
    "semeval": (
        usages,
        {
            "token/a.txt": "The planes didn't go , sir\nYes\n",
            "lemma/a.txt": "the plane_nn do not go sir\nyes\n",
        },
    ),
    "targets and labels": (
        targets_and_labels,
        {"a.csv": "id,sense,corpus\na,b,c\n", "t.csv": "word;forms\ngo;went, gone\nnew york;\n"},
    ),
    "metadata table": (
        metadata_table,
        {"a.csv": 'Works\nname,date,grouping,by\nx,c. 1820,1,"A, B"\ny.txt,1704/05,2,NA\nx,,1,\n'},
    ),
    "metadata in JSON": (
        metadata_table,
        {"a.jsonl": '{"id": "d", "date": 1433837700, "grouping": 1, "by": {"a": [1.5]}}\n'},
    ),
    "change gold": (
        change_gold,
        {
            "a.csv": "lemma\tgrouping\tchange_graded\nbank\t1_2\t0.5\n",
            "b.txt": "word,label\nbank,1\n",
        },
    ),
    "wic": (
        wic,
        {
            "a.data": "go\tV\t0-1\tGo on\tWe go\n",
            "a.gold": "T\n",
            "b.data": json.dumps(
                [
                    {
                        "id": "1",
                        "sentence1": "Go",
                        "sentence2": "go",
                        "start1": "0",
                        "end1": "2",
                        "ranges2": "0-2",
                    }
                ]
            ),
            "b.gold": json.dumps([{"id": "1", "tag": "T"}]),
            "c.data": "go\tV\t0\t2\t3\t5\tGo on\tWe go\t1\n<word>a</word>\t<word>b</word>\tF\n",
        },
    ),
    "wordnet": (
        wordnet,
        {
            "index.sense": "duck%1:05:00:: 00000001 1 4\nbird%1:05:00:: 00000002 1 9\n",
            "data.noun": '00000001 05 n 01 duck 0 001 @ 00000002 n 0000 | a bird; "quack"\n'
            "00000002 05 n 01 bird 0 000 | it flies\n",
            "noun.exc": "ducks duck\n",
        },
    ),
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randint(0, len(content))
        other = rng.randint(0, len(content))
        new = rng.choice([rng.choice(PIECES), rng.choice(PIECES), b"", content[other : other + 20]])
        content[at : at + rng.choice([0, 1, len(new), 8, 8, len(content)])] = new
    return bytes(content)


def damaged(name, content, rng):
    if name.endswith(".xlsx") and rng.random() < 0.9:  # past the zip file's own checksums
        with (
            zipfile.ZipFile(io.BytesIO(content)) as old,
            zipfile.ZipFile(out := io.BytesIO(), "w") as new,
        ):
            victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
            for entry in old.namelist():
                new.writestr(
                    entry, mutated(old.read(entry), rng) if entry == victim else old.read(entry)
                )
        return out.getvalue()
    if name.endswith(".txt") and rng.random() < 0.1:
        content = content.decode().encode("utf-16")
    return mutated(content, rng)


@pytest.mark.parametrize("reader", READERS)
def test_damaged_files(tmp_path, reader):
    read, files = READERS[reader]
    files = {name: as_bytes(content) for name, content in files.items()}
    end = time.monotonic() + SECONDS
    for seed in itertools.count():
        if seed >= ROUNDS and time.monotonic() >= end:
            break
        rng = random.Random(seed)
        victim = rng.choice(list(files))
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(
                damaged(name, content, rng) if seed and name == victim else content
            )
        try:
            read(tmp_path / next(iter(files)))
        except PolysemeError:
            assert seed, "the undamaged files must be read"
        except BaseException as error:
            error.add_note(f"Seed {seed}, {victim}: {(tmp_path / victim).read_bytes()[:600]!r}")
            raise
