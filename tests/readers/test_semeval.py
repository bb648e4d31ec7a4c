"""SemEval-2020's layout, on a made-up Latin corpus."""

import gzip

import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from support import exported

from polyseme import PolysemeError
from polyseme.readers.alignment import align

CORPORA = {
    "corpus1": [
        ("Imperator milites duxit .", "imperator miles duco"),
        ("Virtutem militum laudauit , et dixit .", "virtus miles laudo et dico#2"),
        ("Dicunt uirtutem magnam esse", "dico#2 virtus magnus sum"),
    ],
    "corpus2": [
        ("Senatus populusque imperatorem uidit .", "senatus populus que imperator video"),
        ("", ""),
        ("« Virtus Dei » dicitur", "virtus deus dico#2"),
    ],
}


@pytest.fixture
def latin(tmp_path):
    root = tmp_path / "semeval2020_ulscd_lat"
    for name, lines in CORPORA.items():
        for kind, side in zip(("token", "lemma"), zip(*lines, strict=True), strict=True):
            (root / name / kind).mkdir(parents=True)
            content = gzip.compress("\n".join(side).encode())
            (root / name / kind / f"Latin{name[-1]}.txt.gz").write_bytes(content)
    (root / "truth").mkdir()
    (root / "targets.txt").write_text("imperator\nvirtus\ndico#2\n")
    (root / "truth/graded.txt").write_text("imperator\t0.8\nvirtus\t0.4\ndico#2\t0.1\n")
    (root / "truth/binary.txt").write_text("imperator\t1\nvirtus\t1\ndico#2\t0\n")
    return root


def test_from_the_corpora_to_the_scores(empty_store, latin):
    assert empty_store.index(latin, targets=latin / "targets.txt").skipped == 0
    rows, vectors = exported(empty_store)
    assert {(r["corpus"], r["word"], r["text"][r["start"] : r["end"]]) for r in rows} == {
        *(("corpus1", "imperator", "Imperator"), ("corpus2", "imperator", "imperatorem")),
        *(("corpus1", "virtus", "Virtutem"), ("corpus1", "virtus", "uirtutem")),
        *(("corpus1", "dico#2", "dixit"), ("corpus1", "dico#2", "Dicunt")),
        *(("corpus2", "virtus", "Virtus"), ("corpus2", "dico#2", "dicitur")),
    }
    row = empty_store.evaluate_change(latin, between=("corpus1", "corpus2"), views=[])[0]
    keys = [(r["word"], r["grouping"]) for r in rows]
    scores = []
    for word in ("imperator", "virtus", "dico#2"):
        sides = (vectors[[key == (word, side) for key in keys]] for side in "12")
        scores.append(cdist(*sides, "cosine").mean())
    assert row.score == pytest.approx(spearmanr(scores, [0.8, 0.4, 0.1]).statistic)
    assert row.auc == sum(score > scores[2] for score in scores[:2]) / 2


def test_files_that_are_not_parallel_are_refused(empty_store, latin):
    (latin / "corpus1/lemma/Latin1.txt.gz").write_bytes(gzip.compress(b"imperator miles duco\n"))
    with pytest.raises(PolysemeError, match="only one has a line 2"):
        empty_store.index(latin, strict=True)


@pytest.mark.parametrize(
    ("text", "lemmas", "form"),
    [
        ("Two , (mice) said.", "two $ mouse_nn say", "mice"),
        ("I can't see planes land", "i can not see plane_nn land", "planes"),
        ("don't tip New York", "do not tip_vb new_york", "tip"),
        ("a plane and two planes", "a plane and 2 two plane_nn", "planes"),
        ("reges suosque ducibus 12 dedit", "rex suus que dux_nn do", "ducibus"),
        ("Im Jahre 1850 gingen Männer", "in die Jahr_nn gehen Mann", "Jahre"),
        ("he went home", "he go_vb home", "went"),
        ("it is gone", "it be gone plane_nn", None),
    ],
)
def test_a_lemma_finds_its_token(text, lemmas, form):
    (span,) = (span for lemma, span in align(text, lemmas) if lemma[-3:] in ("_nn", "_vb"))
    assert (span and text[slice(*span)]) == form
