"""Every example, code sample and docstring example runs."""

import doctest
import importlib
import re
import runpy
import shlex
from pathlib import Path

import pytest

import gradless
from gradless.cli import main
from gradless.methods import METHODS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROMPT = re.compile(r"^ *>>> ", re.MULTILINE)
SOURCES = [path for path in sorted((ROOT / "src").rglob("*.py")) if PROMPT.search(path.read_text("utf-8"))]


def samples(page):
    """A page's Python. The README and the tutorials are typed in whole, so their shell blocks count too."""
    languages = "python|sh" if page.parent in (ROOT, ROOT / "docs/tutorials") else "python"
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_commands(block):
    for line in re.findall(r"^gradless (.*)", block, re.MULTILINE):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(line, comments=True))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_reaches_the_result_that_it_asserts(example, monkeypatch):
    assert "assert " in example.read_text("utf-8")
    monkeypatch.setattr("sys.argv", [example.name])
    runpy.run_path(str(example), run_name="__main__")


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda path: path.name)
def test_a_pages_samples_run(page):
    names = {"__name__": "sample"}
    for language, block in samples(page):
        if "import torch" in block:
            pytest.importorskip("torch")
        if language == "sh":
            run_commands(block)
        else:
            exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_docstring_examples_print_what_they_say(source):
    module = importlib.import_module(".".join(source.relative_to(ROOT / "src").with_suffix("").parts))
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_api_reference_lists_every_public_name_and_method():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text("utf-8")))
    assert {*gradless.__all__, *(method.__name__ for method in METHODS.values())} <= listed
