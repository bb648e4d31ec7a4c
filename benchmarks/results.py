"""Run every accuracy benchmark through the command line, and write docs/results.md."""

import shutil
from pathlib import Path

import findings
import sense_tables
import suites
import swt_tables
from harness import arguments, markdown_table, pick, polyseme, processor
from jinja2 import StrictUndefined, Template

BENCHMARKS = Path(__file__).parent
DOCS = BENCHMARKS.parent / "docs"
COLUMNS = ["full", *(f"pca:{n}%" for n in (5, 10, 20, 50)), *(f"ica:{n}%" for n in (10, 50, 100))]


def cell(result, view, metric, measure="score"):
    row = pick(result, view, metric)
    value = row[measure]
    text = f"{100 * value:.1f}" if result["measure"] == "f1" else f"{value:.3f}".replace("0.", ".")
    if measure == "score" and abs(row["difference"]) >= 0.005:
        low, high = row["interval"]
        text += " ↑" if low > 0 else " ↓" if high < 0 else ""
    return text + "\\*" * row["cut_to_rank"]


def by_view(results):
    """A row for each view, and both metrics in each cell."""
    first = next(iter(results.values()))
    rows = [
        [view, f"{pick(first, view)['bytes_per_vector']:,}"]
        + [f"{cell(r, view, 'cosine')}, {cell(r, view, 'euclidean')}" for r in results.values()]
        for view in ["full", *suites.SWEEP, *suites.CONTROLS]
    ]
    return markdown_table(["view", "bytes", *results], rows)


def by_data_set(results, metric, measure="score"):
    rows = [
        [name, f"{result['items']:,}", *(cell(result, view, metric, measure) for view in COLUMNS)]
        for name, result in results.items()
    ]
    return markdown_table(["data", next(iter(results.values()))["item_name"], *COLUMNS], rows)


def main():
    args = arguments(__doc__).parse_args()
    english = suites.english(args.data, args.stores)
    swt = swt_tables.run(args.data, args.stores)
    pairs = suites.word_in_context(args.data, args.stores)
    change = suites.change(args.data, args.stores)
    sense = sense_tables.run(args.data, args.stores)
    shutil.copy(suites.readme_figure(args.data, args.stores), DOCS / "score-by-size.png")

    everything = [*english.values(), *pairs.values(), *change.values()]
    template = Template(
        (BENCHMARKS / "results.md.jinja").read_text("utf-8"), undefined=StrictUndefined
    )
    page = template.render(
        english=english,
        sense={name: sense_tables.table(found, cell) for name, found in sense.items()},
        speeches=sense_tables.speeches(args.data, args.stores),
        swt=swt,
        swt_tables=swt_tables,
        pairs=pairs,
        change=change,
        findings=markdown_table(["finding", "here", "data sets"], findings.check(pairs, change)),
        semcor=polyseme("info", args.stores / "semcor"),
        sweeps=len(everything),
        unconverged=sum(any("converge" in note for note in r["notes"]) for r in everything),
        processor=processor(),
        by_view=by_view,
        by_data_set=by_data_set,
        cell=cell,
    )
    (DOCS / "results.md").write_text(page + "\n", "utf-8")


if __name__ == "__main__":
    main()
