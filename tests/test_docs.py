"""The manual's links resolve, and it lists every page and every output field."""

import re
from pathlib import Path

import pytest
from msgspec import Struct

from matchvol.model import records

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def read_prose(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text(encoding="utf-8"))


def list_anchors(path):
    """Return the anchors that GitHub gives the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(path))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_relative_links(path):
    return re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', read_prose(path))


def is_valid_link(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.is_file() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_relative_links_and_anchors_resolve(page):
    assert [link for link in list_relative_links(page) if not is_valid_link(page, link)] == []


def test_readme_links_to_every_page():
    pages = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/*.md")}
    assert pages and pages <= set(list_relative_links(ROOT / "README.md"))


def test_output_page_names_every_record_field():
    record_types = [each for each in Struct.__subclasses__() if each.__module__ == records.__name__]
    fields = {field for record_type in record_types for field in record_type.__struct_fields__}
    section = read_prose(ROOT / "docs" / "output.md").partition("## Many matches")[0]
    assert "sigma_iv" in fields
    assert fields - set(re.findall(r"`(\w+)`", section)) == set()
