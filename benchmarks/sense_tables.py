"""The bundled sense axes at 32 bytes a usage, beside the full vectors and PCA of that size."""

from harness import (
    SEMEVAL_GOLD,
    WIC_TEST_SET,
    WORDNET,
    WSD_TEST_SET,
    markdown_table,
    polyseme,
)
from score_tables import both_metrics, bytes_per_vector
from suites import PERIODS, multilingual_pairs

VIEWS = ["sense:32:int8", "pca:32:int8", "sense:128:int8"]


def run(data, stores):
    """Score the stores that the other suites have made, and return the results by encoder."""

    def evaluate(task, store, *words):
        return polyseme("evaluate", task, stores / store, *words, "--views", ",".join(VIEWS))

    def evaluate_change(store, gold):
        return evaluate("change", store, gold, *PERIODS)

    bert = {
        "WSD F1, ALL": evaluate("wsd", "semcor", data / WSD_TEST_SET, "--wordnet", data / WORDNET),
        "WiC AUC": evaluate("wic", "pairs_bert", data / WIC_TEST_SET),
        "DWUG EN": evaluate_change("dwug_en", data / "dwug_en"),
    }
    gold = data / SEMEVAL_GOLD
    xlmr = {
        "DWUG DE": evaluate_change("dwug_de", data / "dwug_de"),
        "SemEval en": evaluate_change("semeval_en", gold / "english.txt"),
        "SemEval de": evaluate_change("semeval_de", gold / "german.txt"),
        "SemEval sv (development)": evaluate_change("semeval_sv", gold / "swedish.txt"),
        "WiC en": evaluate("wic", "pairs_xlmr", data / WIC_TEST_SET),
    }
    for name, path in multilingual_pairs(data).items():
        xlmr[name] = evaluate("wic", "pairs_xlmr", path)
    return {"bert": bert, "xlmr": xlmr}


def table(results):
    """Return a table with a row for each data set, and a column for each view."""
    views = ["full", *VIEWS]
    headers = [f"{view} ({bytes_per_vector(results, view):,} B)" for view in views]
    rows = []
    for name, result in results.items():
        scores = [both_metrics(result, view) for view in views]
        rows.append([name, *scores])
    return markdown_table(["data", *headers], rows)
