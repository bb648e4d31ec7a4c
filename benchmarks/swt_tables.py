"""The tables of Jiang, Yang and Choi's Sense Weight Training paper, beside its own figures."""

from harness import markdown_table, pick, polyseme

MASKS = [f"{solver}:{kept}%" for solver in ("swt", "swt-direct") for kept in (95, 90, 85, 80)]
FIVE_PERCENT = ["swt:95%", "swt-direct:95%"]
CLASSIFIERS = {
    "W": ("--no-fallback",),
    "SF": ("--classifier", "sense"),
    "S": ("--classifier", "sense", "--no-fallback"),
}
PUBLISHED = ["the paper's BERT-large", 67.3, 65.2, 59.0, 54.1, 64.5, ""]


def run(data, stores):
    test_set = data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"
    task = test_set, "--wordnet", data / "wordnet3.0", "--metric", "cosine"
    encoders = {
        "bert-base": (stores / "semcor", (), MASKS),
        "bert-large": (
            stores / "semcor_large",
            ("--model", "google-bert/bert-large-uncased", "--precision", "int8"),
            FIVE_PERCENT,
        ),
    }
    results = {}
    for name, (store, model, masks) in encoders.items():
        polyseme("index", store, data / "semcor3.0", *model)
        runs = {"WF": ("--views", ",".join(masks), "--analyse")}
        runs |= {kind: ("--views", "full", *flags) for kind, flags in CLASSIFIERS.items()}
        results[name] = {
            kind: polyseme("evaluate", "wsd", store, *task, *flags) for kind, flags in runs.items()
        }
    return results


def percent(value):
    return f"{100 * value:.1f}"


def classifiers(results):
    rows = [
        [name]
        + [percent(pick(result, "full", "cosine")["recall"]) for result in runs.values()]
        + [percent(pick(runs["WF"], view, "cosine")["score"]) for view in FIVE_PERCENT]
        for name, runs in results.items()
    ]
    headers = ["encoder", "WF", *CLASSIFIERS, "WF, 5% masked", "WF, 5% masked, direct"]
    return markdown_table(headers, [*rows, PUBLISHED])


def by_set(result):
    scored = [*result["rows"], *result["baselines"]]
    rows = [
        [row.get("view") or row["name"], *map(percent, [*row["by_set"].values(), row["score"]])]
        for row in scored
    ]
    return markdown_table(["", *scored[0]["by_set"], "ALL"], rows)


def analyses(results):
    def figures(values):
        return ", ".join(f"{value:.3f}".replace("0.", ".") for value in values.values())

    rows = [
        [name, found["view"]]
        + [figures(found[key]) for key in ("cosine", "held_out_cosine", "path_correlation")]
        + [percent(found["discarded_only_score"])]
        for name, runs in results.items()
        for found in runs["WF"]["analyses"]
        if found["view"] in FIVE_PERCENT
    ]
    headers = [
        "encoder",
        "masks",
        "cosine",
        "held-out cosine",
        "path correlation",
        "F1, discarded axes only",
    ]
    return markdown_table(headers, rows)
