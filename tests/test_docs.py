"""The manual's examples run, and its links lead somewhere."""

import doctest
import functools
import re
import tomllib

import pytest

from pregel import PregelClient
from tests.doc_examples import BLOCK, follow
from tests.interfaces import ROOT

PAGES = [path.relative_to(ROOT) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in sorted(PAGES) if BLOCK.search((ROOT / page).read_text())], ids=str
)
def test_a_page_can_be_followed(page, tmp_path):
    follow(ROOT / page, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROJECT["entry-points"]["pregel.algorithms"])
def test_an_algorithms_example_gives_the_output_that_its_page_shows(name, monkeypatch):
    """Compiling all the algorithms would take minutes, so they run as plain Python."""
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setattr(PregelClient, "run", functools.partialmethod(PregelClient.run, compiled=False))
    page = ROOT / f"docs/algorithms/{name}.md"
    [code] = re.findall(r"^```pycon\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    assert f'client.run("{name}"' in code
    example = doctest.DocTestParser().get_doctest(code, {}, name, str(page), 0)
    outcome = doctest.DocTestRunner(verbose=False).run(example, clear_globs=False)
    example.globs["client"].close()
    assert not outcome.failed
    assert f"(algorithms/{name}.md)" in (ROOT / "docs/algorithms.md").read_text()


@pytest.mark.parametrize("page", sorted(PAGES), ids=str)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / (file or page.name)
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]


def test_the_tutorial_shows_the_example_as_it_is():
    assert (ROOT / "examples/hits.py").read_text().split("\n", 2)[2] in (
        ROOT / "docs/tutorial.md"
    ).read_text()
