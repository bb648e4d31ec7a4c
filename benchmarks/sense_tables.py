"""The bundled sense axes at 32 bytes a usage, beside the full vectors and PCA of that size."""

from harness import markdown_table, pick, polyseme
from suites import PERIODS, multilingual_pairs

SENSE, PCA, WIDER = "sense:32:int8", "pca:32:int8", "sense:128:int8"
VIEWS = ("--views", f"{SENSE},{PCA},{WIDER}")


def run(data, stores):
    """It scores the stores that the other suites have made."""

    def evaluate(task, store, *words):
        return polyseme("evaluate", task, stores / store, *words, *VIEWS)

    wic = data / "wic/test/test.data.txt"
    test_set = data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"
    gold = data / "semeval2020_task1/test_data_truth/task2"
    english = {
        "WSD F1, ALL": evaluate("wsd", "semcor", test_set, "--wordnet", data / "wordnet3.0"),
        "WiC AUC": evaluate("wic", "pairs_bert", wic),
        "DWUG EN": evaluate("change", "dwug_en", data / "dwug_en", *PERIODS),
    }
    change = {
        "DWUG DE": evaluate("change", "dwug_de", data / "dwug_de", *PERIODS),
        "SemEval en": evaluate("change", "semeval_en", gold / "english.txt", *PERIODS),
        "SemEval de": evaluate("change", "semeval_de", gold / "german.txt", *PERIODS),
        "SemEval sv (development)": evaluate(
            "change", "semeval_sv", gold / "swedish.txt", *PERIODS
        ),
    }
    files = {"WiC en": wic, **multilingual_pairs(data)}
    pairs = {name: evaluate("wic", "pairs_xlmr", path) for name, path in files.items()}
    return {"bert": english, "xlmr": change | pairs}


def speeches(data, stores):
    """Every word of the State of the Union addresses, small from the start."""
    store = stores / "sotu_small"
    polyseme("index", store, data / "sotu", "--small")
    size = sum(path.stat().st_size for path in store.rglob("*") if "cache" not in path.parts[-2:])
    return {"usages": polyseme("info", store)["usages"], "bytes": size}


def table(results, cell):
    views = ["full", SENSE, PCA, WIDER]
    first = next(iter(results.values()))
    headers = [f"{view} ({pick(first, view)['bytes_per_vector']:,} B)" for view in views]
    rows = [
        [name, *(f"{cell(r, view, 'cosine')}, {cell(r, view, 'euclidean')}" for view in views)]
        for name, r in results.items()
    ]
    return markdown_table(["data", *headers], rows)
