"""How well the store groups the forms of raw text, against the lemmas of annotated corpora.

Each corpus is indexed as plain text. Only nouns, verbs, adjectives and adverbs are scored.
"""

import csv
import tempfile
from collections import Counter
from pathlib import Path

from harness import arguments, markdown_table

from polyseme import Store
from polyseme.query.words import lemmas_of
from polyseme.text.lemmas import lemma_of
from polyseme.text.words import fold_word

OPEN_TAGS = ("NOUN", "VERB", "ADJ", "ADV")
GERMAN_TAGS = ("NN", "VV", "ADJ", "ADV")


def treebank(path):
    """Yield each sentence as its forms, with the lemma of those that are scored."""
    for sentence in path.read_text("utf-8").split("\n\n"):
        rows = [line.split("\t") for line in sentence.splitlines()]
        words = [row for row in rows if row[0].isdigit()]
        yield [(row[1], row[2] if row[3] in OPEN_TAGS else None) for row in words]


def german(folders, tags, period=None):
    """Do the same for the contexts of DWUG DE, whose lemmas and tags are automatic."""
    for folder in folders:
        with (folder / "uses.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                columns = [row[f"context_{x}"].split() for x in ("tokenized", "lemmatized", "pos")]
                is_scored = period in (None, row["grouping"])
                if len(set(map(len, columns))) == 1:
                    yield [
                        (form, lemma if is_scored and tag.startswith(tags) else None)
                        for form, lemma, tag in zip(*columns, strict=True)
                    ]


def stored_lemmas(sentences, language):
    """Return the lemma that a store of the sentences gives to each of its words."""
    with tempfile.TemporaryDirectory() as folder:
        text = "\n\n".join(" ".join(form for form, _ in sentence) for sentence in sentences)
        Path(folder, "text.txt").write_text(text, "utf-8")
        store = Store.create(Path(folder, "store"), language=language, progress=False)
        store.index(Path(folder, "text.txt"), text_only=True)
        return lemmas_of(store._handle.snapshot())


def scores(pairs):
    """Return the share of tokens with the right lemma, and B-cubed precision and recall."""
    ours, gold = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    right = sum(n for (lemma, truth), n in pairs.items() if lemma == truth)
    precision = sum(n * n / ours[lemma] for (lemma, _), n in pairs.items())
    recall = sum(n * n / gold[truth] for (_, truth), n in pairs.items())
    return [f"{100 * value / pairs.total():.1f}" for value in (right, precision, recall)]


def rows_of(name, language, sentences):
    """Score the store, and the lemmatiser alone on each form in lower case."""
    stored = stored_lemmas(sentences, language)
    tokens = [
        (fold_word(form, language), fold_word(lemma, language))
        for sentence in sentences
        for form, lemma in sentence
        if lemma and fold_word(form, language) in stored
    ]
    alone = {form: lemma_of(form, language) for form in stored}
    row = [name, f"{len(tokens):,}"]
    for lemmas in (alone, stored):
        pairs = Counter((fold_word(lemmas[form], language), lemma) for form, lemma in tokens)
        row.append(", ".join(scores(pairs)))
    return row


def main():
    """Print the table."""
    data = arguments(__doc__).parse_args().data
    held_out = sorted((data / "dwug_de/data").iterdir())[1::2]  # the others served to choose rules
    elexis = str(data / "elexis_wsd/elexis-wsd-{}_corpus.conllu")
    corpora = [
        ("UD English EWT", "en", treebank(data / "ud_english_ewt/en_ewt-ud-dev.conllu")),
        *((f"ELEXIS, {x}", x, treebank(Path(elexis.format(x)))) for x in ("en", "es", "it")),
        ("German nouns, 1800-1899", "de", german(held_out, "NN", "1")),
        ("German nouns, 1946-1990", "de", german(held_out, "NN", "2")),
        ("German, all four classes", "de", german(held_out, GERMAN_TAGS)),
    ]
    rows = [rows_of(name, language, list(sentences)) for name, language, sentences in corpora]
    print(markdown_table(["corpus", "tokens", "simplemma in lower case", "Polyseme"], rows))


if __name__ == "__main__":
    main()
