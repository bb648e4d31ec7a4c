"""Run every accuracy benchmark through the command line, and write docs/methods/results.md."""

import shutil
from pathlib import Path

import findings
import score_tables
import sense_tables
import suites
import swt_tables
from harness import arguments, markdown_table, polyseme, processor
from jinja2 import StrictUndefined, Template

BENCHMARKS = Path(__file__).parent
DOCS = BENCHMARKS.parent / "docs" / "methods"


def failed_to_converge(result):
    """Tell whether an evaluation notes that FastICA did not converge."""
    return any("converge" in note for note in result["notes"])


def main():
    args = arguments(__doc__).parse_args()
    english = suites.english(args.data, args.stores)
    swt = swt_tables.run(args.data, args.stores)
    pairs = suites.word_in_context(args.data, args.stores)
    change = suites.change(args.data, args.stores)
    sense = sense_tables.run(args.data, args.stores)
    shutil.copy(suites.readme_figure(args.data, args.stores), DOCS / "score-by-size.png")

    sweeps = [*english.values(), *pairs.values(), *change.values()]
    source = (BENCHMARKS / "results.md.jinja").read_text("utf-8")
    page = Template(source, undefined=StrictUndefined).render(
        english=english,
        sense={encoder: sense_tables.table(results) for encoder, results in sense.items()},
        swt=swt,
        swt_tables=swt_tables,
        pairs=pairs,
        change=change,
        findings=markdown_table(["finding", "here", "data sets"], findings.check(pairs, change)),
        semcor=polyseme("info", args.stores / "semcor"),
        sweeps=len(sweeps),
        unconverged=sum(map(failed_to_converge, sweeps)),
        processor=processor(),
        by_view=score_tables.by_view,
        by_data_set=score_tables.by_data_set,
        cell=score_tables.cell,
    )
    (DOCS / "results.md").write_text(page + "\n", "utf-8")


if __name__ == "__main__":
    main()
