from inspector.drills.catalogue import DRILLS
from tests.support import records


def test_the_short_drills_pass_and_a_sabotaged_one_fails(shared, tmp_path):
    found = records(
        "drill", "--short", "--sabotage", "lost_focus", "--out", tmp_path / "report.html", status=1
    )
    failed = [each for each in found if each["result"] != "passed"]
    assert [each["name"] for each in failed] == ["lost_focus"], failed
    assert len(found) == 1 + sum(drill.short for drill in DRILLS)
    assert "not within 2.5 s" in (tmp_path / "report.html").read_text()
    messages = records("demo", "--seconds", 3)
    assert {each["topic"] for each in messages} >= {"decision", "health"}
