"""Aida and Bollegala's comparison of encoders before and after fine-tuning, in English."""

import numpy as np
from findings import beats, tally
from harness import WIC_TEST_SET, arguments, markdown_table, pick, polyseme, without_leading_zero
from score_tables import cell
from semeval_samples import lay_out
from sklearn.metrics import roc_auc_score

from polyseme import Store
from polyseme.results.evaluation import PairDifferences

BERT = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
XLMR_LARGE = "FacebookAI/xlm-roberta-large"
FAST = "polyseme:fast-en-1"
ACCURATE = "polyseme:accurate-en-1"
LARGE = "polyseme:large-1"
ON_PAIRS = "MiniLM on WiC's pairs"
BASE_OF = {ACCURATE: "bert-base", FAST: "MiniLM", ON_PAIRS: "MiniLM", LARGE: "XLM-R large"}

PCA = "pca:10%"
ICA = "ica:10%"
COLUMNS = ["full", PCA, ICA]
SWEEP = [f"{method}:{size}%" for method in ("pca", "ica") for size in (5, 10, 20, 50, 100)]
AS_IN_THE_PAPER = {"views": SWEEP, "metric": "euclidean", "fit_on": "scored"}
TELLING_AUC = 0.55  # about three standard errors above chance on WiC's 1,400 pairs
TOLERATED_LOSS = 0.01


def encoders(data, stores, wanted):
    """Return the options of the tuned encoders and their bases, by name. One is tuned here."""
    tuned = stores / "tuned_on_pairs"
    if ON_PAIRS in wanted and not (tuned / "polyseme.json").exists():
        polyseme("train", tuned, data / "wic/train/train.data.txt", "--model", MINILM)
    options = {
        "MiniLM": {"model": MINILM, "layers": 6},
        FAST: {"model": FAST},
        ON_PAIRS: {"model": str(tuned)},
        "bert-base": {"model": BERT},
        ACCURATE: {"model": ACCURATE},
        "XLM-R large": {"model": XLMR_LARGE, "layers": 21},
        LARGE: {"model": LARGE},
    }
    return {name: options[name] for own in wanted for name in (BASE_OF[own], own)}


def evaluate(data, stores, name, options):
    """Return an encoder's evaluations on WiC, and on the samples of SemEval-2020."""
    corpora = stores / "semeval_en_corpora"
    gold = lay_out(data, "en", corpora)
    store = Store.create(stores / f"semeval_en_{file_name(name)}", exist_ok=True, **options)
    store.index(corpora, targets=corpora / "targets.txt")
    in_context = store.evaluate_wic(data / WIC_TEST_SET, **AS_IN_THE_PAPER)
    over_time = store.evaluate_change(gold, between=("1", "2"), **AS_IN_THE_PAPER)
    return in_context, over_time


def file_name(name):
    """Return an encoder's name in letters that any file system takes."""
    return "".join(letter if letter.isalnum() else "_" for letter in name)


def telling_axes(in_context):
    """Put Figure 1 in numbers: how many of each method's first 50 axes tell senses apart alone."""
    heat_maps = next(plot for plot in in_context._plots if isinstance(plot, PairDifferences))
    counts = {}
    for method, differences in heat_maps.by_method.items():
        aucs = np.array([roc_auc_score(~heat_maps.same, axis) for axis in differences.T])
        counts[method] = f"{(aucs > TELLING_AUC).sum()} ({without_leading_zero(aucs.max())})"
    return counts


def table_of_axes(in_context):
    """Return the table of `telling_axes`."""
    counts = {name: telling_axes(result) for name, result in in_context.items()}
    rows = [[name, *by_method.values()] for name, by_method in counts.items()]
    return markdown_table(["encoder", *next(iter(counts.values()))], rows)


def table_of_scores(wic, semeval):
    """Return Figures 2 to 4 as a table. Each cell has the raw axes, PCA 10% and ICA 10%."""

    def cells(result, measure):
        return ", ".join(cell(result, view, "euclidean", measure) for view in COLUMNS)

    rows = [
        [name, cells(wic[name], "score"), cells(change, "auc"), cells(change, "score")]
        for name, change in semeval.items()
    ]
    return markdown_table(["encoder", "WiC AUC", "SemEval AUC", "SemEval Spearman"], rows)


def pca_matches(measure):
    """Return a test of whether PCA 10% keeps up with the raw axes in a measure."""
    return lambda result: (
        pick(result, PCA)[measure] >= pick(result, "full")[measure] - TOLERATED_LOSS
    )


def ica_is_lowest(result):
    """Tell whether ICA 10% is below both the raw axes and PCA 10%."""
    return beats("full", ICA)(result) and beats(PCA, ICA)(result)


def table_of_findings(wic, semeval):
    """Return the paper's findings on a fine-tuned encoder, each checked on ours."""
    findings = [
        ("In context, PCA 10% keeps up with the raw axes", wic, pca_matches("score")),
        ("In context, ICA 10% is the lowest", wic, ica_is_lowest),
        ("Over time, PCA 10% keeps up in AUC", semeval, pca_matches("auc")),
        ("Over time, PCA 10% keeps up in Spearman", semeval, pca_matches("score")),
        ("Over time, ICA 10% is the lowest in Spearman", semeval, ica_is_lowest),
    ]
    rows = [
        tally(finding, {name: results[name] for name in results if name in BASE_OF}, holds)
        for finding, results, holds in findings
    ]
    return markdown_table(["finding", "here", "tuned encoders"], rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--tuned", nargs="+", choices=BASE_OF, default=list(BASE_OF))
    args = parser.parse_args()
    in_context = {}
    over_time = {}
    for name, options in encoders(args.data, args.stores, args.tuned).items():
        in_context[name], over_time[name] = evaluate(args.data, args.stores, name, options)
    for tuned in args.tuned:
        for results in (in_context, over_time):
            folder = args.stores / "figures" / file_name(tuned)
            results[BASE_OF[tuned]].save_figures(folder, beside=results[tuned])

    wic = {name: result.to_dict() for name, result in in_context.items()}
    semeval = {name: result.to_dict() for name, result in over_time.items()}
    print(table_of_axes(in_context), end="\n\n")
    print(table_of_scores(wic, semeval), end="\n\n")
    print(table_of_findings(wic, semeval))


if __name__ == "__main__":
    main()
