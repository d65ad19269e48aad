import pytest

from inspector.drills.faults import DRILLS
from tests.support import records

pytestmark = pytest.mark.usefixtures("shared")  # It keeps the demos' models out of the home folder.


@pytest.mark.long
def test_a_drill_passes_and_a_sabotaged_one_fails(tmp_path):
    report = tmp_path / "report.html"
    options = ("--only", "frozen_camera", "--sabotage", "lost_focus", "--out", report)
    results = {each["name"]: each["result"] for each in records("drill", *options, status=1)}
    assert results == {"frozen_camera": "passed", "lost_focus": "failed"}
    assert "not within 2.5 s" in report.read_text()


@pytest.mark.parametrize("product", ["granular", pytest.param("slab", marks=pytest.mark.long)])
def test_the_demo_shows_decisions(product):
    messages = records("demo", product, "--seconds", 3)
    assert {each["topic"] for each in messages} >= {"decision", "health"}


@pytest.mark.long
def test_the_short_drills_pass(tmp_path):
    found = records("drill", "--short", "--out", tmp_path / "report.html")
    assert [each["result"] for each in found] == ["passed"] * sum(each.short for each in DRILLS)
