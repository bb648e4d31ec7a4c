"""No output harms a store or lies about its format, and no URL passes for a folder."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import files_of, synthetic_store

from polyseme import SenseAxes, Store
from polyseme.cli import main
from polyseme.errors import InputError


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = synthetic_store(tmp_path_factory.mktemp("outputs"), rows=600)
    store.compress(SenseAxes(axes=4))
    return store


@pytest.fixture(scope="module")
def writers(store):
    view = store.view()
    evaluation = store.evaluate_fidelity(views=[view.name], metric="cosine")
    return {
        "a.html": view.timeline("w1").save_page,
        "b.html": view.explain("w1").save_page,
        "c.html": evaluation.save_report,
        "d.csv": evaluation.save_csv,
        "e.csv": view.explain("w1").save_usages,
        "f.parquet": view.export,
        "g.npz": view.export_axes,
        "figures": evaluation.save_figures,
    }


def test_no_output_goes_into_any_store(store, writers, tmp_path):
    other = synthetic_store(tmp_path, rows=5)
    for target in (store.path, other.path):
        before = files_of(target)
        parts = [next(target.glob(pattern)) for pattern in ("manifest.json", "tables/*.parquet")]
        for name, write in writers.items():
            for path in (*parts, target / "tables/../tables" / name):
                with pytest.raises(InputError, match=r"inside the store|[Ee]nd (the|its) name"):
                    write(path)
        assert files_of(target) == before


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_does_not_lead_an_output_into_a_store(store, writers, tmp_path):
    (tmp_path / "link").symlink_to(store.path)
    with pytest.raises(InputError, match="inside the store"):
        writers["a.html"](tmp_path / "link/manifest.json")


@pytest.mark.parametrize("kind", ["a.html", "b.html", "c.html", "d.csv"])
@pytest.mark.parametrize("name", ["x.pdf", "x.PNG", "x.xlsx"])
def test_a_name_that_promises_another_format_is_refused(writers, tmp_path, kind, name):
    with pytest.raises(InputError, match=f"End the name in {Path(kind).suffix}"):
        writers[kind](tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_name_that_promises_nothing_is_taken(writers, tmp_path):
    writers["a.html"](tmp_path / "bank.v2")
    assert "<html" in (tmp_path / "bank.v2").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "words", ["timeline {} w1 --html x.pdf", "change {} --from a --to b --csv x.xlsx"]
)
def test_a_command_refuses_the_name_before_it_works(store, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(main, [word.format(store.path) for word in words.split()])
    assert (run.exit_code, run.stdout) == (1, "")
    assert "End the name in" in run.stderr


@pytest.mark.parametrize("url", ["s3://bucket/x", "GS://bucket/x", "https://example.org/x"])
def test_a_url_is_refused_by_name(store, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    calls = Store.open, store.view().export, lambda u: Store.create(u, model="none")
    for call in calls:
        for spelling in (url, Path(url)):
            with pytest.raises(InputError, match="is a URL"):
                call(spelling)
    run = CliRunner().invoke(main, ["index", url, str(store.path.parent / "0.jsonl")])
    assert f"{url} is a URL" in run.stderr
    assert not list(tmp_path.iterdir())


def test_a_store_whose_manifest_an_editor_has_laid_out_is_still_guarded(writers, tmp_path):
    manifest = synthetic_store(tmp_path, rows=5).path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()), indent=2, sort_keys=True))
    with pytest.raises(InputError, match="inside the store"):
        writers["f.parquet"](next(manifest.parent.glob("tables/*.parquet")))


def test_a_table_named_tsv_has_tabs(writers, tmp_path):
    writers["d.csv"](tmp_path / "x.tsv")
    assert (tmp_path / "x.tsv").read_text(encoding="utf-8-sig").startswith("store\ttask\t")
