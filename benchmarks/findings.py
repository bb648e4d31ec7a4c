"""Aida and Bollegala's findings for pre-trained encoders, each checked against the scores."""

from harness import pick


def check(pairs, change):
    """Rows of a finding, a verdict and the evidence. All use Euclidean distance, as they do."""
    semeval = {name: result for name, result in change.items() if name.startswith("SemEval")}
    wic = {name: result for name, result in pairs.items() if name.startswith("WiC")}
    swedish = {"SemEval sv": change["SemEval sv"]}

    def beats(view, other, measure="score"):
        return lambda result: pick(result, view)[measure] > pick(result, other)[measure]

    def small_pca_has_more_auc(result):
        return all(beats(f"pca:{size}%", "full", "auc")(result) for size in (5, 10, 20))

    def keeps_up(result):
        return pick(result, "pca:10%")["difference"] >= -0.01

    pca_first = beats("pca:10%", "ica:10%")
    return [
        tally("In context, PCA 10% beats ICA 10%", pairs, pca_first),
        tally("In context, ICA 10% is below the raw axes", pairs, beats("full", "ica:10%")),
        tally("In context, PCA 10% keeps up with the raw axes (within .01 AUC)", pairs, keeps_up),
        tally(
            "On English WiC, the raw axes are slightly above PCA 10%", wic, beats("full", "pca:10%")
        ),
        tally(
            "Over time, PCA 10% beats the raw axes in Spearman", semeval, beats("pca:10%", "full")
        ),
        tally(
            "Over time, PCA 5, 10 and 20% all beat the raw axes in AUC",
            semeval,
            small_pca_has_more_auc,
        ),
        tally(
            "Over time, PCA 10% beats ICA 10% in Spearman",
            {name: semeval[name] for name in semeval if name not in swedish},
            pca_first,
        ),
        tally(
            "In Swedish, ICA 10% beats PCA 10% in Spearman", swedish, beats("ica:10%", "pca:10%")
        ),
    ]


def tally(finding, results, holds):
    failed = [name for name, result in results.items() if not holds(result)]
    held = len(results) - len(failed)
    verdict = "holds" if not failed else "does not hold" if not held else "holds in part"
    exceptions = f", not {'; '.join(failed)}" if failed and held else ""
    return [finding, verdict, f"{held} of {len(results)}{exceptions}"]
