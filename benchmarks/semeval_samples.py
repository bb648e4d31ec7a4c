"""Lay sampled SemEval-2020 usages out as the task's own corpora, so that `index` reads them."""

import csv
import gzip

LANGUAGES = {"en": ("eng", "english"), "de": ("ger", "german"), "sv": ("swe", "swedish")}


def lay_out(data, language, folder):
    """Write `corpus1`, `corpus2` and `targets.txt` under `folder`, and return the graded gold."""
    code, name = LANGUAGES[language]
    gold = data / f"semeval2020_task1/test_data_truth/task2/{name}.txt"
    targets = [line.split("\t")[0] for line in gold.read_text(encoding="utf-8").splitlines()]
    for corpus in ("corpus1", "corpus2"):
        samples = data / "semeval2020_uses" / code / corpus
        lines = [pair for word in targets for pair in parallel_lines(samples, word, targets)]
        for kind, side in zip(("token", "lemma"), zip(*lines, strict=True), strict=True):
            path = folder / corpus / kind / "sample.txt.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress("".join(f"{line}\n" for line in side).encode(), mtime=0))
    (folder / "targets.txt").write_text("\n".join(targets), encoding="utf-8")
    return gold


def parallel_lines(samples, word, targets):
    """Only the sampled usage keeps a target's lemma. `index_token` is often wrong."""
    folded = {target.casefold() for target in targets}
    with (samples / f"{word}.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            lemmas = row["sentence_lemma"].split()
            lemmas = [f"{lemma}_x" if lemma.casefold() in folded else lemma for lemma in lemmas]
            lemmas[int(row["index_lemma"])] = word
            yield row["sentence_token"], " ".join(lemmas)
