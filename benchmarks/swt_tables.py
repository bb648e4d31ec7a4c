"""The tables of Jiang, Yang and Choi's Sense Weight Training paper, beside its own figures."""

from harness import (
    BERT,
    SEMCOR,
    WORDNET,
    WSD_TEST_SET,
    markdown_table,
    pick,
    polyseme,
    without_leading_zero,
)

MASKS = [f"{solver}:{kept}%" for solver in ("swt", "swt-direct") for kept in (95, 90, 85, 80)]
FIVE_PERCENT = ["swt:95%", "swt-direct:95%"]
# The paper's names: W votes among a word's usages, S takes the nearest sense mean, and F falls
# back to WordNet's first sense. WF is the default, and needs no flag.
OTHER_CLASSIFIERS = {
    "W": ("--no-fallback",),
    "SF": ("--classifier", "sense"),
    "S": ("--classifier", "sense", "--no-fallback"),
}
BERT_LARGE = ("--model", "google-bert/bert-large-uncased", "--precision", "int8")
PUBLISHED = ["the paper's BERT-large", 67.3, 65.2, 59.0, 54.1, 64.5, ""]


def run(data, stores):
    """Return the evaluations' JSON, by encoder and then by classifier."""
    return {
        "bert-base": run_encoder(data, stores / "semcor", MASKS, *BERT),
        "bert-large": run_encoder(data, stores / "semcor_large", FIVE_PERCENT, *BERT_LARGE),
    }


def run_encoder(data, store, masks, *encoder_flags):
    """Score WF with each of `masks`, and the other classifiers with the full vectors."""
    polyseme("index", store, data / SEMCOR, *encoder_flags)
    task = [data / WSD_TEST_SET, "--wordnet", data / WORDNET, "--metric", "cosine"]

    def evaluate(*flags):
        return polyseme("evaluate", "wsd", store, *task, *flags)

    runs = {"WF": evaluate("--views", ",".join(masks), "--analyse")}
    for classifier, flags in OTHER_CLASSIFIERS.items():
        runs[classifier] = evaluate("--views", "full", *flags)
    return runs


def percent(value):
    """Write a share as a percentage, without its sign."""
    return f"{100 * value:.1f}"


def classifiers(results):
    """Return the table of each encoder's classifiers, above the paper's own row."""
    rows = []
    for encoder, runs in results.items():
        unmasked = [percent(pick(result, "full", "cosine")["recall"]) for result in runs.values()]
        masked = [percent(pick(runs["WF"], view, "cosine")["score"]) for view in FIVE_PERCENT]
        rows.append([encoder, *unmasked, *masked])
    headers = ["encoder", "WF", *OTHER_CLASSIFIERS, "WF, 5% masked", "WF, 5% masked, direct"]
    return markdown_table(headers, [*rows, PUBLISHED])


def by_set(result):
    """Return the table of each view's and baseline's F1 on the parts of ALL."""
    scored = [*result["rows"], *result["baselines"]]
    rows = []
    for row in scored:
        name = row.get("view") or row["name"]
        scores = [*row["by_set"].values(), row["score"]]
        rows.append([name, *map(percent, scores)])
    return markdown_table(["", *scored[0]["by_set"], "ALL"], rows)


def analyses(results):
    """Return the table of what masking 5% of the axes does to the senses' vectors."""
    rows = []
    for encoder, runs in results.items():
        for analysis in runs["WF"]["analyses"]:
            if analysis["view"] not in FIVE_PERCENT:
                continue
            row = [encoder, analysis["view"]]
            for key in ("cosine", "held_out_cosine", "path_correlation"):
                row.append(", ".join(map(without_leading_zero, analysis[key].values())))
            row.append(percent(analysis["discarded_only_score"]))
            rows.append(row)
    headers = [
        "encoder",
        "masks",
        "cosine",
        "held-out cosine",
        "path correlation",
        "F1, discarded axes only",
    ]
    return markdown_table(headers, rows)
