"""The shipped models at 32 bytes a usage, with cosine distance, on every task."""

import re
from functools import partial
from statistics import mean

from harness import (
    SHIPPED,
    WIC_TEST_SET,
    WORDNET,
    WSD_TEST_SET,
    arguments,
    markdown_table,
    pick,
    polyseme,
    without_leading_zero,
)
from suites import PERIODS, index_semeval, multilingual_pairs

VIEW = "sense:32:int8"
MODELS = [f"polyseme:{name}" for name in SHIPPED]
DWUG = {"en": "dwug_en", "de": "dwug_de"}
IN_ENGLISH = {}  # each version's scores, since one may serve all languages


def store_path(stores, corpus, model):
    return stores / f"{corpus}-{re.split('[:/]', model)[-1]}"


def swedish_change(data, stores, model):
    """Return the Spearman correlation on the samples of Swedish SemEval, a development set."""
    store = store_path(stores, "semeval_sv", model)
    gold = index_semeval(data, store, "sv", "--language", "sv", "--model", model)
    return score(store, "change", gold, *PERIODS)


def score(store, task, *words):
    result = polyseme("evaluate", task, store, *words, "--views", VIEW, "--metric", "cosine")
    return pick(result, VIEW, "cosine")["score"]


def dwug_store(data, stores, model, language):
    """Return a store of the language's DWUG, which has no labels to fit or vote with."""
    store = store_path(stores, DWUG[language], model)
    polyseme("index", store, data / DWUG[language], "--language", language, "--model", model)
    return store


def scores(data, stores, model, language):
    """Return a model's scores by their tasks' names."""
    store = dwug_store(data, stores, model, language)
    evaluate = partial(score, store)
    version = polyseme("info", store)["encoder"]["model"]
    if version not in IN_ENGLISH:
        by_definition = ["--classifier", "definition", "--wordnet", data / WORDNET]
        IN_ENGLISH[version] = {
            "WSD F1, ALL": f"{100 * evaluate('wsd', data / WSD_TEST_SET, *by_definition):.1f}",
            "WiC AUC": without_leading_zero(evaluate("wic", data / WIC_TEST_SET)),
        }
    cells = dict(IN_ENGLISH[version])
    for measure in ("apd", "match"):
        spearman = evaluate("change", data / DWUG[language], *PERIODS, "--measure", measure)
        cells[f"DWUG {language.upper()}, `{measure}`"] = without_leading_zero(spearman)
    if language != "en":
        files = [path for name, path in multilingual_pairs(data).items() if "MCL" in name]
        cells["MCL-WiC AUC"] = without_leading_zero(mean(evaluate("wic", path) for path in files))
        cells["SemEval sv"] = without_leading_zero(swedish_change(data, stores, model))
    return cells


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, help="or folders of your own")
    parser.add_argument("--languages", nargs="+", default=list(DWUG), choices=list(DWUG))
    args = parser.parse_args()
    for language in args.languages:
        results = {model: scores(args.data, args.stores, model, language) for model in args.models}
        rows = [[f"`{model}`", *cells.values()] for model, cells in results.items()]
        print(markdown_table([f"`--language {language}`", *results[args.models[0]]], rows), "\n")


if __name__ == "__main__":
    main()
