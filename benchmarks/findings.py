"""Aida and Bollegala's findings for pre-trained encoders, each checked against the scores."""

from harness import pick


def check(pairs, change):
    """Return rows of a finding, a verdict and the evidence, by Euclidean distance as they use."""
    wic = {name: result for name, result in pairs.items() if name.startswith("WiC")}
    semeval = {name: result for name, result in change.items() if name.startswith("SemEval")}
    swedish = {"SemEval sv": change["SemEval sv"]}
    not_swedish = {name: result for name, result in semeval.items() if name not in swedish}
    pca = "pca:10%"
    ica = "ica:10%"
    findings = [
        ("In context, PCA 10% beats ICA 10%", pairs, beats(pca, ica)),
        ("In context, ICA 10% is below the raw axes", pairs, beats("full", ica)),
        ("In context, PCA 10% keeps up with the raw axes (within .01 AUC)", pairs, pca_keeps_up),
        ("On English WiC, the raw axes are slightly above PCA 10%", wic, beats("full", pca)),
        ("Over time, PCA 10% beats the raw axes in Spearman", semeval, beats(pca, "full")),
        ("Over time, PCA 5, 10 and 20% all beat the raw axes in AUC", semeval, pca_has_more_auc),
        ("Over time, PCA 10% beats ICA 10% in Spearman", not_swedish, beats(pca, ica)),
        ("In Swedish, ICA 10% beats PCA 10% in Spearman", swedish, beats(ica, pca)),
    ]
    return [tally(finding, results, holds) for finding, results, holds in findings]


def beats(view, other):
    """Return a test of whether `view` scores higher than `other` in a result."""
    return lambda result: pick(result, view)["score"] > pick(result, other)["score"]


def pca_keeps_up(result):
    """Tell whether PCA 10% loses at most .01 against the full vectors."""
    return pick(result, "pca:10%")["difference"] >= -0.01


def pca_has_more_auc(result):
    """Tell whether each small PCA has a higher AUC than the full vectors."""
    full_auc = pick(result, "full")["auc"]
    return all(pick(result, f"pca:{size}%")["auc"] > full_auc for size in (5, 10, 20))


def tally(finding, results, holds):
    """Return a finding's row: in how many of the results it holds, and the exceptions."""
    failed = [name for name, result in results.items() if not holds(result)]
    held = len(results) - len(failed)
    evidence = f"{held} of {len(results)}"
    if not failed:
        return [finding, "holds", evidence]
    if held == 0:
        return [finding, "does not hold", evidence]
    return [finding, "holds in part", f"{evidence}, not {'; '.join(failed)}"]
