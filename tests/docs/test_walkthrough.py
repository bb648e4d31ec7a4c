import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from polyseme.cli import main
from polyseme.readers.prose.sentences import find_sentences

PAGE = (Path(__file__).parents[2] / "docs/tutorials/walkthrough.md").read_text(encoding="utf-8")


def test_the_walkthrough_runs_and_finds_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    for path in Path("speeches").iterdir():  # only the sentences that it is about, to save time
        found = find_sentences([path.read_text(encoding="utf-8")], "en")
        kept = [sentence for _, sentence in found if re.search(r"\buniform(s|ed)?\b", sentence)]
        path.write_text("\n\n".join(kept), encoding="utf-8")
    printed = ""
    for command in re.findall(r"^\$ polyseme (.*)", PAGE, re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        printed += result.stdout
    claims = (
        "Senses gained and lost from 1790..",
        "uniform       0.3",
        "The likeliest change is between 1920..1959 and 1960..1999",
        "near men, women, wear",
        "Labelled 143 usages.",
        "uniform  clothing  knn",
    )
    for claim in claims:
        assert claim in PAGE
        assert " ".join(claim.split()) in " ".join(printed.split())
