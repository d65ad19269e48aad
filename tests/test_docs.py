import re

import pytest

from tests.benchmarks import reference
from tests.support import ROOT, inspector

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_figures_are_filled_in(page):
    text = page.read_text()
    assert "-->\n<!-- end -->" not in text
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower()


def test_the_registers_and_codes_are_those_of_the_definition():
    assert reference.registers() in (ROOT / "docs/plc.md").read_text()
    assert reference.codes() in (ROOT / "docs/codes.md").read_text()
    assert (ROOT / "deploy/plc/registers.csv").read_text() == inspector("registers").stdout
