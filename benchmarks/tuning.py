"""Models at 32 bytes a usage: WSD by definition, word in context, and change by two measures."""

from pathlib import Path

from harness import (
    WIC_TEST_SET,
    WORDNET,
    WSD_TEST_SET,
    arguments,
    markdown_table,
    pick,
    polyseme,
    without_leading_zero,
)
from suites import PERIODS

from polyseme import Store

VIEW = "sense:32:int8"
HEADERS = ["model", "WSD F1, ALL", "WiC AUC", "DWUG EN, `apd`", "DWUG EN, `match`"]


def scores(data, store, model):
    """Return a model's cells of the table. Its store holds DWUG EN, and no labelled usage."""

    def evaluate(task, *words):
        result = polyseme("evaluate", task, store, *words, "--views", VIEW, "--metric", "cosine")
        return pick(result, VIEW, "cosine")["score"]

    Store.create(store, model=model, exist_ok=True).index(data / "dwug_en")
    by_definition = ["--classifier", "definition", "--wordnet", data / WORDNET]
    f1 = evaluate("wsd", data / WSD_TEST_SET, *by_definition)
    others = [evaluate("wic", data / WIC_TEST_SET)]
    for measure in ("apd", "match"):
        others.append(evaluate("change", data / "dwug_en", *PERIODS, "--measure", measure))
    return [f"{100 * f1:.1f}", *map(without_leading_zero, others)]


def main():
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="+", help="default models, or folders from polyseme train")
    args = parser.parse_args()
    rows = []
    for model in args.models:
        name = Path(model).name
        rows.append([name, *scores(args.data, args.stores / f"dwug_en_{name}", model)])
    print(markdown_table(HEADERS, rows))


if __name__ == "__main__":
    main()
