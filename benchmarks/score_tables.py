"""Evaluations' scores as Markdown. `results` maps the name of a data set to its JSON."""

from harness import markdown_table, pick, without_leading_zero
from suites import CONTROLS, SWEEP

COLUMNS = ["full", "pca:5%", "pca:10%", "pca:20%", "pca:50%", "ica:10%", "ica:50%", "ica:100%"]
LEAST_MARKED_DIFFERENCE = 0.005


def cell(result, view, metric, measure="score"):
    """Write one score, with an arrow if it clearly differs from the full vectors'."""
    row = pick(result, view, metric)
    value = row[measure]
    text = f"{100 * value:.1f}" if result["measure"] == "f1" else without_leading_zero(value)
    if measure == "score" and abs(row["difference"]) >= LEAST_MARKED_DIFFERENCE:
        low, high = row["interval"]
        if low > 0:
            text += " ↑"
        elif high < 0:
            text += " ↓"
    if row["cut_to_rank"]:
        text += "\\*"
    return text


def both_metrics(result, view):
    """Write a view's scores under cosine and then Euclidean distance."""
    return f"{cell(result, view, 'cosine')}, {cell(result, view, 'euclidean')}"


def bytes_per_vector(results, view):
    """Return a view's size, which is the same in all results."""
    any_result = next(iter(results.values()))
    return pick(any_result, view)["bytes_per_vector"]


def by_view(results):
    """Return a table with a row for each view, and both metrics in each cell."""
    rows = []
    for view in ["full", *SWEEP, *CONTROLS]:
        scores = [both_metrics(result, view) for result in results.values()]
        rows.append([view, f"{bytes_per_vector(results, view):,}", *scores])
    return markdown_table(["view", "bytes", *results], rows)


def by_data_set(results, metric, measure="score"):
    """Return a table with a row for each data set, under one metric."""
    rows = []
    for name, result in results.items():
        scores = [cell(result, view, metric, measure) for view in COLUMNS]
        rows.append([name, f"{result['items']:,}", *scores])
    any_result = next(iter(results.values()))
    return markdown_table(["data", any_result["item_name"], *COLUMNS], rows)
