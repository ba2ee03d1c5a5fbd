"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.doubling import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link, as a path and an anchor."""
    for block in tokens(page):
        for token in block.children or []:
            target = token.attrs.get("href") or token.attrs.get("src")
            if target and "://" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    blocks = tokens(page)
    headings = (blocks[n + 1].content for n, b in enumerate(blocks) if b.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_index_lists_every_page():
    listed = {path for path, _ in links(ROOT / "docs/README.md")}
    assert set(ROOT.glob("docs/*/*.md")) <= listed


def test_pages_that_the_source_names_exist():
    sources = (file.read_text(encoding="utf-8") for file in ROOT.glob("src/**/*.py"))
    named = {page for text in sources for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert not [page for page in named if not (ROOT / page).exists()]
