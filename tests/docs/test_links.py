"""Every link in the manual leads somewhere, and every command in it exists."""

import re
import shlex
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from polyseme.cli import main

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]

for_each_page = pytest.mark.parametrize(
    "page", PAGES, ids=[page.relative_to(ROOT).as_posix() for page in PAGES]
)


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    """Return the file and the anchor of each link or image that stays in the repository."""
    found = []
    for block in blocks(page):
        for token in block.children or ():
            address = token.attrGet("href") or token.attrGet("src")
            if address and "://" not in address:
                path, _, anchor = address.partition("#")
                found.append(((page.parent / path).resolve() if path else page, anchor))
    return found


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    tokens = blocks(page)
    headings = [tokens[n + 1] for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in headings}


def commands(page):
    """Return the arguments of each command of Polyseme's in a page's blocks of code."""
    code = "".join(block.content for block in blocks(page) if block.type == "fence")
    lines = re.findall(r"^(?:\$ )?polyseme (.*)", code.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@for_each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


@for_each_page
def test_every_command_and_flag_exists(page):
    for arguments in commands(page):
        command = main
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word for word in arguments if word.startswith("-")} <= known


def test_the_readme_and_the_site_list_every_page():
    pages = {page for page in MANUAL if page.name != "README.md"}
    assert pages <= {target for target, _ in links(ROOT / "README.md")}
    listed = re.findall(r"- (\S+/\S+\.md)", (ROOT / "mkdocs.yml").read_text("utf-8"))
    assert pages == {ROOT / "docs" / name for name in listed}


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_every_python_file_that_the_manual_names_exists(page):
    folders = (ROOT, ROOT / "src" / "polyseme", ROOT / "benchmarks")
    for name in re.findall(r"`([\w/]+\.py)\b", page.read_text("utf-8")):
        assert any((folder / name).exists() for folder in folders), name
