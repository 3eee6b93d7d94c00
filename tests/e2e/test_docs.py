"""The manual's links lead somewhere, and so do the source's references to it."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "proto/recording/FORMAT.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.is_file() and (not anchor or anchor in anchors(target))


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https:)(.*?)\)", page.read_text())]
    assert len(links) > len(PAGES)
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_source_names_only_pages_that_exist():
    sources = [path for top in ("proto", "shim", "monitor") for path in (ROOT / top).rglob("*.[ch]")]
    named = {name for path in sources for name in re.findall(r"(?:docs|proto/\w+)/\w+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []
