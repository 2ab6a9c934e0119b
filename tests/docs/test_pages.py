"""The manual's links resolve, and its generated pages match the code."""

import re
import runpy

import pytest

from helpers import ROOT

README = ROOT / "README.md"
MANUAL_PAGES = sorted(ROOT.glob("docs/*.md"))


def read_prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.M | re.S)


def list_anchors(path):
    """Convert headings to anchors as GitHub does."""
    headings = re.findall(r"^#+ (.*)", read_prose(path), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_relative_links(path):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", read_prose(path)) if "://" not in link]


def is_resolvable(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *MANUAL_PAGES], ids=lambda p: p.name
)
def test_relative_links_and_anchors_resolve(page):
    assert [link for link in list_relative_links(page) if not is_resolvable(page, link)] == []


def test_readme_links_to_every_page():
    assert {ROOT / link for link in list_relative_links(README)} >= set(MANUAL_PAGES)


def test_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(ROOT / "docs/generate_reference.py"))["generate_pages"]()
    for path, expected in pages.items():
        assert path.read_text(encoding="utf-8") == expected, (
            f"{path.name} is stale; run `make docs`"
        )
