"""Compressed files, and archives of several."""

import bz2
import gzip
import lzma
from functools import partial

import pytest
from support import read_usages

from polyseme import PolysemeError
from polyseme.readers import records
from polyseme.readers.decoding import zstd
from polyseme.readers.records import SkipTally

COMPRESS = {
    "gz": gzip.compress,
    "bz2": partial(bz2.compress, compresslevel=1),
    "xz": partial(lzma.compress, preset=0),
    "ZST": zstd.compress,
}
FILES = {
    "a[1].txt": "Café",
    "a.csv": "text,start,end\nCafé,0,4\n",
    "a.jsonl": '{"text": "Café"}\n',
    "a.conllu": "1\tCafé\t_\t_\t_\t_\t0\t_\t_\t_\n",
    "a.vrt": "Café\tNN\n",
    "a.xml": "<TEI><body>Café</body></TEI>",
    "b.xml": '<alto><String CONTENT="Café"/></alto>',
    "c.xml": "<corpus><sentence><instance>Café</instance></sentence></corpus>",
}
each_compression = pytest.mark.parametrize("suffix", COMPRESS)


@each_compression
def test_each_format_is_unpacked_to_its_last_stream(tmp_path, suffix):
    for name, text in FILES.items():
        streams = [text[:2].encode(), text[2:].encode()]  # as parallel compressors write
        (tmp_path / f"{name}.{suffix}").write_bytes(b"".join(map(COMPRESS[suffix], streams)))
    assert [usage.word for usage in read_usages(tmp_path)] == ["café"] * len(FILES)


@each_compression
@pytest.mark.parametrize("name", ["a.txt", "a.xml"])
def test_the_limit_on_unpacking(tmp_path, monkeypatch, suffix, name):
    monkeypatch.setattr(records, "_ALWAYS_UNPACKED", 100_000)
    path = tmp_path / f"{name}.{suffix}"
    path.write_bytes(COMPRESS[suffix](FILES["a.xml"].encode() + b" " * 500_000))
    with pytest.raises(PolysemeError, match="unpacks to over 200 times"):
        read_usages(path)


@each_compression
@pytest.mark.parametrize("numbers", [10, 50_000])
def test_a_file_that_is_cut_short(tmp_path, suffix, numbers):
    path = tmp_path / f"a.txt.{suffix}"
    path.write_bytes(COMPRESS[suffix](str(list(range(numbers))).encode())[:-5])
    with pytest.raises(PolysemeError, match="it is cut short"):
        read_usages(path)


@each_compression
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (tmp_path / f"a.txt.{suffix}").write_text("The crane flew south.")
    with pytest.raises(PolysemeError, match="Can't read"):
        read_usages(tmp_path / f"a.txt.{suffix}")
    (tmp_path / "a.txt").write_bytes(COMPRESS[suffix](str(list(range(500))).encode()))
    with pytest.raises(PolysemeError, match="Unpack it if it is packed"):
        read_usages(tmp_path / "a.txt")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz", "a.tar.gz"])
def test_an_archive_must_be_unpacked(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"a.txt"))
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(PolysemeError, match=r"is an archive of files\. Unpack it"):
            read_usages(path)


def test_the_example_of_a_skip_leaves_the_full_stop_to_its_sentence():
    skips = SkipTally()
    skips.add("the file can't be read", "a.gz", 0, "It is cut short. Get a whole copy.")
    assert skips.reasons()[0].example == "a.gz: It is cut short. Get a whole copy"
