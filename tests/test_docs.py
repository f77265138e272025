"""The manual against the code."""

import re
from pathlib import Path

import pytest

from summons_core import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_limit_is_listed_with_its_value():
    units = {"": 1, "KiB": limits.KIB, "MiB": limits.MIB}
    rows = re.findall(r"\| `(\w+)` \| ([\d,]+) ?(\w*) \|", (ROOT / "docs/limits.md").read_text())
    listed = {name: int(number.replace(",", "")) * units[unit] for name, number, unit in rows}
    defined = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert listed | {"KIB": limits.KIB, "MIB": limits.MIB} == defined


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`+[^`]*`+", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
