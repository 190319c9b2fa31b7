"""Links between the pages lead somewhere, and the README leads to every page."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from support.pages import PAGES, ROOT, prose


def _links(page):
    """Each relative link, as its file and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        url = urlsplit(target)
        if not url.scheme:
            file = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield file, unquote(url.fragment)


def _anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ +(.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in _links(page)
        if not file.exists() or (anchor and anchor not in _anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    linked = {file for file, _ in _links(ROOT / "README.md")}
    assert set(ROOT.resolve().glob("docs/*.md")) - linked == set()
