"""The same changes to the same documents, in every kind of input."""

import gzip
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from archives import documents, labels_set_aside, lines_of, mended, sentence

from polyseme.errors import InputError
from polyseme.indexer import drafts


def named_rows(own):
    return [{"document": own.name, "date": own.date, "text": " ".join(own.sentences)}]


def rows_with_ids(own):
    return [{"id": own.name, "date": own.date, "text": " ".join(own.sentences)}]


def nameless_rows(own):
    return [{"date": own.date, "text": " ".join(own.sentences)}]


def marked_rows(own):
    texts = (text.replace("bank", "[bank]") for text in own.sentences)
    return [{"date": own.date, "text": text} for text in texts]


def marked_rows_with_ids(own):
    return [row | {"id": f"{own.name}{n}"} for n, row in enumerate(marked_rows(own))]


def as_frame(rows_of):
    return lambda corpus, _: pd.DataFrame([row for own in corpus for row in rows_of(own)])


def as_table(rows_of, suffix):
    def write(corpus, stem):
        frame = as_frame(rows_of)(corpus, stem)
        path = f"{stem}.{suffix}"
        if suffix == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{suffix}")(path, index=False)

    return write


def as_texts(corpus, stem):
    for own in corpus:
        stem.with_name(f"{own.date}_{own.name}.txt").write_text(" ".join(own.sentences))


def tei_text(own, body, attributes=""):
    source = f"<sourceDesc><bibl><date when='{own.date}'/></bibl></sourceDesc>"
    header = f"<teiHeader><fileDesc>{source}</fileDesc></teiHeader>"
    return f"<TEI {attributes}>{header}<text><body>{body}</body></text></TEI>"


def as_tei_corpus(has_ids):
    def write(corpus, stem):
        texts = (
            tei_text(own, f"<p>{' '.join(own.sentences)}</p>", f"xml:id='{own.name}'" * has_ids)
            for own in corpus
        )
        stem.with_suffix(".xml").write_text(f"<teiCorpus>{''.join(texts)}</teiCorpus>")

    return write


def as_plays(corpus, stem):
    for own in corpus:
        speeches = (
            f"<sp><speaker>{'Ann' if text < 'The bank m' else 'Bob'}</speaker><p>{text}</p></sp>"
            for text in own.sentences
        )
        stem.with_name(f"{own.name}.xml").write_text(tei_text(own, "".join(speeches)))


def as_treebank(has_ids):
    def write(corpus, stem):
        lines = []
        for own in corpus:
            lines += ["# newdoc" + f" id = {own.name}" * has_ids, f"# date = {own.date}"]
            for text in own.sentences:
                lines.append(f"# text = {text}")
                for n, form in enumerate(text.replace(".", " .").split(), 1):
                    pos = "PUNCT" if form == "." else "NOUN"
                    lines.append(f"{n}\t{form}\t{form.lower()}\t{pos}" + "\t_" * 6)
                lines.append("")
        stem.with_suffix(".conllu").write_text("\n".join(lines) + "\n")

    return write


def as_newspapers(corpus, stem):
    for own in corpus:
        words = " ".join(own.sentences).split()
        line = "<SP/>".join(f'<String CONTENT="{word}"/>' for word in words)
        page = f"<alto><TextBlock><TextLine>{line}</TextLine></TextBlock></alto>"
        stem.with_name(f"{own.name}_1.xml").write_text(page)
        stem.with_name(f"{own.name}_mets.xml").write_text(
            f"<mets><mods><originInfo><dateIssued>{own.date}</dateIssued></originInfo></mods>"
            f"<FLocat href='{own.name}_1.xml'/></mets>"
        )


ROWS = (named_rows, rows_with_ids, nameless_rows, marked_rows, marked_rows_with_ids)
FRAMES = {f"frame of {rows.__name__}": as_frame(rows) for rows in ROWS}
COLLECTIONS = {
    "parquet of named_rows": as_table(named_rows, "parquet"),
    "jsonl of rows_with_ids": as_table(rows_with_ids, "jsonl"),
    "jsonl of nameless_rows": as_table(nameless_rows, "jsonl"),
    "csv of marked_rows": as_table(marked_rows, "csv"),
    "csv of marked_rows_with_ids": as_table(marked_rows_with_ids, "csv"),
    "tei with ids": as_tei_corpus(has_ids=True),
    "tei without ids": as_tei_corpus(has_ids=False),
    "treebank with ids": as_treebank(has_ids=True),
    "treebank without ids": as_treebank(has_ids=False),
}
FILES = {"texts": as_texts, "plays": as_plays, "newspapers": as_newspapers, **COLLECTIONS}
KINDS = FILES | FRAMES


def each(kinds):
    return pytest.mark.parametrize("case", kinds, indirect=True)


class Case:
    """A store of four documents, with a label on every line."""

    def __init__(self, kind, store, checksums):
        self.kind = kind
        self.store = store
        self.checksums = checksums
        self.corpus = documents(4)
        store.index(self.written())
        self.ids = {line.text: line.id for line in lines_of(store)}
        store.label({name: text[9:12] for text, name in self.ids.items()})
        checksums.take()

    def written(self, folder="in", **parts):
        """Write the corpus, or these parts of it, in place of all else. Return what to index."""
        for old in (Path("in"), Path(folder)):
            shutil.rmtree(old, ignore_errors=True)
        Path(folder).mkdir(parents=True)
        for stem, part in (parts or {"all": self.corpus}).items():
            frame = KINDS[self.kind](part, Path(folder, stem))
        return Path(folder).parts[0] if frame is None else frame

    def index_with_leave(self, given):
        """Index what is refused without `replace`."""
        before = lines_of(self.store)
        with pytest.raises(InputError, match="replace=True"):
            self.store.index(given)
        assert lines_of(self.store) == before
        return self.store.index(given, replace=True)

    def check(self):
        """Require the corpus's lines, with all the work on those that were there at first."""
        dates = {text: own.date for own in self.corpus for text in own.sentences}
        lines = lines_of(self.store)
        assert sorted((line.text, line.date) for line in lines) == sorted(dates.items())
        assert {line.text: (line.id, line.sense) for line in lines if line.text in self.ids} == {
            text: (name, text[9:12]) for text, name in self.ids.items() if text in dates
        }
        assert {text for text, _ in labels_set_aside(self.store)} == self.ids.keys() - dates.keys()
        assert self.checksums.take() == dates.keys() - self.ids.keys()
        (bank,) = self.store.view().words("bank")
        assert bank.count == len(lines_of(self.store, encoded=True)) == len(dates)


@pytest.fixture
def case(request, archive, checksums, monkeypatch):
    monkeypatch.setattr(drafts, "VOLUME_BYTES", 700)  # so that some documents span volumes
    return Case(request.param, archive, checksums)


@each(KINDS)
def test_sorting_and_adding_need_no_leave(case):
    case.corpus.reverse()
    case.store.index(case.written())
    case.check()
    case.corpus.insert(1, *documents(1, seed=1))
    case.store.index(case.written())
    case.check()


@each(FILES)
def test_files_may_be_moved_and_packed(case):
    case.store.index(case.written("renamed/below"))
    for path in Path("renamed/below").iterdir():
        if path.suffix != ".parquet" and case.kind != "newspapers":
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()
    case.store.index("renamed")
    case.check()


@each(KINDS)
def test_a_mended_sentence_is_all_that_is_encoded(case):
    sentences = case.corpus[1].sentences
    sentences[2] = mended(sentences[2])
    case.index_with_leave(case.written())
    case.check()


@each(FILES)
@pytest.mark.parametrize("folder", ["in/below", "renamed"])
def test_a_file_may_be_mended_and_moved_at_once(case, folder):
    for own in case.corpus[: 4 if folder == "renamed" else 1]:
        own.sentences[0] = mended(own.sentences[0])
    case.index_with_leave(case.written(folder))
    case.check()


@each(KINDS)
def test_a_corrected_date_is_applied(case):
    case.corpus[1].date = "1750"
    case.index_with_leave(case.written())
    case.check()


@each(COLLECTIONS)
def test_a_correction_is_applied_from_a_file_of_another_name(case):
    case.corpus[1].date = "1750"
    case.index_with_leave(case.written(second=case.corpus))
    case.check()


@each(COLLECTIONS)
def test_a_file_may_be_split_and_joined(case):
    case.store.index(case.written(all=case.corpus[:1], rest=case.corpus[1:]))
    case.check()
    case.store.index(case.written(joined=case.corpus))
    case.check()


@each(COLLECTIONS)
def test_a_document_that_leaves_its_file_is_removed(case):
    del case.corpus[1]
    case.index_with_leave(case.written())
    case.check()


@each(COLLECTIONS)
def test_sync_removes_a_shard_that_has_gone(case, caplog):
    case.store.index(case.written(all=case.corpus[:3], rest=case.corpus[3:]))
    folder = case.written(all=case.corpus[:3])
    case.store.index(folder, replace=True)
    assert "have gone, but their documents are still stored: rest." in caplog.text
    case.check()
    del case.corpus[3]
    case.store.index(folder, sync=True)
    case.check()


@each(FILES)
def test_a_version_that_lacks_most_of_the_text_is_refused(case):
    ruined = replace(case.corpus[0], sentences=[sentence(random.Random(9))])
    ruins = [ruined] if case.kind in COLLECTIONS else [ruined, *case.corpus[1:]]
    with pytest.raises(InputError, match="Nothing was replaced"):
        case.store.index(case.written(all=ruins), replace=True)
    case.check()


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_data_frame_may_be_saved_as_a_file(archive, checksums, rows, suffix):
    case = Case(f"frame of {rows.__name__}", archive, checksums)
    as_table(rows, suffix)(case.corpus, Path("in/saved"))
    archive.index("in")
    case.check()


@each(["texts", "plays", "parquet of named_rows", "jsonl of rows_with_ids", "treebank with ids"])
def test_removing_a_document_encodes_nothing(case):
    gone = case.corpus.pop(1)
    (name,) = {line.document for line in lines_of(case.store) if line.text in gone.sentences}
    assert case.store.remove(f"document={name}").labels == len(gone.sentences)
    case.ids = {text: own for text, own in case.ids.items() if text not in gone.sentences}
    case.check()
    case.store.index(case.written())
    case.check()
