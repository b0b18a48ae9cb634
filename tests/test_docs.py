"""The examples run, and the docs point at things that exist."""

import re
import runpy
from pathlib import Path

import pytest

import rotascan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def first_block(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.parametrize("name", ["first_scan", "recover_from_a_fault"])
def test_an_example_ends_with_a_sound_scan(name):
    scan = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["scan"]
    assert (scan.status, scan.verdict) == ("complete", "passed")


def test_the_guides_snippets_scan_and_read_the_file(tmp_path, monkeypatch):
    names = {}
    exec(first_block("python.md", "python"), names)
    monkeypatch.chdir(tmp_path)
    names["scan"].path.rename("first.h5")
    exec(first_block("scan-file.md", "python"), names)
    assert names["s21"].shape == (4, 40, 101)


def test_the_sample_protocol_fits_the_reference_rig():
    protocol = rotascan.Protocol.from_toml(first_block("protocols-and-rigs.md", "toml"))
    assert rotascan.plan(protocol).sweeps == 3 * 37


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
