"""The manual's links and paths lead somewhere."""

import re

import pytest

from harness import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "doc").glob("*.md"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each as its file and its anchor."""
    links = re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text())
    return [(page.parent / name if name else page, anchor) for name, anchor in links]


@pytest.mark.parametrize("page", [README] + PAGES, ids=lambda page: page.name)
def test_each_link_has_its_page_and_heading(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_the_readme_leads_to_every_page():
    assert set(PAGES) <= {target for target, _ in links_of(README)}


@pytest.mark.parametrize("name", ["architecture.md", "development.md", "profile-file.md"])
def test_the_source_files_that_a_page_names_exist(name):
    folders = ("src", "symbolize", "bpf", "ui", "tests", ".make")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    text = (ROOT / "doc" / name).read_text()
    named = re.findall(r"`(?!build/)([\w.*][\w./*]*\.(?:[ch]|py|mk)|[a-z]+(?:/\w+)+)`", text)
    assert named
    assert not [each for each in named if not any(path.match(each) for path in paths)]
