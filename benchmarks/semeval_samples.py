"""Lay sampled SemEval-2020 usages out as the task's own corpora, so that `index` reads them."""

import csv
import gzip

from harness import SEMEVAL_GOLD

# The names of each language's folder of samples, and of its gold file.
LANGUAGES = {"en": ("eng", "english"), "de": ("ger", "german"), "sv": ("swe", "swedish")}


def lay_out(data, language, folder):
    """Write `corpus1`, `corpus2` and `targets.txt` under `folder`, and return the graded gold."""
    samples_name, gold_name = LANGUAGES[language]
    gold = data / SEMEVAL_GOLD / f"{gold_name}.txt"
    targets = [line.split("\t")[0] for line in gold.read_text(encoding="utf-8").splitlines()]
    for corpus in ("corpus1", "corpus2"):
        samples = data / "semeval2020_uses" / samples_name / corpus
        token_lines = []
        lemma_lines = []
        for word in targets:
            for tokens, lemmas in parallel_lines(samples, word, targets):
                token_lines.append(tokens)
                lemma_lines.append(lemmas)
        write_lines(folder / corpus / "token/sample.txt.gz", token_lines)
        write_lines(folder / corpus / "lemma/sample.txt.gz", lemma_lines)
    (folder / "targets.txt").write_text("\n".join(targets), encoding="utf-8")
    return gold


def parallel_lines(samples, word, targets):
    """Yield each sampled sentence of a word, as its tokens and as its lemmas.

    Only the sampled usage keeps a target's lemma, so that no other usage is indexed. It is found by
    `index_lemma`, since `index_token` is often wrong.
    """
    folded = {target.casefold() for target in targets}
    with (samples / f"{word}.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            lemmas = row["sentence_lemma"].split()
            lemmas = [f"{lemma}_x" if lemma.casefold() in folded else lemma for lemma in lemmas]
            lemmas[int(row["index_lemma"])] = word
            yield row["sentence_token"], " ".join(lemmas)


def write_lines(path, lines):
    """Write a gzip file without a time stamp, so that a second run finds it unchanged."""
    text = "".join(f"{line}\n" for line in lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
