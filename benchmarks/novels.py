"""The novels in the forms that the benchmarks of large inputs need."""

import csv
import random
import re

NOVELS = "eltec_eng/level1"
TABLE = "eltec_eng/ELTeC-eng_metadata.tsv"
_PARAGRAPH = re.compile(r"<p>.*?</p>", re.DOTALL)


def write_shuffled_copies(data, folder, copies):
    """Write so many copies of each novel in TEI, each with its paragraphs in another order.

    Returns:
        A metadata table that gives each copy its novel's year.
    """
    with (data / TABLE).open(encoding="utf-8", newline="") as file:
        years = {
            row["filename"]: row["reference-year"] for row in csv.DictReader(file, delimiter="\t")
        }
    rng = random.Random(0)
    rows = ["file,date\n"]
    folder.mkdir(parents=True)
    for path in sorted((data / NOVELS).iterdir()):
        header, start, body = path.read_text(encoding="utf-8").partition("<body>")
        paragraphs = _PARAGRAPH.findall(body)
        gaps = _PARAGRAPH.split(body)
        for copy in range(copies):
            shuffled = [*rng.sample(paragraphs, len(paragraphs)), ""]
            text = "".join(gap + paragraph for gap, paragraph in zip(gaps, shuffled, strict=True))
            name = f"{path.stem}-copy{copy}.xml"
            (folder / name).write_text(header + start + text, encoding="utf-8")
            rows.append(f"{name},{years.get(path.stem, '')}\n")
    table = folder.with_suffix(".csv")
    table.write_text("".join(rows), encoding="utf-8")
    return table
