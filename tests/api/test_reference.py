import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["page"](), "Run scripts/write_reference.py."
